"""What a custom evaluator is built from, under the import path that pydantic-evals uses."""

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.evaluator import Evaluator, FunctionEvaluator, Group, RowEntry, RowEvaluator, as_evaluator
from typed_evals.core.result import EvaluationReason, EvaluatorOutput, Result, Skip

__all__ = [
    "EvaluationReason",
    "Evaluator",
    "EvaluatorContext",
    "EvaluatorOutput",
    "FunctionEvaluator",
    "Group",
    "Result",
    "RowEntry",
    "RowEvaluator",
    "Skip",
    "as_evaluator",
]
