"""The change in a rate or mean between two runs of the same cases, when their number was fixed beforehand."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from typed_evals.core.errors import SetupError
from typed_evals.stats.distributions import beta_cdf, normal_critical, normal_two_sided, t_critical
from typed_evals.stats.intervals import Interval, Tally, wilson

Verdict = Literal["better", "worse", "inconclusive"]
Pair = tuple[tuple[float, ...], tuple[float, ...]]
"""One case's values before and after, one for each graded repeat."""
Clusters = Mapping[tuple[Pair, ...], int]
"""Clusters of cases, and how many there are of each."""

ALPHA = 0.05
# Signs are counted out exactly for up to this many changed clusters, with their sizes on a grid of this many steps.
_MOST_COUNTED, _FINEST_GRID = 100, 128
_DIGITS = 12


@dataclass(frozen=True, slots=True)
class Change:
    """A rate or mean over the cases that both runs graded. The interval leaves out 0 only if there is a verdict."""

    verdict: Verdict
    """`"better"` is higher."""
    before: float
    after: float
    delta: float
    interval: Interval
    p_value: float
    count: int
    variance: float
    """Of one case's difference, allowing for clusters."""


class PairedTable(NamedTuple):
    """How many cases passed in both runs, in one of them, and in neither."""

    both: int
    improved: int
    regressed: int
    neither: int

    @property
    def exact_p(self) -> float:
        """McNemar's exact two-sided test."""
        return min(1.0, 2 * _coin_tail(min(self.improved, self.regressed), self.improved + self.regressed))

    @property
    def mid_p(self) -> float:
        """The same, with half the chance of the table itself. It is less cautious, and guarantees no level."""
        fewer, tosses = min(self.improved, self.regressed), self.improved + self.regressed
        return min(1.0, _coin_tail(fewer, tosses) + _coin_tail(fewer - 1, tosses))

    def newcombe(self, alpha: float = ALPHA) -> Interval:
        """Newcombe's square-and-add interval for the difference of the two pass rates."""
        count, z = sum(self), normal_critical(alpha)
        after, before = (self.both + self.improved) / count, (self.both + self.regressed) / count
        cross = self.both * self.neither - self.improved * self.regressed
        margins = count * count * math.sqrt(after * (1 - after) * before * (1 - before))
        phi = (max(cross - count / 2, 0) if cross > 0 else cross) / margins if margins else 0.0
        (after_low, after_high), (before_low, before_high) = wilson(after, count, z), wilson(before, count, z)

        def joined(first: float, second: float) -> float:
            return math.sqrt(max(0.0, first * first + second * second - 2 * phi * first * second))

        down, up = joined(after - after_low, before_high - before), joined(after_high - after, before - before_low)
        return after - before - down, after - before + up


def _coin_tail(heads: int, tosses: int) -> float:
    """The chance of at most this many heads."""
    return 0.0 if heads < 0 else 1.0 if heads >= tosses else beta_cdf(0.5, tosses - heads, heads + 1)


def mean_of(values: tuple[float, ...]) -> float:
    return values[0] if len(values) == 1 else math.fsum(values) / len(values)


def difference(pair: Pair) -> float:
    """After less before. What is only rounding, as between 0.1 + 0.2 and 0.3, is no difference."""
    before, after = mean_of(pair[0]), mean_of(pair[1])
    return 0.0 if math.isclose(before, after, rel_tol=10**-_DIGITS) else after - before


def values_in(clusters: Clusters) -> set[float]:
    return {value for cluster in clusters for before, after in cluster for value in before + after}


def table_of(clusters: Clusters) -> PairedTable | None:
    """`None` unless every cluster is one case, with one pass or failure on each side."""
    cells = [(((before,), (after,)),) for before, after in ((1.0, 1.0), (0.0, 1.0), (1.0, 0.0), (0.0, 0.0))]
    if not clusters or any(cluster not in cells for cluster in clusters):
        return None
    return PairedTable(*(clusters.get(cell, 0) for cell in cells))


class Differences:
    """The sums that every paired test starts from."""

    def __init__(self, clusters: Clusters) -> None:
        self.tally = Tally()
        self.totals: Counter[float] = Counter()
        """How many clusters have each sum of differences."""
        self._before = self._after = 0.0
        for cluster, times in clusters.items():
            total = 0.0
            for pair in cluster:
                total += difference(pair)
                self._before += mean_of(pair[0]) * times
                self._after += mean_of(pair[1]) * times
            self.tally.add(total, len(cluster), times)
            self.totals[total] += times

    def change(self, interval: Interval, p_value: float, alpha: float) -> Change:
        count, delta = self.tally.count, self.tally.mean
        verdict: Verdict = "inconclusive" if p_value >= alpha else "better" if delta > 0 else "worse"
        before, after = self._before / count, self._after / count
        return Change(verdict, before, after, delta, interval, p_value, count, self.tally.spread / count)


def fixed_change(clusters: Clusters, alpha: float = ALPHA) -> Change:
    """The sign-flip test over clusters, which for lone passes and failures is McNemar's exact test."""
    differences, values = Differences(clusters), values_in(clusters)
    tally = differences.tally
    p_value = max(_sign_flip(differences.totals), _shuffled_repeats(clusters, tally.mean * tally.count))
    if table := table_of(clusters):
        interval = table.newcombe(alpha)
    else:
        # Clusters that agree are no proof that none differs: one more is imagined, as far off as any case might be.
        largest = max(abs(difference(pair)) for cluster in clusters for pair in cluster)
        interval = _student(tally, 1.0 if values <= {0, 1} else largest or max(values) - min(values) or 1.0, alpha)
    low, high = _agreeing(interval, tally.mean, p_value, alpha)
    if min(values) >= 0 and max(values) <= 1:
        low, high = max(low, -1.0), min(high, 1.0)
    return differences.change((low, high), p_value, alpha)


def _student(tally: Tally, imagined: float, alpha: float) -> Interval:
    spread = tally.spread + imagined * imagined * tally.size_squares / tally.clusters
    reach = t_critical(alpha, tally.clusters) * math.sqrt(spread) / tally.count
    return tally.mean - reach, tally.mean + reach


def _agreeing(interval: Interval, delta: float, p_value: float, alpha: float) -> Interval:
    """The interval is an approximation and the test is not. Where they part, the test places the end nearer to 0."""
    low, high = interval
    if (low > 0 or high < 0) == (p_value < alpha):
        return interval
    near = delta * (1 - normal_critical(alpha) / normal_critical(min(p_value, 0.5)))
    return (near, high) if delta > 0 else (low, near)


def _sign_flip(totals: Mapping[float, int]) -> float:
    """The chance of a sum this far from zero, if each cluster were as likely to have changed the other way."""
    largest = max(map(abs, totals))
    shares: Counter[float] = Counter()
    for total, times in totals.items():
        if largest and (share := round(total / largest, _DIGITS)):
            shares[share] += times
    sizes = {abs(share) for share in shares}
    if len(sizes) <= 1:
        return PairedTable(0, shares[1.0], shares[-1.0], 0).exact_p
    fitting = (steps for steps in range(2, _FINEST_GRID) if all(_is_whole(size * steps) for size in sizes))
    steps = next(fitting, _FINEST_GRID)
    if shares.total() <= _MOST_COUNTED:
        return _count_signs([round(share * steps) or (1 if share > 0 else -1) for share in shares.elements()])
    observed = abs(math.fsum(share * times for share, times in shares.items()))
    squares = math.fsum(share * share * times for share, times in shares.items())
    return normal_two_sided(max(0.0, observed - 1 / steps) / math.sqrt(squares))


def _is_whole(value: float) -> bool:
    return abs(value - round(value)) < 1e-6


def _count_signs(changes: list[int]) -> float:
    """Expands the product of (1 + x^size) in one big integer, with a field of bits for each coefficient."""
    width, product = len(changes) + 1, 1
    for change in changes:
        product += product << (abs(change) * width)
    lesser = (sum(map(abs, changes)) - abs(sum(changes))) // 2
    tail = product & ((1 << (lesser + 1) * width) - 1)
    # Casting out: modulo 2^width - 1, a number equals the sum of its fields.
    return min(1.0, 2 * (tail % ((1 << width) - 1)) / (1 << len(changes)))


def _shuffled_repeats(clusters: Clusters, total: float) -> float:
    """A second p-value, for unequal repeats, where signs are not even by chance.

    A case that passes nine times in ten usually does worse over ten tries than it did in one. So the sum must also
    stand out from what dealing each case's results anew between the two runs would give.
    """
    if all(len(before) == len(after) for cluster in clusters for before, after in cluster):
        return 0.0
    variance = 0.0
    for cluster, times in clusters.items():
        for before, after in cluster:
            pooled = before + after
            mean = mean_of(pooled)
            spread = sum((value - mean) * (value - mean) for value in pooled) / (len(pooled) - 1)
            variance += spread * (1 / len(before) + 1 / len(after)) * times
    return normal_two_sided(total / math.sqrt(variance)) if variance else 1.0


def despite_gaps(change: Change, at_worst: Callable[[], Change | None]) -> Change:
    """Ungraded results may hide regressions, so "better" must also hold if they all count against the run."""
    if change.verdict != "better" or (worst := at_worst()) is None or worst.verdict == "better":
        return change
    low = min(worst.interval[0], 0.0)
    # At worst there may be a significant fall, whose small p-value is no evidence of a rise.
    p_value = worst.p_value if worst.delta > 0 else 1.0
    return replace(change, verdict="inconclusive", interval=(low, change.interval[1]), p_value=p_value)


def alone(pairs: Iterable[Pair]) -> Counter[tuple[Pair, ...]]:
    """Each case as a cluster of its own."""
    return Counter(zip(pairs))


def cases_needed(effect: float, variance: float, *, alpha: float = ALPHA, power: float = 0.8) -> int:
    """How many paired cases would show a change of this size, given the variance of one case's difference."""
    if not (effect and variance >= 0 and 0 < alpha < 1 and 0.5 <= power < 1):
        raise SetupError("Give an effect other than 0, a variance from 0, an alpha below 1, and a power from 0.5 to 1.")
    z = normal_critical(alpha) + normal_critical(2 * (1 - power))
    return math.ceil(z * z * variance / (effect * effect))
