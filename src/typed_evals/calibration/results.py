"""What a calibration found."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

from typed_evals.calibration.labels import Label, Preference, Winner
from typed_evals.core.errors import SetupError
from typed_evals.render.blocks import Block, Paragraph, Table, as_markdown, as_text, limited_table
from typed_evals.render.terminal import show
from typed_evals.render.wording import percent, percent_range
from typed_evals.stats.agreement import cohens_kappa, corrected_rate
from typed_evals.stats.intervals import Estimate, rate_of
from typed_evals.stats.run import ReportLike
from typed_evals.stats.summary import Summary


@dataclass(frozen=True)
class Judged:
    """A labelled output, and what the judge made of it."""

    name: str
    label: Label
    passed: bool | None
    """`None` if the judge gave no verdict."""
    reason: str = ""


@dataclass(frozen=True)
class JudgedPair:
    """A labelled pair, and the judge's pick in each order. Both picks name the outputs as the label does."""

    name: str
    label: Preference
    winner: Winner | None
    winner_when_swapped: Winner | None
    reason: str = ""


def _share(hits: Iterable[bool]) -> Estimate | None:
    found = list(hits)
    return rate_of(sum(found), len(found))


class _Shown(ABC):
    @abstractmethod
    def _blocks(self) -> Iterator[Block]: ...

    def print(self, file: TextIO | None = None) -> None:
        show([(str(self), "")], file)

    def to_markdown(self) -> str:
        return as_markdown(self._blocks())

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _figures(total: int, unjudged: int, kappa: float | None, rates: dict[str, Estimate | None]) -> Iterator[Block]:
    yield Paragraph(f"{total - unjudged:,} judged, {unjudged:,} with no verdict, of {total:,} labelled.")
    rows = [
        (name, percent(rate.value), percent_range(rate.interval), rate.count) if rate else (name, "-", "-", 0)
        for name, rate in rates.items()
    ]
    rows.append(("Cohen's kappa", "-" if kappa is None else f"{kappa:.3f}", "", total - unjudged))
    yield Table(("Measure", "Value", "95% interval", "Out of"), rows)


@dataclass(frozen=True, repr=False)
class Calibration(_Shown):
    """A judge against labels. Rates are over the outputs that got a verdict, and `None` where there are none."""

    results: list[Judged]

    @property
    def unjudged(self) -> list[Judged]:
        """Those on which the judge failed or gave no verdict. They count as neither right nor wrong."""
        return [each for each in self.results if each.passed is None]

    @property
    def disagreements(self) -> list[Judged]:
        return [each for each in self.results if each.passed is not None and each.passed != each.label.passes]

    @property
    def _verdicts(self) -> list[tuple[bool, bool]]:
        return [(each.label.passes, each.passed) for each in self.results if each.passed is not None]

    @property
    def agreement(self) -> Estimate | None:
        return _share(label == verdict for label, verdict in self._verdicts)

    @property
    def kappa(self) -> float | None:
        """Cohen's: 1 is full agreement, and 0 no more than chance."""
        return cohens_kappa(self._verdicts)

    @property
    def false_pass_rate(self) -> Estimate | None:
        """Of the outputs labelled as failing, the share that the judge passed."""
        return _share(verdict for label, verdict in self._verdicts if not label)

    @property
    def false_fail_rate(self) -> Estimate | None:
        """Of the outputs labelled as passing, the share that the judge failed."""
        return _share(not verdict for label, verdict in self._verdicts if label)

    def corrected_pass_rate(self, report: ReportLike | Summary) -> Estimate:
        """What the labellers would have given a run that this judge graded. Its interval covers both kinds of error."""
        summary = report if isinstance(report, Summary) else report.summary
        sensitivity = _share(verdict for label, verdict in self._verdicts if label)
        specificity = _share(not verdict for label, verdict in self._verdicts if not label)
        if sensitivity is None or specificity is None:
            lacking = "passing" if sensitivity is None else "failing"
            raise SetupError(f"A pass rate cannot be corrected without judged outputs labelled as {lacking}.")
        if sensitivity.value + specificity.value <= 1 + 1e-12:
            raise SetupError("The judge does no better than chance on these labels, so its pass rate says nothing.")
        if summary.pass_rate is None:
            raise SetupError("The report has no graded result, so there is no pass rate to correct.")
        judged = Estimate(summary.pass_rate, summary.interval, summary.graded)
        return corrected_rate(judged, summary.effective_size, sensitivity, specificity)

    def _blocks(self) -> Iterator[Block]:
        rates = {"Agreement": self.agreement, "False passes": self.false_pass_rate, "False fails": self.false_fail_rate}
        yield from _figures(len(self.results), len(self.unjudged), self.kappa, rates)
        words = {True: "pass", False: "fail", None: "no verdict"}
        shown = self.disagreements + self.unjudged
        rows = ((each.name, words[each.label.passes], words[each.passed], each.reason) for each in shown)
        yield from limited_table(("Output", "Label", "Judge", "Reason"), rows, len(shown))

    def __repr__(self) -> str:
        counts = f"{len(self.results)} labelled, {len(self.disagreements)} disagreements, {len(self.unjudged)} unjudged"
        return f"Calibration({counts}, kappa={self.kappa})"


@dataclass(frozen=True, repr=False)
class PairwiseCalibration(_Shown):
    """A judge of pairs against labels. Rates are over the pairs that got a pick in both orders."""

    results: list[JudgedPair]

    @property
    def unjudged(self) -> list[JudgedPair]:
        return [each for each in self.results if not (each.winner and each.winner_when_swapped)]

    @property
    def _judged(self) -> list[JudgedPair]:
        return [each for each in self.results if each.winner and each.winner_when_swapped]

    @property
    def disagreements(self) -> list[JudgedPair]:
        """The pairs on which the judge differs from the label, in either order."""
        return [each for each in self._judged if not each.label.winner == each.winner == each.winner_when_swapped]

    @property
    def agreement(self) -> Estimate | None:
        """With the outputs in the given order."""
        return _share(each.winner == each.label.winner for each in self._judged)

    @property
    def agreement_when_swapped(self) -> Estimate | None:
        return _share(each.winner_when_swapped == each.label.winner for each in self._judged)

    @property
    def kappa(self) -> float | None:
        """Cohen's, with the outputs in the given order."""
        return cohens_kappa((each.label.winner, each.winner) for each in self._judged)

    @property
    def consistency(self) -> Estimate | None:
        """The share of pairs with the same winner in both orders."""
        return _share(each.winner == each.winner_when_swapped for each in self._judged)

    @property
    def position_bias(self) -> Estimate | None:
        """Of the pairs whose winner changed with the order, the share that leant to the output shown first.

        A judge that is merely unsteady has 0.5. `None` if no winner changed.
        """
        rank = ("first", "tie", "second").index
        flipped = (each for each in self._judged if each.winner != each.winner_when_swapped)
        return _share(rank(each.winner) < rank(each.winner_when_swapped) for each in flipped)

    def _blocks(self) -> Iterator[Block]:
        rates = {
            "Agreement": self.agreement,
            "Agreement when swapped": self.agreement_when_swapped,
            "Same winner in both orders": self.consistency,
            "Flips that favour the first place": self.position_bias,
        }
        yield from _figures(len(self.results), len(self.unjudged), self.kappa, rates)
        shown = self.disagreements + self.unjudged
        rows = (
            (each.name, each.label.winner, each.winner or "-", each.winner_when_swapped or "-", each.reason)
            for each in shown
        )
        yield from limited_table(("Pair", "Label", "Judge", "Swapped", "Reason"), rows, len(shown))

    def __repr__(self) -> str:
        counts = f"{len(self.results)} labelled, {len(self.disagreements)} disagreements, {len(self.unjudged)} unjudged"
        return f"PairwiseCalibration({counts}, kappa={self.kappa})"
