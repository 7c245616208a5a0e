"""Chooses the event loop on which a request is made. A run's connections and limits all live on the run's loop."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable
from typing import TypeVar

from typed_evals.core.loop import EventLoop
from typed_evals.core.scope import Recorder

T = TypeVar("T")

_outside_runs: dict[int, EventLoop] = {}
"""By process id, since a forked child has none of its parent's threads."""


def loop_of(recorder: Recorder | None) -> EventLoop:
    if recorder is not None:
        return recorder.scope.loop
    return _outside_runs.get(os.getpid()) or _outside_runs.setdefault(os.getpid(), EventLoop())


def call_blocking(recorder: Recorder | None, function: Callable[[EventLoop], Awaitable[T]]) -> T:
    loop = loop_of(recorder)
    if not loop.is_current:
        return loop.call(function, loop)
    # Async code is calling the sync method, and so blocks the very loop that would serve it.
    spare = EventLoop()
    try:
        return spare.call(function, spare)
    finally:
        spare.close()
