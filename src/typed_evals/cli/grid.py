"""A run as a grid: a row for each case and a column for each variant."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.render.terminal import STATUS_STYLES
from typed_evals.render.text import Cleaner
from typed_evals.render.wording import reason_of, title_of
from typed_evals.report import EvaluationReport

MOST_ROWS = 25
_NARROWEST_COLUMN = 24
_MARKS = {"passed": "PASS", "failed": "FAIL", "error": "ERROR", "unchecked": "UNCHECKED", "not_run": "NOT RUN"}


def print_grid(report: EvaluationReport, cell_length: int | None) -> None:
    """Columns that do not fit side by side go on in a further table."""
    rows: dict[str, dict[str, CaseResult]] = {}
    for result in report.cases:
        rows.setdefault(title_of(result, report.info), {})[result.variant] = result
    console, clean = Console(file=sys.stdout, highlight=False, emoji=False), Cleaner()
    at_once = max(console.width // _NARROWEST_COLUMN - 1, 1)
    for start in range(0, len(report.variants), at_once):
        variants = report.variants[start : start + at_once]
        table = Table(box=box.SQUARE, show_lines=True)
        for heading in ("case", *variants):
            table.add_column(Text(clean.line(heading, 80)), overflow="fold")
        for title in list(rows)[:MOST_ROWS]:
            cells = (_cell(rows[title].get(variant), clean, cell_length or 250) for variant in variants)
            table.add_row(Text(clean.line(title, 100)), *cells)
        console.print(table)
    if len(rows) > MOST_ROWS:
        console.print(
            Text(f"Rows not shown: {len(rows) - MOST_ROWS:,}. `typed-evals view` and `-o report.html` have all.")
        )


def _cell(result: CaseResult | None, clean: Cleaner, length: int) -> Text:
    if result is None:
        return Text()
    shown = reason_of(result) if result.output is MISSING else result.output
    return Text.assemble((f"[{_MARKS[result.status]}] ", STATUS_STYLES[result.status]), clean.plain(shown, length))
