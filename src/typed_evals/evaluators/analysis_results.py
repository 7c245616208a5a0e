"""What a report evaluator returns. Names and fields are those of pydantic-evals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal


@dataclass(frozen=True, kw_only=True)
class ReportAnalysis:
    type: ClassVar[str]
    title: str
    description: str | None = None


@dataclass(frozen=True, kw_only=True)
class ScalarResult(ReportAnalysis):
    type = "scalar"
    value: float | None
    """`None` where the results do not define it."""
    unit: str | None = None


@dataclass(frozen=True, kw_only=True)
class TableResult(ReportAnalysis):
    type = "table"
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float | bool | None]]

    def __post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"Each row of {self.title!r} needs {len(self.columns)} values, one for each column.")


@dataclass(frozen=True, kw_only=True)
class ConfusionMatrix(ReportAnalysis):
    type = "confusion_matrix"
    title: str = "Confusion Matrix"
    class_labels: Sequence[str]
    matrix: Sequence[Sequence[int]]
    """A row for each expected class, and a column for each predicted one."""

    def __post_init__(self) -> None:
        if any(len(line) != len(self.class_labels) for line in (self.matrix, *self.matrix)):
            raise ValueError(f"The matrix of {self.title!r} needs one row and one column for each class label.")


@dataclass(frozen=True, kw_only=True)
class PrecisionRecallPoint:
    threshold: float
    precision: float
    recall: float


@dataclass(frozen=True, kw_only=True)
class PrecisionRecallCurve:
    name: str
    points: Sequence[PrecisionRecallPoint]
    auc: float | None = None


@dataclass(frozen=True, kw_only=True)
class PrecisionRecall(ReportAnalysis):
    type = "precision_recall"
    title: str = "Precision-Recall Curve"
    curves: Sequence[PrecisionRecallCurve]


@dataclass(frozen=True, kw_only=True)
class LinePlotPoint:
    x: float
    y: float


@dataclass(frozen=True, kw_only=True)
class LinePlotCurve:
    name: str
    points: Sequence[LinePlotPoint]
    style: Literal["solid", "dashed"] = "solid"
    step: Literal["start", "middle", "end"] | None = None


@dataclass(frozen=True, kw_only=True)
class LinePlot(ReportAnalysis):
    type = "line_plot"
    x_label: str
    y_label: str
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    curves: Sequence[LinePlotCurve]
