"""A comparison or a gate's result, for a terminal and as Markdown for a pull request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from typed_evals.core.records import CaseResult
from typed_evals.core.values import clip
from typed_evals.render.blocks import Block, Heading, Paragraph, Table, as_markdown, as_text, limited_table
from typed_evals.render.wording import headline, percent, reason_of
from typed_evals.stats.scores import passes

if TYPE_CHECKING:
    from typed_evals.comparison import Comparison
    from typed_evals.gate import GateResult
    from typed_evals.stats.paired import Change

_MOST_NAMES, _LONGEST_NAME = 10, 60
_FIGURES = ("Before", "After", "Change", "95% interval", "p", "Verdict")
_SMALLEST_P = 0.0001


def comparison_text(comparison: Comparison) -> str:
    return as_text(comparison_blocks(comparison))


def comparison_markdown(comparison: Comparison) -> str:
    return as_markdown(comparison_blocks(comparison))


def gate_text(gate: GateResult) -> str:
    """It ends with the decision, where the eye lands in a log."""
    details = comparison_blocks(gate.comparison) if gate.comparison else ()
    return as_text([*details, Paragraph(gate.message)])


def gate_markdown(gate: GateResult) -> str:
    findings = [Paragraph(f"Rule {finding.rule}: {finding.message}.") for finding in gate.findings]
    details = comparison_blocks(gate.comparison) if gate.comparison else ()
    return as_markdown([Heading(gate.title, 2), Paragraph(headline(gate.summary)), *findings, *details])


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    if comparison.variants:
        yield Heading(f"{len(comparison.variants)} variants against the baseline")
        rows = [(_variant_title(part), *_rate_cells(part.pass_rate)) for part in comparison.parts]
        yield Table(("Variant", *_FIGURES), rows)
    else:
        yield Heading(f"{_title(comparison)}: {comparison.verdict}")
        yield Paragraph(verdict_sentence(comparison))
    yield from map(Paragraph, remarks(comparison))
    yield from _scores(comparison)
    yield from _regressed(comparison)
    for kind in ("improved", "added", "removed", "edited", "ungraded"):
        names = getattr(comparison, kind)
        if kind == "improved" and comparison.variants:  # Counted as the regressions are.
            names = [f"{name} [{part.variant}]" for part in comparison.parts for name in part.improved]
        if names:
            label = "Edited, so not compared" if kind == "edited" else kind.capitalize()
            yield Paragraph(f"{label} ({len(names):,}): {_listed(names)}")
    if failing := list(dict.fromkeys(result.name for result in comparison.uncompared_failures)):
        yield Paragraph(f"Failing, with no verdict in the baseline ({len(failing):,}): {_listed(failing)}")


def _title(comparison: Comparison) -> str:
    if comparison.baseline_variant in (None, comparison.variant):
        return f"{comparison.variant or comparison.info.name} against the baseline"
    return f"{comparison.variant} against {comparison.baseline_variant}"


def _variant_title(part: Comparison) -> str:
    return part.variant if part.baseline_variant in (None, part.variant) else _title(part)


def verdict_sentence(comparison: Comparison) -> str:
    """The figures behind one variant's verdict."""
    change = comparison.pass_rate
    if change is None:
        rest = "only scores can be compared" if comparison.scores else "there is nothing to compare"
        return f"No case was graded in both runs, so {rest}."
    before, after, delta, interval, _, _ = _rate_cells(change)
    p_value = f"p < {_SMALLEST_P}" if change.p_value < _SMALLEST_P else f"p = {_p_text(change.p_value)}"
    return (
        f"Pass rate {before} to {after} over {change.count:,} paired case{'s' * (change.count != 1)}: "
        f"{delta} points (95% interval {interval}, {p_value})."
    )


def remarks(comparison: Comparison) -> Iterator[str]:
    """How far the verdict can be trusted, and what would settle it."""
    for part in comparison.parts:
        prefix = f"{part.variant}: " if comparison.variants else ""
        if part.withheld:
            yield f"{prefix}The graded cases are better, but the ungraded ones could undo that. Run those again."
        elif (effect := part.effect_to_settle) and (needed := part.cases_needed):
            rounded = int(round(needed + 0.4 * 10 ** (len(str(needed)) - 2), 2 - len(str(needed))))
            yield f"{prefix}About {rounded:,} cases would show a change of {effect * 100:.3g} points, if it is real."
    method = comparison.method
    if method.decision is not None:
        yield f"Tested sequentially, on the first {method.decision['weighed']:,} cases of a random order."
    if method.comparisons > 1:
        yield f"Intervals and p-values are corrected for {method.comparisons} comparisons."
    if method.cluster_by is not None:
        yield f"Cases with the same {method.cluster_by} count as one piece of evidence."
    yield from comparison.notes


def _p_text(p_value: float) -> str:
    """Rounding never carries a p-value across 0.05."""
    if p_value < _SMALLEST_P:
        return f"< {_SMALLEST_P}"
    return "0.0499" if 0.0495 <= p_value < 0.05 else f"{p_value:.2g}"


def _points(share: float) -> str:
    """Nor does it turn the end of an interval into zero."""
    points = round(share * 100, 8) + 0.0
    return f"{points:+.1g}" if 0 < abs(points) < 0.05 else f"{points:+.1f}"


def _rate_cells(change: Change | None) -> tuple[str, ...]:
    if change is None:
        return (*["-"] * (len(_FIGURES) - 1), "nothing to compare")
    interval = " to ".join(map(_points, change.interval))
    figures = percent(change.before), percent(change.after), _points(change.delta), interval
    return (*figures, _p_text(change.p_value), change.verdict)


def _score_cells(change: Change) -> tuple[str, ...]:
    low, high = change.interval
    figures = f"{change.before:.4g}", f"{change.after:.4g}", f"{change.delta:+.3g}", f"{low:+.3g} to {high:+.3g}"
    return (*figures, _p_text(change.p_value), change.verdict)


def _scores(comparison: Comparison) -> Iterator[Block]:
    """Those with a verdict come first. A score that only repeats the pass rate is left out."""
    found = [
        (f"{name} [{part.variant}]" if comparison.variants else name, change)
        for part in comparison.parts
        for name, change in part.scores.items()
        if change != part.pass_rate
    ]
    found.sort(key=lambda row: row[1].verdict == "inconclusive")
    yield from limited_table(
        ("Score", *_FIGURES), ((name, *_score_cells(change)) for name, change in found), len(found)
    )


def _regressed(comparison: Comparison) -> Iterator[Block]:
    """Critical cases come first, then those that broke outright."""
    found: list[tuple[int, str, Comparison]] = []
    for part in comparison.parts:
        urgency = dict.fromkeys(part.regressed, 2) | dict.fromkeys(part.broken, 1)
        urgency |= dict.fromkeys(part.critical_regressed, 0)
        found += ((rank, name, part) for name, rank in urgency.items())
    found.sort(key=lambda row: row[0])

    def row(name: str, part: Comparison) -> tuple[str, ...]:
        before, after = part.results_of(name)
        label = clip(name, _LONGEST_NAME) + " (critical)" * after[0].critical
        failure = next(result for result in after if result.status == "failed")
        variant = f" [{clip(part.variant, _LONGEST_NAME)}]" if comparison.variants else ""
        return label + variant, _outcome(before), _outcome(after), reason_of(failure)

    headings = (f"Regressed ({len(found):,})", "Before", "After", "Reason")
    yield from limited_table(headings, (row(name, part) for _, name, part in found), len(found))


def _outcome(results: Sequence[CaseResult]) -> str:
    graded = passes(results)
    return results[0].status if len(results) == 1 else f"{sum(graded):.0f} of {len(graded)} passed"


def _listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(clip(name, _LONGEST_NAME) for name in names[:_MOST_NAMES]) + more
