"""What code that runs inside a task or an evaluator can reach: its run, and a place to record what it did."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from msgspec import Struct

from typed_evals.core.errors import RunStopped
from typed_evals.core.loop import EventLoop
from typed_evals.core.records import ModelCall

if TYPE_CHECKING:
    from typed_evals.core.tracer import Tracer

T = TypeVar("T")


@dataclass(eq=False)
class RunScope:
    """The settings and shared state of one run. Any thread may use it."""

    max_concurrency: int = 8
    judge: Any = None
    budget: Any = None
    cache: Any = None
    loop: EventLoop = field(default_factory=EventLoop)
    variants: tuple[str, ...] = ()
    tracer: Tracer | None = None
    stop_reason: str | None = None
    """Once set, no new case starts."""
    interrupted: bool = False
    """Set by Ctrl-C: no new model call or retry starts either."""
    notes: dict[str, str] = field(default_factory=dict)
    """By topic, so that a later note can replace an earlier one. They end up in the report."""
    strays: Recorder | None = None
    """With a budget, pays for calls from threads that a task started without its context."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason

    @contextmanager
    def running(self) -> Iterator[None]:
        if self.budget is not None:
            self.strays = Recorder(self)
            _budgeted[self] = threading.current_thread()
        try:
            yield
        finally:
            _budgeted.pop(self, None)

    def shared(self, key: Hashable, create: Callable[[], T]) -> T:
        """This run's one object for `key`. What is bound to a loop belongs in `loop.resource`."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = create()
            found: T = self._shared[key]
            return found


class Recorder(Struct):
    """Collects what one task call or one evaluator call did."""

    scope: RunScope
    repeat: int = 0
    case_name: str = ""
    variant: str = ""
    is_judge: bool = False
    timed_calls: list[tuple[float, float, ModelCall]] = []
    metrics: dict[str, float] = {}
    attributes: dict[str, Any] = {}
    prompt: Any = None
    spans: tuple[dict[str, Any], ...] | None = None
    reported_duration: float | None = None
    """Replaces the measured time, for a task that knows its latency better."""
    refused: str | None = None
    may_lack_calls: bool = False
    cache_keys: set[bytes] = set()
    """The cache entries that this call has used, so that asking twice gives two samples."""
    replies: list[tuple[str, str]] = []
    """What judges have answered, each with the digest of its question."""
    earlier_replies: dict[str, list[str]] = {}
    """The same from a try at this evaluator that did not finish. They are used before any judge is asked."""

    def add_call(self, call: ModelCall, started: float, ended: float) -> None:
        """The times are `perf_counter` readings around the whole call, waiting included."""
        self.timed_calls.append((started, ended, call))

    def refuse(self, reason: str) -> NoReturn:
        """Refuse a call. The case is `not_run` even if the user's code catches this and answers anyway."""
        self.refused = reason
        raise RunStopped(reason)

    @property
    def is_empty(self) -> bool:
        unset = self.prompt is None and self.spans is None and self.reported_duration is None
        return unset and not (
            self.timed_calls or self.metrics or self.attributes or self.refused or self.may_lack_calls
        )

    @property
    def calls(self) -> tuple[ModelCall, ...]:
        return tuple(call for _, _, call in self.timed_calls)

    def duration(self, elapsed: float) -> float:
        """The elapsed time, with each model call counted at its own latency.

        Queueing, retries and cache hits then change no verdict. Calls that overlap count as the slowest of them.
        """
        if self.reported_duration is not None:
            return self.reported_duration
        busy_until = slowest = 0.0
        for started, ended, call in sorted(self.timed_calls, key=lambda timed: timed[0]):
            if started >= busy_until:
                busy_until, slowest = started, 0.0
            elapsed += max(call.latency - slowest, 0.0) - max(ended - busy_until, 0.0)
            busy_until, slowest = max(busy_until, ended), max(slowest, call.latency)
        return max(elapsed, 0.0)


current_recorder: ContextVar[Recorder | None] = ContextVar("typed_evals_recorder", default=None)

_budgeted: dict[RunScope, threading.Thread] = {}
"""The runs in progress that have a budget, each with the thread that waits for it."""
_last_stray_call = -math.inf

KEEP_THE_CONTEXT = "To record them, submit the work as `pool.submit(contextvars.copy_context().run, work)`."


def note_stray_call() -> None:
    """A call with no recorder, from a background thread, may be the work of any task that is in progress."""
    global _last_stray_call
    if threading.current_thread() is not threading.main_thread():
        _last_stray_call = perf_counter()


def had_stray_call(since: float) -> bool:
    return _last_stray_call >= since


def payer_of_stray_call() -> Recorder | None:
    """For a call with no recorder. A task's own thread pool drops the context, which must not evade the budget."""
    thread = threading.current_thread()
    for scope, waiting in reversed(_budgeted.copy().items()):
        if thread not in (waiting, threading.main_thread()):
            return scope.strays
    return None


def set_eval_attribute(name: str, value: Any) -> None:
    """Inside a task: keep a value with the case, for evaluators and the report. Outside a run it does nothing."""
    if recorder := current_recorder.get():
        recorder.attributes[name] = value


def increment_eval_metric(name: str, amount: float) -> None:
    """Inside a task: add to a number kept with the case. Outside a run it does nothing."""
    if recorder := current_recorder.get():
        recorder.metrics[name] = recorder.metrics.get(name, 0) + float(amount)
