"""The words and figures that the exports and displays have in common."""

from typing import TYPE_CHECKING, Literal

from typed_evals.core.records import CaseResult, Check, RunInfo, Usage
from typed_evals.stats.run import was_decided
from typed_evals.stats.summary import Summary

if TYPE_CHECKING:
    from typed_evals.gate import GateResult

STATUS_WORDS = {
    "passed": "✓ passed",
    "failed": "✗ failed",
    "error": "! error",
    "unchecked": "? unchecked",
    "not_run": "– not run",
}


def percent(share: float) -> str:
    """Rounding never turns a few failures into 100%, nor a few passes into 0%."""
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def percent_range(interval: tuple[float, float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def rate_text(summary: Summary) -> str:
    """The pass rate; while any result is ungraded, the range that it could still have."""
    if summary.pass_rate_range is None:
        return "–"
    return percent_range(summary.pass_rate_range) if summary.ungraded else percent(summary.pass_rate_range[0])


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(summary: Summary) -> str:
    """The counts out of the total, and the pass rate; while any result is ungraded, the range that it could have."""
    counts = [f"{summary.passed:,} passed", f"{summary.failed:,} failed", _counted(summary.errors, "error")]
    counts += [f"{summary.unchecked:,} unchecked"] * bool(summary.unchecked)
    counts += [f"{summary.not_run:,} not run"] * bool(summary.not_run)
    text = f"{', '.join(counts)} of {summary.total:,}"
    if summary.pass_rate is None or summary.pass_rate_range is None:
        return f"{text}; nothing was graded"
    if summary.ungraded:
        low, high = map(percent, summary.pass_rate_range)
        return f"{text}; pass rate between {low} and {high}"
    low, high = map(percent, summary.interval)
    return f"{text}; pass rate {percent(summary.pass_rate)} (95% interval {low} to {high})"


def describe_usage(usage: Usage) -> str:
    parts = [_counted(usage.requests, "request")]
    if usage.total_tokens is not None:
        parts.append(_counted(usage.total_tokens, "token"))
    if usage.cost is not None:
        parts.append(f"{'at least ' if usage.unpriced else ''}${usage.cost:.{2 if usage.cost >= 1 else 6}f}")
    elif usage.unpriced:
        parts.append("cost unknown")
    return ", ".join(parts + [_counted(usage.cache_hits, "cache hit")] * bool(usage.cache_hits))


def default_gate_text(gate: "GateResult") -> str:
    """An export does not know of a minimum pass rate or `strict`, either of which may have failed the job."""
    return "Gate passed, by its default rules." if gate.passed else gate.message


def run_title(info: RunInfo) -> str:
    """A run that nobody named is called after its variants, which each display lists anyway if there are several."""
    is_a_list = len(info.variants) > 1 and info.name == ", ".join(info.variants)
    return info.dataset_name if is_a_list or info.name == info.dataset_name else f"{info.dataset_name} / {info.name}"


def title_of(result: CaseResult, info: RunInfo) -> str:
    return result.name if info.repeat == 1 else f"{result.name} (repeat {result.repeat + 1})"


def reason_of(result: CaseResult) -> str:
    """Why a result did not pass; empty if it did."""
    status = result.status
    if status == "passed":
        return ""
    if status == "not_run":
        return result.stop_reason or "the run stopped first"
    if status == "unchecked":
        return "no check gave a verdict"
    reasons = [f"{check.name}: {_why(check)}" for check in result.checks if check.status == "failed"]
    if result.error:
        error = f"{result.error.source} error: {result.error.message}"
        reasons = [error, *reasons] if status == "error" else [*reasons, error]
    return "; ".join(reasons) or "the score is below the threshold"


def _why(check: Check) -> str:
    return check.reason or "; ".join(map(str, check.mismatches)) or "failed"


def notes_of(info: RunInfo) -> list[str]:
    """What every display must say of a run."""
    if info.stop_reason:
        return [f"Stopped early: {info.stop_reason}", *info.notes]
    return list(info.notes) if info.finished else ["The run has not finished.", *info.notes]


def verdict_of(info: RunInfo, summary: Summary) -> Literal["passed", "failed", "decided", "incomplete"]:
    if summary.failed:
        return "failed"
    if was_decided(info) and summary.ungraded == summary.not_run:
        return "decided"
    return "passed" if info.finished and summary.total and not summary.ungraded else "incomplete"
