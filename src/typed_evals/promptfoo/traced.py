"""`tracing` in a config: each call of a provider gets a `traceparent`, and its spans come back over OTLP."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from typed_evals.core.evaluator import as_evaluator, walk_evaluators
from typed_evals.core.scope import RunScope, current_recorder
from typed_evals.engine.plan import Plan
from typed_evals.promptfoo.config import Config

if TYPE_CHECKING:
    from typed_evals.tracing.receiver import Receiver


@contextmanager
def receiving_spans(config: Config, plan: Plan) -> Iterator[None]:
    """Around a run. It listens only if the config turns tracing on and some assertion reads a trace."""
    address = _address(config)
    if address is None or not (readers := _tests_that_read_spans(plan)):
        yield
        return
    from typed_evals.tracing.receiver import Receiver

    columns = plan.variants
    with Receiver(*address) as receiver:
        plan.variants = {name: _TracedColumn(column, receiver, readers) for name, column in columns.items()}
        try:
            yield
        finally:
            plan.variants = columns


def _address(config: Config) -> tuple[str, int] | None:
    for settings, where in config.section("tracing")[-1:]:
        if isinstance(settings, dict) and settings.get("enabled"):
            otlp = settings.get("otlp") or {}
            http = otlp.get("http") or {} if isinstance(otlp, dict) else None
            if not (isinstance(http, dict) and type(http.get("port", 0)) is int and type(http.get("host", "")) is str):
                raise (where / "otlp").error("This must be like `http: {host: 127.0.0.1, port: 4318}`.")
            if http.get("enabled") is not False:
                return http.get("host") or "127.0.0.1", http.get("port") or 4318
    return None


def _tests_that_read_spans(plan: Plan) -> set[str | None]:
    return {
        case.name
        for case in plan.cases
        if any(each.needs_spans for each in walk_evaluators(map(as_evaluator, case.evaluators)))
    }


class _TracedColumn:
    def __init__(self, column: Callable[[Any], Any], receiver: Receiver, readers: set[str | None]) -> None:
        self._column: Any = column
        self._receiver, self._readers = receiver, readers

    def __fingerprint__(self) -> Any:
        return self._column

    def prepare_run(self, scope: RunScope) -> None:
        self._column.prepare_run(scope)

    def __call__(self, inputs: Any) -> Any:
        recorder = current_recorder.get()
        assert recorder is not None
        traceparent = recorder.attributes["traceparent"] = self._receiver.open_trace()
        expects_spans = False
        try:
            output = self._column(inputs)
            if inspect.isawaitable(answer := output):
                output = recorder.scope.loop.call(lambda: answer)
            expects_spans = recorder.case_name in self._readers
            return output
        finally:
            recorder.spans = self._receiver.close_trace(traceparent, wait=expects_spans)
            if expects_spans and recorder.spans is None:
                host, port = self._receiver.server_address[:2]
                cause = self._receiver.problem or "export each span under the `traceparent` that the provider is given"
                recorder.scope.notes["spans"] = f"A whole trace did not reach {host!s}:{port} in time: {cause}."
