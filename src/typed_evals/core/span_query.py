"""Queries over spans, as data. Their keys are those of pydantic-evals."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from typing_extensions import TypedDict

from typed_evals.core.adapters import adapter_for
from typed_evals.core.equality import json_equal
from typed_evals.core.errors import FormatError, SetupError, did_you_mean
from typed_evals.core.strict_json import parse_json

if TYPE_CHECKING:
    from typed_evals.core.span_tree import SpanNode

SpanStatus = Literal["unset", "ok", "error"]
SpanPredicate: TypeAlias = Callable[["SpanNode"], bool]


class SpanQuery(TypedDict, total=False):
    """A span matches if it meets every condition given."""

    name_equals: str
    name_contains: str
    name_matches_regex: str
    """Matched at the start of the name."""
    has_attributes: dict[str, Any]
    has_attribute_keys: list[str]
    has_status: SpanStatus
    min_duration: float | timedelta
    max_duration: float | timedelta

    not_: SpanQuery
    and_: list[SpanQuery]
    or_: list[SpanQuery]

    min_child_count: int
    max_child_count: int
    some_child_has: SpanQuery
    all_children_have: SpanQuery
    no_child_has: SpanQuery

    stop_recursing_when: SpanQuery
    """The search among descendants or ancestors looks at such a span, and not beyond it."""
    min_descendant_count: int
    max_descendant_count: int
    some_descendant_has: SpanQuery
    all_descendants_have: SpanQuery
    no_descendant_has: SpanQuery

    min_depth: int
    max_depth: int
    some_ancestor_has: SpanQuery
    all_ancestors_have: SpanQuery
    no_ancestor_has: SpanQuery


_MEASURES: dict[str, Callable[[SpanNode], Any]] = {
    "duration": lambda span: span.duration,
    "child_count": lambda span: len(span.children),
    "descendant_count": lambda span: len(span.descendants),
    "depth": lambda span: len(span.ancestors),
}
_RELATIVES: dict[str, Callable[[SpanNode, SpanPredicate | None], Iterable[SpanNode]]] = {
    "child": lambda span, _: span.children,
    "descendant": lambda span, stop: span.walk_down(stop),
    "ancestor": lambda span, stop: span.walk_up(stop),
}
_QUANTIFIERS: dict[str, Callable[[Iterable[bool]], bool]] = {"some": any, "all": all, "no": lambda each: not any(each)}


def compile_query(query: SpanQuery | SpanPredicate) -> SpanPredicate:
    """Raises `SetupError` for a condition that cannot be meant: a misspelt one would otherwise match every span."""
    if callable(query):
        return query
    if not isinstance(query, Mapping):
        raise SetupError(f'A span query is a mapping such as {{"name_equals": "search"}}, not {query!r}.')
    stop = compile_query(query["stop_recursing_when"]) if "stop_recursing_when" in query else None
    conditions = [_condition(key, value, stop) for key, value in query.items() if key != "stop_recursing_when"]
    return lambda span: all(condition(span) for condition in conditions)


def _condition(key: str, value: Any, stop: SpanPredicate | None) -> SpanPredicate:
    if key not in SpanQuery.__annotations__:
        raise SetupError(f"A span query has no condition {key!r}.{did_you_mean(str(key), SpanQuery.__annotations__)}")
    prefix, _, rest = key.partition("_")
    if prefix in ("min", "max"):
        measure, within = _MEASURES[rest], operator.ge if prefix == "min" else operator.le
        bound = _duration(key, value) if rest == "duration" else _expect(key, value, int, "a whole number")
        return lambda span: bool(within(measure(span), bound))
    if prefix in _QUANTIFIERS:
        relatives = next(find for relation, find in _RELATIVES.items() if rest.startswith(relation))
        quantify, inner = _QUANTIFIERS[prefix], compile_query(value)
        return lambda span: quantify(map(inner, relatives(span, stop)))
    if prefix in ("and", "or"):
        join = all if prefix == "and" else any
        parts = [compile_query(part) for part in _expect(key, value, list | tuple, "a list of queries")]
        return lambda span: join(part(span) for part in parts)
    if prefix == "not":
        negated = compile_query(value)
        return lambda span: not negated(span)
    return _name_condition(key, _expect(key, value, str, "text")) if prefix == "name" else _has_condition(key, value)


def _name_condition(key: str, text: str) -> SpanPredicate:
    if key == "name_equals":
        return lambda span: span.name == text
    if key == "name_contains":
        return lambda span: text in span.name
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise SetupError(f"In a span query, `{key}` is not a regular expression: {error}.") from None
    return lambda span: pattern.match(span.name) is not None


def _has_condition(key: str, value: Any) -> SpanPredicate:
    if key == "has_status":
        if value not in ("unset", "ok", "error"):
            raise SetupError(f'In a span query, `{key}` must be "unset", "ok" or "error", not {value!r}.')
        return lambda span: bool(span.status == value)
    if key == "has_attribute_keys":
        names = set(_expect(key, value, list | tuple, "a list of names"))
        return lambda span: names <= span.attributes.keys()
    wanted = _expect(key, value, Mapping, "a mapping").items()
    return lambda span: all(name in span.attributes and _holds(span.attributes[name], item) for name, item in wanted)


def _holds(stored: Any, wanted: Any) -> bool:
    """A span cannot hold an object, so libraries store one as JSON text."""
    if isinstance(stored, str) and isinstance(wanted, dict | list | tuple):
        try:
            stored = parse_json(stored)
        except FormatError:
            return False
    return json_equal(wanted, stored)


def _expect(key: str, value: Any, kind: Any, described: str) -> Any:
    if isinstance(value, bool) or not isinstance(value, kind):
        raise SetupError(f"In a span query, `{key}` must be {described}, not {value!r}.")
    return value


def _duration(key: str, value: Any) -> timedelta:
    described = 'seconds, a timedelta or text such as "PT5S"'
    try:
        duration: timedelta = adapter_for(timedelta).validate_python(
            _expect(key, value, int | float | str | timedelta, described)
        )
    except ValueError:
        raise SetupError(f"In a span query, `{key}` must be {described}, not {value!r}.") from None
    return duration
