"""A paired test that stays valid however often it is looked at.

A gambler stakes a fixed share of a purse on the sign of each case's difference. With no true change the game is fair,
so by Ville's inequality the purse ever grows twenty-fold with a chance of at most 5%. The purse is split evenly among
many stakes, for and against, since the size of the change is not known.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping

from typed_evals.stats.distributions import solve
from typed_evals.stats.paired import ALPHA, Change, Clusters, Differences, values_in

_STAKES = (0.02, 0.07, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95)
_MOST_DISTINCT = 200


def turn_of(seed: int, name: str) -> bytes:
    """Sorting by this puts cases in a random order, which a report can repeat without having stored it."""
    return hashlib.blake2b(f"{seed}:{name}".encode(errors="backslashreplace"), digest_size=12).digest()


def _log_purse(differences: Mapping[float, int], centre: float = 0.0) -> float:
    """The evidence against a true mean of `centre`, for differences between -1 and 1."""
    bets = [stake / (1 + centre) for stake in _STAKES] + [-stake / (1 - centre) for stake in _STAKES]
    logs = [
        math.fsum([times * math.log1p(bet * (value - centre)) for value, times in differences.items()]) for bet in bets
    ]
    top = max(logs)
    return top + math.log(sum(math.exp(each - top) for each in logs) / len(logs))


def anytime_p(differences: Mapping[float, int]) -> float:
    return math.exp(-max(0.0, _log_purse(differences)))


def sequential_change(clusters: Clusters, alpha: float = ALPHA) -> Change:
    """The interval holds every mean that the same test does not reject. Each cluster must be one case."""
    differences, values = Differences(clusters), values_in(clusters)
    scale = max(1.0, max(values) - min(values))
    scaled: Counter[float] = Counter()
    for value, times in differences.totals.items():
        # Each distinct value is paid for at every step of the search for the interval.
        scaled[round(value / scale, 3) if len(differences.totals) > _MOST_DISTINCT else value / scale] += times
    enough, edge = -math.log(alpha), 1 - 1e-9
    mean = max(-edge, min(edge, differences.tally.mean / scale))
    low = solve(lambda centre: _log_purse(scaled, centre) > enough, -edge, mean) if mean > -edge else -1.0
    high = solve(lambda centre: _log_purse(scaled, centre) <= enough, mean, edge) if mean < edge else 1.0
    return differences.change((low * scale, high * scale), anytime_p(scaled), alpha)
