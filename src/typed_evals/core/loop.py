"""The one bridge between threads and async code."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

    from anyio.from_thread import BlockingPortal

T = TypeVar("T")

_lock = threading.Lock()
_lasting: dict[int, tuple[BlockingPortal, int]] = {}
"""By process id, since a forked child has none of its parent's threads."""


def is_async(function: Any) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def in_background(function: Callable[[], object]) -> threading.Thread:
    """For whatever may never return, such as a task or a wait on a blocked loop. It cannot keep the process alive."""
    thread = threading.Thread(target=function, name="typed-evals", daemon=True)
    thread.start()
    return thread


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """The workers bound the threads already, and anyio's own limit of 40 would cap the concurrency."""
    import anyio.to_thread

    limiter = anyio.CapacityLimiter(1)
    return await anyio.to_thread.run_sync(function, *arguments, abandon_on_cancel=True, limiter=limiter)


def _settle(future: Future[T], function: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)


def _start_portal() -> tuple[BlockingPortal, int]:
    import asyncio
    from concurrent.futures import Future, ThreadPoolExecutor

    import anyio.from_thread

    class ThreadForEachCall(ThreadPoolExecutor):
        """For `asyncio.to_thread`. The usual pool has a few threads, and at exit waits for one that never returns."""

        def submit(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
            future: Future[T] = Future()
            in_background(lambda: _settle(future, functools.partial(function, *arguments, **keywords)))
            return future

    started: Future[tuple[BlockingPortal, int]] = Future()

    async def serve() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadForEachCall())
        async with anyio.from_thread.BlockingPortal() as portal:
            started.set_result((portal, threading.get_ident()))
            await portal.sleep_until_stopped()

    in_background(lambda: anyio.run(serve))
    return started.result()


class EventLoop:
    """The loop on which one run's async work happens, and the resources that the run has opened there.

    `await evaluate()` passes a portal to the caller's loop. Otherwise one loop serves the whole process, started on
    first use: an all-sync run never pays for it, and the user's async clients keep working from one run to the next.
    """

    def __init__(self, portal: BlockingPortal | None = None) -> None:
        self.is_callers = portal is not None
        self._running = (portal, threading.get_ident()) if portal else None
        self._made_on = threading.get_ident()
        self._private = False
        self._resources: dict[Hashable, Any] = {}
        self._closers: list[Callable[[], Awaitable[object]]] = []

    def _portal(self) -> BlockingPortal:
        if self._running is None:
            with _lock:
                if self._running is None:
                    lasting = _lasting.get(os.getpid()) or _lasting.setdefault(os.getpid(), _start_portal())
                    # A sync run begun by code on the lasting loop blocks that loop, so it needs another.
                    self._private = lasting[1] == self._made_on
                    self._running = _start_portal() if self._private else lasting
        return self._running[0]

    @property
    def is_current(self) -> bool:
        return self._running is not None and self._running[1] == threading.get_ident()

    def start(self, function: Callable[..., Awaitable[T]], *arguments: Any) -> Future[T]:
        """From another thread: begin `function` on the loop, in a copy of the caller's context."""
        return self._portal().start_task_soon(function, *arguments)

    def call(self, function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """From another thread: run `function` on the loop and wait for it."""
        future = self.start(function, *arguments)
        try:
            return future.result()
        finally:
            future.cancel()

    async def run(self, function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """From any loop, such as one that a sync task started: run `function` on this one."""
        if self.is_current:
            return await function(*arguments)
        import asyncio

        import anyio.lowlevel
        import anyio.to_thread

        if isinstance(anyio.lowlevel.current_token().native_token, asyncio.AbstractEventLoop):
            # This way a cancelled caller cancels the work, which would otherwise go on retrying and paying.
            return await asyncio.wrap_future(self.start(function, *arguments))
        return await anyio.to_thread.run_sync(self.call, function, *arguments, abandon_on_cancel=True)

    def resource(self, key: Hashable, create: Callable[[], T]) -> T:
        """On the loop: this run's one object for `key`, such as an endpoint's connections."""
        if key not in self._resources:
            self._resources[key] = create()
        found: T = self._resources[key]
        return found

    def on_close(self, close: Callable[[], Awaitable[object]]) -> None:
        self._closers.append(close)

    def close(self, timeout: float = 5.0) -> None:
        """From another thread: close the run's resources."""
        if self._closers or self._private:
            in_background(self._close).join(timeout)

    def _close(self) -> None:
        while self._closers:
            # The results are in; a connection that will not close must not cost them.
            with contextlib.suppress(Exception):
                self.call(self._closers.pop())
        if self._private:
            self.start(self._portal().stop, True)

    def probe(self) -> threading.Thread:
        """A thread that ends once the loop has had a turn."""
        return in_background(lambda: self._portal().call(int))

    def abandon(self) -> None:
        """Leave a loop that a task has blocked, so that no later run is given it."""
        with _lock:
            if _lasting.get(os.getpid()) is self._running:
                _lasting.pop(os.getpid(), None)


def run_to_end(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends, with no loop. So one piece of code serves threads and async workers."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        value: T = done.value
        return value
    coroutine.close()
    raise RuntimeError("A Composite awaited something directly. Use `grader.call`.")
