"""Reports, comparisons and controls as HTML for a notebook: no script, and colours that suit a light or dark theme."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.render.blocks import Block, Heading, Paragraph, Table, limited_table
from typed_evals.render.comparison import comparison_blocks
from typed_evals.render.documents import gate_blocks, result_blocks, summary_blocks
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import Totals
from typed_evals.render.wording import STATUS_WORDS, headline, reason_of, run_title, verdict_of
from typed_evals.stats.summary import Summary

if TYPE_CHECKING:
    from typed_evals.comparison import Comparison
    from typed_evals.controls import ControlsResult
    from typed_evals.gate import GateResult

_MOST_ROWS = 25
_LONGEST_CELL, _LONGEST_PARAGRAPH = 120, 2000
_GREEN, _RED, _AMBER, _GREY = "#1f9d63", "#e0485a", "#c98a12", "#8a8d9c"
_TONES = {"passed": _GREEN, "better": _GREEN, "failed": _RED, "worse": _RED, "incomplete": _AMBER, "error": _AMBER}
_CELL = "text-align:left;vertical-align:top;padding:4px 12px 4px 4px;max-width:28em;overflow-wrap:break-word"


def report_html(info: RunInfo, cases: Sequence[CaseResult], gate: GateResult | None = None) -> str:
    totals = Totals(info, cases)
    top: list[Block] = [Heading(run_title(info)), Paragraph(headline(totals.overall))]
    rest = [
        *summary_blocks(info, totals),
        *(gate_blocks(gate) if gate is not None else ()),
        *result_blocks(info, cases, _MOST_ROWS),
    ]
    return _panel(verdict_of(info, totals.overall), _html(top) + _bar(totals.overall) + _html(rest))


def comparison_html(comparison: Comparison) -> str:
    return _panel(comparison.verdict, _html(comparison_blocks(comparison)))


def controls_html(result: ControlsResult) -> str:
    return _panel("passed" if result.ok else "failed", _html(_control_blocks(result)))


def _control_blocks(result: ControlsResult) -> Iterator[Block]:
    right = len(result.controls) - len(result.misjudged)
    yield Heading(f"Controls: {right:,} of {len(result.controls):,} judged rightly")
    rows = (
        (
            "✓ rightly" if each.ok else "✗ wrongly",
            each.case,
            each.control.output,
            " ".join(filter(None, ["pass" if each.control.passes else "fail", each.control.kind])),
            " ".join(filter(None, [each.result.status, each.result.kind])),
            reason_of(each.result),
        )
        for each in sorted(result.controls, key=lambda each: each.ok)
    )
    yield from limited_table(("Judged", "Case", "Answer", "Should", "Status", "Reason"), rows, len(result.controls))
    if result.mutants:
        survivors, caught = result.survivors, sum(each.ok for each in result.mutants)
        yield Heading(f"Mutants: {caught:,} of {len(result.mutants):,} caught, {len(survivors):,} let through")
        let_through = ((each.case, each.name, each.control.output) for each in survivors)
        yield from limited_table(("Case", "Change", "Answer"), let_through, len(survivors))
    if result.uncovered:
        yield Paragraph(f"Cases that lack a good or a bad control: {', '.join(result.uncovered)}")


def _panel(verdict: str, content: str) -> str:
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    style = f"border-left:4px solid {_TONES.get(verdict, _GREY)};padding:2px 0 2px 14px;max-height:44em;overflow:auto"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{content}</div>'


def _bar(summary: Summary) -> str:
    rest = summary.unchecked + summary.not_run
    shares = {_GREEN: summary.passed, _RED: summary.failed, _AMBER: summary.errors, _GREY: rest}
    parts = (f'<div style="flex:{count};background:{colour}"></div>' for colour, count in shares.items() if count)
    return f'<div style="display:flex;gap:2px;height:8px;max-width:40em;margin:0 0 10px">{"".join(parts)}</div>'


def _html(blocks: Iterable[Block]) -> str:
    clean, parts = Cleaner(), []
    for block in blocks:
        if isinstance(block, Table):
            head = "".join(f'<th style="{_CELL}">{clean.html(text, _LONGEST_CELL)}</th>' for text in block.headings)
            rows = ("".join(_cell(value, clean) for value in row) for row in block.rows)
            body = "".join(f"<tr>{row}</tr>" for row in rows)
            parts.append(f'<table style="margin:0 0 10px"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>')
        elif isinstance(block, Heading):
            parts.append(f'<p style="margin:6px 0;font-size:1.15em"><b>{clean.html(block.text, _LONGEST_CELL)}</b></p>')
        else:
            parts.append(f'<p style="margin:0 0 8px">{clean.html(block.text, _LONGEST_PARAGRAPH)}</p>')
    return "".join(parts)


def _cell(value: object, clean: Cleaner) -> str:
    text = clean.html(value, _LONGEST_CELL)
    status = next((status for status, words in STATUS_WORDS.items() if text.startswith(words[:2])), None)
    tone = f";color:{_TONES[status]}" if status in ("passed", "failed", "error") else ""
    return f'<td style="{_CELL}{tone}">{text}</td>'
