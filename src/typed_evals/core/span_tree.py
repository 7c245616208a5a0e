"""The OpenTelemetry spans of one task call, as a tree to search. The names are those of pydantic-evals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.span_query import SpanPredicate, SpanQuery, SpanStatus, compile_query

Query: TypeAlias = SpanQuery | SpanPredicate

MODEL_SCOPE = "typed-evals"
"""The instrumentation scope of the spans of `Model`, whose calls are also on record apart from them."""


@dataclass(eq=False)
class SpanNode:
    """A finished span. Its arguments are the keys of a span in `CaseResult.spans`; times are in nanoseconds."""

    name: str
    trace_id: str
    span_id: str
    parent_span_id: str | None
    start_time: int
    end_time: int
    attributes: dict[str, Any] = field(default_factory=dict)
    status: SpanStatus = "unset"
    status_message: str | None = None
    scope: str | None = None
    parent: SpanNode | None = field(default=None, init=False)
    children: list[SpanNode] = field(default_factory=list, init=False)

    def __repr__(self) -> str:
        return f"<SpanNode {self.name!r}>"

    @property
    def start_timestamp(self) -> datetime:
        return datetime.fromtimestamp(self.start_time / 1e9, UTC)

    @property
    def end_timestamp(self) -> datetime:
        return datetime.fromtimestamp(self.end_time / 1e9, UTC)

    @property
    def duration(self) -> timedelta:
        return timedelta(microseconds=(self.end_time - self.start_time) / 1000)

    @property
    def descendants(self) -> list[SpanNode]:
        return list(self.walk_down())

    @property
    def ancestors(self) -> list[SpanNode]:
        return list(self.walk_up())

    @property
    def is_foreign_model_call(self) -> bool:
        """Whether it is a call of a model that did not go through `Model`, and not a second layer's view of one."""
        if self.parent is not None and self.parent.attributes.get("gen_ai.operation.name") == "chat":
            return False
        return "gen_ai.request.model" in self.attributes and self.scope != MODEL_SCOPE

    @property
    def is_foreign_chat(self) -> bool:
        return self.is_foreign_model_call and self.attributes.get("gen_ai.operation.name") == "chat"

    def walk_down(self, stop: Query | None = None) -> Iterator[SpanNode]:
        """Depth first, in the order in which spans started."""
        is_last = None if stop is None else compile_query(stop)
        waiting = self.children[::-1]
        while waiting:
            yield (span := waiting.pop())
            if not (is_last and is_last(span)):
                waiting.extend(reversed(span.children))

    def walk_up(self, stop: Query | None = None) -> Iterator[SpanNode]:
        is_last = None if stop is None else compile_query(stop)
        span = self.parent
        while span is not None:
            yield span
            span = None if is_last and is_last(span) else span.parent

    def matches(self, query: Query) -> bool:
        return compile_query(query)(self)

    def find_children(self, predicate: Query) -> list[SpanNode]:
        return list(_matching(predicate, self.children))

    def first_child(self, predicate: Query) -> SpanNode | None:
        return next(_matching(predicate, self.children), None)

    def any_child(self, predicate: Query) -> bool:
        return self.first_child(predicate) is not None

    def find_descendants(self, predicate: Query, stop_recursing_when: Query | None = None) -> list[SpanNode]:
        return list(_matching(predicate, self.walk_down(stop_recursing_when)))

    def first_descendant(self, predicate: Query, stop_recursing_when: Query | None = None) -> SpanNode | None:
        return next(_matching(predicate, self.walk_down(stop_recursing_when)), None)

    def any_descendant(self, predicate: Query, stop_recursing_when: Query | None = None) -> bool:
        return self.first_descendant(predicate, stop_recursing_when) is not None

    def find_ancestors(self, predicate: Query, stop_recursing_when: Query | None = None) -> list[SpanNode]:
        return list(_matching(predicate, self.walk_up(stop_recursing_when)))

    def first_ancestor(self, predicate: Query, stop_recursing_when: Query | None = None) -> SpanNode | None:
        return next(_matching(predicate, self.walk_up(stop_recursing_when)), None)

    def any_ancestor(self, predicate: Query, stop_recursing_when: Query | None = None) -> bool:
        return self.first_ancestor(predicate, stop_recursing_when) is not None


def _matching(query: Query, spans: Iterable[SpanNode]) -> Iterator[SpanNode]:
    return filter(compile_query(query), spans)


class SpanTree:
    """Iterating gives the spans in the order in which they started."""

    def __init__(self, spans: Iterable[dict[str, Any]]) -> None:
        self._spans = sorted((SpanNode(**span) for span in spans), key=lambda span: span.start_time)
        by_id: dict[tuple[str, str | None], SpanNode] = {(span.trace_id, span.span_id): span for span in self._spans}
        self.roots: list[SpanNode] = []
        for span in self._spans:
            span.parent = by_id.get((span.trace_id, span.parent_span_id))
            (span.parent.children if span.parent else self.roots).append(span)

    @classmethod
    def of(cls, spans: Sequence[dict[str, Any]] | None) -> SpanTree:
        """The tree of a context or a result. Raises `EvaluatorError` if spans were not being captured."""
        if spans is None:
            raise EvaluatorError(
                "No spans were captured. Call `logfire.configure()`, or set an OpenTelemetry SDK tracer provider "
                "that samples every trace, before the run. None are captured from an `executor`."
            )
        return cls(spans)

    def __iter__(self) -> Iterator[SpanNode]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def __repr__(self) -> str:
        spans = (span for root in self.roots for span in (root, *root.walk_down()))
        return "\n".join(["SpanTree", *("  " * (len(span.ancestors) + 1) + span.name for span in spans)])

    def find(self, predicate: Query) -> list[SpanNode]:
        return list(_matching(predicate, self))

    def first(self, predicate: Query) -> SpanNode | None:
        return next(_matching(predicate, self), None)

    def any(self, predicate: Query) -> bool:
        return self.first(predicate) is not None
