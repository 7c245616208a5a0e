"""Collects the spans that each task call makes, from whichever tracer provider the user has set."""

from __future__ import annotations

import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from typed_evals.core.span_tree import SpanTree
from typed_evals.core.values import to_json_data


class Capture:
    """The spans of one task call."""

    def __init__(self) -> None:
        self.finished: list[ReadableSpan] = []
        self.span_ids: list[int] = []
        self.is_open = True


_current: ContextVar[Capture | None] = ContextVar("typed_evals_capture", default=None)


class _Collector(SpanProcessor):
    """A span belongs to its parent's task, even across threads, or else to the task in whose context it began."""

    def __init__(self) -> None:
        self.owners: dict[int, Capture] = {}

    def claim(self, span_id: int, capture: Capture) -> None:
        capture.span_ids.append(span_id)
        self.owners[span_id] = capture

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        capture = (self.owners.get(span.parent.span_id) if span.parent else None) or _current.get()
        if capture is not None and capture.is_open and span.context is not None:
            self.claim(span.context.span_id, capture)

    def on_end(self, span: ReadableSpan) -> None:
        if span.context is not None and (capture := self.owners.get(span.context.span_id)):
            capture.finished.append(span)


_collector = _Collector()
_lock = threading.Lock()
_providers: weakref.WeakSet[Any] = weakref.WeakSet()


def listen() -> bool:
    """Join the provider, once. False if it takes no span processors."""
    provider: Any = trace.get_tracer_provider()
    # Logfire's provider is a front for one that each `logfire.configure()` replaces.
    provider = getattr(provider, "provider", provider)
    if not hasattr(provider, "add_span_processor"):
        return False
    with _lock:
        if provider not in _providers:
            provider.add_span_processor(_collector)
            _providers.add(provider)
    return True


@contextmanager
def capturing(parent: trace.Span) -> Iterator[Capture]:
    capture = Capture()
    _collector.claim(parent.get_span_context().span_id, capture)
    token = _current.set(capture)
    try:
        yield capture
    finally:
        capture.is_open = False
        for span_id in capture.span_ids:
            _collector.owners.pop(span_id, None)
        _current.reset(token)


def span_data(span: ReadableSpan) -> dict[str, Any]:
    """The arguments of a `SpanNode`."""
    assert span.context is not None
    return {
        "name": span.name,
        "trace_id": f"{span.context.trace_id:032x}",
        "span_id": f"{span.context.span_id:016x}",
        "parent_span_id": f"{span.parent.span_id:016x}" if span.parent else None,
        "start_time": span.start_time,
        "end_time": span.end_time,
        "attributes": to_json_data(dict(span.attributes or {})),
        "status": span.status.status_code.name.lower(),
        "status_message": span.status.description,
        "scope": span.instrumentation_scope.name if span.instrumentation_scope else None,
    }


def usage_metrics(spans: Iterable[dict[str, Any]]) -> dict[str, float]:
    """Requests, tokens and cost of the model calls that did not go through `Model`, under pydantic-evals' names."""
    totals: Counter[str] = Counter()
    for span in SpanTree(spans):
        totals["requests"] += span.is_foreign_chat
        for key, value in span.attributes.items() if span.is_foreign_model_call else ():
            if type(value) in (int, float) and (key.startswith("gen_ai.usage.") or key == "operation.cost"):
                totals[key.removeprefix("gen_ai.usage.").removeprefix("details.").removeprefix("operation.")] += value
    return {name: float(total) for name, total in totals.items() if total}
