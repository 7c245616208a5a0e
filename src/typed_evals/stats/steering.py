"""`stop_when_decided`: runs the cases in random order, and stops once the sequential test has a verdict."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from typed_evals.core.case import Case
from typed_evals.core.errors import SetupError
from typed_evals.core.records import CaseResult
from typed_evals.stats import pairing
from typed_evals.stats.paired import ALPHA, Verdict, difference
from typed_evals.stats.scores import passes, passes_at_worst
from typed_evals.stats.sequential import anytime_p, turn_of

AnyCase = Case[Any, Any, Any]
# Workers may be this many times their number ahead of the oldest unfinished case.
_LEAD = 3


class _Evidence:
    """One variant's differences from its baseline so far."""

    def __init__(self, earlier: dict[str, tuple[float, ...]], alpha: float) -> None:
        self.earlier = earlier
        self.verdict: Verdict = "inconclusive"
        self._alpha = alpha
        self._graded: Counter[float] = Counter()
        self._at_worst: Counter[float] = Counter()

    def add(self, name: str, results: Sequence[CaseResult]) -> None:
        before = self.earlier.get(name)
        if not before or not results:
            return
        changed = False
        for found, after in ((self._graded, passes(results)), (self._at_worst, passes_at_worst(results))):
            if after and (value := difference((before, after))):
                found[value] += 1
                changed = True
        if changed:
            self.verdict = self._verdict_of(self._graded)
            if self.verdict == "better" and self._verdict_of(self._at_worst) != "better":
                self.verdict = "inconclusive"

    def _verdict_of(self, differences: Counter[float]) -> Verdict:
        if anytime_p(differences) >= self._alpha:
            return "inconclusive"
        return "better" if sum(value * times for value, times in differences.items()) > 0 else "worse"


class SequentialSteering:
    """Weighs the cases in their drawn order, never as they finish, so that slow ones cannot bias the verdict."""

    def __init__(
        self,
        baseline_cases: Iterable[CaseResult],
        variants: Collection[str],
        repeat: int,
        seed: int | None,
        max_concurrency: int,
        applies: Callable[[AnyCase, str], bool] | None,
    ) -> None:
        self._baseline = pairing.by_variant(baseline_cases)
        self._variants, self._repeat, self._seed, self._applies = list(variants), repeat, seed, applies
        self._window = max(1, _LEAD * max_concurrency // (repeat * len(variants)))
        self._evidence: dict[str, _Evidence] = {}
        self._names: list[str] = []
        self._awaited: list[int] = []
        self._turns: list[int] = []
        """The ranks, in the order in which they are weighed."""
        self._arrived: dict[int, list[CaseResult]] = {}
        self._critical = self._oldest_unfinished = self._weighed = 0
        self._verdict: Verdict = "inconclusive"
        self._stopped = False

    def order(self, cases: Sequence[AnyCase]) -> Sequence[int]:
        names = [str(case.name) for case in cases]
        if self._seed is None:
            # The same dataset gets the same order, so that a resumed run goes on with the same test.
            self._seed = int.from_bytes(hashlib.sha256(ascii(names).encode()).digest()[:6])
        seed = self._seed
        self._pair(dict(zip(names, cases, strict=True)))
        drawn = sorted(range(len(cases)), key=lambda index: turn_of(seed, names[index]))
        # The gate needs every critical case, so they run first. They still wait their turn to be weighed.
        order = sorted(drawn, key=lambda index: not cases[index].critical)
        ranks = {index: rank for rank, index in enumerate(order)}
        self._turns = [ranks[index] for index in drawn]
        self._names = [names[index] for index in order]
        self._awaited = [self._cells_of(cases[index]) for index in order]
        self._critical = sum(case.critical for case in cases)
        self._advance()
        return order

    def _pair(self, cases: dict[str, AnyCase]) -> None:
        counterparts = pairing.match_variants(self._variants, self._baseline)
        for variant, counterpart in counterparts.items():
            earlier = {} if counterpart is None else self._baseline[counterpart]
            pairs = pairing.match_cases(cases, pairing.first_results(earlier)).pairs
            before = {name: passes(earlier[other]) for name, other in pairs.items()}
            self._evidence[variant] = _Evidence(before, ALPHA / len(counterparts))
        if not any(any(evidence.earlier.values()) for evidence in self._evidence.values()):
            raise SetupError(
                "`stop_when_decided` has nothing to compare: the baseline graded none of these cases. "
                "Give it a report of the same dataset and variants."
            )
        self._baseline = {}

    def _cells_of(self, case: AnyCase) -> int:
        return self._repeat * sum(self._applies is None or self._applies(case, each) for each in self._variants)

    def may_start(self, rank: int) -> bool:
        return rank < self._oldest_unfinished + self._window

    def observe(self, rank: int, result: CaseResult) -> str | None:
        if self._stopped:
            return None
        self._arrived.setdefault(rank, []).append(result)
        self._awaited[rank] -= 1
        self._advance()
        if self._verdict == "inconclusive" or not self._critical <= self._oldest_unfinished < len(self._names):
            return None
        self._stopped = True
        return f"decided early: {self._verdict} than the baseline after {self._weighed:,} of {len(self._names):,} cases"

    def _advance(self) -> None:
        count = len(self._names)
        while self._oldest_unfinished < count and not self._awaited[self._oldest_unfinished]:
            self._oldest_unfinished += 1
        while self._verdict == "inconclusive" and self._weighed < count:
            rank = self._turns[self._weighed]
            if self._awaited[rank]:
                return
            self._weighed += 1
            results = self._arrived.pop(rank, ())
            for variant, evidence in self._evidence.items():
                evidence.add(self._names[rank], [result for result in results if result.variant == variant])
            verdicts = {evidence.verdict for evidence in self._evidence.values()}
            self._verdict = "worse" if "worse" in verdicts else "better" if verdicts == {"better"} else "inconclusive"

    def state(self) -> dict[str, Any]:
        """`last_turn` marks the end of the evidence: a later comparison weighs the same cases, and no others."""
        last = turn_of(self._seed or 0, self._names[self._turns[self._weighed - 1]]) if self._weighed else b""
        return {
            "decided": self._stopped,
            "verdict": self._verdict,
            "seed": self._seed or 0,
            "weighed": self._weighed,
            "last_turn": last.hex(),
        }


def steering_for(
    baseline_cases: Iterable[CaseResult],
    variants: Collection[str],
    repeat: int,
    seed: int | None = None,
    *,
    max_concurrency: int = 8,
    applies: Callable[[AnyCase, str], bool] | None = None,
) -> SequentialSteering:
    """With several variants, the run stops when one is worse or all are better. `applies` is the plan's."""
    return SequentialSteering(baseline_cases, variants, repeat, seed, max_concurrency, applies)
