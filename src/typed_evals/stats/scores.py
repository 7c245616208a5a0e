"""The numbers in results: passes as 1 and 0, and what checks gave, by name."""

from collections.abc import Iterable

from typed_evals.core.records import CaseResult, Check

GRADED = ("passed", "failed")
_STEPS = ("parse", "output type")


def passes(results: Iterable[CaseResult]) -> tuple[float, ...]:
    """1 or 0 for each graded result."""
    return tuple([1.0 if result.status == "passed" else 0.0 for result in results if result.status in GRADED])


def passes_at_worst(results: Iterable[CaseResult]) -> tuple[float, ...]:
    """The same, with a 0 for each ungraded result."""
    return tuple([1.0 if result.status == "passed" else 0.0 for result in results])


def check_scores(result: CaseResult) -> dict[str, float]:
    """Each check's score and metrics. Where several share a name, their mean."""
    found: dict[str, list[float]] = {}
    # A step before grading leaves a check only when it fails, so the mean of its scores would always be 0.
    if len(result.checks) != 1 or result.checks[0].name not in _STEPS:
        _collect(result.checks, "", found)
    return {name: sum(values) / len(values) for name, values in found.items()}


def _collect(checks: Iterable[Check], prefix: str, found: dict[str, list[float]]) -> None:
    for check in checks:
        if check.score is not None:
            found.setdefault(prefix + check.name, []).append(check.score)
        for name, value in check.metrics.items():
            found.setdefault(name, []).append(value)
        if check.children:
            _collect(check.children, f"{prefix}{check.name}/", found)
