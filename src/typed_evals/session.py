"""One run from its plan and options to its report: the store, resuming, tracing and the engine put together."""

from __future__ import annotations

import dataclasses
import functools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from time import perf_counter
from typing import Any

from msgspec.structs import replace

from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import Composite, FunctionEvaluator, RowEvaluator, walk_evaluators
from typed_evals.core.loop import EventLoop
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.core.scope import RunScope
from typed_evals.engine.cells import cells_by_case
from typed_evals.engine.identity import describe_run, grading_fingerprint
from typed_evals.engine.plan import AnyCase, AnyEvaluator, Plan, Steering
from typed_evals.engine.run import Limits, Run
from typed_evals.options import MAX_CONCURRENCY, RunOptions, checked, store_folder_of
from typed_evals.render.progress import progress_bar
from typed_evals.report import EvaluationReport, as_report
from typed_evals.store.as_left import note_as_left, unchanged_grading, with_tasks_of
from typed_evals.store.keeping import KeptRun
from typed_evals.store.runs import RunStore

STREAMED_RESULTS_IN_MEMORY = 10_000


class Session:
    """Building one refuses whatever cannot work, before any call is made."""

    def __init__(self, plan: Plan, given: RunOptions, loop: EventLoop | None = None) -> None:
        options = self._options = checked(given)
        self._listed = plan.cases if isinstance(plan.cases, Sequence) else None
        self._plan = plan = dataclasses.replace(plan, lifecycle=options.get("lifecycle") or plan.lifecycle)
        self._scope = RunScope(
            options["max_concurrency"] or MAX_CONCURRENCY,
            options["judge"],
            options.get("budget"),
            options.get("cache"),
            loop or EventLoop(),
            variants=tuple(plan.variants),
            _shared=plan.part_of.shared if plan.part_of else {},
        )
        self._baseline = self._load_baseline()
        self._needs_spans = self._listed is None
        self._prepare()
        elsewhere = self._make_remote() if options.get("executor") is not None else None
        info = describe_run(plan, options["repeat"], options["judge"])
        self._info = replace(info, name=options.get("name") or info.name, metadata=dict(options.get("metadata") or {}))
        is_stored = options["store"] is not None and options["store"] is not False
        store = RunStore(store_folder_of(options), create=not options.get("resume")) if is_stored else None
        if store is not None and options.get("resume"):
            self._info = self._continued(store, given)
        self._steering = self._make_steering() if options.get("stop_when_decided") else None
        order = self._steering.order(self._listed) if self._steering and self._listed else None
        cells = cells_by_case(plan, self._info.repeat, order)
        self._kept = store and KeptRun(store, plan, self._info, self._grading(info))
        if self._kept and options.get("resume"):
            cells = self._kept.resume(cells, retry_errors=options.get("retry_errors", False))
        self._progress = progress_bar(self._info, options.get("progress"))
        in_memory = STREAMED_RESULTS_IN_MEMORY if self._kept and self._listed is None else math.inf
        self.run = Run(
            plan,
            cells,
            self._scope,
            Limits(options["task_timeout"], options["evaluator_timeout"], in_memory),
            journal=self._kept.journal if self._kept else plan.part_of.journal if plan.part_of else None,
            steering=self._steering,
            elsewhere=elsewhere,
            on_tick=self._progress.update if self._progress else None,
        )

    def see_through(self, *, may_use_caller: bool) -> EvaluationReport:
        started = perf_counter()
        planned = math.inf if self._info.planned is None else self._info.planned
        with ExitStack() as cleanup:
            cleanup.enter_context(self._scope.running())
            end_trace = self._start_tracing(cleanup)
            if self._progress is not None:
                cleanup.callback(self._progress.close)
            self.run.see_through(int(max(1, min(self._scope.max_concurrency, planned))), may_use_caller=may_use_caller)
            report = self._report(perf_counter() - started)
            if end_trace is not None:
                end_trace(report.info, report.cases)
            return report

    def _grading(self, info: RunInfo) -> str:
        plan, judge = self._plan, self._options["judge"]
        return unchanged_grading(self._info.run_id, plan, judge) or grading_fingerprint(plan, info, judge)

    def _load_baseline(self) -> EvaluationReport | None:
        if (given := self._options.get("baseline")) is None:
            return None
        baseline = as_report(given, store_folder_of(self._options))
        # It may be the very run that is about to be resumed, and so written over.
        return EvaluationReport(baseline.info, list(baseline.cases)) if self._options.get("resume") else baseline

    def _continued(self, store: RunStore, given: RunOptions) -> RunInfo:
        """The resumed run's identity, and those of its settings that were not given anew."""
        from typed_evals.store.finding import find_run

        info, options = self._info, self._options
        earlier = find_run(store, options["resume"] or "", info, self._plan, force=options.get("force_resume", False))
        repeat = given.get("repeat", earlier.repeat)
        if options.get("seed") is None and earlier.decision:
            options["seed"] = earlier.decision.get("seed")
        return replace(
            with_tasks_of(earlier, info),
            run_id=earlier.run_id,
            name=options.get("name") or earlier.name,
            started_at=earlier.started_at,
            duration=earlier.duration,
            metadata={**earlier.metadata, **info.metadata},
            repeat=repeat,
            planned=info.planned and info.planned // info.repeat * repeat,
        )

    def _make_steering(self) -> Steering:
        from typed_evals.stats.steering import steering_for

        if self._listed is None or self._baseline is None:
            raise SetupError("`stop_when_decided` runs the cases in random order, so they cannot be streamed.")
        return steering_for(
            self._baseline.cases,
            list(self._plan.variants),
            self._info.repeat,
            self._options.get("seed"),
            max_concurrency=self._scope.max_concurrency,
            applies=self._plan.applies,
        )

    def _make_remote(self) -> Any:
        from typed_evals.engine.remote import RemoteAttempts, as_executor

        return functools.partial(RemoteAttempts, executor=as_executor(self._options["executor"], self._plan))

    def _prepare(self) -> None:
        if self._scope.budget is not None:
            self._scope.budget.prepare_run(self._scope)
        for task in self._plan.variants.values():
            if hasattr(task, "prepare_run"):
                task.prepare_run(self._scope)
        self._prepare_evaluators(self._plan.evaluators)
        if self._listed is not None:
            own = {id(each): each for case in self._listed for each in case.evaluators}
            self._prepare_evaluators(list(own.values()))
        else:
            self._plan.cases = self._prepared_stream(iter(self._plan.cases))

    def _prepare_evaluators(self, evaluators: Sequence[AnyEvaluator | Any]) -> None:
        for evaluator in walk_evaluators(evaluators):
            for part in evaluator.parts() if isinstance(evaluator, Composite) else ():
                if isinstance(part, RowEvaluator):
                    raise part.misplaced()
            evaluator.prepare_run(self._scope)
            is_users = type(evaluator) is FunctionEvaluator or not type(evaluator).__module__.startswith("typed_evals.")
            self._needs_spans = self._needs_spans or evaluator.needs_spans or is_users

    def _prepared_stream(self, cases: Iterator[AnyCase]) -> Iterator[AnyCase]:
        for case in cases:
            if case.evaluators:
                self._prepare_evaluators(case.evaluators)
            yield case

    def _start_tracing(self, cleanup: ExitStack) -> Callable[[RunInfo, Sequence[CaseResult]], None] | None:
        """Returns what to call with the outcome."""
        # Nobody can have set up tracing without importing this.
        if "opentelemetry.trace" not in sys.modules:
            return None
        from typed_evals.tracing.live import tracer_for

        whole = self._plan.part_of
        tracer = self.run.tracer = self._scope.tracer = (whole.tracer if whole else tracer_for)(self._needs_spans)
        if tracer is None or whole is not None:
            return None
        return cleanup.enter_context(tracer.run(self._info, None if self._listed is None else len(self._listed)))

    def _report(self, seconds: float) -> EvaluationReport:
        scope, held = self._scope, self.run.results
        cases: Sequence[CaseResult] = [held[position] for position in sorted(held)] if held else []
        if held is None and self._kept:
            cases = self._kept.journal.results()
        # A run that was stopped after its last case has lost nothing.
        is_whole = scope.stop_reason is None or (
            self._listed is not None and self.run.failure is None and all(case.status != "not_run" for case in cases)
        )
        info = replace(
            self._info,
            duration=self._info.duration + seconds,
            finished=is_whole,
            stop_reason=None if is_whole else scope.stop_reason,
            interrupted=scope.interrupted,
            decision=self._steering.state() if self._steering else self._plan.decision,
            notes=tuple(dict.fromkeys((*self._plan.notes, *scope.notes.values()))),
        )
        if self._kept:
            info = self._kept.end(info)
            note_as_left(info, self._plan, scope.judge, self._kept.grading)
        if self._plan.analyse is not None:
            info = replace(info, analyses=tuple(self._plan.analyse(info, cases)))
            info = self._kept.end(info) if self._kept else info
        if self._kept and held is not None:
            self._kept.close()
        return EvaluationReport(info, cases, baseline=self._baseline)
