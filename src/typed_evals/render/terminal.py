"""A report as text. It leads with the counts, and whatever came from users or models stays plain text."""

import difflib
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO, TypedDict, Unpack

from typed_evals.core.equality import from_first_difference
from typed_evals.core.errors import refuse_unknown
from typed_evals.core.missing import MISSING
from typed_evals.core.records import Analysis, CaseResult, Check, Mismatch, RunInfo
from typed_evals.core.secrets import known_secrets, scrub
from typed_evals.core.values import clip, preview, printable
from typed_evals.render.wording import describe_usage, headline
from typed_evals.stats.summary import Summary

Line = tuple[str, str]
"""Text, and a style in rich's words."""


class Shown(TypedDict, total=False):
    """What to show of each result. Asking for any of these lists the results that passed as well."""

    include_passed: bool
    include_input: bool
    include_output: bool
    include_expected_output: bool
    include_metadata: bool
    include_durations: bool
    include_reasons: bool


STATUS_STYLES = {"passed": "green", "failed": "red", "error": "yellow", "unchecked": "cyan", "not_run": "dim"}
_MOST_MISMATCHES = 8
_MOST_DIFF_LINES = 16
_MOST_SCORES = 12


def summary_lines(info: RunInfo, summary: Summary, by_variant: Mapping[str, Summary]) -> list[Line]:
    style = "red" if summary.failed else "yellow" if summary.ungraded or not summary.total else "green"
    lines = [(headline(summary), f"bold {style}")]
    lines += [(f"  {name}: {headline(each)}{_kinds(each, ' [', ']')}", "") for name, each in by_variant.items()]
    facts = [
        _kinds(summary, "Failures: ", ""),
        _tally("Errors: ", summary.errors_by_source, ""),
        f"Truncated answers: {summary.truncated:,}" if summary.truncated else "",
        f"Flaky cases: {clip(', '.join(summary.flaky), 200)}" if info.repeat > 1 and summary.flaky else "",
        *(
            f"{who}: {describe_usage(usage)}"
            for who, usage in (("Task", summary.usage), ("Judge", summary.judge_usage))
            if usage.requests or usage.cache_hits
        ),
    ]
    lines += [(fact, "") for fact in facts if fact]
    if not info.finished:
        stopped = f"Stopped early: {info.stop_reason}" if info.stop_reason else "Not finished: running, or killed"
        lines.append((stopped, "yellow"))
    lines += [(note, "yellow") for note in info.notes]
    return [*lines, (f"{info.dataset_name} / {info.name}: run {info.run_id}, {info.duration:.2f} s", "dim")]


def _tally(before: str, counts: Mapping[Any, int], after: str) -> str:
    listed = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return listed and f"{before}{listed}{after}"


def _kinds(summary: Summary, before: str, after: str) -> str:
    other = summary.failed - sum(summary.failures_by_kind.values())
    return (
        _tally(before, dict([*summary.failures_by_kind.items(), ("other", other)]), after)
        if other < summary.failed
        else ""
    )


def report_lines(
    info: RunInfo,
    cases: Sequence[CaseResult],
    summary: Summary,
    by_variant: Mapping[str, Summary],
    limit: int | None,
    shown: Shown,
) -> list[Line]:
    refuse_unknown(shown, Shown)
    lines = summary_lines(info, summary, by_variant)
    lines[-1:-1] = _score_lines(cases, by_variant or {"": summary})
    for analysis in info.analyses:
        lines += [("", ""), *_analysis_lines(analysis)]
    return lines + detail_lines(info, cases, limit, **shown)


def detail_lines(info: RunInfo, cases: Iterable[CaseResult], limit: int | None, **shown: Unpack[Shown]) -> list[Line]:
    """The results that did not pass. Each status has its own share of `limit`, so that an outage hides no failure."""
    lines: list[Line] = []
    seen: Counter[str] = Counter()
    include_passed = shown.get("include_passed", any(shown.values()))
    for case in cases:
        if (case.status != "passed" or include_passed) and (case.status != "not_run" or info.finished):
            seen[case.status] += 1
            if limit is None or seen[case.status] <= limit:
                lines += [("", ""), *case_lines(case, variant=len(info.variants) > 1, repeat=info.repeat > 1, **shown)]
    hidden = {status: count - limit for status, count in seen.items() if limit is not None and count > limit}
    return lines + ([("", ""), (_tally("Not shown: ", hidden, "."), "dim")] if hidden else [])


def _score_lines(cases: Sequence[CaseResult], summaries: Mapping[str, Summary]) -> Iterator[Line]:
    """The means of the scores that say more than a verdict does."""
    telling: set[str] = set()
    for case in cases:
        for check in case.checks:
            if check.metrics:
                telling.update(name for name, value in check.metrics.items() if value)
            if check.score is not None and (0 != check.score != 1 or check.status == "unchecked"):
                telling.add(check.name)
    for variant, summary in summaries.items() if telling else ():
        means = [(name, mean) for name, mean in summary.scores.items() if name in telling]
        for name, mean in means[:_MOST_SCORES]:
            low, high = mean.interval
            yield f"Mean {name}{variant and f' [{variant}]'}: {mean.value:.3g} ({low:.3g} to {high:.3g})", ""


def _analysis_lines(analysis: Analysis) -> Iterator[Line]:
    data = analysis.data
    title = analysis.title + (f" ({analysis.variant})" if analysis.variant else "")
    if analysis.error is not None:
        yield f"{title}: {analysis.error.message}", "yellow"
        return
    if "value" in data:
        title += ": undefined" if data["value"] is None else f": {data['value']:.4g} {data.get('unit') or ''}".rstrip()
    yield title, "bold"
    if analysis.description:
        yield _indented(analysis.description, "  "), "dim"
    rows = [data["columns"], *data["rows"]] if "columns" in data else []
    if "matrix" in data:
        labels = data["class_labels"]
        rows = [["expected \\ predicted", *labels], *([a, *b] for a, b in zip(labels, data["matrix"], strict=False))]
    yield from ((line, "") for line in aligned([[clip(str(cell), 30) for cell in row] for row in rows[:30]]))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as lines with their columns lined up."""
    if not rows:
        return []
    from rich.cells import cell_len

    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=False)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False)) for row in cells
    )
    return ["  ".join(row).rstrip() for row in padded]


def case_lines(case: CaseResult, *, variant: bool = False, repeat: bool = False, **shown: Unpack[Shown]) -> list[Line]:
    """One result, with why it did not pass."""
    title = f"{case.status.replace('_', ' ').upper()} {case.name}"
    title += f" [{case.variant}]" * variant + f" #{case.repeat + 1}" * repeat
    if cause := (case.error.source if case.status == "error" and case.error else case.kind):
        title += f" ({cause})"
    lines = [(title.replace("\n", " "), f"bold {STATUS_STYLES[case.status]}")]
    if shown.get("include_input", case.inputs is not None):
        lines.append((f"  input:  {preview(case.inputs, 200)}", "dim"))
    if case.output is not MISSING and shown.get("include_output", True):
        lines.append((f"  output: {preview(case.output, 300)}{' (truncated)' * case.truncated}", ""))
    if case.expected_output is not MISSING and shown.get("include_expected_output"):
        lines.append((f"  expected: {preview(case.expected_output, 300)}", ""))
    if case.metadata is not None and shown.get("include_metadata"):
        lines.append((f"  metadata: {preview(case.metadata, 200)}", "dim"))
    if shown.get("include_durations"):
        lines.append((f"  took {case.duration:.3g} s", "dim"))
    if not case.checks:
        reason = case.error.message if case.error else case.stop_reason or "no evaluator gave a verdict"
        return [*lines, (_indented(reason, "  "), STATUS_STYLES[case.status])]
    lines += _check_lines(
        case.checks, "  ", every=shown.get("include_reasons") or case.status in ("passed", "unchecked")
    )
    if case.error and not any(check.error for check in case.checks):
        lines.append((_indented(case.error.message, "  "), "yellow"))
    return lines


def _check_lines(checks: Iterable[Check], indent: str, *, every: bool) -> Iterator[Line]:
    for check in checks:
        if not (every or check.status in ("failed", "error", "not_run") or check.error):
            continue
        style = STATUS_STYLES.get(check.status, "dim")
        said = "" if check.mismatches else check.reason or check.label or ""
        score = f", score {check.score:.3g}" if check.score not in (None, 0, 1) or check.status == "unchecked" else ""
        head = f"{check.name} {check.status.replace('_', ' ')}{score if check.score is not None else ''}"
        yield _indented(f"{head}: {said}" if said else head, indent), style
        for mismatch in check.mismatches[:_MOST_MISMATCHES]:
            yield _indented(str(mismatch), indent + "  "), ""
            yield from _text_diff(mismatch, indent + "    ")
        if len(check.mismatches) > _MOST_MISMATCHES:
            yield f"{indent}  and {len(check.mismatches) - _MOST_MISMATCHES} more", "dim"
        yield from _check_lines(check.children, indent + "  ", every=every)


def _text_diff(mismatch: Mismatch, indent: str) -> Iterator[Line]:
    """For texts too long for the message to show where they differ."""
    expected, actual = mismatch.expected, mismatch.actual
    if mismatch.kind != "meaning" or type(expected) is not str or type(actual) is not str:
        return
    if max(len(expected), len(actual)) <= 70:
        return
    before, after = (clip(text, 2000).splitlines() for text in from_first_difference(expected, actual))
    changes = list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:]
    for line in changes[:_MOST_DIFF_LINES]:
        yield indent + clip(line, 160), {"-": "red", "+": "green"}.get(line[:1], "dim")


def _indented(text: str, indent: str) -> str:
    """Every line is indented, so that no output can pass for a line of the report."""
    return indent + clip(text, 600).replace("\n", f"\n{indent}  ")


def _safe(lines: Iterable[Line]) -> list[Line]:
    secrets = known_secrets()
    return [(printable(scrub(text, secrets)), style) for text, style in lines]


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(text for text, _ in _safe(lines))


def show(lines: Iterable[Line], file: TextIO | None = None) -> None:
    """In colour on a terminal. What the stream cannot encode is spelt out."""
    stream = file or sys.stdout
    encoding = getattr(stream, "encoding", None) or "utf-8"
    safe = [(text.encode(encoding, "backslashreplace").decode(encoding), style) for text, style in _safe(lines)]
    if not (hasattr(stream, "isatty") and stream.isatty()):
        print("\n".join(text for text, _ in safe), file=stream)
        return
    from rich.console import Console
    from rich.text import Text

    Console(file=stream, soft_wrap=True).print(Text("\n").join(Text(text, style) for text, style in safe))
