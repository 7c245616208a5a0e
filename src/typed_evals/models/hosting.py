"""Takes a call to the event loop on which it is made. A run's connections and limits all live on the run's loop."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from typed_evals.core.loop import EventLoop
from typed_evals.core.scope import KEEP_THE_CONTEXT, Recorder, current_recorder, note_stray_call, payer_of_stray_call

T = TypeVar("T")

_STRAY_CALLS = (
    f"Calls from a task's own threads counted against the budget, but are in no case's usage. {KEEP_THE_CONTEXT}"
)

_outside_runs: dict[int, EventLoop] = {}
"""By process id, since a forked child has none of its parent's threads."""


class Caller(NamedTuple):
    recorder: Recorder | None
    """`None` outside a run."""
    loop: EventLoop
    started: float
    """When it began to wait. All from then on but the request itself, set-up too, is left out of a task's duration."""
    payer: Recorder | None
    """Whose run's budget the call is held to."""

    @classmethod
    def here(cls) -> Caller:
        if (recorder := current_recorder.get()) is not None:
            return cls(recorder, recorder.scope.loop, perf_counter(), recorder)
        loop = _outside_runs.get(os.getpid()) or _outside_runs.setdefault(os.getpid(), EventLoop())
        note_stray_call()
        if (payer := payer_of_stray_call()) is not None:
            payer.scope.notes["threads"] = _STRAY_CALLS
        return cls(None, loop, perf_counter(), payer)


def on_loop(function: Callable[..., Awaitable[T]], *arguments: Any) -> Awaitable[T]:
    """`function` is given the `Caller` first."""
    caller = Caller.here()
    return caller.loop.run(function, caller, *arguments)


def on_loop_blocking(function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
    caller = Caller.here()
    if not caller.loop.is_current:
        return caller.loop.call(function, caller, *arguments)
    # Async code is calling the sync method, and so blocks the very loop that would serve it.
    spare = EventLoop()
    try:
        return spare.call(function, caller._replace(loop=spare), *arguments)
    finally:
        spare.close()
