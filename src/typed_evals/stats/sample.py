"""The cases that two runs share, and the test that fits the way they were run."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from typed_evals.core.records import CaseResult
from typed_evals.stats import grouping
from typed_evals.stats.paired import (
    ALPHA,
    Change,
    Clusters,
    Pair,
    PairedTable,
    alone,
    despite_gaps,
    fixed_change,
    table_of,
)
from typed_evals.stats.scores import check_scores, passes, passes_at_worst
from typed_evals.stats.sequential import sequential_change, turn_of

Shared = tuple[Sequence[CaseResult], Sequence[CaseResult]]
"""One case's results before and after."""


@dataclass(frozen=True)
class Method:
    comparisons: int = 1
    """How many are made at once. Bonferroni's correction shares the 5% among them."""
    cluster_by: str | None = None
    decision: Mapping[str, Any] | None = None
    """The state of `stop_when_decided`, if the run had it."""

    @property
    def alpha(self) -> float:
        return ALPHA / self.comparisons


class Sample:
    def __init__(self, cases: Sequence[Shared], method: Method) -> None:
        if method.decision is not None:
            seed, last = method.decision["seed"], bytes.fromhex(method.decision["last_turn"])
            cases = [case for case in cases if turn_of(seed, case[1][0].name) <= last]
        self._cases, self._method = cases, method

    @cached_property
    def _passes(self) -> Clusters:
        return self._cluster((passes(before), passes(after)) for before, after in self._cases)

    @property
    def table(self) -> PairedTable | None:
        return table_of(self._passes)

    @cached_property
    def graded_change(self) -> Change | None:
        """The change in the pass rate, taking no account of ungraded results."""
        return self._test(self._passes)

    @cached_property
    def pass_rate(self) -> Change | None:
        at_worst = ((passes(before), passes_at_worst(after)) for before, after in self._cases)
        return self._guarded(self.graded_change, at_worst)

    def scores(self) -> dict[str, Change]:
        """For each score and metric that both runs have."""
        columns: dict[str, tuple[list[Shared], list[Pair]]] = defaultdict(lambda: ([], []))
        for case in self._cases:
            before, after = map(_scores_of, case)
            for name, values in before.items():
                cases, pairs = columns[name]
                cases.append(case)
                pairs.append((values, after.get(name, ())))
        changes = {name: self._mean_change(*column) for name, column in columns.items()}
        return {name: change for name, change in changes.items() if change}

    def score(self) -> Change | None:
        """For the results' own scores."""
        return self._mean_change(self._cases, [(_own_scores(old), _own_scores(new)) for old, new in self._cases])

    def _mean_change(self, cases: Sequence[Shared], pairs: Sequence[Pair]) -> Change | None:
        def at_worst() -> Iterable[Pair]:
            lowest = min(0.0, *(min(before + after, default=0.0) for before, after in pairs))
            for (_, results), (before, after) in zip(cases, pairs, strict=True):
                yield before, after + (lowest,) * (len(results) - len(after))

        return self._guarded(self._test(self._cluster(pairs, cases)), at_worst(), cases)

    def _guarded(
        self, change: Change | None, at_worst: Iterable[Pair], cases: Sequence[Shared] | None = None
    ) -> Change | None:
        if change is None:
            return None
        change = despite_gaps(change, lambda: self._test(self._cluster(at_worst, cases)))
        return replace(change, p_value=min(1.0, change.p_value * self._method.comparisons))

    def _cluster(self, pairs: Iterable[Pair], cases: Sequence[Shared] | None = None) -> Clusters:
        """`pairs` has one entry for each of the cases, which are by default all. An empty side leaves its case out."""
        if self._method.cluster_by is None:
            return alone(filter(all, pairs))
        clusters: dict[Hashable, list[Pair]] = defaultdict(list)
        for (_, after), pair in zip(cases or self._cases, pairs, strict=True):
            if all(pair):
                clusters[grouping.cluster_of(after[0].name, after[0].metadata, self._method.cluster_by)].append(pair)
        return Counter(map(tuple, clusters.values()))

    def _test(self, clusters: Clusters) -> Change | None:
        test = fixed_change if self._method.decision is None else sequential_change
        return test(clusters, self._method.alpha) if clusters else None


def _own_scores(results: Sequence[CaseResult]) -> tuple[float, ...]:
    return tuple([result.score for result in results if result.score is not None])


def _scores_of(results: Sequence[CaseResult]) -> dict[str, tuple[float, ...]]:
    found: dict[str, tuple[float, ...]] = {}
    for result in results:
        for name, score in check_scores(result).items():
            found[name] = (*found.get(name, ()), score)
    return found
