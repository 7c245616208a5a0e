"""A cap on what a run spends. Each request reserves the most that it could cost before it is sent."""

from __future__ import annotations

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from typed_evals.core.errors import SetupError
from typed_evals.core.records import Usage
from typed_evals.core.scope import Recorder, RunScope
from typed_evals.models.prices import Price
from typed_evals.models.sizes import most_input_tokens, output_limit

_BLIND_SPOT = "The budget counts only calls made through `Model`. It cannot see a task's own client."
_UNKNOWN_TOKENS = 32_768
"""Allowed for what is not known before a model's first answer: its reply, and text that the server adds."""
_LEAST_REPLY = 1024


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Caps on dollars, tokens and requests, for the tasks and judges of a run together. Each run starts from zero."""

    usd: float | None = None
    tokens: int | None = None
    calls: int | None = None

    def __post_init__(self) -> None:
        caps = {name: cap for name, cap in vars(self).items() if cap is not None}
        if not caps:
            raise SetupError("A budget needs a cap: `usd`, `tokens` or `calls`.")
        for name, cap in caps.items():
            if type(cap) not in ((int, float) if name == "usd" else (int,)) or not 0 <= cap < math.inf:
                kind = "a number" if name == "usd" else "a whole number"
                raise SetupError(f"The budget's `{name}` must be {kind} from 0 up, not {cap!r}.")

    def prepare_run(self, scope: RunScope) -> None:
        scope.notes["budget"] = _BLIND_SPOT

    def require_price(self, model: str, price: Price | None) -> None:
        if self.usd is not None and price is None:
            raise SetupError(
                f"A budget in dollars cannot be kept, because the price of {model} is unknown. Cap `tokens` or `calls`,"
                " or give the model `price=Price(input=..., output=...)` in dollars for a million tokens."
            )


class Amount(NamedTuple):
    usd: float = 0.0
    tokens: int = 0


@dataclass
class _Habits:
    """What one model's answers have shown."""

    answers: int = 0
    added_input: int = 0
    longest_output: int = 0
    total_output: int = 0


@dataclass
class _Meter:
    lock: threading.Lock = field(default_factory=threading.Lock)
    calls: int = 0
    usd: float = 0.0
    tokens: int = 0
    reserved: dict[Charge, Amount] = field(default_factory=dict)
    habits: dict[str, _Habits] = field(default_factory=dict)


class Charge:
    """One call's dealings with the budget of its run: for each request, `reserve`, perhaps `pay`, then `release`."""

    def __init__(
        self,
        recorder: Recorder,
        model: str,
        price: Price | None,
        body: Mapping[str, Any],
        *,
        has_output: bool,
        may_wait: bool,
    ) -> None:
        self._recorder, self._price, self._may_wait = recorder, price or Price(0, 0), may_wait
        self._budget: Budget = recorder.scope.budget
        self._meter = recorder.scope.shared("budget", _Meter)
        self._habits = self._meter.habits.setdefault(model, _Habits())
        self._input = most_input_tokens(body)
        self._limit = output_limit(body) if has_output else 0
        self._if_unreported = Amount()
        try:
            self._budget.require_price(model, price)
        except SetupError as error:
            self._stop(str(error))

    def reserve(self) -> bool:
        """False until requests in flight have shown whether there is room. Refuses the call when there is none."""
        budget, meter = self._budget, self._meter
        with meter.lock:
            if budget.calls is not None and meter.calls >= budget.calls:
                self._stop(f"The budget of {budget.calls:,} calls is spent.")
            needed, cautious = self._estimates()
            if cap := self._cap_passed_by(needed):
                self._stop(f"The budget of {cap} has no room for another call.")
            if meter.reserved and self._cap_passed_by(cautious, *meter.reserved.values()):
                if self._may_wait:
                    return False
                self._stop("The budget has no room for another call beside those in flight.")
            meter.calls += 1
            meter.reserved[self] = cautious
            return True

    def pay(self, usage: Usage) -> None:
        """For the request in flight, which was answered."""
        if usage.input_tokens is None or usage.output_tokens is None:
            self._recorder.scope.notes["budget estimates"] = "Replies that gave no usage were counted at an estimate."
            return
        with self._meter.lock:
            habits = self._habits
            habits.answers += 1
            habits.added_input = max(habits.added_input, usage.input_tokens - self._input)
            habits.longest_output = max(habits.longest_output, usage.output_tokens)
            habits.total_output += usage.output_tokens
            self._spend(Amount(usage.cost or 0.0, usage.input_tokens + usage.output_tokens))

    def release(self, *, may_be_billed: bool) -> None:
        with self._meter.lock:
            if self in self._meter.reserved:
                self._spend(self._if_unreported if may_be_billed else Amount())

    def _estimates(self) -> tuple[Amount, Amount]:
        """The room that a request needs when it is alone, and the room that is kept for it beside others."""
        habits, limit = self._habits, self._limit
        most_input = self._input + habits.added_input
        unknown = 0 if habits.answers else _UNKNOWN_TOKENS
        if limit is not None:
            self._if_unreported = self._amount(most_input, limit)
            return self._if_unreported, self._amount(most_input + unknown, limit)
        self._if_unreported = self._amount(most_input, max(habits.longest_output, _LEAST_REPLY))
        usual = self._amount(self._input // 4 + habits.added_input, habits.total_output // (habits.answers or 1))
        return usual, self._amount(most_input + unknown, max(4 * habits.longest_output, _LEAST_REPLY))

    def _amount(self, input_tokens: int, output_tokens: int) -> Amount:
        return Amount(self._price.at_most(input_tokens, output_tokens), input_tokens + output_tokens)

    def _cap_passed_by(self, *amounts: Amount) -> str | None:
        budget, meter = self._budget, self._meter
        if budget.usd is not None and meter.usd + sum(each.usd for each in amounts) > budget.usd * (1 + 1e-9):
            return f"${budget.usd:g}"
        if budget.tokens is not None and meter.tokens + sum(each.tokens for each in amounts) > budget.tokens:
            return f"{budget.tokens:,} tokens"
        return None

    def _spend(self, amount: Amount) -> None:
        budget, meter = self._budget, self._meter
        del meter.reserved[self]
        meter.usd += amount.usd
        meter.tokens += amount.tokens
        if cap := self._cap_passed_by():
            over = (
                f"${meter.usd - (budget.usd or 0):.3g}"
                if "$" in cap
                else f"{meter.tokens - (budget.tokens or 0):,} tokens"
            )
            cure = (
                "Set `max_tokens` to make it exact."
                if self._limit is None
                else "A server counted more than it was sent."
            )
            self._recorder.scope.notes["budget passed"] = f"The budget of {cap} was passed by {over}. {cure}"

    def _stop(self, reason: str) -> NoReturn:
        self._recorder.scope.stop(reason)
        self._recorder.refuse(reason)
