"""How far a judge's verdicts agree with labels."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from typed_evals.stats.distributions import Z95
from typed_evals.stats.intervals import Estimate

_WORDS = dict.fromkeys(("true", "yes", "y", "1", "1.0", "pass", "passed", "correct", "right", "good", "positive"), True)
_WORDS |= dict.fromkeys(
    ("false", "no", "n", "0", "0.0", "fail", "failed", "incorrect", "wrong", "bad", "negative"), False
)


def truth_of(label: Any) -> bool | None:
    """A yes or a no as people write it, never by truthiness: the text "false" is a no. `None` if it is neither."""
    return _WORDS.get(str(label).strip().casefold())


def cohens_kappa(pairs: Iterable[tuple[Hashable, Hashable]]) -> float | None:
    """Agreement beyond chance. `None` if both sides only ever say one and the same thing."""
    table = Counter(pairs)
    firsts: Counter[Hashable] = Counter()
    seconds: Counter[Hashable] = Counter()
    for (first, second), times in table.items():
        firsts[first] += times
        seconds[second] += times
    count = table.total()
    agreed = sum(table[value, value] for value in firsts)
    by_chance = sum(times * seconds[value] for value, times in firsts.items())
    return (agreed * count - by_chance) / (count * count - by_chance) if by_chance < count * count else None


def corrected_rate(judged: Estimate, size: float, sensitivity: Estimate, specificity: Estimate) -> Estimate:
    """Rogan and Gladen's correction, with the interval of Lee et al. (2025), which covers the calibration's error too.

    `size` is the number of independent results behind `judged`. Sensitivity and specificity must sum to more than 1.
    """
    value = (judged.value + specificity.value - 1) / (sensitivity.value + specificity.value - 1)
    rate, rate_variance = _shrunk(judged.value, size, Z95 * Z95)
    hit, hit_variance = _shrunk(sensitivity.value, sensitivity.count, 2)
    refusal, refusal_variance = _shrunk(specificity.value, specificity.count, 2)
    skill, low, high = hit + refusal - 1, 0.0, 1.0
    if skill > 0:
        centre = (rate + refusal - 1) / skill
        variance = rate_variance + (1 - centre) ** 2 * refusal_variance + centre**2 * hit_variance
        centre += 2 * Z95 * Z95 * (centre * hit_variance - (1 - centre) * refusal_variance)
        reach = Z95 * math.sqrt(variance) / skill
        low, high = min(centre - reach, value), max(centre + reach, value)
    return Estimate(_clipped(value), (_clipped(low), _clipped(high)), judged.count)


def _shrunk(rate: float, size: float, imagined: float) -> tuple[float, float]:
    """The rate with some imagined trials, half of them hits, and its variance."""
    shrunk = (rate * size + imagined / 2) / (size + imagined)
    return shrunk, shrunk * (1 - shrunk) / (size + imagined)


def _clipped(rate: float) -> float:
    return min(1.0, max(0.0, rate))
