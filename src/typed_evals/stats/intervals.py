"""Intervals for a rate or a mean, whose observations may come in clusters that are alike within."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from typed_evals.stats.distributions import Z95, t_critical

Interval = tuple[float, float]

# A few clusters that look alike are no proof of a small spread, so this many of the widest spread are imagined.
_IMAGINED_CLUSTERS = 2


@dataclass(frozen=True, slots=True)
class Estimate:
    """A rate or mean, with its 95% interval and the number of values behind it."""

    value: float
    interval: Interval
    count: int


@dataclass(frozen=True, slots=True)
class Percentiles:
    p50: float
    p90: float
    p95: float
    p99: float
    max: float
    count: int


def wilson(rate: float, size: float, z: float = Z95) -> Interval:
    pull = z * z / size
    centre = (rate + pull / 2) / (1 + pull)
    reach = z * math.sqrt(rate * (1 - rate) / size + pull / (4 * size)) / (1 + pull)
    return (0.0 if rate <= 0 else centre - reach), (1.0 if rate >= 1 else centre + reach)


def rate_of(hits: int, count: int) -> Estimate | None:
    return Estimate(hits / count, wilson(hits / count, count), count) if count else None


class Tally:
    """Running sums over clusters of values: all that an interval needs, in constant memory."""

    __slots__ = ("_cross", "_origin", "_shifted", "_shifted_squares", "_total", "clusters", "count", "size_squares")

    def __init__(self) -> None:
        self.clusters = self.count = self.size_squares = 0
        self._total = self._origin = self._shifted = self._shifted_squares = self._cross = 0.0

    def add(self, total: float, size: int, times: int = 1) -> None:
        """Count `times` clusters, each of `size` values that sum to `total`."""
        if not self.count:
            # Squares are taken about the first mean, or large values with a small spread would lose their digits.
            self._origin = total / size
        shifted = total - self._origin * size
        self.clusters += times
        self.count += size * times
        self.size_squares += size * size * times
        self._total += total * times
        self._shifted += shifted * times
        self._shifted_squares += shifted * shifted * times
        self._cross += shifted * size * times

    @property
    def mean(self) -> float:
        return self._total / self.count

    @property
    def spread(self) -> float:
        """The sum of the clusters' squared residuals."""
        offset = self._shifted / self.count
        spread = self._shifted_squares - 2 * offset * self._cross + offset * offset * self.size_squares
        return max(spread, 0.0) if math.isfinite(spread) else math.inf


def effective_size(tally: Tally) -> float:
    """How many independent passes and failures would say as much as these values between 0 and 1."""
    widest = tally.mean * (1 - tally.mean) * tally.size_squares
    seen = tally.clusters
    share = (seen * tally.spread / widest + _IMAGINED_CLUSTERS) / (seen + _IMAGINED_CLUSTERS) if widest > 0 else 1
    return tally.count * tally.count / (tally.size_squares * share)


def bounded_mean(tally: Tally, *, binary: bool = False) -> Estimate:
    """For values between 0 and 1: Wilson's interval at the effective size. Plain Wilson for lone passes and fails."""
    size = effective_size(tally)
    return Estimate(tally.mean, wilson(tally.mean, min(size, tally.count) if binary else size), tally.count)


def unbounded_mean(tally: Tally) -> Estimate:
    """Student's interval, with a cluster-robust standard error. One cluster bounds nothing."""
    seen, reach = tally.clusters, math.inf
    if seen > 1:
        reach = t_critical(0.05, seen - 1) * math.sqrt(tally.spread * seen / (seen - 1)) / tally.count
    return Estimate(tally.mean, (tally.mean - reach, tally.mean + reach), tally.count)


class Mean:
    """The mean of values that come one at a time. Unless `scattered`, those of a cluster come side by side."""

    def __init__(self, *, scattered: bool = False) -> None:
        self._scattered = scattered
        self._open: dict[Hashable, tuple[float, int]] = {}
        self._tally = Tally()
        self._bounded = self._binary = True

    def add(self, cluster: Hashable, value: float) -> None:
        if value != 0 and value != 1:
            self._binary = False
            self._bounded = self._bounded and 0 < value < 1
        if (known := self._open.get(cluster)) is not None:
            self._open[cluster] = (known[0] + value, known[1] + 1)
            return
        if self._open and not self._scattered:
            self._tally.add(*self._open.popitem()[1])
        self._open[cluster] = (value, 1)

    def estimate(self) -> Estimate | None:
        """Call it after the last value. `None` if there were none."""
        while self._open:
            self._tally.add(*self._open.popitem()[1])
        if not self._tally.count:
            return None
        return bounded_mean(self._tally, binary=self._binary) if self._bounded else unbounded_mean(self._tally)


def percentiles(values: Iterable[float]) -> Percentiles | None:
    ordered = sorted(values)
    if not ordered:
        return None
    p50, p90, p95, p99 = (_quantile(ordered, share) for share in (0.5, 0.9, 0.95, 0.99))
    return Percentiles(p50, p90, p95, p99, ordered[-1], len(ordered))


def _quantile(ordered: Sequence[float], share: float) -> float:
    place = share * (len(ordered) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place % 1)
