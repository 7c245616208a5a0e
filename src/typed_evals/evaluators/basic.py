"""Equality, containment, type and duration."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.equality import differences, json_equal, json_type
from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import Evaluator, require_number
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip, result_of
from typed_evals.core.values import preview, shallow, to_text

NO_EXPECTATION = Skip("the case has no expected output")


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
class Contains(Evaluator[object, object, object]):
    """Text holds a substring; a list holds an item; an object holds a key, or all the fields of a mapping."""

    value: Any
    case_sensitive: bool = True
    as_strings: bool = False
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        if isinstance(self.value, str) and not self.value:
            raise SetupError("Contains('') would pass any text. Give the text to look for.")

    def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Result | bool:
        wanted, output = shallow(self.value), shallow(ctx.output)
        if self.as_strings:
            wanted, output = to_text(wanted), to_text(output)
        if (type(output) is str and type(wanted) is str) or (type(output) is bytes and type(wanted) is bytes):
            found = self._folded(wanted) in self._folded(output)
        elif type(output) is dict and type(wanted) is dict:
            return result_of(differences(wanted, {key: output[key] for key in wanted if key in output}))
        elif isinstance(output, list | dict | set | frozenset):
            found = any(json_equal(self._folded(self.value), self._folded(item)) for item in output)
        else:
            reason = f"the output is {json_type(output)} ({preview(output)}), which cannot contain {preview(wanted)}"
            return Result(False, reason=reason, kind="format")
        return found or Result(False, reason=f"{preview(wanted)} is not in {preview(output)}", kind="meaning")

    def _folded(self, value: Any) -> Any:
        return value.lower() if not self.case_sensitive and isinstance(value, str) else value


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
