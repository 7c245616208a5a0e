"""The spans of a run: an experiment for each variant, and under it the cases."""

from __future__ import annotations

import time
from collections.abc import Container, Iterable

from typed_evals.core.records import CaseResult, ErrorInfo, ModelCall, RunInfo, walk_checks
from typed_evals.core.span_tree import MODEL_SCOPE, SpanNode, SpanTree
from typed_evals.tracing import attributes
from typed_evals.tracing.attributes import Attributes, Totals
from typed_evals.tracing.emitter import Emitter, OpenSpan

CaseKey = tuple[str | None, str, int]


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


class Experiments:
    def __init__(self, emitter: Emitter, info: RunInfo, n_cases: int | None, seconds_ago: float = 0.0) -> None:
        self._emitter, self._repeats = emitter, info.repeat
        self._started = time.time_ns() - _nanoseconds(seconds_ago)
        self._roots = {
            variant: self._start(
                "evaluate {name}", attributes.experiment_start(info, variant, n_cases), at=self._started
            )
            for variant in info.variants
        }

    def start_case(self, case: attributes.Described, variant: str, repeat: int, at: int | None = None) -> OpenSpan:
        described = attributes.case_start(case, variant, repeat, self._repeats)
        return self._start("case: {case_name}", described, self._roots[variant], at)

    def start_task(self, variant: str, parent: OpenSpan | None = None, at: int | None = None) -> OpenSpan:
        return self._start("execute {task}", {"task": variant}, parent, at)

    def start_evaluator(self, name: str, parent: OpenSpan | None = None, at: int | None = None) -> OpenSpan:
        return self._emitter.start(
            "evaluator: {evaluator_name}",
            {"evaluator_name": name},
            template="Calling evaluator: {evaluator_name}",
            parent=parent,
            time=at,
        )

    def end_case(self, span: OpenSpan, result: CaseResult, at: int | None = None) -> None:
        span.set(attributes.case_end(result))
        if result.error is not None:
            span.fail(result.error, at)
        span.end(at)

    def summarise(self, info: RunInfo, results: Iterable[CaseResult], traced: Container[CaseKey] = ()) -> None:
        """Put the totals on each experiment, with spans made from the records for the cases that have none."""
        totals = {variant: Totals() for variant in self._roots}
        for result in results:
            totals[result.variant].add(result)
            if (result.name, result.variant, result.repeat) not in traced:
                self._replay_case(result)
        for variant, root in self._roots.items():
            root.set(totals[variant].experiment_end(info, variant))

    def end(self, error: ErrorInfo | None = None) -> None:
        for root in self._roots.values():
            if error is not None:
                root.fail(error)
            root.end()

    def _start(self, name: str, values: Attributes, parent: OpenSpan | None = None, at: int | None = None) -> OpenSpan:
        return self._emitter.start(name, values, template=name, parent=parent, time=at)

    def _replay_case(self, result: CaseResult) -> None:
        """A record has durations and no times, so every case is shown as starting with the run."""
        case = self.start_case(result, result.variant, result.repeat, self._started)
        now = self._started + _nanoseconds(result.duration)
        if result.status != "not_run" or result.duration:
            task = self.start_task(result.variant, case, self._started)
            self._replay_task(result, task)
            if result.error is not None and result.error.source != "evaluator":
                task.fail(result.error, now)
            task.end(now)
        for check in result.checks:
            evaluator = self.start_evaluator(check.name, case, now)
            now = self._replay_calls((call for part in walk_checks([check]) for call in part.calls), evaluator, now)
            if check.error is not None:
                evaluator.fail(check.error, now)
            evaluator.end(now)
        self.end_case(case, result, now)

    def _replay_task(self, result: CaseResult, task: OpenSpan) -> None:
        if result.spans is None:
            self._replay_calls(result.calls, task, self._started)
            return
        tree = SpanTree(result.spans)
        shift = self._started - min((span.start_time for span in tree), default=0)
        copies: dict[SpanNode | None, OpenSpan] = {None: task}
        for span in (each for root in tree.roots for each in (root, *root.walk_down())):
            copy = copies[span] = self._emitter.start(
                span.name,
                span.attributes,
                parent=copies[span.parent],
                scope=span.scope or MODEL_SCOPE,
                time=span.start_time + shift,
            )
            if span.status == "error":
                copy.fail(ErrorInfo("task", span.status_message or "failed"), span.end_time + shift)
            copy.end(span.end_time + shift)

    def _replay_calls(self, calls: Iterable[ModelCall], parent: OpenSpan, now: int) -> int:
        for call in calls:
            values = {"gen_ai.request.model": call.model, **attributes.model_call_end(call)}
            span = self._emitter.start(f"call {call.model}", values, parent=parent, scope=MODEL_SCOPE, time=now)
            now += _nanoseconds(call.latency)
            if call.failed:
                span.fail(ErrorInfo("provider", "the call failed"), now)
            span.end(now)
        return now
