"""The assertions that compare the columns of one test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import RowEntry, RowEvaluator, require_number
from typed_evals.core.records import Check
from typed_evals.core.result import Result
from typed_evals.core.scope import RunScope
from typed_evals.core.verdict import reaches
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Kind
from typed_evals.promptfoo.assertions.outcomes import ASSERTION, assertion_checks
from typed_evals.promptfoo.assertions.registry import COMPARING, SET, kind_of
from typed_evals.promptfoo.assertions.values import BuiltLate
from typed_evals.promptfoo.assertions.wrappers import counted_score


@dataclass(eq=False)
class RowAsserted(RowEvaluator[Any, Any, Any]):
    """The column that is chosen keeps its verdict and score. The others fail with score 0."""

    evaluator: AnyEvaluator
    shown: dict[str, Any]

    def get_default_evaluation_name(self) -> str:
        return str(self.shown.get("metric") or self.shown["type"])

    def prepare_run(self, scope: RunScope) -> None:
        late = self.evaluator.parts() if isinstance(self.evaluator, BuiltLate) else ()
        for evaluator in (self.evaluator, *late):
            evaluator.prepare_run(scope)

    def evaluate_row(self, row: Sequence[RowEntry]) -> Any:
        evaluator = self.evaluator.for_attempt(row[0].ctx) if isinstance(self.evaluator, BuiltLate) else self.evaluator
        return evaluator.evaluate_row(row) if isinstance(evaluator, RowEvaluator) else evaluator.evaluate(row[0].ctx)

    def merge(self, own: Sequence[Check], others: Sequence[Check]) -> Sequence[Check]:
        check = replace(own[0], details={**own[0].details, ASSERTION: self.shown})
        # Being chosen adds nothing to a score, so with no other assertion promptfoo reports 0.
        if check.status == "failed" or (check.status == "passed" and not others):
            return (*(replace(each, weight=0.0) for each in others), replace(check, score=0.0))
        return (*others, replace(check, weight=0.0))


@dataclass(frozen=True)
class MaxScore(RowEvaluator[Any, Any, Any]):
    """Passes the first column whose other assertions scored highest."""

    weights: Mapping[str, float]
    """By type of assertion."""
    sums: bool
    threshold: float | None

    def evaluate_row(self, row: Sequence[RowEntry]) -> Sequence[Result]:
        scores = [self._score(entry) for entry in row]
        best = max(scores)
        if self.threshold is not None and not reaches(best, self.threshold):
            return [Result(False, reason=f"the best score, {best:.6g}, is below {self.threshold:g}")] * len(row)
        chosen = scores.index(best)
        reasons = [f"score {score:.6g}; {row[chosen].ctx.variant} is the first with {best:.6g}" for score in scores]
        return [Result(index == chosen, reason=reason) for index, reason in enumerate(reasons)]

    def _score(self, entry: RowEntry) -> float:
        total = weights = 0.0
        for check in assertion_checks(entry.checks):
            if (name := check.details[ASSERTION]["type"]) not in (SET, *COMPARING):
                if (score := counted_score(check)) is None:
                    raise EvaluatorError(
                        f"No column can be called the best: {name} has no score in {entry.ctx.variant}."
                    )
                total += score * self.weights.get(name, 1)
                weights += self.weights.get(name, 1)
        return total if self.sums or not weights else total / weights


def _max_score(assertion: Assertion) -> AnyEvaluator:
    settings = assertion.settings("method", "weights", "threshold") if assertion.value else {}
    method, weights = settings.get("method", "average"), settings.get("weights", {})
    if method not in ("average", "sum") or not isinstance(weights, dict):
        raise assertion.needs("a `method` of average or sum, and `weights` by type of assertion,")
    for name, weight in weights.items():
        kind_of(name)
        require_number(f"weights.{name}", weight)
    require_number("threshold", threshold := settings.get("threshold", assertion.threshold))
    if all(isinstance(data, dict) and data.get("type") in COMPARING for data, _ in assertion.test.assertions):
        raise SetupError("`max-score` compares the scores of the test's other assertions, and it has none.")
    return MaxScore(weights, method == "sum", threshold)


KINDS = {"max-score": Kind(_max_score, reads_test=True)}
