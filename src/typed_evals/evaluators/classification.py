"""Analyses of a classifier's results, under the names and arguments that pydantic-evals gives them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check, walk_checks
from typed_evals.core.values import preview, shallow
from typed_evals.evaluators.analyses import ReportEvaluator, ReportEvaluatorContext
from typed_evals.evaluators.analysis_results import (
    ConfusionMatrix,
    LinePlot,
    LinePlotCurve,
    LinePlotPoint,
    PrecisionRecall,
    PrecisionRecallCurve,
    PrecisionRecallPoint,
    ReportAnalysis,
    ScalarResult,
)
from typed_evals.evaluators.settings import require_choice, require_count
from typed_evals.stats.agreement import truth_of
from typed_evals.stats.curves import Cut, area_under, cuts_of, thinned
from typed_evals.stats.grouping import label_of, metadata_value
from typed_evals.stats.scores import GRADED, check_scores

ClassSource: TypeAlias = Literal["expected_output", "output", "metadata", "labels"]
PositiveSource: TypeAlias = Literal["expected_output", "assertions", "labels"]
ScoreSource: TypeAlias = Literal["scores", "metrics"]

MOST_CLASSES = 500


def _require_source(argument: str, source: str, choices: Any, key: str | None = None, *keyed: str) -> None:
    require_choice(f"{argument}_from", source, get_args(choices))
    if source in keyed and key is None:
        raise SetupError(f"`{argument}_from={source!r}` needs `{argument}_key`, the name of a check.")


def _check_named(case: CaseResult, name: str | None) -> Check | None:
    return next((check for check in walk_checks(case.checks) if check.name == name), None)


def _label_named(case: CaseResult, name: str | None) -> Any:
    check = _check_named(case, name)
    return MISSING if check is None or check.label is None else check.label


def _coverage(used: int, cases: Sequence[CaseResult]) -> str | None:
    return None if used == len(cases) else f"From {used:,} of {len(cases):,} results; the rest lack a value."


@dataclass(frozen=True)
class ConfusionMatrixEvaluator(ReportEvaluator):
    """Counts each pair of expected and predicted class. A key picks one field of an output, or of the metadata."""

    predicted_from: ClassSource = "output"
    predicted_key: str | None = None
    expected_from: ClassSource = "expected_output"
    expected_key: str | None = None
    title: str = "Confusion Matrix"

    def __post_init__(self) -> None:
        _require_source("predicted", self.predicted_from, ClassSource, self.predicted_key, "labels")
        _require_source("expected", self.expected_from, ClassSource, self.expected_key, "labels")

    def evaluate(self, ctx: ReportEvaluatorContext) -> ConfusionMatrix:
        counts: Counter[tuple[str, str]] = Counter()
        for case in ctx.report.cases:
            expected = _class_of(case, self.expected_from, self.expected_key)
            predicted = _class_of(case, self.predicted_from, self.predicted_key)
            if expected is not None and predicted is not None:
                counts[expected, predicted] += 1
        labels = sorted({label for pair in counts for label in pair})
        if len(labels) > MOST_CLASSES:
            raise EvaluatorError(
                f"There are {len(labels):,} classes, and a confusion matrix holds at most {MOST_CLASSES}. "
                "If the outputs are free text, have a check label them, and use `predicted_from='labels'`."
            )
        matrix = [[counts[expected, predicted] for predicted in labels] for expected in labels]
        coverage = _coverage(counts.total(), ctx.report.cases)
        return ConfusionMatrix(title=self.title, description=coverage, class_labels=labels, matrix=matrix)


def _class_of(case: CaseResult, source: ClassSource, key: str | None) -> str | None:
    if source == "labels":
        value = _label_named(case, key)
    else:
        value = getattr(case, source) if key is None else metadata_value(getattr(case, source), key)
    if value is MISSING or (value is None and source == "metadata"):
        return None
    value = shallow(value)
    return str(value) if value is None or isinstance(value, bool) else label_of(value)


@dataclass(frozen=True)
class _Separation(ReportEvaluator):
    """Asks how well one score tells positive cases from negative ones."""

    score_key: str
    positive_from: PositiveSource
    positive_key: str | None = None
    score_from: ScoreSource = "scores"
    title: str = ""
    n_thresholds: int = 100
    """The most points that are drawn. The figure is computed from all of them."""
    positive_label: str | None = None
    """The positive class, where the classes are not written as yes and no."""

    def __post_init__(self) -> None:
        _require_source("positive", self.positive_from, PositiveSource, self.positive_key, "assertions", "labels")
        _require_source("score", self.score_from, ScoreSource)
        require_count("n_thresholds", self.n_thresholds, minimum=2)

    def _cuts(self, cases: Sequence[CaseResult]) -> tuple[list[Cut], str | None]:
        """With a remark on what was left out. There are no cuts unless both kinds of case have scores."""
        found = ((self._score(case), self._is_positive(case)) for case in cases)
        cuts = cuts_of((score, positive) for score, positive in found if score is not None and positive is not None)
        if not cuts:
            return [], f"Undefined: no result has both a class and a score named {self.score_key!r}."
        _, positives, negatives = cuts[-1]
        if not (positives and negatives):
            return [], f"Undefined: every case is {'positive' if positives else 'negative'}."
        return cuts, _coverage(positives + negatives, cases)

    def _score(self, case: CaseResult) -> float | None:
        score = case.metrics.get(self.score_key) if self.score_from == "metrics" else None
        score = check_scores(case).get(self.score_key) if score is None else score
        return score if score is not None and math.isfinite(score) else None

    def _is_positive(self, case: CaseResult) -> bool | None:
        if self.positive_from == "assertions":
            check = _check_named(case, self.positive_key)
            return check.status == "passed" if check and check.status in GRADED else None
        value = _label_named(case, self.positive_key) if self.positive_from == "labels" else case.expected_output
        if value is MISSING or value is None:
            return None
        if self.positive_label is not None:
            return label_of(value) == label_of(self.positive_label)
        positive = value != "" and truth_of(shallow(value))
        if positive is None:
            raise EvaluatorError(
                f"Case {case.name!r} has the class {preview(value)}, which is neither a yes nor a no. "
                "Name the positive class with `positive_label`."
            )
        return positive

    def _curve(self, name: str, points: Iterable[tuple[float, float]], **style: Any) -> LinePlotCurve:
        drawn = [LinePlotPoint(x=x, y=y) for x, y in thinned(list(points), self.n_thresholds)]
        return LinePlotCurve(name=name, points=drawn, **style)


@dataclass(frozen=True)
class PrecisionRecallEvaluator(_Separation):
    """The precision-recall curve, and the area under it."""

    title: str = "Precision-Recall Curve"

    def evaluate(self, ctx: ReportEvaluatorContext) -> list[ReportAnalysis]:
        cuts, remark = self._cuts(ctx.report.cases)
        curves, area = [], None
        if cuts:
            # The curve starts just above the highest score, where nothing is picked.
            rows = [(math.nextafter(cuts[0].threshold, math.inf), 1.0, 0.0)]
            rows += [(score, hits / (hits + wrong), hits / cuts[-1].positives) for score, hits, wrong in cuts]
            area = area_under((recall, precision) for _, precision, recall in rows)
            points = [
                PrecisionRecallPoint(threshold=threshold, precision=precision, recall=recall)
                for threshold, precision, recall in thinned(rows, self.n_thresholds)
            ]
            curves = [PrecisionRecallCurve(name=ctx.name, points=points, auc=area)]
        return [
            PrecisionRecall(title=self.title, description=remark, curves=curves),
            ScalarResult(title=f"{self.title} AUC", description=remark, value=area),
        ]


def _roc_points(cuts: Sequence[Cut]) -> list[tuple[float, float]]:
    """From the origin, the shares of negative and of positive cases that each cut lets through."""
    return [(0.0, 0.0), *((cut.negatives / cuts[-1].negatives, cut.positives / cuts[-1].positives) for cut in cuts)]


@dataclass(frozen=True)
class ROCAUCEvaluator(_Separation):
    """The ROC curve, and the area under it: the chance that a positive case outscores a negative one."""

    title: str = "ROC Curve"

    def evaluate(self, ctx: ReportEvaluatorContext) -> list[ReportAnalysis]:
        cuts, remark = self._cuts(ctx.report.cases)
        curves, area = [], None
        if cuts:
            points = _roc_points(cuts)
            area = area_under(points)
            chance = self._curve("Random", [(0, 0), (1, 1)], style="dashed")
            curves = [self._curve(f"{ctx.name} (AUC: {area:.3f})", points), chance]
        plot = LinePlot(
            title=self.title,
            description=remark,
            x_label="False Positive Rate",
            y_label="True Positive Rate",
            x_range=(0, 1),
            y_range=(0, 1),
            curves=curves,
        )
        return [plot, ScalarResult(title=f"{self.title} AUC", description=remark, value=area)]


@dataclass(frozen=True)
class KolmogorovSmirnovEvaluator(_Separation):
    """The distributions of the score among positive and negative cases, and the widest gap between them."""

    title: str = "KS Plot"

    def evaluate(self, ctx: ReportEvaluatorContext) -> list[ReportAnalysis]:
        cuts, remark = self._cuts(ctx.report.cases)
        curves, gap = [], None
        if cuts:
            above = _roc_points(cuts)
            gap = max(abs(positive - negative) for negative, positive in above)
            # What scores at most one threshold is what the next higher cut keeps out.
            scores = [*(cut.threshold for cut in cuts), cuts[-1].threshold]
            steps = list(zip(scores, above, strict=True))[::-1]
            curves = [
                self._curve(name, ((score, 1 - shares[side]) for score, shares in steps), step="end")
                for name, side in (("Positive", 1), ("Negative", 0))
            ]
        plot = LinePlot(
            title=self.title,
            description=remark,
            x_label="Score",
            y_label="Cumulative Probability",
            y_range=(0, 1),
            curves=curves,
        )
        return [plot, ScalarResult(title="KS Statistic", description=remark, value=gap)]
