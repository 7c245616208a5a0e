"""The results that many checks give."""

from typing import Any

from typed_evals.core.result import Result, Skip
from typed_evals.core.verdict import describe_threshold, reaches

NO_EXPECTATION = Skip("the case has no expected output")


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


def blank_answer() -> Result:
    return Result(False, 0.0, reason="the answer is empty", kind="format")
