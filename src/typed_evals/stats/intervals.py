"""Intervals for a rate or a mean, whose observations may come in clusters that are alike within."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from typed_evals.stats.distributions import Z95, t_critical

Interval = tuple[float, float]
Clusters = Mapping[tuple[float, int], int]
"""For a sum of values and their number, how many clusters have them."""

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


def _mean_and_spread(clusters: Clusters) -> tuple[float, int, float]:
    """The mean, the number of values, and the sum of the clusters' squared residuals."""
    count = sum(size * times for (_, size), times in clusters.items())
    mean = math.fsum(total * times for (total, _), times in clusters.items()) / count
    residuals = ((total - mean * size, times) for (total, size), times in clusters.items())
    return mean, count, sum(residual * residual * times for residual, times in residuals)


def effective_size(clusters: Clusters) -> float:
    """How many independent passes and failures would say as much as these values between 0 and 1."""
    mean, count, spread = _mean_and_spread(clusters)
    squares = sum(size * size * times for (_, size), times in clusters.items())
    widest = mean * (1 - mean) * squares
    seen = sum(clusters.values())
    share = (seen * spread / widest + _IMAGINED_CLUSTERS) / (seen + _IMAGINED_CLUSTERS) if widest > 0 else 1
    return count * count / (squares * share)


def bounded_mean(clusters: Clusters, *, binary: bool = False) -> Estimate:
    """For values between 0 and 1: Wilson's interval at the effective size. Plain Wilson for lone passes and failures."""
    mean, count, _ = _mean_and_spread(clusters)
    size = effective_size(clusters)
    return Estimate(mean, wilson(mean, min(size, count) if binary else size), count)


def unbounded_mean(clusters: Clusters) -> Estimate:
    """Student's interval, with a cluster-robust standard error. One cluster bounds nothing."""
    mean, count, spread = _mean_and_spread(clusters)
    seen = sum(clusters.values())
    reach = t_critical(0.05, seen - 1) * math.sqrt(spread * seen / (seen - 1)) / count if seen > 1 else math.inf
    return Estimate(mean, (mean - reach, mean + reach), count)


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
