"""What promptfoo adds around a check: negation, weight, metric, transform, and the ways to combine several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.evaluator import Composite, Evaluator, negate
from typed_evals.core.faults import describe_error
from typed_evals.core.grader import Grader
from typed_evals.core.records import Check
from typed_evals.core.result import to_checks
from typed_evals.core.scope import RunScope
from typed_evals.core.values import preview
from typed_evals.core.verdict import group_check, is_cut_short
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Context
from typed_evals.promptfoo.assertions.outcomes import ASSERTION, COUNTS_AS, component_results, named_scores
from typed_evals.promptfoo.assertions.registry import NOT
from typed_evals.promptfoo.assertions.script_results import read_result
from typed_evals.promptfoo.exchange import prompt_of, provider_output_of, response_of, variables_of
from typed_evals.promptfoo.templating import Template

if TYPE_CHECKING:
    from typed_evals.promptfoo.scripts import Script


async def call_script(grader: Grader, script: "Script", *arguments: Any) -> Any:
    return await grader.call(lambda given: script(*given), arguments, id(script), script.engine_limit)


@dataclass(eq=False)
class Asserted(Composite[Any, Any, Any]):
    """One assertion, as one check that is named after its metric or its type."""

    evaluator: AnyEvaluator
    shown: dict[str, Any]
    """The assertion as results show it."""
    weight: float = 1.0
    negated: bool = False
    keeps_score: bool = False
    late_metric: Template | None = None

    def get_default_evaluation_name(self) -> str:
        return str(self.shown.get("metric") or self.shown["type"])

    def parts(self) -> Sequence[AnyEvaluator]:
        return (self.evaluator,)

    async def grade(self, ctx: Context, grader: Grader) -> Sequence[Check]:
        checks = await grader.grade((self.evaluator,), ctx)
        check = checks[0] if len(checks) == 1 else group_check("", checks)
        if self.negated:
            check = self._negated(check)
        shown = self.shown
        if self.late_metric:
            shown = {**shown, "metric": self.late_metric.render(variables_of(ctx))}
        metric, metrics = shown.get("metric"), check.metrics
        if metric and check.score is not None:
            metrics = {**metrics, metric: check.score}
        # A score with no threshold is a measurement, which promptfoo counts as a pass.
        status = "passed" if check.status == "unchecked" and check.score is not None else check.status
        details = {**check.details, ASSERTION: shown}
        name = metric or shown["type"]
        return (replace(check, name=name, status=status, weight=self.weight, metrics=metrics, details=details),)

    def _negated(self, check: Check) -> Check:
        opposite = negate(check)
        if opposite.status == "failed" and not check.reason:
            value = f" {preview(self.shown['value'])}" if "value" in self.shown else ""
            reason = f"the output passes {self.shown['type'].removeprefix(NOT)}{value}, and must not"
            opposite = replace(opposite, reason=reason)
        if not self.keeps_score or opposite.score is None:
            return opposite
        return replace(opposite, score=check.score, details={COUNTS_AS: float(opposite.status == "passed")})


@dataclass(eq=False)
class Transformed(Composite[Any, Any, Any]):
    evaluator: AnyEvaluator
    transform: "Script"

    def parts(self) -> Sequence[AnyEvaluator]:
        return (self.evaluator,)

    def prepare_run(self, scope: RunScope) -> None:
        self.transform.prepare()

    async def grade(self, ctx: Context, grader: Grader) -> Sequence[Check]:
        about = {"vars": variables_of(ctx), "prompt": {"label": prompt_of(ctx)}}
        if (metadata := response_of(ctx).metadata) is not None:
            about["metadata"] = metadata
        output = await call_script(grader, self.transform, ctx.output, about)
        attributes = {**ctx.attributes, "provider_output": provider_output_of(ctx)}
        return await grader.grade(self.parts(), ctx.replace(output=output, attributes=attributes))


@dataclass(eq=False)
class Combined(Composite[Any, Any, Any]):
    """An `assert-set`, or the assertions of a test that has a threshold or a scoring function."""

    evaluators: Sequence[AnyEvaluator]
    threshold: float | None = None
    scoring: "Script | None" = None

    def get_default_evaluation_name(self) -> str:
        return "scoring function" if self.scoring else "assertions" if self.threshold is None else "threshold"

    def parts(self) -> Sequence[AnyEvaluator]:
        return self.evaluators

    def prepare_run(self, scope: RunScope) -> None:
        if self.scoring:
            self.scoring.prepare()

    async def grade(self, ctx: Context, grader: Grader) -> Sequence[Check]:
        name, children = self.get_default_evaluation_name(), await grader.grade(self.evaluators, ctx)
        if self.scoring:
            return (await self._scored(name, children, self.scoring, grader),)
        check = self._group(name, children)
        if check.score is not None and any(COUNTS_AS in each.details for each in children):
            counted = self._group(name, [replace(each, score=counted_score(each)) for each in children])
            check = replace(counted, score=check.score, children=check.children, details={COUNTS_AS: counted.score})
        return (check,)

    def _group(self, name: str, children: Sequence[Check]) -> Check:
        check = group_check(name, children, self.threshold)
        if check.status != "unchecked" or any(each.weight for each in children):
            return check
        status: Any = "passed" if (self.threshold or 0) <= 0 else "failed"
        return replace(check, status=status, score=0.0, reason="every assertion has weight 0")

    async def _scored(self, name: str, children: Sequence[Check], scoring: "Script", grader: Grader) -> Check:
        # No verdict stands while a part is unknown, since the function might have outvoted it, or not.
        if any(each.error or is_cut_short(each) for each in children):
            return group_check(name, children, threshold=0)
        scores = {metric: named.mean for metric, named in named_scores(children).items()}
        about = {"threshold": self.threshold, "componentResults": component_results(children)}
        try:
            returned = await call_script(grader, scoring, scores, {k: v for k, v in about.items() if v is not None})
            check = to_checks(
                name, read_result(returned, None if type(returned) is dict else self.threshold, scoring.name)
            )[0]
        except Exception as error:
            described = describe_error(error, "evaluator")
            check = Check(name, "error", reason=described.message, error=described)
        return replace(check, children=tuple(children))


def counted_score(check: Check) -> float | None:
    score: float | None = check.details.get(COUNTS_AS, check.score)
    return score


@dataclass(frozen=True)
class NoAssertions(Evaluator[Any, Any, Any]):
    evaluation_name: str = "no assertions"
    inline = True

    def evaluate(self, ctx: Context) -> bool:
        return True


@dataclass(frozen=True)
class Unusable(Evaluator[Any, Any, Any]):
    """Stands for an assertion that one test's variables have spoilt, so that the other tests still run."""

    message: str
    inline = True

    def evaluate(self, ctx: Context) -> bool:
        raise EvaluatorError(self.message)
