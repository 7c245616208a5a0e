"""Fills the templates of an HTTP request, so that a value stays text wherever it lands."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from typed_evals.core.errors import FormatError
from typed_evals.core.strict_json import parse_json
from typed_evals.promptfoo.templating import Template

_MARK = re.compile("\0(\\d+)\0")
_ENCODED = re.compile(r"(?:[\w.~!*'()-]|%[0-9A-F]{2})*", re.ASCII)
_ESCAPE_OR_QUOTE = re.compile(r'\\.|"', re.DOTALL)
_AFTER_THE_HOST = re.compile(r"(?://[^/]*|^[^:/]*)/(?!/)")


def _fill(template: Template, variables: Mapping[str, Any], escape: Callable[[str, str], str]) -> str:
    """`escape` is given each value, and all that the template itself has written before it."""
    values: list[str] = []

    def mark(value: str) -> str:
        values.append(value)
        return f"\0{len(values) - 1}\0"

    pieces = _MARK.split(template.render(variables, mark))
    written = ""
    for place in range(1, len(pieces), 2):
        written += pieces[place - 1]
        pieces[place] = escape(values[int(pieces[place])], written)
    return "".join(pieces)


def _is_encoded(value: str, template: Template) -> bool:
    return "urlencode" in template.source and _ENCODED.fullmatch(value) is not None


def fill_url(template: Template, variables: Mapping[str, Any]) -> str:
    """A value that stands for the host, or for the whole address, is taken as it is."""

    def escape(value: str, before: str) -> str:
        if _is_encoded(value, template) or not ("?" in before or _AFTER_THE_HOST.search(before)):
            return value
        return quote(value, safe="" if "?" in before else "/:@", errors="replace")

    return _fill(template, variables, escape)


def fill_form(template: Template, variables: Mapping[str, Any]) -> str:
    def escape(value: str, before: str) -> str:
        return quote_plus(value, errors="replace") if "=" in before and not _is_encoded(value, template) else value

    return _fill(template, variables, escape)


def fill_json(template: Template, variables: Mapping[str, Any]) -> str:
    """A value outside quotes, such as `{{ prompt | dump }}`, must be JSON itself, or it goes as a JSON string."""

    def escape(value: str, before: str) -> str:
        if _ESCAPE_OR_QUOTE.findall(before).count('"') % 2:
            return json.dumps(value, ensure_ascii=False)[1:-1]
        try:
            parse_json(value)
        except FormatError:
            return json.dumps(value, ensure_ascii=False) if before.strip() else value
        return value

    return _fill(template, variables, escape)


def embedded(text: str) -> Any:
    """Text that is a JSON object or list goes into a JSON body as that value."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(FormatError):
            return parse_json(text)
    return text
