"""How well a score separates positive cases from negative ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Cut(NamedTuple):
    """How many cases of each kind score at least `threshold`."""

    threshold: float
    positives: int
    negatives: int


def cuts_of(scored: Iterable[tuple[float, bool]]) -> list[Cut]:
    """One for each distinct score, from the highest down. The last one counts every case."""
    counts = Counter(scored)
    cuts, positives, negatives = [], 0, 0
    for score in sorted({score for score, _ in counts}, reverse=True):
        positives += counts[score, True]
        negatives += counts[score, False]
        cuts.append(Cut(score, positives, negatives))
    return cuts


def area_under(points: Iterable[tuple[float, float]]) -> float:
    """By the trapezoid rule."""
    return sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairwise(points))


def thinned(points: Sequence[T], most: int) -> Sequence[T]:
    """Evenly spaced points, with both ends."""
    if len(points) <= most:
        return points
    return [points[step * (len(points) - 1) // (most - 1)] for step in range(most)]
