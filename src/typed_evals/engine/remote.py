"""Makes a run's attempts in a `concurrent.futures.Executor`. Grading and the store stay with the driver."""

from __future__ import annotations

import concurrent.futures as futures
import functools
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple

from msgspec.structs import replace

from typed_evals.core.case import Case
from typed_evals.core.errors import SetupError
from typed_evals.core.faults import describe_error
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.core.scope import RunScope
from typed_evals.engine.attempt import without_grades
from typed_evals.engine.cells import Cell
from typed_evals.engine.plan import Plan
from typed_evals.engine.run import Limits, Run

BATCH_SECONDS = 0.05
_LARGEST_BATCH = 2048
_POLL = 0.02
_BATCH_IS_FULL = "the batch has had its time"


class Batch(NamedTuple):
    tasks: dict[str, Callable[[Any], Any]]
    calls: list[tuple[str, str, int, Any]]
    """The case's name, variant, repeat and inputs."""
    timeout: float | None
    cache: Any
    nonce: float
    """Dask takes equal arguments for one piece of work, and would answer from memory."""


def attempt_batch(batch: Batch) -> tuple[list[CaseResult], str | None]:
    """In a worker: the first attempts of a batch, and why no more should be made. A slow call ends the batch."""
    scope, started, made = RunScope(max_concurrency=1, cache=batch.cache), perf_counter(), []

    def note(result: CaseResult) -> None:
        if result.status != "not_run" or result.stop_reason != _BATCH_IS_FULL:
            attempt = result if result.output is MISSING else without_grades(result, result.output)
            made.append(replace(attempt, inputs=None))
        if perf_counter() - started > 2 * BATCH_SECONDS:
            scope.stop(_BATCH_IS_FULL)

    cells = [
        Cell(position, position, Case(name=name, inputs=inputs), variant, repeat)
        for position, (name, variant, repeat, inputs) in enumerate(batch.calls)
    ]
    run = Run(Plan("", (), batch.tasks, on_result=note), iter([cells]), scope, Limits(batch.timeout))
    run.see_through(1, may_use_caller=True)
    if run.failure is not None:
        raise run.failure
    return made, None if scope.stop_reason == _BATCH_IS_FULL else scope.stop_reason


def as_executor(given: Any, plan: Plan) -> futures.Executor:
    """A Dask client will also do."""
    executor = given.get_executor() if hasattr(given, "get_executor") else given
    if not isinstance(executor, futures.Executor):
        raise SetupError(f"`executor` must be a concurrent.futures.Executor, not {given!r}.")
    if isinstance(executor, futures.ProcessPoolExecutor):
        for name, task in plan.variants.items():
            try:
                pickle.dumps(task)
            except Exception as error:
                raise SetupError(
                    f"The task {name} cannot be sent to another process: {error}. Define it at the top of a module."
                ) from error
    return executor


class RemoteAttempts:
    """Yields the cells of its source with their attempts made. At most `max_concurrency` batches are out at once."""

    def __init__(self, run: Run, source: Iterator[list[Cell]], executor: futures.Executor) -> None:
        self._run, self._source, self._executor = run, source, executor
        self._waiting: deque[Cell] = deque()
        self._suspects: deque[Cell] = deque()
        """From a batch that failed as a whole. They go singly, so that one of them does not sink the rest."""
        self._ready: deque[Cell] = deque()
        self._out: set[futures.Future[Any]] = set()
        self._returned = threading.Event()
        self._seconds_a_call: dict[str, float] = {}
        self._is_exhausted = False

    def __iter__(self) -> Iterator[list[Cell]]:
        run = self._run
        while not run.has_given_up:
            self._returned.clear()
            is_idle = not self._out
            if run.scope.stop_reason is None:
                self._submit_more()
            elif is_idle:
                break
            else:
                for future in list(self._out):
                    future.cancel()
            if self._ready:
                yield self._take_ready()
            elif self._out or not is_idle:
                self._returned.wait(_POLL if self._is_exhausted or self._waiting else _POLL / 10)
                yield []
            elif self._waiting or not self._is_exhausted:
                yield []  # Held back until more has been graded, or read.
            elif not (self._out or self._suspects or self._ready):
                return
        yield [*self._take_ready(), *self._suspects, *self._waiting]
        yield from self._source

    def _take_ready(self) -> list[Cell]:
        return [self._ready.popleft() for _ in range(len(self._ready))]

    def _submit_more(self) -> None:
        while len(self._out) < self._run.scope.max_concurrency and len(self._ready) < _LARGEST_BATCH:
            cells = [self._suspects.popleft()] if self._suspects else self._next_batch()
            if not cells:
                return
            tasks = {cell.variant: self._run.plan.variants[cell.variant] for cell in cells}
            calls = [(cell.case.name or "", cell.variant, cell.repeat, cell.case.inputs) for cell in cells]
            batch = Batch(tasks, calls, self._run.task_timeout, self._run.scope.cache, perf_counter())
            try:
                future = self._executor.submit(attempt_batch, batch)
            except RuntimeError as error:  # It is broken, or has been shut down.
                return self._give_up(cells, error)
            except Exception as error:
                self._failed(cells, error)
            else:
                self._out.add(future)
                future.add_done_callback(functools.partial(self._collect, cells))

    def _next_batch(self) -> list[Cell]:
        cells: list[Cell] = []
        seconds = 0.0
        while seconds < BATCH_SECONDS and len(cells) < _LARGEST_BATCH and len(self._ready) < _LARGEST_BATCH:
            if not self._waiting:
                following = next(self._source, None)
                if not following:
                    self._is_exhausted = following is None
                    break
                for cell in following:
                    (self._waiting if cell.attempt is None else self._ready).append(cell)
            elif self._run.must_wait(self._waiting[0]):
                break
            else:
                cells.append(self._waiting.popleft())
                seconds += self._seconds_a_call.get(cells[-1].variant, BATCH_SECONDS)
        return cells

    def _collect(self, cells: list[Cell], future: futures.Future[Any]) -> None:
        """On the executor's thread, so that outputs are stored even while every worker is busy judging."""
        try:
            attempts, stop_reason = future.result()
        except (futures.BrokenExecutor, futures.CancelledError, KeyboardInterrupt) as error:
            self._give_up(cells, error)
        except BaseException as error:
            self._failed(cells, error)
        else:
            for cell, attempt in zip(cells, attempts, strict=False):
                # A slow call counts at once, and a quick one by degrees.
                known = self._seconds_a_call.get(cell.variant, 0.0)
                self._seconds_a_call[cell.variant] = max(attempt.duration, 0.8 * known + 0.2 * attempt.duration)
                self._accept(cell, attempt)
            self._waiting.extendleft(reversed(cells[len(attempts) :]))
            if stop_reason:
                self._run.scope.stop(stop_reason)
        finally:
            self._out.discard(future)
            self._returned.set()

    def _accept(self, cell: Cell, attempt: CaseResult) -> None:
        cell.take_up(attempt)
        self._run.keep_attempt(cell)
        self._ready.append(cell)

    def _failed(self, cells: list[Cell], error: BaseException) -> None:
        if len(cells) > 1:
            self._suspects.extend(cells)
        else:
            self._accept(cells[0], cells[0].record("error", error=describe_error(error, "task")))

    def _give_up(self, cells: list[Cell], error: BaseException) -> None:
        self._run.scope.stop(f"the executor stopped working: {str(error) or type(error).__name__}")
        self._waiting.extend(cells)
