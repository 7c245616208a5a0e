"""Reads the `__expected` cells of a table of tests, and lists that are written with commas."""

import difflib
import functools
import re
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.core.values import preview
from typed_evals.promptfoo.assertions.registry import NOT, TYPES
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project, is_file_reference, split_script

_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_NAMES = (TYPES - {"human", "select-best"}) | _ALIASES.keys()
_CELL = re.compile(
    r"((?:not-)?(?:similar:(?:cosine|dot|euclidean)(?=[(:]|\Z)|trajectory:[\w-]+|[A-Za-z][\w-]*))"
    r"(?:\(([^()]*)\))?(?::(.*))?",
    re.DOTALL,
)
_NUMBER = re.compile(r"\s*(?:[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)\s*")
_ITEM = re.compile(r'[\s,]*+(?:"((?:\\["\\]|""|[^"])*+)"\s*(?=,|\Z)|([^",][^,]*)|\Z)')
_LISTS = ("contains-all", "contains-any", "icontains-all", "icontains-any")
_LIMITS = ("cost", "latency", "perplexity", "perplexity-score")
# In a cell, promptfoo gives these another threshold than it does elsewhere.
_THRESHOLDS = {
    **dict.fromkeys(("answer-relevance", "context-faithfulness", "context-recall", "context-relevance"), 0.75),
    **{"levenshtein": 0.75, "perplexity-score": 0.75, "similar": 0.8},
}


def split_commas(text: str) -> list[str]:
    """Double quotes protect commas and spaces. Inside them, a quote is doubled or follows a backslash."""
    items, position = [], 0
    while position < len(text):
        found = _ITEM.match(text, position)
        if found is None:
            raise SetupError(f"In {preview(text)}, a quoted item must be closed, and be followed by a comma.")
        if found[1] is not None:
            items.append(re.sub(r'\\(["\\])|"(")', r"\1\2", found[1]))
        elif found[2]:
            items.append(found[2].strip())
        position = found.end()
    return items


def parse_cell(project: Project, text: str, where: Where) -> dict[str, Any]:
    """`type: value`, `type(threshold): value`, a script's file, or a value that the output must equal."""
    if is_file_reference(text) and (script := split_script(text)):
        language = {"py": "python", "rb": "ruby"}.get(script[0].lower().rpartition(".")[2], "javascript")
        return {"type": language, "value": text}
    written, threshold, value = found.groups() if (found := _CELL.fullmatch(text)) else ("", None, None)
    name = written.removeprefix(NOT)
    if name not in _NAMES or (value is None and (name in _ALIASES or name in ("pi", "python", "javascript", "ruby"))):
        if (value is not None or "-" in name) and (meant := _nearly_a_type(name)):
            project.warn(
                where, f"`{written}` is no assertion type, so the cell means `equals`. Did you mean `{meant}`?"
            )
        return {"type": "equals", "value": text}
    assertion: dict[str, Any] = {"type": written.removesuffix(name) + _ALIASES.get(name, name)}
    if name in _LIMITS and threshold is None and value and _NUMBER.fullmatch(value):
        threshold, value = value, None
    if value is not None:
        try:
            assertion["value"] = split_commas(value) if name in _LISTS and "file://" not in value else value.strip()
        except SetupError as error:
            raise where.error(str(error)) from None
    if threshold is not None and not _NUMBER.fullmatch(threshold):
        raise where.error(f"The threshold in `{written}({threshold})` must be a number, such as 0.8.")
    if threshold is not None or name in _THRESHOLDS:
        assertion["threshold"] = _THRESHOLDS[name] if threshold is None else float(threshold)
    return assertion


@functools.lru_cache(maxsize=4096)
def _nearly_a_type(name: str) -> str | None:
    if not 4 < len(name) < 40:
        return None
    return next(iter(difflib.get_close_matches(name.lower().replace("_", "-"), TYPES, 1, 0.85)), None)
