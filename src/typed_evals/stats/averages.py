"""A report's means, laid out as pydantic-evals has them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from typed_evals.core.records import CaseResult


@dataclass(frozen=True)
class Averages:
    assertions: float | None
    """The share of the checks with a verdict that passed. `Summary.pass_rate` counts whole cases instead."""
    scores: dict[str, float]
    labels: dict[str, dict[str, float]]
    metrics: dict[str, float]
    task_duration: float


def averages(results: Iterable[CaseResult]) -> Averages | None:
    """Over the results that were graded, or `None` if there are none."""
    verdicts, durations = [], []
    scores: dict[str, list[float]] = defaultdict(list)
    metrics: dict[str, list[float]] = defaultdict(list)
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        if result.status in ("error", "not_run"):
            continue
        durations.append(result.duration)
        verdicts += [check.status == "passed" for check in result.assertions.values()]
        for name, check in result.scores.items():
            scores[name].append(check.score or 0.0)
        for name, check in result.labels.items():
            labels[name][check.label or ""] += 1
        for name, value in result.metrics.items():
            metrics[name].append(value)
    if not durations:
        return None
    return Averages(
        fmean(verdicts) if verdicts else None,
        {name: fmean(values) for name, values in scores.items()},
        {name: {label: count / seen.total() for label, count in seen.items()} for name, seen in labels.items()},
        {name: fmean(values) for name, values in metrics.items()},
        fmean(durations),
    )
