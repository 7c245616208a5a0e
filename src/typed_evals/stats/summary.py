"""The totals of a report, computed from its records."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from typed_evals.core.errors import SetupError
from typed_evals.core.records import NO_USAGE, CaseResult, ErrorSource, FailureKind, RunInfo, Usage
from typed_evals.stats import grouping
from typed_evals.stats.intervals import (
    Estimate,
    Interval,
    Mean,
    Percentiles,
    Tally,
    effective_size,
    percentiles,
    wilson,
)
from typed_evals.stats.scores import GRADED, check_scores


class Summary:
    """Counts, rates and spend. Counts are of results, so a case run three times counts three times.

    Intervals are 95%, and take all the results of a case as one cluster: repeats do not pose as more cases.
    `missing` is the number of planned results that a killed run never wrote.
    """

    def __init__(self, cases: Sequence[CaseResult], *, missing: int = 0, cluster_by: str | None = None) -> None:
        self._cases = cases
        self._cluster_by = cluster_by
        self.failures_by_kind: dict[FailureKind, int] = {"format": 0, "meaning": 0, "unknown": 0}
        """A failure of no stated kind, such as a function's `False`, is in none of these."""
        self.errors_by_source: dict[ErrorSource, int] = {"provider": 0, "task": 0, "evaluator": 0}
        ungraded = {"error": 0, "unchecked": 0, "not_run": missing}
        self._passes_by_case = self._count(ungraded)
        self.passed = sum(passes * times for (passes, _), times in self._passes_by_case.items())
        self.graded = sum(graded * times for (_, graded), times in self._passes_by_case.items())
        self.failed = self.graded - self.passed
        self.errors, self.unchecked, self.not_run = ungraded.values()
        self.ungraded = sum(ungraded.values())
        self.total = self.graded + self.ungraded

    @classmethod
    def of_run(cls, info: RunInfo, cases: Sequence[CaseResult]) -> "Summary":
        return cls(cases, missing=max(0, (info.planned or 0) - len(cases)))

    def _count(self, ungraded: dict[str, int]) -> dict[tuple[int, int], int]:
        """The one pass that every report pays for, so it calls nothing and keeps nothing for each result."""
        clusters: dict[tuple[int, int], int] = defaultdict(int)
        name, passes, graded = None, 0, 0
        for case in self._cases:
            if case.name != name:
                clusters[passes, graded] += 1
                name, passes, graded = case.name, 0, 0
            status = case.status
            if status == "passed":
                passes += 1
                graded += 1
            elif status == "failed":
                graded += 1
                if case.kind:
                    self.failures_by_kind[case.kind] += 1
            else:
                ungraded[status] += 1
                if status == "error" and case.error:
                    self.errors_by_source[case.error.source] += 1
        clusters[passes, graded] += 1
        del clusters[0, 0]
        return clusters

    def __repr__(self) -> str:
        counts = ("total", "passed", "failed", "errors", "unchecked", "not_run")
        return f"Summary({', '.join(f'{name}={getattr(self, name)}' for name in counts)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Summary) and (repr(self), self.interval) == (repr(other), other.interval)

    @property
    def format_failures(self) -> int:
        return self.failures_by_kind["format"]

    @property
    def meaning_failures(self) -> int:
        return self.failures_by_kind["meaning"]

    @property
    def unknown_failures(self) -> int:
        return self.failures_by_kind["unknown"]

    @property
    def pass_rate(self) -> float | None:
        """Passed over graded: whole results, however many checks each has. `None` with nothing graded."""
        return self.passed / self.graded if self.graded else None

    @property
    def pass_rate_range(self) -> Interval | None:
        """The rate if every ungraded result were to fail, and if every one were to pass. `None` with no results."""
        return (self.passed / self.total, (self.passed + self.ungraded) / self.total) if self.total else None

    @cached_property
    def interval(self) -> Interval:
        """Where the pass rate on further cases of this kind lies. With nothing graded, anywhere."""
        return wilson(self.passed / self.graded, self.effective_size) if self.graded else (0.0, 1.0)

    @cached_property
    def effective_size(self) -> float:
        """How many independent cases the graded results are worth."""
        clusters: Mapping[tuple[int, int], int] = self._passes_by_case
        if self._cluster_by is not None:
            graded = Counter((self._cluster(case), case.status) for case in self._cases if case.status in GRADED)
            sums = ((graded[each, "passed"], graded[each, "failed"]) for each in {cluster for cluster, _ in graded})
            clusters = Counter((passes, passes + failures) for passes, failures in sums)
        tally = Tally()
        for (passes, size), times in sorted(clusters.items()):
            tally.add(passes, size, times)
        return min(effective_size(tally), self.graded) if self.graded else 0.0

    def _new_mean(self) -> Mean:
        return Mean(scattered=self._cluster_by is not None)

    def _cluster(self, case: CaseResult) -> Hashable:
        return grouping.cluster_of(case.name, case.metadata, self._cluster_by)

    def clustered_by(self, key: str) -> "Summary":
        """The same summary, whose intervals take cases with one value for this metadata key as one cluster."""
        grouping.require_key(self._cases, key)
        return Summary(self._cases, missing=self.total - len(self._cases), cluster_by=key)

    def slices(self, key: str) -> "dict[str | None, Summary]":
        """A summary for each value of a metadata key, as text. Cases without one are under `None`."""
        grouping.require_key(self._cases, key)
        found = grouping.slices(self._cases, key)
        return {label: Summary(cases, cluster_by=self._cluster_by) for label, cases in found.items()}

    def pass_at(self, k: int) -> float | None:
        """pass@k: the chance that at least one of k tries at a case passes."""
        estimate = self.pass_at_estimate(k)
        return estimate.value if estimate else None

    def pass_all(self, k: int) -> float | None:
        """pass^k: the chance that all of k tries at a case pass."""
        estimate = self.pass_all_estimate(k)
        return estimate.value if estimate else None

    def pass_at_estimate(self, k: int) -> Estimate | None:
        """pass@k with its interval, and the number of cases with k graded tries, which alone can count."""
        return self._over_tries(k, lambda passes, tries: 1 - math.comb(tries - passes, k) / math.comb(tries, k))

    def pass_all_estimate(self, k: int) -> Estimate | None:
        """pass^k with its interval, and the number of cases with k graded tries, which alone can count."""
        return self._over_tries(k, lambda passes, tries: math.comb(passes, k) / math.comb(tries, k))

    def _over_tries(self, k: int, chance: Callable[[int, int], float]) -> Estimate | None:
        mean, most = self._new_mean(), 0
        if not isinstance(k, int) or k < 1:
            raise SetupError(f"k must be a whole number from 1 up, not {k!r}.")
        for repeats in grouping.by_case(self._cases):
            most = max(most, len(repeats))
            passes = [each.status == "passed" for each in repeats if each.status in GRADED]
            if len(passes) >= k:
                mean.add(self._cluster(repeats[0]), chance(sum(passes), len(passes)))
        if 0 < most < k:
            raise SetupError(f"k={k} needs {k} tries at each case, but the run made {most}. Run with repeat={k}.")
        return mean.estimate()

    @cached_property
    def flaky(self) -> list[str]:
        """The cases that both passed and failed among the repeats of one variant."""
        groups = grouping.by_case(self._cases)
        mixed = (each[0].name for each in groups if {result.status for result in each}.issuperset(GRADED))
        return list(dict.fromkeys(mixed))

    @cached_property
    def score(self) -> Estimate | None:
        """The mean of the results' own scores."""
        mean = self._new_mean()
        for case in self._cases:
            if case.score is not None:
                mean.add(self._cluster(case), case.score)
        return mean.estimate()

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        """The mean of each check's score, and of each metric that checks gave."""
        means: dict[str, Mean] = defaultdict(self._new_mean)
        for case in self._cases:
            for name, score in check_scores(case).items():
                means[name].add(self._cluster(case), score)
        return {name: estimate for name, mean in means.items() if (estimate := mean.estimate())}

    @cached_property
    def latency(self) -> Percentiles | None:
        """Seconds, over the results whose task answered."""
        return percentiles(case.duration for case in self._answered())

    @cached_property
    def cost(self) -> Percentiles | None:
        """Dollars for one result, over those whose every call has a price. A cache hit counts at its recorded cost."""
        costs = ([call.usage.cost for call in case.calls if not call.failed] for case in self._answered())
        return percentiles(math.fsum(filter(None, each)) for each in costs if each and None not in each)

    def _answered(self) -> Iterable[CaseResult]:
        return (
            case
            for case in self._cases
            if case.status != "not_run" and (case.error is None or case.error.source == "evaluator")
        )

    @cached_property
    def _spend(self) -> tuple[Usage, Usage, int]:
        task, judge, truncated = NO_USAGE, NO_USAGE, 0
        for case in self._cases:
            if case.calls:
                task += case.usage
                truncated += case.truncated
            for check in case.checks:
                if check.calls or check.children:
                    judge += case.judge_usage
                    break
        return task, judge, truncated

    @property
    def usage(self) -> Usage:
        """What the tasks spent."""
        return self._spend[0]

    @property
    def judge_usage(self) -> Usage:
        return self._spend[1]

    @property
    def truncated(self) -> int:
        """Results whose task had a reply cut off at its output limit."""
        return self._spend[2]

    @property
    def cache_hits(self) -> int:
        """Calls, of tasks and judges, that the cache answered."""
        return self.usage.cache_hits + self.judge_usage.cache_hits
