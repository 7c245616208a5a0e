"""How several checks make one verdict."""

from collections.abc import Sequence

from typed_evals.core.records import Check, ErrorInfo, FailureKind, Status, walk_checks
from typed_evals.core.result import gravest

# A mean of floats can fall a hair short of the threshold that it equals on paper.
_ROUNDING = 1e-12

Verdict = tuple[Status, float | None, FailureKind | None, ErrorInfo | None]


def reaches(score: float, threshold: float) -> bool:
    return score >= threshold - _ROUNDING


def combine(checks: Sequence[Check], threshold: float | None = None) -> Verdict:
    """The status, weighted mean score, failure kind and first error of some checks.

    With no threshold every verdict must be a pass, and a definite failure outranks an error. With one, the mean
    decides, which it cannot do while any part is unknown. A check of weight 0 decides nothing, but its error counts.
    """
    total = weights = 0.0
    passed = failed = stopped = False
    error = None
    for check in checks:
        status, weight = check.status, check.weight
        if status == "passed":
            passed = passed or weight > 0
        elif status == "failed":
            failed = failed or weight > 0
        if status == "not_run" or (check.children and is_cut_short(check)):
            stopped = True
        error = error or check.error
        if check.score is not None:
            total += check.score * weight
            weights += weight
    score = total / weights if weights and not (error or stopped) else None
    if threshold is not None:
        failed = score is not None and not reaches(score, threshold)
        passed = score is not None
    if failed:
        kinds = [check.kind for check in checks if check.status == "failed" and check.weight]
        return "failed", score, gravest(kinds), error
    if error:
        return "error", None, None, error
    if stopped:
        return "not_run", None, None, None
    return ("passed" if passed else "unchecked"), score, None, None


def is_cut_short(check: Check) -> bool:
    """Whether the run stopped before some part of this check was made."""
    return any(part.status == "not_run" for part in walk_checks([check]))


def group_check(name: str, children: Sequence[Check], threshold: float | None = None) -> Check:
    """One check that stands for several."""
    status, score, kind, error = combine(children, threshold)
    reason = None
    if threshold is not None and score is not None:
        reason = describe_threshold(score, threshold)
    elif status in ("failed", "not_run"):
        reason = "; ".join(f"{each.name}: {each.reason or status}" for each in children if each.status == status)
    elif error:
        reason = error.message
    return Check(name, status, score, reason, kind=kind, error=error, children=tuple(children))


def describe_threshold(score: float, threshold: float) -> str:
    return f"score {score:.6g} {'reaches' if reaches(score, threshold) else 'is below'} the threshold {threshold:g}"
