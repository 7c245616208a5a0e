"""The driver: it starts the workers, keeps their deadlines, writes the journal and ends the run."""

from __future__ import annotations

import contextvars
import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter

from msgspec.structs import replace

from typed_evals.core.errors import StoreError
from typed_evals.core.fingerprint import fingerprint
from typed_evals.core.loop import EventLoop, in_background, is_async
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.core.scope import RunScope
from typed_evals.core.tracer import Tracer
from typed_evals.engine.cells import LATER, Cell, CellQueue
from typed_evals.engine.feed import Feed
from typed_evals.engine.grading import WORTH_STORING
from typed_evals.engine.journal import Journal
from typed_evals.engine.plan import AnyEvaluator, Plan, Steering
from typed_evals.engine.worker import Abandoned, LoopWorker, ThreadWorker, Worker

_TICK = 0.02
_BACKLOG = 1024
DRAIN = 3.0
"""Seconds that calls in flight are given after Ctrl-C."""
_LOOP_IS_BLOCKED = 1.0


@dataclass(frozen=True)
class Limits:
    task_timeout: float | None = 600
    evaluator_timeout: float | None = 900
    results_in_memory: float = math.inf
    """Past this many the journal alone holds them, so that memory does not grow with the run."""


class Run:
    """One execution of a plan. The driver has a thread of its own, where Ctrl-C cannot cut a write short.

    `elsewhere` takes the cells, and gives them back with their attempts made.
    """

    def __init__(
        self,
        plan: Plan,
        cells: Iterator[list[Cell]],
        scope: RunScope,
        limits: Limits,
        *,
        journal: Journal | None = None,
        steering: Steering | None = None,
        elsewhere: Callable[[Run, Iterator[list[Cell]]], Iterable[list[Cell]]] | None = None,
        on_tick: Callable[[Counter[str]], None] | None = None,
    ) -> None:
        self.plan, self.scope, self.journal = plan, scope, journal
        self.task_timeout, self.evaluator_timeout = limits.task_timeout, limits.evaluator_timeout
        self.tracer: Tracer | None = None
        self.results: dict[int, CaseResult] | None = {}
        self._results_in_memory = limits.results_in_memory
        self.failure: BaseException | None = None
        """What ended the run from outside any case, such as a bad line in streamed cases."""
        self._has_driver = False
        self._done = threading.Event()
        self.async_tasks = {id(task) for task in plan.variants.values() if is_async(task) and elsewhere is None}
        self.quick_calls: dict[object, float] = {}
        self._feed = None if isinstance(plan.cases, Sequence) else Feed(cells)
        cells = cells if self._feed is None else iter(self._feed)
        self.is_cancelled: Callable[[], bool] = bool
        """Asked on each tick, for a caller that cannot be reached by Ctrl-C itself."""
        self._queue = CellQueue(cells if elsewhere is None else iter(elsewhere(self, cells)))
        self._steering, self._steering_lock = steering, threading.Lock()
        self._on_tick = on_tick
        self._statuses: deque[str] = deque()
        self._counts: Counter[str] = Counter()
        self._workers: set[Worker] = set()
        self._unfinished: dict[int, Cell] = {}
        self._taken_back: deque[Cell] = deque()
        self._fingerprints: dict[int, tuple[AnyEvaluator, str]] = {}
        self._wake = threading.Event()
        self._give_up_at = float("inf")
        self._loop_probe: tuple[threading.Thread, float] | None = None
        self._is_over = self._store_failed = False

    def see_through(self, workers: int, *, may_use_caller: bool) -> None:
        """Run to the end. Ctrl-C interrupts the run; it is raised only before the start, or after the drain."""
        try:
            self._start(workers, may_use_caller=may_use_caller)
        except KeyboardInterrupt:
            if not self._has_driver:
                raise
            self.interrupt()
        while not self._done.is_set():
            try:
                # With a timeout, since on Windows Ctrl-C cannot end a wait that has none.
                self._done.wait(0.2)
            except KeyboardInterrupt:
                if self.has_given_up:
                    raise
                self.interrupt()

    def _start(self, workers: int, *, may_use_caller: bool) -> None:
        """The caller's thread stays to read streamed cases, or to be the only worker, which a debugger can follow."""
        self.context = contextvars.copy_context()
        on_caller = may_use_caller and workers == 1 and self.task_timeout is None and not self.async_tasks
        if on_caller:
            self.evaluator_timeout = None
        pool = [self._new_worker() for _ in range(workers)]
        in_background(lambda: self._drive([] if on_caller else pool))
        self._has_driver = True
        if isinstance(pool[0], ThreadWorker) and on_caller:
            if self._feed is not None:
                self._feed.is_pumped = False
            pool[0].work()
        elif self._feed is not None:
            self._feed.pump(lambda: self.scope.stop_reason)

    def interrupt(self) -> None:
        """Stop new calls and drain briefly. The second time, do not drain."""
        self._give_up_at = 0.0 if self.scope.interrupted else perf_counter() + DRAIN
        self.scope.interrupted = True
        self.scope.stop("interrupted")
        self._wake.set()

    @property
    def has_given_up(self) -> bool:
        """Whether the drain after Ctrl-C is over."""
        return perf_counter() >= self._give_up_at

    # What workers call.

    @contextmanager
    def working(self, worker: Worker) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.interrupt()
        except BaseException as error:
            if not (worker.abandoned or isinstance(error, Abandoned)):
                self._fail(error)
        finally:
            if not worker.abandoned:
                self._workers.discard(worker)
                self._wake.set()

    def next_cell(self, worker: Worker) -> Cell | None:
        if worker.abandoned:
            return None
        cell = None
        if self._taken_back:
            with suppress(IndexError):
                cell = self._taken_back.popleft()
        if cell is None and self.scope.stop_reason is None:
            cell = self._queue.take()
        if cell is not None and cell is not LATER:
            self._unfinished[cell.position] = cell
        worker.cell = cell
        return cell

    def must_wait(self, cell: Cell) -> bool:
        if self._steering is None or self.scope.stop_reason:
            return False
        with self._steering_lock:
            return not self._steering.may_start(cell.rank)

    def keep_attempt(self, cell: Cell) -> None:
        """Journal the output before code that may be slow, or end the process, gets to see it."""
        attempt = cell.attempt
        if self.journal and attempt and not cell.is_kept and not self._is_over:
            cell.is_kept = True
            self.journal.add(cell.position, attempt)
            if attempt.duration > WORTH_STORING and not self.async_tasks:
                self._flush(wait=False)

    def finish(self, cell: Cell) -> None:
        result = cell.result
        if self._unfinished.pop(cell.position, None) is None or result is None:
            return  # The run gave up on it.
        self._keep(cell.position, result)
        if self._steering is not None:
            with self._steering_lock:
                if reason := self._steering.observe(cell.rank, result):
                    self.scope.stop(reason)

    def fingerprint_of(self, evaluator: AnyEvaluator) -> str:
        known = self._fingerprints.get(id(evaluator))
        if known is None:
            if len(self._fingerprints) > 10_000:
                self._fingerprints.clear()
            known = self._fingerprints[id(evaluator)] = (evaluator, fingerprint([evaluator, self.scope.judge]))
        return known[1]

    # The driver's thread.

    def _drive(self, unstarted: Sequence[Worker]) -> None:
        try:
            for worker in unstarted:
                worker.start()
            while self._workers and not self.has_given_up:
                self._wake.wait(_TICK)
                self._wake.clear()
                self._flush()
                self._keep_deadlines()
                if not self.scope.interrupted and self.is_cancelled():
                    self.interrupt()
                self._show_progress()
        except BaseException as error:
            self._fail(error)
        try:
            self._end()
        except BaseException as error:
            self._fail(error)
        finally:
            self._done.set()

    def _new_worker(self) -> Worker:
        worker = LoopWorker(self) if self.async_tasks else ThreadWorker(self)
        self._workers.add(worker)
        return worker

    def _keep_deadlines(self) -> None:
        now = perf_counter()
        for worker in list(self._workers):
            for watched in worker.watched[:1]:
                if watched[0] < now:
                    with suppress(ValueError):  # It finished just now.
                        worker.watched.remove(watched)
                        self._replace(worker, watched[1])
        if self._loop_probe is not None:
            probe, sent = self._loop_probe
            if not probe.is_alive():
                self._loop_probe = None
            elif now - sent > _LOOP_IS_BLOCKED:
                self._leave_blocked_loop()

    def _replace(self, worker: Worker, overdue_step: object) -> None:
        worker.abandon()
        if worker.cell is not None and worker.cell.position in self._unfinished:
            worker.cell.overdue |= {overdue_step}
            self._taken_back.append(worker.cell)
        successor = self._new_worker()
        self._workers.discard(worker)
        successor.start()
        if self.async_tasks and self._loop_probe is None and not self.scope.loop.is_callers:
            self._loop_probe = (self.scope.loop.probe(), perf_counter())

    def _leave_blocked_loop(self) -> None:
        """An async task is stuck in sync code, and nothing else can run beside it. Go on with another loop."""
        self.scope.loop.abandon()
        self.scope.loop = EventLoop()
        self._loop_probe = None
        for worker in list(self._workers):
            steps = [step for _, step in worker.watched]
            worker.watched.clear()
            self._replace(worker, steps[0] if steps else None)

    def _keep(self, position: int, result: CaseResult) -> None:
        if (results := self.results) is not None:
            results[position] = result
            if len(results) > self._results_in_memory:
                self.results = None
        # The driver is one thread among many, and would fall behind workers that never wait.
        if self.journal is not None and self.journal.add(position, result) > _BACKLOG and not self._store_failed:
            self._flush()
        if self._on_tick is not None:
            self._statuses.append(result.status)
        if self.plan.on_result is not None:
            self.plan.on_result(result)

    def _flush(self, *, wait: bool = True) -> None:
        if self.journal is not None:
            try:
                self.journal.flush(wait=wait)
            except StoreError as error:
                self._store_failed = True
                self.scope.stop(str(error))
                self.scope.notes["store"] = f"{error} Save this report: the store may lack some of its results."

    def _show_progress(self) -> None:
        if self._on_tick is not None:
            self._counts.update(self._statuses.popleft() for _ in range(len(self._statuses)))
            self._on_tick(self._counts)

    def _fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.scope.stop(str(error) or type(error).__name__)

    def _end(self) -> None:
        """Give every cell that is left a result, so that the totals add up."""
        self._is_over = True
        if self._queue.failure is not None:
            self._fail(self._queue.failure)
        for worker in list(self._workers):
            worker.watched.clear()
            worker.abandon()
        for position in list(self._unfinished):
            if cell := self._unfinished.pop(position, None):
                self._keep(position, self._unfinished_result(cell))
        # The rest of a stream is left unread: it may have no end.
        is_listed = isinstance(self.plan.cases, Sequence) and self.failure is None
        for cell in iter(self._queue.take, None) if is_listed else list(self._queue.ready):
            if cell is not LATER:
                self._keep(cell.position, self._unfinished_result(cell))
        self._flush()
        self._show_progress()
        self.scope.loop.close(0.2 if self.scope.interrupted else 5.0)

    def _unfinished_result(self, cell: Cell) -> CaseResult:
        if cell.result is not None and (cell.row is None or cell.result.output is MISSING):
            return cell.result
        if cell.attempt is not None:
            return cell.attempt
        result = cell.record("not_run", stop_reason=self.scope.stop_reason)
        return replace(result, calls=cell.recorder.calls) if cell.recorder else result
