"""One run from its plan and options to its report: the store, resuming, tracing and the engine put together."""

from __future__ import annotations

import dataclasses
import functools
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from time import perf_counter
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from typed_evals.core.errors import SetupError, StoreError
from typed_evals.core.evaluator import FunctionEvaluator, walk_evaluators
from typed_evals.core.loop import EventLoop
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.core.scope import RunScope
from typed_evals.engine.cells import Cell, cells_by_case
from typed_evals.engine.identity import describe_run, grading_fingerprint
from typed_evals.engine.plan import AnyCase, AnyEvaluator, Plan, Steering
from typed_evals.engine.run import Limits, Run
from typed_evals.options import RunOptions, checked
from typed_evals.render.progress import progress_bar
from typed_evals.report import EvaluationReport, as_report
from typed_evals.store.journal import StoreJournal
from typed_evals.store.runs import RunStore

if TYPE_CHECKING:
    from typed_evals.core.tracer import Tracer
    from typed_evals.store.resuming import Resumption

STREAMED_RESULTS_IN_MEMORY = 10_000


class Session:
    """Building one refuses whatever cannot work, before any call is made."""

    def __init__(self, plan: Plan, given: RunOptions, loop: EventLoop | None = None) -> None:
        options = self._options = checked(given)
        self._listed = plan.cases if isinstance(plan.cases, Sequence) else None
        self._plan = plan = dataclasses.replace(plan, lifecycle=options.get("lifecycle") or plan.lifecycle)
        self._scope = RunScope(
            options["max_concurrency"],
            options["judge"],
            options.get("budget"),
            options.get("cache"),
            loop or EventLoop(),
            _shared=plan.part_of.shared if plan.part_of else {},
        )
        self._baseline = None if (baseline := options.get("baseline")) is None else as_report(baseline)
        self._steering = self._make_steering() if options.get("stop_when_decided") else None
        self._needs_spans = self._listed is None
        self._prepare()
        elsewhere = self._make_remote() if options.get("executor") is not None else None
        info = describe_run(plan, options["repeat"], options["judge"])
        self._info = replace(info, name=options.get("name") or info.name, metadata=dict(options.get("metadata") or {}))
        order = self._steering.order(self._listed) if self._steering and self._listed else None
        cells = cells_by_case(plan, options["repeat"], order)
        self._journal: StoreJournal | None = None
        self._resumption: Resumption | None = None
        if (store := options["store"]) is not None and store is not False:
            cells = self._open_store(
                RunStore(None if store is True else store, create=not options.get("resume")), cells
            )
        self._progress = progress_bar(self._info, options.get("progress"))
        in_memory = STREAMED_RESULTS_IN_MEMORY if self._journal and self._listed is None else math.inf
        self.run = Run(
            plan,
            cells,
            self._scope,
            Limits(options["task_timeout"], options["evaluator_timeout"], in_memory),
            journal=self._journal,
            steering=self._steering,
            elsewhere=elsewhere,
            on_tick=self._progress.update if self._progress else None,
        )
        self._tracing = ExitStack()
        self._end_trace: Any = None

    def _make_steering(self) -> Steering:
        from typed_evals.stats.steering import steering_for

        if self._listed is None or self._baseline is None:
            raise SetupError("`stop_when_decided` runs the cases in random order, so they cannot be streamed.")
        return steering_for(
            self._baseline.cases,
            list(self._plan.variants),
            self._options["repeat"],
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
            evaluator.prepare_run(self._scope)
            is_users = type(evaluator) is FunctionEvaluator or not type(evaluator).__module__.startswith("typed_evals.")
            self._needs_spans = self._needs_spans or evaluator.needs_spans or is_users

    def _prepared_stream(self, cases: Iterator[AnyCase]) -> Iterator[AnyCase]:
        for case in cases:
            if case.evaluators:
                self._prepare_evaluators(case.evaluators)
            yield case

    def _open_store(self, store: RunStore, cells: Iterator[list[Cell]]) -> Iterator[list[Cell]]:
        self._store = store
        grading = grading_fingerprint(self._plan, self._info, self._scope.judge)
        if not (wanted := self._options.get("resume")):
            self._journal = StoreJournal(store.database, self._info, grading)
            return cells
        from typed_evals.store.resuming import Resumption, find_run

        earlier = find_run(store, wanted, self._info, force=self._options.get("force_resume", False))
        self._info = replace(
            self._info,
            run_id=earlier.run_id,
            name=self._options.get("name") or earlier.name,
            started_at=earlier.started_at,
            duration=earlier.duration,
            metadata={**earlier.metadata, **self._info.metadata},
        )
        retry_errors = self._options.get("retry_errors", False)
        self._resumption = Resumption(store, earlier.run_id, self._plan, grading, retry_errors=retry_errors)
        self._journal = StoreJournal(store.database, self._info, grading)
        if self._listed is None:
            return self._resumption.fill(cells)
        filled = list(self._resumption.fill(cells))
        self._journal.replace_all((cell.position, cell.attempt) for each in filled for cell in each if cell.attempt)
        return iter(filled)

    def start(self, *, may_use_caller: bool) -> None:
        self._started = perf_counter()
        # Nobody can have set up tracing without importing this.
        if "opentelemetry.trace" in sys.modules:
            self.run.tracer = self._scope.tracer = self._start_tracing()
        planned = math.inf if self._info.planned is None else self._info.planned
        self.run.start(int(max(1, min(self._scope.max_concurrency, planned))), may_use_caller=may_use_caller)

    def _start_tracing(self) -> Tracer | None:
        from typed_evals.tracing.live import tracer_for

        if self._plan.part_of is not None:
            return self._plan.part_of.tracer(self._needs_spans)
        if tracer := tracer_for(self._needs_spans):
            n_cases = None if self._listed is None else len(self._listed)
            self._end_trace = self._tracing.enter_context(tracer.run(self._info, n_cases))
        return tracer

    def report(self) -> EvaluationReport:
        """Once the run is done."""
        with self._tracing:
            if self._progress is not None:
                self._progress.close()
            cases = self._results()
            info = self._final_info(cases)
            if self._plan.analyse is not None:
                info = replace(info, analyses=tuple(self._plan.analyse(info, cases)))
            if self._journal is not None:
                try:
                    self._journal.write_info(info)
                except StoreError as error:
                    info = info if "store" in self._scope.notes else replace(info, notes=(*info.notes, str(error)))
            if self._journal is not None and isinstance(cases, list):
                self._store.database.close()
            if self._end_trace is not None:
                self._end_trace(info, cases)
            return EvaluationReport(info, cases, baseline=self._baseline)

    def _results(self) -> Sequence[CaseResult]:
        if self._journal and self._resumption and self._listed is None and self._scope.stop_reason is None:
            self._journal.drop_from(self._resumption.next_position)
        if self.run.results is not None:
            return [self.run.results[position] for position in sorted(self.run.results)]
        assert self._journal is not None
        return self._journal.results()

    def _final_info(self, cases: Sequence[CaseResult]) -> RunInfo:
        scope = self._scope
        # A run that was stopped after its last case has lost nothing.
        is_whole = scope.stop_reason is None or (
            self._listed is not None and self.run.failure is None and all(case.status != "not_run" for case in cases)
        )
        return replace(
            self._info,
            duration=self._info.duration + perf_counter() - self._started,
            finished=is_whole,
            stop_reason=None if is_whole else scope.stop_reason,
            interrupted=scope.interrupted,
            decision=self._steering.state() if self._steering else self._plan.decision,
            notes=tuple(dict.fromkeys((*self._plan.notes, *scope.notes.values()))),
        )
