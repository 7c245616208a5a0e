"""The summaries of a run and of its variants."""

from collections.abc import Sequence

from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.stats.run import RunRecords
from typed_evals.stats.summary import Summary


class Totals:
    """Results that were planned but never written count as not run."""

    def __init__(self, info: RunInfo, cases: Sequence[CaseResult]) -> None:
        self.overall = RunRecords(info, cases).summary
        self.missing = self.overall.total - len(cases)
        self.results: dict[str, Sequence[CaseResult]] = dict.fromkeys(info.variants, cases)
        self.variants = dict.fromkeys(info.variants, self.overall)
        if len(info.variants) > 1:
            sorted_out: dict[str, list[CaseResult]] = {variant: [] for variant in info.variants}
            for result in cases:
                sorted_out.setdefault(result.variant, []).append(result)
            share = (info.planned or 0) // len(info.variants)
            for variant, results in sorted_out.items():
                self.results[variant] = results
                self.variants[variant] = Summary(results, missing=min(max(share - len(results), 0), self.missing))
