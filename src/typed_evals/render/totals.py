"""The summaries of a run and of its variants."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from typed_evals.core.records import CaseResult, Check, ErrorInfo, ModelCall, RunInfo
from typed_evals.stats.run import RunRecords
from typed_evals.stats.summary import Summary

_EMPTY: dict[str, Any] = {}


class Totals:
    """Results that were planned but never written count as not run."""

    def __init__(self, info: RunInfo, cases: Sequence[CaseResult]) -> None:
        has_several = len(info.variants) > 1
        if has_several and not isinstance(cases, list):
            cases = list(map(figures_of, cases))
        self.overall = RunRecords(info, cases).summary
        self.missing = self.overall.total - len(cases)
        self.results: dict[str, Sequence[CaseResult]] = dict.fromkeys(info.variants, cases)
        """By variant. They may hold only their figures."""
        self.variants = dict.fromkeys(info.variants, self.overall)
        if has_several:
            sorted_out: dict[str, list[CaseResult]] = {variant: [] for variant in info.variants}
            for result in cases:
                sorted_out.setdefault(result.variant, []).append(result)
            share = (info.planned or 0) // len(info.variants)
            for variant, results in sorted_out.items():
                self.results[variant] = results
                self.variants[variant] = Summary(results, missing=min(max(share - len(results), 0), self.missing))


def figures_of(result: CaseResult) -> CaseResult:
    """What the statistics read of a result. It holds none of the user's values, so a whole run of them is small."""
    return CaseResult(
        result.name,
        result.variant,
        result.repeat,
        result.status,
        duration=result.duration,
        score=result.score,
        checks=tuple(map(_check_figures, result.checks)),
        kind=result.kind,
        error=result.error and ErrorInfo(result.error.source, ""),
        critical=result.critical,
        calls=tuple(map(_call_figures, result.calls)),
        metrics=_EMPTY,
        attributes=_EMPTY,
    )


_shared_check = lru_cache(maxsize=1024)(Check)


def _check_figures(check: Check) -> Check:
    if not (check.metrics or check.children or check.calls):
        return _shared_check(check.name, check.status, check.score)
    children, calls = tuple(map(_check_figures, check.children)), tuple(map(_call_figures, check.calls))
    return Check(check.name, check.status, check.score, metrics=check.metrics, children=children, calls=calls)


def _call_figures(call: ModelCall) -> ModelCall:
    return replace(call, tool_calls=(), reasoning=None)
