"""A run as a short document, for Markdown and notebooks, and in full as plain text."""

import heapq
from collections.abc import Iterator, Sequence
from typing import TextIO

from typed_evals.core.missing import MISSING
from typed_evals.core.records import Analysis, CaseResult, RunInfo
from typed_evals.gate import check_gate
from typed_evals.render.blocks import Block, Heading, Paragraph, Table, as_markdown
from typed_evals.render.comparison import comparison_blocks
from typed_evals.render.terminal import headline
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import Totals
from typed_evals.render.wording import (
    STATUS_WORDS,
    default_gate_text,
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
    for analysis in info.analyses:
        yield from _analysis_blocks(analysis)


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
    """Failures first and passes last, each in dataset order."""
    rows = []
    for result in heapq.nsmallest(most, cases, key=lambda result: _URGENCY[result.status]):
        status = STATUS_WORDS[result.status] + (f" ({result.kind})" if result.kind else "")
        values = result.inputs, result.output, result.expected_output
        rows.append((title_of(result, info), result.variant, status, *values, reason_of(result)))
    if rows:
        yield Heading("Results")
        yield Table(("Case", "Variant", "Status", "Inputs", "Output", "Expected", "Reason"), rows)
    if len(cases) > most:
        yield Paragraph(f"And {len(cases) - most:,} more. An export to .html or .csv has them all.")


def write_markdown(
    info: RunInfo, cases: Sequence[CaseResult], stream: TextIO, baseline: tuple[RunInfo, Sequence[CaseResult]] | None
) -> None:
    totals = Totals(info, cases)
    blocks = [Heading(run_title(info), 2), Paragraph(headline(totals.overall)), *summary_blocks(info, totals)]
    if baseline is not None:
        gate = check_gate(RunRecords(info, cases), RunRecords(*baseline))
        assert gate.comparison is not None
        blocks += [Paragraph(default_gate_text(gate)), *comparison_blocks(gate.comparison)]
    stream.write(as_markdown([*blocks, *result_blocks(info, cases, MOST_ROWS)]))


def write_text(info: RunInfo, cases: Sequence[CaseResult], stream: TextIO) -> None:
    totals, clean = Totals(info, cases), Cleaner()
    lines = [run_title(info), headline(totals.overall), *notes_of(info)]
    if len(totals.variants) > 1:
        lines += [f"{variant}: {headline(summary)}" for variant, summary in totals.variants.items()]
    stream.writelines(clean.line(line) + "\n" for line in lines)
    for result in cases:
        stream.write(f"\n{STATUS_WORDS[result.status]}  {clean.line(f'{title_of(result, info)} [{result.variant}]')}\n")
        values = {
            "inputs": result.inputs,
            "output": result.output,
            "expected": result.expected_output,
            "reason": reason_of(result) or MISSING,
        }
        for label, value in values.items():
            if value is not MISSING:
                indented = clean.plain(value).replace("\n", "\n" + " " * 12)
                stream.write(f"  {label:<10}{indented}\n")
