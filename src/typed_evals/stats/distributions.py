"""The few distributions that the statistics need. SciPy has them all, but takes longer to import than most runs."""

import math
from collections.abc import Callable
from functools import cache

Z95 = 1.959963984540054


def solve(is_below: Callable[[float], bool], low: float, high: float) -> float:
    """The point between `low` and `high` at which `is_below` turns false."""
    for _ in range(60):
        middle = (low + high) / 2
        if is_below(middle):
            low = middle
        else:
            high = middle
    return (low + high) / 2


def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22)."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_cdf(1 - x, b, a)
    fraction, upper, lower, step, index = 1.0, 1.0, 0.0, 0.0, 0
    while abs(step - 1) > 1e-14:
        index += 1
        m = index // 2
        top = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = top * x / ((a + index - 1) * (a + index))
        lower = 1 / (1 + term * lower)
        upper = 1 + term / upper
        step = upper * lower
        fraction *= step
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta(a, b)) / (a * fraction)


def normal_two_sided(z: float) -> float:
    """The chance of a standard normal value at least this far from zero."""
    return math.erfc(abs(z) / math.sqrt(2))


def t_two_sided(t: float, freedom: float) -> float:
    return beta_cdf(freedom / (freedom + t * t), freedom / 2, 0.5)


@cache
def normal_critical(alpha: float) -> float:
    return solve(lambda z: normal_two_sided(z) > alpha, 0, 40)


@cache
def t_critical(alpha: float, freedom: int) -> float:
    return math.exp(solve(lambda log_t: t_two_sided(math.exp(log_t), freedom) > alpha, -20, 30))
