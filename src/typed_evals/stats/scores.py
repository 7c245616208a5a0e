"""The numbers that checks gave, by name."""

from collections.abc import Iterable

from typed_evals.core.records import CaseResult, Check


def check_scores(result: CaseResult) -> dict[str, float]:
    """Each check's score and metrics. Where several share a name, their mean."""
    found: dict[str, list[float]] = {}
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
