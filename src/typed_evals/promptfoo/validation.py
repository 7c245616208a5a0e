"""Checks the keys and values of a config. A key that would lose something is refused; a stray one draws a warning."""

import difflib
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from typed_evals.core.values import preview
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project

_NEARLY = 0.8
_ONLY_DESCRIBE = frozenset({"description", "label", "tags", "sharing", "tracing", "id", "display", "verbose"})
_PRIVATE = ("_", ".", "x-", "$", "#", "//")
UNDER_ASSERT = "Checks go under `assert`, as in `assert: [{type: equals, value: ...}]`."
_HOMES = {
    "assert": "Checks go in a test, or in `defaultTest`.",
    **dict.fromkeys(("tests", "defaultTest", "scenarios", "prompts", "providers"), "Move it to the top level."),
}


@dataclass(frozen=True, eq=False)
class Keys:
    known: frozenset[str]
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """Keys that people write here by mistake, each with what to do instead."""
    is_open: bool = False
    """True if other keys are passed on, and so draw no warning."""


def check_keys(project: Project, data: Mapping[str, Any], where: Where, keys: Keys) -> None:
    if keys.known.issuperset(data):
        return
    for key, value in data.items():
        if key in keys.known or (key.startswith(_PRIVATE) and key not in keys.mistakes):
            continue
        advice = _advice(keys, key) or _HOMES.get(key)
        if not (advice or keys.is_open):
            if _looks_like_checks(value):
                advice = "It holds checks, which go under `assert` in a test or in `defaultTest`."
            elif key == "type" and "value" in data and _looks_like_checks([data]):
                advice = UNDER_ASSERT
        if advice and value not in (None, [], {}) and not _is_referred_to(project, key, where):
            project.refuse(where / key, f"`{key}` would be ignored here. {advice}")
        elif not keys.is_open and (where.keys or not _is_referred_to(project, key, where)):
            project.warn(where / key, f"`{key}` has no meaning here, and is ignored.")


@functools.lru_cache(maxsize=1024)
def _advice(keys: Keys, key: str) -> str | None:
    if key in keys.mistakes:
        return keys.mistakes[key]
    by_folded = {_folded(name): name for name in (*keys.mistakes, *keys.known) if not name.startswith(_PRIVATE)}
    nearest = [by_folded[each] for each in difflib.get_close_matches(_folded(key), by_folded, 1, _NEARLY)]
    if not nearest or nearest[0] in _ONLY_DESCRIBE:
        return None
    return keys.mistakes.get(nearest[0], f"Did you mean `{nearest[0]}`?")


def _looks_like_checks(value: Any) -> bool:
    from typed_evals.promptfoo.assertions.registry import TYPES

    items = value if isinstance(value, list) else ()
    return any(isinstance(item, dict) and str(item.get("type")).removeprefix("not-") in TYPES for item in items)


def _folded(key: str) -> str:
    return key.replace("_", "").replace("-", "").casefold()


def _is_referred_to(project: Project, key: str, where: Where) -> bool:
    """Whether a top-level key is there to hold YAML anchors or the targets of `$ref`."""
    if where.keys or where.line or not isinstance(where.source, Path):
        return False
    text = project.read_text(str(where.source), where)
    block = re.search(rf"^{re.escape(key)}:.*(?:\n(?:[ \t#-].*|\r?$))*", text, re.MULTILINE)
    return f"#/{key}" in text or bool(block and re.search(r"[:-][ \t]+&[\w-]+", block[0]))


def expect(value: Any, kind: type | tuple[type, ...], where: Where, what: str) -> Any:
    """The value, if it is of that kind or absent."""
    if value is not None and not (isinstance(value, kind) and (kind is bool or not isinstance(value, bool))):
        name = next((f"`{key}`" for key in reversed(where.keys) if isinstance(key, str)), "This")
        raise where.error(f"{name} must be {what}, not {preview(value)}.")
    return value
