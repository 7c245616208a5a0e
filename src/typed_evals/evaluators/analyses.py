"""Evaluators of a whole report, and running them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.evaluator import InputsT, MetadataT, OutputT, name_of
from typed_evals.core.faults import describe_error
from typed_evals.core.loop import EventLoop
from typed_evals.core.records import Analysis
from typed_evals.core.values import to_json_data
from typed_evals.evaluators.analysis_results import (
    ReportAnalysis,
)

if TYPE_CHECKING:
    from typed_evals.report import EvaluationReport

Analysed: TypeAlias = ReportAnalysis | Sequence[ReportAnalysis]


@dataclass(frozen=True, kw_only=True)
class ReportEvaluatorContext(Generic[InputsT, OutputT, MetadataT]):
    name: str
    report: EvaluationReport
    """The results of one variant."""
    experiment_metadata: dict[str, Any] | None = None


class ReportEvaluator(ABC, Generic[InputsT, OutputT, MetadataT]):
    """Sees all the results of a variant at once. Make it a dataclass to name it in a dataset file."""

    @abstractmethod
    def evaluate(self, ctx: ReportEvaluatorContext[InputsT, OutputT, MetadataT]) -> Analysed | Awaitable[Analysed]:
        """Return an analysis, such as a `ScalarResult`, or a list of them. May be async."""


ReportEvaluatorLike: TypeAlias = ReportEvaluator | Callable[[ReportEvaluatorContext], Analysed | Awaitable[Analysed]]


def analyse(report_evaluators: Sequence[ReportEvaluatorLike], report: EvaluationReport) -> list[Analysis]:
    """Run each evaluator on each variant. One that crashes leaves an error, and costs the run nothing."""
    info, analyses = report.info, []
    for variant in info.variants if len(info.variants) > 1 else (None,):
        part = report if variant is None else report.variant(variant)
        ctx = ReportEvaluatorContext(name=variant or info.name, report=part, experiment_metadata=info.metadata or None)
        for evaluator in report_evaluators:
            try:
                analyses += [_record(result, variant) for result in _results(evaluator, ctx)]
            except Exception as error:
                failure = describe_error(error, "evaluator")
                analyses.append(Analysis("error", name_of(evaluator), variant=variant, error=failure))
    return analyses


def _results(evaluator: ReportEvaluatorLike, ctx: ReportEvaluatorContext) -> Sequence[object]:
    returned: Any = evaluator.evaluate(ctx) if isinstance(evaluator, ReportEvaluator) else evaluator(ctx)
    if isinstance(returned, Awaitable):
        loop, pending = EventLoop(), returned
        try:
            returned = loop.call(lambda: pending)
        finally:
            loop.close()
    return returned if isinstance(returned, list | tuple) else [returned]


def _record(result: object, variant: str | None) -> Analysis:
    if not isinstance(result, ReportAnalysis):
        raise EvaluatorError(
            f"It returned {type(result).__name__}. "
            "Return a ScalarResult, TableResult, ConfusionMatrix, PrecisionRecall or LinePlot, or a list of them."
        )
    data = to_json_data(result)
    return Analysis(result.type, data.pop("title"), data, data.pop("description"), variant)
