"""A run as a short document, for Markdown and notebooks, and in full as plain text."""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import TextIO

from typed_evals.core.missing import MISSING
from typed_evals.core.records import Analysis, CaseResult, RunInfo
from typed_evals.gate import GateResult, check_gate
from typed_evals.render.blocks import Block, Heading, Paragraph, Table, as_markdown, limited_table
from typed_evals.render.comparison import comparison_blocks
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import Totals
from typed_evals.render.wording import (
    STATUS_WORDS,
    default_gate_text,
    headline,
    notes_of,
    percent_range,
    rate_text,
    reason_of,
    run_title,
    title_of,
)
from typed_evals.stats.run import RunRecords

MOST_ROWS = 500
"""Sites that render Markdown refuse a long file."""
_MOST_ANALYSIS_ROWS = 30
_URGENCY = {"failed": 0, "error": 1, "unchecked": 2, "not_run": 3, "passed": 4}


def summary_blocks(info: RunInfo, totals: Totals) -> Iterator[Block]:
    yield from (Paragraph(f"Note: {note}") for note in notes_of(info))
    rows = []
    for variant, summary in totals.variants.items():
        counts = (summary.passed, summary.failed, summary.errors, summary.unchecked, summary.not_run)
        interval = percent_range(summary.interval) if summary.graded else "–"
        rows.append((variant, *(f"{count:,}" for count in counts), rate_text(summary), interval))
    yield Table(("Variant", "Passed", "Failed", "Errors", "Unchecked", "Not run", "Pass rate", "95% interval"), rows)
    yield from _score_blocks(totals)
    for analysis in info.analyses:
        yield from _analysis_blocks(analysis)


def _score_blocks(totals: Totals) -> Iterator[Block]:
    """A score that only repeats the pass rate is left out."""
    rows = [
        (name, variant, f"{mean.value:.3g}", "{:.3g} to {:.3g}".format(*mean.interval))
        for variant, summary in totals.variants.items()
        for name, mean in summary.scores.items()
        if summary.pass_rate is None or not math.isclose(mean.value, summary.pass_rate)
    ]
    yield from limited_table(
        ("Score", "Variant", "Mean", "95% interval"), sorted(rows, key=lambda row: row[0]), len(rows)
    )


def gate_blocks(gate: GateResult) -> Iterator[Block]:
    yield Paragraph(default_gate_text(gate))
    if gate.comparison is not None:
        yield from comparison_blocks(gate.comparison)


def _analysis_blocks(analysis: Analysis) -> Iterator[Block]:
    """Curves are drawn only on the HTML page."""
    title, data = analysis.title + (f" ({analysis.variant})" if analysis.variant else ""), analysis.data
    if analysis.error:
        yield Paragraph(f"{title}: {analysis.error.message}")
    elif analysis.type == "scalar":
        value = "undefined" if data.get("value") is None else f"{data['value']:.6g} {data.get('unit') or ''}"
        yield Paragraph(f"{title}: {value}")
    elif analysis.type == "table":
        yield from (Heading(title), Table(data["columns"], data["rows"][:_MOST_ANALYSIS_ROWS]))
    elif analysis.type == "confusion_matrix" and len(labels := data["class_labels"]) <= _MOST_ANALYSIS_ROWS:
        rows = [(label, *row) for label, row in zip(labels, data["matrix"], strict=True)]
        yield from (Heading(title), Table(("Expected ↓ Predicted →", *labels), rows))


def result_blocks(info: RunInfo, cases: Sequence[CaseResult], most: int) -> Iterator[Block]:
    """Failures first and passes last, each in dataset order. A column that is empty throughout is left out."""
    listed = heapq.nsmallest(most, cases, key=lambda result: _URGENCY[result.status])
    rows = [_cells(result, info) for result in listed]
    if rows:
        headings = [name for name in rows[0] if any(row[name] is not MISSING for row in rows)]
        yield from (Heading("Results"), Table(headings, [[row[name] for name in headings] for row in rows]))
    if len(cases) > most:
        yield Paragraph(f"And {len(cases) - most:,} more. An export to .html or .csv has them all.")


def _cells(result: CaseResult, info: RunInfo) -> dict[str, object]:
    return {
        "Case": title_of(result, info),
        "Variant": result.variant if len(info.variants) > 1 else MISSING,
        "Status": STATUS_WORDS[result.status] + (f" ({result.kind})" if result.kind else ""),
        **_contents(result),
    }


def _contents(result: CaseResult) -> dict[str, object]:
    return {
        "Inputs": result.inputs,
        "Output": result.output,
        "Expected": result.expected_output,
        "Scores": ", ".join(_scores_and_labels(result)) or MISSING,
        "Reason": reason_of(result) or MISSING,
    }


def _scores_and_labels(result: CaseResult) -> Iterator[str]:
    for check in result.checks:
        if check.score is not None and (check.status == "unchecked" or check.score not in (0, 1)):
            yield f"{check.name} {check.score:.3g}"
        if check.label is not None:
            yield f"{check.name}: {check.label}"


def write_markdown(
    info: RunInfo, cases: Sequence[CaseResult], stream: TextIO, baseline: tuple[RunInfo, Sequence[CaseResult]] | None
) -> None:
    totals = Totals(info, cases)
    blocks = [Heading(run_title(info), 2), Paragraph(headline(totals.overall)), *summary_blocks(info, totals)]
    if baseline is not None:
        blocks += gate_blocks(check_gate(RunRecords(info, cases), RunRecords(*baseline)))
    stream.write(as_markdown([*blocks, *result_blocks(info, cases, MOST_ROWS)]))


def write_text(info: RunInfo, cases: Sequence[CaseResult], stream: TextIO) -> None:
    totals, clean = Totals(info, cases), Cleaner()
    lines = [run_title(info), headline(totals.overall), *notes_of(info)]
    if len(totals.variants) > 1:
        lines += [f"{variant}: {headline(summary)}" for variant, summary in totals.variants.items()]
    stream.writelines(clean.line(line) + "\n" for line in lines)
    for result in cases:
        stream.write(f"\n{STATUS_WORDS[result.status]}  {clean.line(f'{title_of(result, info)} [{result.variant}]')}\n")
        for label, value in _contents(result).items():
            if value is not MISSING:
                indented = clean.plain(value).replace("\n", "\n" + " " * 12)
                stream.write(f"  {label.lower():<10}{indented}\n")
