"""Says whether a run is better or worse than a baseline, case by case."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TextIO, Unpack

from typed_evals.core.errors import SetupError, did_you_mean, refuse_unknown
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.stats import caveats, grouping, pairing
from typed_evals.stats.intervals import Interval
from typed_evals.stats.paired import Change, PairedTable, Verdict, cases_needed
from typed_evals.stats.pairing import Repeats
from typed_evals.stats.run import CompareOptions, ReportLike, was_decided
from typed_evals.stats.sample import Method, Sample, Shared
from typed_evals.stats.scores import passes

__all__ = ["CaseChanges", "CompareOptions", "Comparison", "cases_needed", "compare", "compare_variants"]


@dataclass(frozen=True, kw_only=True)
class CaseChanges:
    """Case names, in dataset order."""

    regressed: list[str] = field(default_factory=list)
    """Those that pass less often than they did."""
    improved: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    """The regressed ones that always passed and now always fail. Without repeats, all of them."""
    fixed: list[str] = field(default_factory=list)
    critical_regressed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """Those whose inputs or expected output changed. They are not compared."""
    ungraded: list[str] = field(default_factory=list)
    """Those that either run could not grade. Cases left unrun by `stop_when_decided` are not listed."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(CaseChanges):
    """A run against a baseline. The verdict is on the pass rate, over the cases that both graded.

    Where several variants were compared, `variants` has each. The figures here are then those of the variant that
    fared worst, and the lists of cases cover them all.
    """

    variant: str
    baseline_variant: str | None
    info: RunInfo
    baseline_info: RunInfo
    method: Method
    notes: tuple[str, ...] = ()
    """What a reader must know to trust the verdict, such as that the judge changed."""
    uncompared_failures: list[CaseResult] = field(default_factory=list)
    """A failed result of each case and variant that the baseline has no verdict on: new, edited or ungraded there."""
    variants: dict[str, Comparison] = field(default_factory=dict)
    _sample: Sample = field(compare=False)
    _results: dict[str, Shared] = field(compare=False)

    @property
    def parts(self) -> list[Comparison]:
        """One comparison for each variant."""
        return list(self.variants.values()) or [self]

    @property
    def pass_rate(self) -> Change | None:
        """`None` if no case was graded in both runs."""
        return self._sample.pass_rate

    @property
    def verdict(self) -> Verdict:
        return self.pass_rate.verdict if self.pass_rate else "inconclusive"

    @property
    def delta(self) -> float | None:
        """The pass rate now less that of the baseline. Each case counts once, however often it was repeated."""
        return self.pass_rate.delta if self.pass_rate else None

    @property
    def interval(self) -> Interval:
        """95%, for `delta`. It holds 0 exactly when the verdict is inconclusive."""
        return self.pass_rate.interval if self.pass_rate else (-1.0, 1.0)

    @property
    def p_value(self) -> float:
        """Two-sided, and corrected for the number of variants. It is below 0.05 exactly when there is a verdict."""
        return self.pass_rate.p_value if self.pass_rate else 1.0

    @property
    def paired(self) -> int:
        """The number of cases behind the verdict."""
        return self.pass_rate.count if self.pass_rate else 0

    @property
    def table(self) -> PairedTable | None:
        """The two-by-two table of passes. `None` with repeats or clusters."""
        return self._sample.table

    @cached_property
    def score(self) -> Change | None:
        """The change in the mean of the results' own scores."""
        return self._sample.score()

    @cached_property
    def scores(self) -> dict[str, Change]:
        """The change in each check's score, and in each metric that checks gave."""
        return self._sample.scores()

    @property
    def withheld(self) -> bool:
        """Whether the graded cases are better, but the ungraded ones could undo that."""
        graded = self._sample.graded_change
        return graded is not None and graded.verdict != self.verdict

    @property
    def effect_to_settle(self) -> float | None:
        """The change that `cases_needed` would show: the one seen or, if none was, a small one that is still open."""
        if self.pass_rate is None or self.verdict != "inconclusive" or self.withheld:
            return None
        return round(abs(self.pass_rate.delta), 12) or min(0.05, (self.interval[1] - self.interval[0]) / 4)

    @property
    def cases_needed(self) -> int | None:
        """When inconclusive, about how many cases in all would give a verdict four times in five."""
        if self.pass_rate is None or (effect := self.effect_to_settle) is None:
            return None
        alpha = self.method.alpha
        # However steady the change, the test needs this many cases to have changed.
        fewest = math.ceil(math.ceil(math.log2(2 / alpha)) / effect)
        variance = self.pass_rate.variance or effect * (1 - effect)
        return max(cases_needed(effect, variance, alpha=alpha), fewest, self.paired + 1)

    def results_of(self, name: str) -> Shared:
        """A compared case's results in the baseline and now, one for each repeat."""
        return self._results[name]

    def print(self, file: TextIO | None = None) -> None:
        from typed_evals.render.terminal import show

        show([(str(self), "")], file)

    def to_markdown(self) -> str:
        """A summary fit for a pull request."""
        from typed_evals.render.comparison import comparison_markdown

        return comparison_markdown(self)

    def __str__(self) -> str:
        from typed_evals.render.comparison import comparison_text

        return comparison_text(self)

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={getattr(self, name)!r}" for name in ("verdict", "delta", "interval", "p_value"))
        return f"Comparison({figures}, {len(self.regressed)} regressed, {len(self.improved)} improved)"

    def _repr_html_(self) -> str:
        from typed_evals.render.notebook import comparison_html

        return comparison_html(self)


def compare(report: ReportLike, baseline: ReportLike, **options: Unpack[CompareOptions]) -> Comparison:
    """Pair the cases of two reports by name, and test the change in the pass rate and in each score."""
    current, earlier = pairing.by_variant(report.cases), pairing.by_variant(baseline.cases)
    counterparts = pairing.match_variants(current, earlier) or {next(iter(report.info.variants), ""): None}
    method = _method(report, len(counterparts), options)
    notes = (
        *caveats.of_runs(report.info, baseline.info),
        *caveats.of_judges(report.info, current, baseline.info, earlier),
        *caveats.of_variants(current, earlier, counterparts),
    )
    parts = {
        variant: _compare(
            _Side(report, variant, current.get(variant, {})),
            _Side(baseline, counterpart, {} if counterpart is None else earlier[counterpart]),
            method,
            notes,
        )
        for variant, counterpart in counterparts.items()
    }
    whole = combine(parts)
    added = (repeats for variant, cases in current.items() if variant not in parts for repeats in cases.values())
    return replace(whole, uncompared_failures=whole.uncompared_failures + _first_failures(added))


def combine(parts: dict[str, Comparison]) -> Comparison:
    """One comparison that stands for those of several variants."""
    standing = {"worse": 0, "inconclusive": 1, "better": 2}
    worst = min(parts.values(), key=lambda part: (standing[part.verdict], part.delta or 0.0))
    if len(parts) == 1:
        return worst
    lists = {
        kind: list(dict.fromkeys(name for part in parts.values() for name in getattr(part, kind)))
        for kind in CaseChanges.__dataclass_fields__
    }
    failures = [result for part in parts.values() for result in part.uncompared_failures]
    return replace(worst, variants=parts, uncompared_failures=failures, **lists)  # type: ignore[arg-type]


def compare_variants(
    report: ReportLike, against: str | None = None, **options: Unpack[CompareOptions]
) -> dict[str, Comparison]:
    """Each other variant of a report against one of them, by default the first."""
    results = pairing.by_variant(report.cases)
    names = list(dict.fromkeys((*report.info.variants, *results)))
    if len(names) < 2:
        raise SetupError("The report has only one variant, so it needs a baseline to be compared with.")
    against = names[0] if against is None else against
    if against not in names:
        raise SetupError(f"The report has no variant {against!r}.{did_you_mean(against, names)}")
    method = _method(report, len(names) - 1, options)
    sides = {name: _Side(report, name, results.get(name, {})) for name in names}
    return {name: _compare(sides[name], sides[against], method, ()) for name in names if name != against}


def _method(report: ReportLike, comparisons: int, options: CompareOptions) -> Method:
    refuse_unknown(options, CompareOptions)
    cluster_by, decision = options.get("cluster_by"), report.info.decision
    if cluster_by is not None:
        if decision is not None:
            raise SetupError(
                "A run made with `stop_when_decided` cannot be compared by clusters: its test took the cases as "
                "independent. Run it again without `stop_when_decided`."
            )
        grouping.require_key(report.cases, cluster_by)
    return Method(comparisons, cluster_by, decision)


@dataclass(frozen=True)
class _Side:
    report: ReportLike
    variant: str | None
    results: Repeats


def _compare(now: _Side, then: _Side, method: Method, notes: tuple[str, ...]) -> Comparison:
    info = now.report.info
    matching = pairing.match_cases(pairing.first_results(now.results), pairing.first_results(then.results))
    pairs = matching.pairs
    shared: dict[str, Shared] = {
        name: (then.results[pairs[name]], now.results[name]) for name in now.results if name in pairs
    }
    removed = matching.removed
    if removed and not info.finished and now.report.summary.total > len(now.report.cases):
        # A killed run wrote nothing for its last cases. They were not removed, and may hide regressions.
        for name in removed:
            first = then.results[name][0]
            unwritten = CaseResult(name, first.variant, 0, "not_run", metadata=first.metadata)
            shared.setdefault(name, (then.results[name], [unwritten]))
        removed = []
    comparison = Comparison(
        variant=now.variant or "",
        baseline_variant=then.variant,
        info=info,
        baseline_info=then.report.info,
        method=method,
        notes=notes,
        added=matching.added,
        removed=removed,
        edited=matching.edited,
        _sample=Sample(list(shared.values()), method),
        _results=shared,
    )
    _sort_cases(shared, comparison, was_decided(info))
    uncompared = (now.results.get(name, ()) for name in (*matching.added, *matching.edited, *comparison.ungraded))
    return replace(comparison, uncompared_failures=_first_failures(uncompared))


def _first_failures(cases: Iterable[Iterable[CaseResult]]) -> list[CaseResult]:
    firsts = (next((result for result in repeats if result.status == "failed"), None) for repeats in cases)
    return [result for result in firsts if result is not None]


def _sort_cases(shared: dict[str, Shared], into: CaseChanges, decided: bool) -> None:
    for name, (old, new) in shared.items():
        before, after = passes(old), passes(new)
        if not (before and after):
            if not (decided and all(result.status == "not_run" for result in new)):
                into.ungraded.append(name)
        elif before != after and (delta := sum(after) / len(after) - sum(before) / len(before)):
            (into.improved if delta > 0 else into.regressed).append(name)
            if abs(delta) == 1:
                (into.fixed if delta > 0 else into.broken).append(name)
            if delta < 0 and new[0].critical:
                into.critical_regressed.append(name)
