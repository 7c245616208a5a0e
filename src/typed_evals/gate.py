"""Turns a report, and perhaps a baseline, into a pass or a failure for CI."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TextIO, Unpack

from typed_evals.core.errors import SetupError, refuse_unknown
from typed_evals.core.evaluator import require_number
from typed_evals.core.secrets import scrub
from typed_evals.core.values import preview, printable
from typed_evals.core.verdict import reaches
from typed_evals.render.wording import percent_range
from typed_evals.stats.paired import difference
from typed_evals.stats.run import CompareOptions, ReportLike, summary_of_variant, was_decided
from typed_evals.stats.scores import passes
from typed_evals.stats.summary import Summary

if TYPE_CHECKING:
    from typed_evals.comparison import Comparison

PASSED, FAILED, INCOMPLETE = 0, 100, 101

Rule = Literal[
    "failed", "min_pass_rate", "worse", "critical", "only_regressions", "strict", "incomplete", "nothing_compared"
]
_CANNOT_TELL: tuple[Rule, ...] = ("incomplete", "nothing_compared")
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Finding:
    """A rule that fired, and why."""

    rule: Rule
    message: str


@dataclass(frozen=True)
class GateResult:
    findings: tuple[Finding, ...]
    summary: Summary
    comparison: Comparison | None = None

    @property
    def passed(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        return self.passed

    @property
    def rules(self) -> list[Rule]:
        """The names of the rules that fired."""
        return list(dict.fromkeys(finding.rule for finding in self.findings))

    @property
    def exit_code(self) -> int:
        """0 passed; 100 a wrong answer or a regression; 101 none of those, but the run could not tell."""
        return PASSED if self.passed else INCOMPLETE if set(self.rules).issubset(_CANNOT_TELL) else FAILED

    @property
    def title(self) -> str:
        return {PASSED: "Gate passed", FAILED: "Gate failed", INCOMPLETE: "Gate could not tell"}[self.exit_code]

    @property
    def message(self) -> str:
        """One line that says which rules fired."""
        reasons = "; ".join(finding.message for finding in self.findings)
        return f"{self.title}: {reasons}." if reasons else f"{self.title}."

    def assert_passed(self) -> None:
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(str(self))

    def print(self, file: TextIO | None = None) -> None:
        from typed_evals.render.terminal import show

        show([(str(self), "")], file)

    def to_markdown(self) -> str:
        """A summary fit for a pull request."""
        from typed_evals.render.comparison import gate_markdown

        return gate_markdown(self)

    def __str__(self) -> str:
        from typed_evals.render.comparison import gate_text

        return gate_text(self)

    def __repr__(self) -> str:
        return f"GateResult(exit_code={self.exit_code}, rules={self.rules})"


def require_pass_rate(min_pass_rate: float | None) -> None:
    """Refuse a minimum that is no rate. Front ends call it before they spend anything."""
    require_number("min_pass_rate", min_pass_rate, minimum=0)
    if min_pass_rate is not None and min_pass_rate > 1:
        raise SetupError(f"`min_pass_rate` must be between 0 and 1, not {min_pass_rate:g}. For 90%, write 0.9.")


def check_gate(
    report: ReportLike,
    baseline: ReportLike | None = None,
    *,
    min_pass_rate: float | None = None,
    strict: bool = False,
    pool_variants: bool = False,
    **options: Unpack[CompareOptions],
) -> GateResult:
    """With neither a baseline nor a minimum, every result must pass. `strict` fails on any regressed case.

    Each variant must reach the minimum or, with `pool_variants`, all of them together.
    """
    refuse_unknown(options, CompareOptions)
    comparison = None
    if baseline is not None:
        from typed_evals.comparison import compare

        comparison = compare(report, baseline, **options)
    variants = report.info.variants
    return _decide(report, comparison, min_pass_rate, strict, () if pool_variants or len(variants) < 2 else variants)


def check_variants(
    report: ReportLike,
    against: str | None = None,
    *,
    min_pass_rate: float | None = None,
    strict: bool = False,
    **options: Unpack[CompareOptions],
) -> GateResult:
    """The same gate, with one variant of the report, by default the first, as the baseline of the others."""
    from typed_evals.comparison import combine, compare_variants

    others = compare_variants(report, against, **options)
    return _decide(report, combine(others), min_pass_rate, strict, list(others))


def _decide(
    report: ReportLike,
    comparison: Comparison | None,
    min_pass_rate: float | None,
    strict: bool,
    variants: Sequence[str],
) -> GateResult:
    """Each of `variants` is held to the minimum; with none, the report as a whole."""
    require_pass_rate(min_pass_rate)
    summary = report.summary
    findings: list[Finding] = []
    is_settled = _is_settled(report, comparison)
    if comparison is not None:
        for part in comparison.parts:
            prefix = _in_variant(part.variant) if comparison.variants else ""
            findings += (Finding(rule, prefix + message) for rule, message in _regressions(part, strict))
        findings += _uncompared_critical(comparison)
    if min_pass_rate is not None:
        summaries = {_in_variant(name): summary_of_variant(report, name) for name in variants} or {"": summary}
        for prefix, each in summaries.items():
            findings += (
                Finding("min_pass_rate", prefix + message) for message in _shortfall(each, min_pass_rate, is_settled)
            )
    elif comparison is None and summary.failed:
        findings.append(Finding("failed", f"{summary.failed:,} of {summary.total:,} failed"))
    findings += (Finding("incomplete", message) for message in _gaps(report, 0 if is_settled else summary.not_run))
    return GateResult(tuple(findings), summary, comparison)


def _is_settled(report: ReportLike, comparison: Comparison | None) -> bool:
    """An early verdict excuses the unrun cases only where it holds: against another baseline, it may not."""
    return was_decided(report.info) and (comparison is None or comparison.verdict != "inconclusive")


def _regressions(comparison: Comparison, strict: bool) -> Iterator[tuple[Rule, str]]:
    change = comparison.pass_rate
    if change is None:
        yield "nothing_compared", "no case was graded in both this run and the baseline"
    elif change.verdict == "worse":
        yield "worse", f"the pass rate is worse than the baseline's ({percent_range((change.before, change.after))})"
    elif comparison.broken and not reaches(_gained(comparison), 1):
        # A small suite can never reach significance. Cases that merely wobble between repeats are left to the test.
        went = "regressed and none improved"
        if comparison.improved or comparison.regressed != comparison.broken:
            went = "went from always passing to always failing, and less than one was gained"
        yield "only_regressions", f"{_cases(comparison.broken)} {went} ({_some(comparison.broken)})"
    if critical := comparison.critical_regressed:
        yield "critical", f"{_cases(critical, 'critical ')} regressed ({_some(critical)})"
    if strict and (regressed := comparison.regressed):
        yield "strict", f"{_cases(regressed)} regressed, and the strict gate allows none ({_some(regressed)})"


def _uncompared_critical(comparison: Comparison) -> Iterator[Finding]:
    """Only a baseline that has the same failure excuses a critical case."""
    if names := list(dict.fromkeys(result.name for result in comparison.uncompared_failures if result.critical)):
        yield Finding("critical", f"{_cases(names, 'critical ')} failed and cannot be compared ({_some(names)})")


def _gained(comparison: Comparison) -> float:
    """The improvements in whole cases: with repeats, one that went from 1 of 4 passes to 3 of 4 is half a case."""
    results = map(comparison.results_of, comparison.improved)
    return sum(difference((passes(before), passes(after))) for before, after in results)


def _shortfall(summary: Summary, minimum: float, is_settled: bool) -> Iterator[str]:
    """An outage is no wrong answer: it fires only if no outcome of the unknown results could reach the minimum."""
    unknown = summary.ungraded - (summary.not_run if is_settled else 0)
    count = summary.graded + unknown
    if count and not reaches(best := (summary.passed + unknown) / count, minimum):
        rate = f"{'at most ' if unknown else ''}{best * 100:.4g}% ({summary.passed:,} passed of {count:,})"
        yield f"the pass rate is {rate}, below the minimum of {minimum * 100:g}%"


def _gaps(report: ReportLike, unrun: int) -> Iterator[str]:
    summary, info = report.summary, report.info
    counts = {
        "error" if summary.errors == 1 else "errors": summary.errors,
        "unchecked": summary.unchecked,
        "not run": unrun,
    }
    if gaps := [f"{count:,} {what}" for what, count in counts.items() if count]:
        yield f"{', '.join(gaps)} of {summary.total:,}"
    elif not summary.total:
        yield "the report has no cases"
    elif info.planned is None and not info.finished and not was_decided(info):
        yield "the run stopped before the end of its cases"
    yield from (f"the analysis {_quoted(each.title)} crashed" for each in info.analyses if each.error)


def _cases(names: Sequence[str], kind: str = "") -> str:
    return f"{len(names):,} {kind}case{'' if len(names) == 1 else 's'}"


def _in_variant(name: str) -> str:
    return f"in variant {_quoted(name)}, "


def _quoted(name: str) -> str:
    return printable(preview(scrub(name)))


def _some(names: Sequence[str]) -> str:
    return ", ".join([*map(_quoted, names[:_NAMES_SHOWN]), *["..."] * (len(names) > _NAMES_SHOWN)])
