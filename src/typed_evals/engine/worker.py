"""The two kinds of worker. They differ only in how they call the user's code; `pipeline` is written once for both."""

from __future__ import annotations

import contextvars
import inspect
import math
import time
import types
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from time import perf_counter
from typing import TYPE_CHECKING, Any

from typed_evals.core.loop import in_background, in_thread, is_async, run_to_end
from typed_evals.core.values import SCALARS
from typed_evals.engine.cells import LATER, Cell
from typed_evals.engine.pipeline import Pipeline

if TYPE_CHECKING:
    from concurrent.futures import Future

    from typed_evals.engine.run import Run

_PAUSE, _LONGEST_PAUSE = 0.001, 0.02
_QUICK, _SLOW = 0.0002, 0.1
_QUICK_CALLS_TO_TRUST = 16


class Abandoned(BaseException):
    """Unwinds a worker whose cell has been given to another."""


class Worker(ABC):
    """Pulls cells until none is left. The run abandons one that misses a deadline, and starts another."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.pipeline = Pipeline(run, self)
        self.watched: list[tuple[float, object]] = []
        """The deadline and name of the step in progress. Whoever removes it, the worker or the run, owns the cell."""
        self.cell: Cell | None = None
        self.abandoned = False
        self.future: Future[Any] | None = None

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    async def invoke(self, function: Callable[[Any], Any], argument: Any, habit: object) -> Any:
        """Call the user's code, sync or async. `habit` names code that may be trusted once it has always been quick."""

    async def guarded(
        self, step: object, timeout: float | None, function: Callable[[Any], Any], argument: Any, habit: object = None
    ) -> Any:
        """`invoke` under a deadline. The step raises `TimeoutError` when the next worker takes the cell up."""
        if step in self.cell.overdue:  # type: ignore[union-attr]
            raise TimeoutError(f"no answer within the deadline of {timeout:g} s")
        self.watched.append((math.inf if timeout is None else perf_counter() + timeout, step))
        try:
            return await self.invoke(function, argument, habit)
        finally:
            try:
                self.watched.pop()
            except IndexError:
                raise Abandoned from None

    def _cells_and_pauses(self) -> Iterator[Cell | float]:
        """Each cell to process and, while there is none that may start, seconds to wait."""
        run, pause = self.run, _PAUSE
        while (cell := run.next_cell(self)) is not None:
            if cell is LATER:
                yield pause
                pause = min(pause * 2, _LONGEST_PAUSE)
                continue
            while run.must_wait(cell):
                yield _PAUSE
            yield cell
            pause = _PAUSE

    def reraise_if_fatal(self, error: BaseException) -> None:
        """Anything else that the user's code raises, `SystemExit` too, concerns its own case only."""
        if self.abandoned or isinstance(error, Abandoned | KeyboardInterrupt | GeneratorExit):
            raise error

    def abandon(self) -> None:
        self.abandoned = True
        if self.future is not None:
            in_background(self.future.cancel)


async def _awaited(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """An exception travels as a value, since a `SystemExit` that reached the loop would end it."""
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


@types.coroutine
def _in_context(context: contextvars.Context, coroutine: Coroutine[Any, Any, None]) -> Generator[Any, Any, None]:
    """Await it with context variables of its own, at a fraction of the cost of a task."""
    step: Any = coroutine.send
    given = None
    while True:
        try:
            awaited = context.run(step, given)
        except StopIteration:
            return
        try:
            step, given = coroutine.send, (yield awaited)
        except BaseException as error:
            step, given = coroutine.throw, error


class ThreadWorker(Worker):
    """For sync tasks. It goes to the event loop only for code that is async."""

    def start(self) -> None:
        in_background(lambda: self.run.context.copy().run(self.work))

    def work(self) -> None:
        run, process = self.run, self.pipeline.process
        with run.working(self):
            for work in self._cells_and_pauses():
                if isinstance(work, Cell):
                    contextvars.copy_context().run(run_to_end, process(work))
                else:
                    time.sleep(work)

    async def invoke(self, function: Callable[[Any], Any], argument: Any, habit: object) -> Any:
        value = function(argument)
        if type(value) in SCALARS or not inspect.isawaitable(value):
            return value
        self.future = self.run.scope.loop.start(_awaited, value)
        value, error = self.future.result()
        if error is not None:
            raise error
        return value


class LoopWorker(Worker):
    """For async tasks. Sync code goes to a thread, so that it cannot hold up the others and add to their latency."""

    def start(self) -> None:
        in_background(lambda: self.run.context.copy().run(self._enter_loop))

    def _enter_loop(self) -> None:
        """This waits for the loop, which a task may be blocking, so it has a thread of its own."""
        try:
            self.future = self.run.scope.loop.start(self.work)
        except BaseException:
            with self.run.working(self):
                raise

    async def work(self) -> None:
        import anyio.lowlevel

        run, process = self.run, self.pipeline.process
        yielded = perf_counter()
        with run.working(self):
            for work in self._cells_and_pauses():
                if isinstance(work, Cell):
                    await _in_context(contextvars.copy_context(), process(work))
                else:
                    await anyio.sleep(work)
                # Tasks that never suspend would starve the caller's other work on this loop.
                if perf_counter() - yielded > 0.02:
                    await anyio.lowlevel.checkpoint()
                    yielded = perf_counter()

    async def invoke(self, function: Callable[[Any], Any], argument: Any, habit: object) -> Any:
        run = self.run
        if habit is None:
            direct = id(function) in run.async_tasks or is_async(function)
            value = function(argument) if direct else await in_thread(function, argument)
        elif run.quick_calls.get(habit, 0) >= _QUICK_CALLS_TO_TRUST:
            try:
                value = self._timed(function, argument, habit)
            except RuntimeError:  # It may have wanted a loop of its own, which it can have only in a thread.
                run.quick_calls[habit] = -math.inf
                value = await in_thread(function, argument)
        else:
            value = await in_thread(self._timed, function, argument, habit)
        return await value if inspect.isawaitable(value) else value

    def _timed(self, function: Callable[[Any], Any], argument: Any, habit: object) -> Any:
        started, quick_calls = perf_counter(), self.run.quick_calls
        try:
            return function(argument)
        finally:
            so_far, seconds = quick_calls.get(habit, 0), perf_counter() - started
            # Code that has blocked for long once, if only behind a quick guard, is never trusted again.
            quick_calls[habit] = so_far + 1 if seconds < _QUICK else min(so_far, 0) if seconds < _SLOW else -math.inf
