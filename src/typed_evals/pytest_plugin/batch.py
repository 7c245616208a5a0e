"""Cases of one test that the engine runs together, and that pytest then takes one by one."""

from __future__ import annotations

import contextvars
import dataclasses
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pytest
from msgspec.structs import replace

from typed_evals.core.faults import describe_error
from typed_evals.core.loop import in_background, is_async
from typed_evals.core.records import CaseResult, Check
from typed_evals.core.scope import RunScope, current_recorder
from typed_evals.engine.plan import AnyCase
from typed_evals.engine.run import DRAIN
from typed_evals.options import RunOptions
from typed_evals.pytest_plugin.experiment import Experiment
from typed_evals.pytest_plugin.marker import EvalItem
from typed_evals.pytest_plugin.storing import Place
from typed_evals.running import run_plan, run_plan_async

_STOPPED = "pytest stopped first"
_LONGEST_WAIT = 30.0
"""Seconds that calls in flight are given when pytest moves on without them."""
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, pytest.exit.Exception)

CaseTask = Callable[[AnyCase, Any], Any]
Outcome = list[CaseResult] | BaseException
"""A case's attempts, or what its item must raise instead."""


class _Task:
    """The test's task as the engine calls it. It notes what the test said in pytest's own terms."""

    def __init__(self, call: CaseTask, original: object, entries: Sequence[EvalItem]) -> None:
        self.call, self.original = call, original
        self.cases = {entry.case.name: entry.case for entry in entries}
        self.module = entries[0].item.module.__name__
        self.raised: dict[tuple[str, int], BaseException] = {}
        self.scope: RunScope | None = None

    def prepare_run(self, scope: RunScope) -> None:
        self.scope = scope
        if hasattr(self.original, "prepare_run"):
            self.original.prepare_run(scope)

    @contextmanager
    def watching(self) -> Iterator[AnyCase]:
        recorder = current_recorder.get()
        assert recorder is not None
        try:
            yield self.cases[recorder.case_name]
        except BaseException as error:
            if isinstance(error, (*_SKIPS, pytest.fail.Exception)) or self._is_own_assertion(error):
                self.raised[recorder.case_name, recorder.repeat] = error
            raise

    def _is_own_assertion(self, error: BaseException) -> bool:
        """An `assert` in the test is a verdict. One inside the application is a crash."""
        module, frames = None, error.__traceback__
        while frames is not None:
            if "__tracebackhide__" not in frames.tb_frame.f_locals:
                module = frames.tb_frame.f_globals.get("__name__")
            frames = frames.tb_next
        return isinstance(error, AssertionError) and module == self.module

    def skip_of(self, result: CaseResult) -> BaseException | None:
        raised = self.raised.get((result.name, result.repeat))
        return raised if isinstance(raised, _SKIPS) else None

    def revise(self, result: CaseResult) -> CaseResult:
        """To the engine, a failed `assert` in the test was a crash."""
        if (raised := self.raised.get((result.name, result.repeat))) is None:
            return result
        # With no score: this check is there only when it fails, so its mean would always be 0.
        check = Check("assert", "failed", None, describe_error(raised, "task").message)
        return replace(result, status="failed", score=0.0, checks=(check,), error=None)

    def __call__(self, inputs: Any) -> Any:
        with self.watching() as case:
            return self.call(case, inputs)


class _AsyncTask(_Task):
    async def __call__(self, inputs: Any) -> Any:
        with self.watching() as case:
            return await self.call(case, inputs)


class Batch:
    """`call` gets a case and its inputs; `original` is the user's callable behind it."""

    def __init__(
        self,
        entries: Sequence[EvalItem],
        call: CaseTask,
        original: object,
        experiment: Experiment,
        options: RunOptions,
        failures_to_stop: int,
    ) -> None:
        self.group = entries[0].group
        self.is_concurrent = len(entries) > 1
        self._waiting: dict[EvalItem, list[CaseResult]] = {entry: [] for entry in entries}
        self._results = {entry.case.name: results for entry, results in self._waiting.items()}
        self._places = {entry.case.name: Place(entry.name, entry.position) for entry in entries}
        self._task = (_AsyncTask if is_async(original) else _Task)(call, original, entries)
        self._experiment, self._options = experiment, options
        self._plan = dataclasses.replace(
            entries[0].test.plan,
            cases=[entry.case for entry in entries],
            variants={experiment.task_name: self._task},
            analyse=None,
            on_result=self._receive,
            part_of=experiment.part(entries[0].test.shared, self._place),
        )
        self._failures_to_stop = failures_to_stop
        self._failed: set[str] = set()
        self._failure: Exception | None = None
        self._changed = threading.Condition()
        self._is_done = False

    def run(self) -> None:
        with self._running():
            self._experiment.note(run_plan(self._plan, **self._options).info.notes)

    async def run_async(self) -> None:
        with self._running():
            self._experiment.note((await run_plan_async(self._plan, **self._options)).info.notes)

    def start(self) -> None:
        context = contextvars.copy_context()
        in_background(lambda: context.run(self.run))

    def take(self, entry: EvalItem) -> Outcome | None:
        """Waits for the case. `None` if it is not in this batch, or was stopped before it ran."""
        if entry not in self._waiting:
            return None
        with self._changed:
            while not (self._is_done or len(self._waiting[entry]) == entry.test.repeat):
                # With a timeout, since on Windows Ctrl-C cannot end a wait that has none.
                self._changed.wait(0.2)
        return self._outcome(self._waiting.pop(entry))

    def stop(self, *, interrupted: bool = False) -> dict[EvalItem, Outcome]:
        """Start no more cases, and give the outcomes that nobody has taken."""
        if (scope := self._task.scope) is not None and not self._is_done:
            scope.stop(_STOPPED)
            scope.interrupted = scope.interrupted or interrupted
        with self._changed:
            self._changed.wait_for(lambda: self._is_done, DRAIN if interrupted else _LONGEST_WAIT)
            return {entry: found for entry, results in self._waiting.items() if (found := self._outcome(results))}

    def _outcome(self, results: list[CaseResult]) -> Outcome | None:
        for result in results:
            if skip := self._task.skip_of(result):
                return skip
        if all(result.stop_reason == _STOPPED and not result.calls for result in results):
            return self._failure
        return sorted(results, key=lambda result: result.repeat)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failure = error
        finally:
            with self._changed:
                self._is_done = True
                self._changed.notify_all()

    def _place(self, result: CaseResult) -> tuple[Place, CaseResult] | None:
        return None if self._task.skip_of(result) else (self._places[result.name], self._task.revise(result))

    def _receive(self, result: CaseResult) -> None:
        with self._changed:
            self._results[result.name].append(self._task.revise(result))
            if result.status != "passed" and not self._task.skip_of(result):
                self._failed.add(result.name)
                if len(self._failed) == self._failures_to_stop and self._task.scope is not None:
                    self._task.scope.stop(_STOPPED)
            self._changed.notify_all()
