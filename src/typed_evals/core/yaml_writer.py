"""Writes YAML that reads well, diffs line by line, and means the same in YAML 1.1 and 1.2.

PyYAML's emitter escapes emoji, folds long lines, and leaves unquoted some text that YAML 1.2 reads as a number.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_NEEDS_ESCAPES = re.compile(f"[{_UNPRINTABLE}]")
_NEEDS_QUOTES = re.compile(
    r"""^[-?:,\[\]{}#&*!|>'"%@`\s]|^\.\.\.|: | #|[:\s]$"""
    r"|^(?:|~|null|true|false|yes|no|on|off|y|n|=|<<|[-+]?\.(?:inf|nan)|[-+.0-9][-+.0-9a-fotxz_: ]*)$",
    re.IGNORECASE,
)
_LONGEST_SIMPLE_KEY = 250
"""A parser looks only so far ahead for a key's colon."""
_WORDS = {None: "null", True: "true", False: "false"}


def yaml_lines(data: dict[Any, Any] | list[Any], indent: str = "") -> Iterator[str]:
    """The lines of a mapping or a list that is not empty."""
    inner = indent + "  "
    if type(data) is list:
        for item in data:
            if _is_block(item):
                lines = yaml_lines(item, inner)
                yield f"{indent}- {next(lines)[len(inner) :]}"
                yield from lines
            else:
                yield f"{indent}- {_value(item, inner)}"
        return
    assert isinstance(data, dict)
    for key, item in data.items():
        if len(written := _inline(key)) > _LONGEST_SIMPLE_KEY:
            yield f"{indent}? {written}"
            written = ""
        if _is_block(item):
            yield f"{indent}{written}:"
            yield from yaml_lines(item, inner)
        else:
            yield f"{indent}{written}: {_value(item, inner)}"


def _is_block(value: Any) -> bool:
    return type(value) in (dict, list) and bool(value)


def _value(value: Any, indent: str) -> str:
    """Text of several lines is a literal block, unless it starts with white space, which would set the indentation."""
    if type(value) is not str or "\n" not in value or value[0].isspace() or _NEEDS_ESCAPES.search(value):
        return _inline(value)
    chomping = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
    lines = value.removesuffix("\n").split("\n")
    return "\n".join([f"|{chomping}", *(line and indent + line for line in lines)])


def _inline(value: Any) -> str:
    if type(value) is str:
        if "\n" in value or "\t" in value or _NEEDS_ESCAPES.search(value):
            return _NEEDS_ESCAPES.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
        return "'" + value.replace("'", "''") + "'" if _NEEDS_QUOTES.search(value) else value
    if type(value) is float:
        if not math.isfinite(value):
            return repr(value).replace("inf", ".inf").replace("nan", ".nan")
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    return _WORDS[value] if value is None or type(value) is bool else repr(value)
