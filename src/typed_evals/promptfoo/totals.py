"""The totals of each column, as promptfoo counts them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from typed_evals.core.records import NO_USAGE, Analysis, CaseResult, RunInfo, Usage
from typed_evals.promptfoo.assertions import assertion_counts, named_scores
from typed_evals.promptfoo.assertions.outcomes import NamedScore
from typed_evals.promptfoo.derived import DerivedMetric, derive


@dataclass
class Totals:
    statuses: Counter[str] = field(default_factory=Counter)
    score: float = 0.0
    seconds: float = 0.0
    assertions_passed: int = 0
    assertions_failed: int = 0
    usage: Usage = NO_USAGE
    judge_usage: Usage = NO_USAGE
    scores: dict[str, float] = field(default_factory=dict)
    """Sums of score x weight, not means."""
    counts: dict[str, int] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)

    def add(self, result: CaseResult) -> dict[str, float]:
        """Returns the result's own named scores."""
        self.statuses[result.status] += 1
        self.score += result.score or 0
        self.seconds += result.duration
        passed, failed = assertion_counts(result.checks)
        self.assertions_passed += passed
        self.assertions_failed += failed
        if result.calls:
            self.usage += result.usage
        if any(check.calls or check.children for check in result.checks):
            self.judge_usage += result.judge_usage
        own = named_scores(result.checks)
        if result.metrics:
            own |= {name: NamedScore(value, 1, 1) for name, value in result.metrics.items()}
        for name, each in own.items():
            self.scores[name] = self.scores.get(name, 0) + each.total
            self.counts[name] = self.counts.get(name, 0) + each.count
            self.weights[name] = self.weights.get(name, 0) + each.weight
        return {name: each.mean for name, each in own.items()} if own else {}

    def derived(self, metrics: Sequence[DerivedMetric]) -> dict[str, float | str]:
        return derive(metrics, self.scores, self.statuses.total() - self.statuses["not_run"])


def derived_analyses(metrics: Sequence[DerivedMetric], info: RunInfo, results: Iterable[CaseResult]) -> list[Analysis]:
    totals = {variant: Totals() for variant in info.variants}
    for result in results:
        totals[result.variant].add(result)
    analyses = []
    for variant, column in totals.items():
        shown = variant if len(totals) > 1 else None
        for name, value in column.derived(metrics).items():
            if isinstance(value, str) or not math.isfinite(value):
                reason = value if isinstance(value, str) else "its formula divides by zero."
                analyses.append(Analysis("note", f"{name} has no value: {reason}", variant=shown))
            else:
                analyses.append(Analysis("scalar", name, {"value": value}, variant=shown))
    return analyses
