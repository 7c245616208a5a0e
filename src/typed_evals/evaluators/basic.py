"""Equality, type and duration."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.equality import differences
from typed_evals.core.evaluator import Evaluator, require_number
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip, result_of
from typed_evals.evaluators.results import NO_EXPECTATION


@dataclass(frozen=True)
class Equals(Evaluator[object, object, object]):
    """The output equals `value`, by JSON type at any depth."""

    value: Any
    evaluation_name: str | None = None
    inline = True

    def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Result | bool:
        return result_of(differences(self.value, ctx.output))


@dataclass(frozen=True)
class EqualsExpected(Evaluator[object, object, object]):
    """The output equals the case's expected output, by JSON type at any depth."""

    evaluation_name: str | None = None
    inline = True

    def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Result | Skip | bool:
        if ctx.expected_output is MISSING:
            return NO_EXPECTATION
        return result_of(differences(ctx.expected_output, ctx.output))


@dataclass(frozen=True)
class IsInstance(Evaluator[object, object, object]):
    """The output's class, or one of its bases, has this name. A bool is not an `int`."""

    type_name: str
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        given: object = self.type_name
        if isinstance(given, type):
            object.__setattr__(self, "type_name", given.__qualname__)

    def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Result | bool:
        kind = type(ctx.output)
        bases = (bool, object) if kind is bool else kind.__mro__
        found = any(self.type_name in (base.__name__, base.__qualname__) for base in bases)
        return found or Result(False, reason=f"expected {self.type_name}, got {kind.__name__}", kind="format")


@dataclass(frozen=True)
class MaxDuration(Evaluator[object, object, object]):
    """The task took no longer than this. Queueing and retries inside `Model` do not count."""

    seconds: float | timedelta
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        require_number("seconds", self._limit, minimum=0)

    @property
    def _limit(self) -> float:
        return self.seconds.total_seconds() if isinstance(self.seconds, timedelta) else self.seconds

    def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Result | bool:
        if ctx.duration <= self._limit:
            return True
        return Result(False, reason=f"took {ctx.duration:.3g} s, over the limit of {self._limit:g} s")
