"""How the checks of text read an output, a reference and their own settings."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.result import Result
from typed_evals.core.values import to_text
from typed_evals.core.verdict import describe_threshold, reaches

Context: TypeAlias = EvaluatorContext[object, object, object]
AnyOutputEvaluator: TypeAlias = Evaluator[object, object, object]


def text_of(value: Any) -> str:
    """Anything but text as compact JSON. No answer is empty text, not the word `null`."""
    if type(value) is str:
        return value
    return "" if value is None else value.decode("utf-8", "replace") if isinstance(value, bytes) else to_text(value)


def written_text(ctx: Context) -> str:
    """What the task wrote, before `parse` made something of it."""
    return ctx.raw_output if type(ctx.raw_output) is str else text_of(ctx.output)


def texts(what: str, given: str | Sequence[str]) -> tuple[str, ...]:
    """One text or several, of which none is empty."""
    items = (given,) if isinstance(given, str) else tuple(given) if isinstance(given, Collection) else ()
    if not items or not all(isinstance(item, str) and item for item in items):
        raise SetupError(f"`{what}` must be text that is not empty, or a list of such texts, not {given!r}.")
    return items


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise SetupError(f"`{what}` must be one of {listed}, not {value!r}.{did_you_mean(str(value), choices)}")


def scored(score: float, threshold: float | None, note: str | None = None, **details: Any) -> Result:
    """With no threshold, a score alone."""
    if threshold is None:
        return Result(score=score, reason=note, details=details)
    reason = describe_threshold(score, threshold)
    return Result(reaches(score, threshold), score, reason=f"{reason}: {note}" if note else reason, details=details)


def wrong_format(reason: str) -> Result:
    return Result(False, reason=reason, kind="format")


def wrong_meaning(reason: str) -> Result:
    return Result(False, reason=reason, kind="meaning")
