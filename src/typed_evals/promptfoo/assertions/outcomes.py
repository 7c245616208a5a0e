"""Reads promptfoo's figures from the checks of a result. They are records, so a stored run gives the same."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from typed_evals.core.records import Check
from typed_evals.promptfoo.assertions.registry import COMPARING, SET

ASSERTION = "assertion"
"""The key, in a check's details, of the assertion that it comes from."""
COUNTS_AS = "counts_as"
"""The key of the score that a threshold sees, where the reported one says the opposite of the verdict."""
_NAME_THEIR_OWN = frozenset(prefix + name for name in ("python", "javascript", "ruby") for prefix in ("", "not-"))


class NamedScore(Struct, gc=False):
    total: float = 0.0
    """The sum of score x weight."""
    weight: float = 0.0
    count: int = 0

    @property
    def mean(self) -> float:
        return self.total / self.weight


def named_scores(checks: Sequence[Check]) -> dict[str, NamedScore]:
    """By `metric`, and by the names that scripts gave."""
    found: dict[str, NamedScore] = {}
    for name, score, weight in _named(checks, 1.0):
        named = found.get(name) or found.setdefault(name, NamedScore())
        named.total += score * weight
        named.weight += weight
        named.count += 1
    return found


def _named(checks: Sequence[Check], scale: float) -> Iterator[tuple[str, float, float]]:
    for check in checks:
        assertion = check.details.get(ASSERTION)
        if assertion is None:
            # A scoring function's own named scores replace those of the assertions.
            yield from [(name, score, scale) for name, score in check.metrics.items()] or _named(check.children, scale)
        elif check.metrics or check.children:
            metric, weight = assertion.get("metric"), scale * (assertion.get("weight") or 1)
            for name, score in check.metrics.items():
                if name == metric or assertion["type"] in _NAME_THEIR_OWN:
                    yield name, score, weight
            if assertion["type"] == SET:
                yield from (each for each in _named(check.children, weight) if each[0] != metric)


def assertion_checks(checks: Sequence[Check]) -> Iterator[Check]:
    """Those that stand for an assertion, each set before its members."""
    for check in checks:
        assertion = check.details.get(ASSERTION)
        if assertion is not None:
            yield check
        if check.children and (assertion is None or assertion["type"] == SET):
            yield from assertion_checks(check.children)


def _has_passed(check: Check) -> bool:
    """An assertion of weight 0 only measures."""
    return check.status == "passed" or (check.status == "failed" and check.details[ASSERTION].get("weight") == 0)


def component_results(checks: Sequence[Check]) -> list[dict[str, Any]]:
    results = []
    for check in assertion_checks(checks):
        assertion, passed = check.details[ASSERTION], _has_passed(check)
        reason = check.reason or ("Assertion passed" if passed else check.status)
        results.append({"pass": passed, "score": check.score or 0, "reason": reason, "assertion": assertion})
        if check.metrics and assertion["type"] in _NAME_THEIR_OWN:
            results[-1]["namedScores"] = check.metrics
        if parts := check.details.get("components"):
            results[-1]["componentResults"] = parts
            results += ({"assertion": assertion, **part} for part in parts)
    return results


def assertion_counts(checks: Sequence[Check]) -> tuple[int, int]:
    """How many passed, and how many did not."""
    passed = counted = 0
    for check in assertion_checks(checks):
        if check.details[ASSERTION]["type"] not in COMPARING:
            counted += 1
            passed += _has_passed(check)
    return passed, counted - passed
