"""What the statistics need of a report, and of their caller."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypedDict

from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.stats.summary import Summary


class CompareOptions(TypedDict, total=False):
    cluster_by: str | None
    """A metadata key. Cases with one value for it, such as questions on one document, count as one cluster."""


class ReportLike(Protocol):
    @property
    def info(self) -> RunInfo: ...

    @property
    def cases(self) -> Sequence[CaseResult]: ...

    @property
    def summary(self) -> Summary: ...


@dataclass(frozen=True)
class RunRecords:
    """A report for the layers that cannot import `EvaluationReport`."""

    info: RunInfo
    cases: Sequence[CaseResult]

    @cached_property
    def summary(self) -> Summary:
        return Summary.of_run(self.info, self.cases)


def summary_of_variant(report: ReportLike, variant: str) -> Summary:
    """It has its share of the results that a killed run never wrote."""
    cases = [case for case in report.cases if case.variant == variant]
    is_short = report.summary.total > len(report.cases)
    share = report.summary.total // len(report.info.variants)
    return Summary(cases, missing=max(0, share - len(cases)) if is_short else 0)


def was_decided(info: RunInfo) -> bool:
    """Whether `stop_when_decided` ended the run, so that its unrun cases are no fault."""
    return bool(info.decision and info.decision.get("decided"))
