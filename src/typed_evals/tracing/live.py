"""Traces a run as it happens, through the tracer provider that the user has set."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace

from typed_evals.core.case import Case
from typed_evals.core.faults import describe_error
from typed_evals.core.records import CaseResult, Check, ErrorSource, ModelCall, RunInfo
from typed_evals.core.scope import Recorder
from typed_evals.core.span_tree import MODEL_SCOPE
from typed_evals.tracing import attributes
from typed_evals.tracing.emitter import Emitter, OpenSpan, is_configured, pace
from typed_evals.tracing.experiments import CaseKey, Experiments


def tracer_for(needs_spans: bool) -> LiveTracer | None:
    """`None` until the user has configured Logfire or OpenTelemetry. With `needs_spans`, results keep their spans."""
    return LiveTracer(needs_spans) if is_configured() else None


class LiveTracer:
    """After a missed deadline a second worker opens the same blocks again, and takes over the spans of the first."""

    def __init__(self, needs_spans: bool) -> None:
        self.needs_spans = needs_spans
        self._emitter = Emitter()
        self._open: dict[Hashable, OpenSpan] = {}
        self._traced: set[CaseKey] = set()
        self._can_capture = False
        if importlib.util.find_spec("opentelemetry.sdk") is not None:
            from typed_evals.tracing import capture

            self._can_capture = capture.listen()

    @contextmanager
    def run(self, info: RunInfo, n_cases: int | None) -> Iterator[Callable[[RunInfo, Sequence[CaseResult]], None]]:
        experiments = self._experiments = Experiments(self._emitter, info, n_cases)
        error = None

        def report(ended: RunInfo, results: Sequence[CaseResult]) -> None:
            for result in results if self._open else ():
                self._end_case(result)
            experiments.summarise(ended, results, self._traced)

        try:
            yield report
        except Exception as raised:
            error = describe_error(raised, "task")
            raise
        finally:
            while self._open:
                self._open.popitem()[1].end()
            experiments.end(error)

    @contextmanager
    def case(self, case: Case[Any, Any, Any], variant: str, repeat: int) -> Iterator[Callable[[CaseResult], None]]:
        key = (case.name, variant, repeat)
        self._traced.add(key)
        with _current(self._held(key, lambda: self._experiments.start_case(case, variant, repeat))):
            yield self._end_case

    @contextmanager
    def task(self, recorder: Recorder) -> Iterator[None]:
        with self._step("task", lambda: self._experiments.start_task(recorder.variant), "task") as span:
            if not (self._can_capture and span.span.is_recording()):
                yield
                return
            from typed_evals.tracing import capture

            try:
                with capture.capturing(span.span) as captured:
                    yield
            finally:
                spans = tuple(map(capture.span_data, captured.finished))
                pace.count(len(spans))
                for name, amount in capture.usage_metrics(spans).items():
                    recorder.metrics[name] = recorder.metrics.get(name, 0) + amount
                if self.needs_spans and recorder.spans is None:
                    recorder.spans = spans

    @contextmanager
    def evaluator(self, name: str) -> Iterator[Callable[[Sequence[Check]], None]]:
        def report(checks: Sequence[Check]) -> None:
            if error := next((check.error for check in checks if check.error), None):
                span.fail(error)

        with self._step(name, lambda: self._experiments.start_evaluator(name), "evaluator") as span:
            yield report

    @contextmanager
    def model_call(
        self, operation: str, provider: str, model: str, messages: Any
    ) -> Iterator[Callable[[ModelCall, str], None]]:
        described = attributes.model_call_start(operation, provider, model, messages)

        def start() -> OpenSpan:
            return self._emitter.start(f"{operation} {model}", described, scope=MODEL_SCOPE)

        with self._step(object(), start, "provider") as span:
            yield lambda call, text: span.set({**attributes.model_call_end(call), **attributes.model_reply(call, text)})

    def _held(self, key: Hashable, start: Callable[[], OpenSpan]) -> OpenSpan:
        if key not in self._open:
            self._open[key] = start()
        return self._open[key]

    def _end_case(self, result: CaseResult) -> None:
        if span := self._open.pop((result.name, result.variant, result.repeat), None):
            self._experiments.end_case(span, result)

    @contextmanager
    def _step(self, name: Hashable, start: Callable[[], OpenSpan], source: ErrorSource) -> Iterator[OpenSpan]:
        """A span under the current one. If its worker is cancelled, it is left open for the next."""
        key = (trace.get_current_span().get_span_context().span_id, source, name, None)
        span = self._held(key, start)
        try:
            with _current(span):
                yield span
        except Exception as error:
            if self._open.pop(key, None):
                span.fail(describe_error(error, source))
                span.end()
            raise
        if self._open.pop(key, None):
            span.end()


def _current(span: OpenSpan) -> Any:
    return trace.use_span(span.span, record_exception=False, set_status_on_exception=False)
