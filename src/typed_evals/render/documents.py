"""A run as Markdown, and as plain text."""

import heapq
from collections.abc import Iterable, Sequence
from typing import TextIO

from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.render.terminal import headline
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import Totals
from typed_evals.render.wording import STATUS_WORDS, notes_of, percent_range, rate_text, reason_of, title_of

MOST_ROWS = 500
"""Sites that render Markdown refuse a long file."""
_LONGEST_CELL = 200
_URGENCY = {"failed": 0, "error": 1, "unchecked": 2, "not_run": 3, "passed": 4}

VARIANT_HEADINGS = ("Variant", "Passed", "Failed", "Errors", "Unchecked", "Not run", "Pass rate", "95% interval")


def variant_rows(totals: Totals) -> list[tuple[str, ...]]:
    rows = []
    for variant, summary in totals.variants.items():
        counts = (summary.passed, summary.failed, summary.errors, summary.unchecked, summary.not_run)
        interval = percent_range(summary.interval) if summary.graded else "–"
        rows.append((variant, *(f"{count:,}" for count in counts), rate_text(summary), interval))
    return rows


def most_urgent(cases: Iterable[CaseResult], count: int) -> list[CaseResult]:
    """Failures first and passes last, each in dataset order."""
    return heapq.nsmallest(count, cases, key=lambda result: _URGENCY[result.status])


RESULT_HEADINGS = ("Case", "Variant", "Status", "Output", "Expected", "Reason")


def result_row(result: CaseResult, info: RunInfo) -> tuple[object, ...]:
    status = STATUS_WORDS[result.status] + (f" ({result.kind})" if result.kind else "")
    return title_of(result, info), result.variant, status, result.output, result.expected_output, reason_of(result)


def write_markdown(info: RunInfo, cases: Sequence[CaseResult], stream: TextIO, comparison: str = "") -> None:
    totals, clean = Totals(info, cases), Cleaner()

    def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
        cells = ([clean.markdown(value, _LONGEST_CELL) for value in row] for row in rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells))

    blocks = [f"# {clean.markdown(info.name)}", f"**{clean.markdown(headline(totals.overall))}**"]
    blocks += [f"> Note: {clean.markdown(note)}" for note in notes_of(info)]
    blocks += [table(VARIANT_HEADINGS, variant_rows(totals)), comparison.strip()]
    if shown := most_urgent(cases, MOST_ROWS):
        blocks += ["## Results", table(RESULT_HEADINGS, (result_row(result, info) for result in shown))]
    if len(cases) > len(shown):
        blocks.append(f"{len(cases) - len(shown):,} more results are left out. Export to `.html` or `.csv` for all.")
    stream.write("\n\n".join(filter(None, blocks)) + "\n")


def write_text(info: RunInfo, cases: Sequence[CaseResult], stream: TextIO) -> None:
    totals, clean = Totals(info, cases), Cleaner()
    lines = [info.name, headline(totals.overall), *notes_of(info)]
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
