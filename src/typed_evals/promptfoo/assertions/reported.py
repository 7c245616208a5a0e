"""The assertions about what a provider reported beside its output."""

from dataclasses import dataclass
from typing import Any

from typed_evals import evaluators
from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.result import Result
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Context, Kind
from typed_evals.promptfoo.assertions.views import Viewing
from typed_evals.promptfoo.exchange import response_of


def _as_reported(ctx: Context) -> Context:
    response = response_of(ctx)
    attributes = {"finish_reason": response.finish_reason, "logprobs": response.log_probs}
    return ctx.replace(attributes=attributes, metrics={} if response.cost is None else {"cost": response.cost})


def _limit(assertion: Assertion, meaning: str) -> float:
    if assertion.threshold is None:
        raise SetupError(f"`{assertion.type}` needs a `threshold`: {meaning}.")
    return assertion.threshold


def _latency(assertion: Assertion) -> AnyEvaluator:
    return evaluators.MaxDuration(_limit(assertion, "the most milliseconds") / 1000)


def _cost(assertion: Assertion) -> AnyEvaluator:
    only_measures = assertion.threshold is None and assertion.data.get("weight") == 0 and not assertion.negated
    return Viewing(evaluators.MaxCost(None if only_measures else _limit(assertion, "the most dollars")), _as_reported)


def _perplexity(assertion: Assertion) -> AnyEvaluator:
    if assertion.type == "perplexity":
        return Viewing(evaluators.Perplexity(_limit(assertion, "the highest perplexity")), _as_reported)
    if assertion.threshold is None and assertion.data.get("weight") != 0:
        assertion.project.warn(
            assertion.where, "With no `threshold`, `perplexity-score` gives a score and cannot fail."
        )
    return Viewing(evaluators.Perplexity(threshold=assertion.threshold), _as_reported)


@dataclass(frozen=True)
class Guardrails(Evaluator[Any, Any, Any]):
    inline = True

    def evaluate(self, ctx: Context) -> Result:
        report = response_of(ctx).guardrails or {}
        flags = [report[key] for key in ("flagged", "flaggedInput", "flaggedOutput") if key in report]
        if not flags:
            raise EvaluatorError("The provider reported no `guardrails`, so this cannot be checked.")
        if not report.get("flagged", any(flags)):
            return Result(True, reason="nothing was flagged")
        part = "prompt" if report.get("flaggedInput") else "output" if report.get("flaggedOutput") else "content"
        return Result(False, reason=report.get("reason") or f"the {part} was flagged")


KINDS = {
    "latency": Kind(_latency),
    "cost": Kind(_cost),
    "finish-reason": Kind(lambda assertion: Viewing(evaluators.FinishReason(assertion.text()), _as_reported)),
    **dict.fromkeys(("perplexity", "perplexity-score"), Kind(_perplexity)),
    "guardrails": Kind(lambda _: Guardrails()),
}
