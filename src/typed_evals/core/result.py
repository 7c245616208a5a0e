"""What an evaluator may return, and how that becomes checks."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any, TypeAlias

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.records import Check, CheckStatus, FailureKind, Mismatch

_GRAVEST_FIRST: tuple[FailureKind, ...] = ("format", "unknown", "meaning")


@dataclass(slots=True)
class Result:
    """A verdict, score or label, with its reason. With no `passed` there is no verdict, unless a threshold is set."""

    passed: bool | None = None
    score: float | None = None
    label: str | None = None
    reason: str | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    _: KW_ONLY
    kind: FailureKind | None = None
    """The kind of failure; by default the gravest among `mismatches`."""
    mismatches: Sequence[Mismatch] = ()
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Skip:
    """The evaluator does not apply to this case."""

    reason: str


@dataclass(frozen=True, slots=True)
class EvaluationReason:
    """A bare verdict, score or label with its reason, as pydantic-evals spells it."""

    value: bool | float | str
    reason: str | None = None


SingleOutput: TypeAlias = bool | int | float | str | Result | Skip | EvaluationReason
EvaluatorOutput: TypeAlias = SingleOutput | Mapping[str, SingleOutput]


def gravest(kinds: Sequence[FailureKind | None]) -> FailureKind | None:
    for kind in _GRAVEST_FIRST:
        if kind in kinds:
            return kind
    return None


def result_of(mismatches: Sequence[Mismatch]) -> Result | bool:
    """A pass if there are no mismatches, else a failure that names the first few."""
    return Result(False, reason=describe_mismatches(mismatches), mismatches=mismatches) if mismatches else True


def describe_mismatches(mismatches: Sequence[Mismatch]) -> str:
    more = f"; and {len(mismatches) - 3} more" if len(mismatches) > 3 else ""
    return "; ".join(map(str, mismatches[:3])) + more


def to_checks(name: str, returned: Any) -> tuple[Check, ...]:
    """Raises `EvaluatorError` for anything that is not clearly a verdict, a score or a label."""
    if returned is True:
        return (Check(name, "passed", 1.0),)
    if type(returned) is Result or not isinstance(returned, Mapping):
        return (_to_check(name, returned),)
    if not returned:
        return (Check(name, "skipped", reason="the evaluator returned no results"),)
    return tuple(_to_check(str(key), value) for key, value in returned.items())


def _to_check(name: str, returned: Any) -> Check:
    if isinstance(returned, Result):
        return _from_result(name, returned)
    if isinstance(returned, Skip):
        return Check(name, "skipped", reason=returned.reason)
    reason = None
    if isinstance(returned, EvaluationReason):
        returned, reason = returned.value, _text(returned.reason)
    if isinstance(returned, Enum):
        returned = returned.value if isinstance(returned.value, str) else returned.name
    value = _builtin(returned)
    if isinstance(value, bool):
        return Check(name, "passed" if value else "failed", float(value), reason)
    if isinstance(value, str):
        return Check(name, "unchecked", reason=reason, label=str.__str__(value))
    if isinstance(value, numbers.Number):
        return Check(name, "unchecked", _finite(value, "score"), reason)
    raise EvaluatorError(
        f"{name} returned {'None' if value is None else type(value).__name__}. "
        "Return a bool, a number, a label, a Result, or a mapping of names to those."
    )


def _from_result(name: str, result: Result) -> Check:
    passed = _builtin(result.passed)
    if passed is not None and not isinstance(passed, bool):
        raise EvaluatorError(f"Result.passed must be True, False or None, not {passed!r}.")
    if result.kind is not None and result.kind not in _GRAVEST_FIRST:
        raise EvaluatorError(f"Result.kind must be 'format', 'meaning' or 'unknown', not {result.kind!r}.")
    status: CheckStatus = "unchecked" if passed is None else "passed" if passed else "failed"
    score = result.score if result.score is not None else passed
    return Check(
        name,
        status,
        None if score is None else _finite(score, "score"),
        _text(result.reason),
        _text(result.label),
        kind=None if passed else result.kind or gravest([mismatch.kind for mismatch in result.mismatches]),
        mismatches=tuple(result.mismatches),
        metrics={str(key): _finite(value, f"metric {key!r}") for key, value in result.metrics.items()},
        details=dict(result.details),
    )


def _builtin(value: Any) -> Any:
    """NumPy's scalars, which comparisons of arrays return, are not bools or ints."""
    return value.item() if getattr(value, "shape", None) == () else value


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _finite(value: Any, what: str) -> float:
    value = _builtin(value)
    if not isinstance(value, numbers.Number) or not math.isfinite(number := float(value)):  # type: ignore[arg-type]
        raise EvaluatorError(f"The {what} must be a finite number, not {value!r}.")
    return number
