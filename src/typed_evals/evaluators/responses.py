"""What the provider reported beside the answer. With no report, each of these is an error and never a pass."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.evaluator import require_number
from typed_evals.core.result import Result
from typed_evals.core.values import preview
from typed_evals.core.verdict import reaches
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context
from typed_evals.evaluators.results import scored
from typed_evals.evaluators.settings import texts

_LARGEST_EXPONENT = 700


def _unreported(what: str, how: str) -> EvaluatorError:
    return EvaluatorError(f"The provider reported no {what}, so this cannot be checked. A task can report it {how}.")


@dataclass(frozen=True)
class MaxCost(AnyOutputEvaluator):
    """The task cost at most `usd` dollars. With `None`, the cost is the score and there is no verdict."""

    usd: float | None
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        require_number("usd", self.usd, minimum=0)

    def evaluate(self, ctx: Context) -> Result:
        usage = ctx.usage
        cost = ctx.metrics.get("cost", usage.cost)
        is_over = cost is not None and self.usd is not None and not reaches(self.usd, cost)
        # What is known of a cost is a lower bound, which can be over the limit but not within it.
        must_be_whole = "cost" not in ctx.metrics and not is_over
        if must_be_whole:
            ctx.require_all_calls()
        if cost is None or (usage.unpriced and must_be_whole):
            raise _unreported("cost", 'with increment_eval_metric("cost", dollars)')
        if self.usd is None:
            return Result(score=cost, reason=f"cost ${cost:.6g}")
        return Result(not is_over, reason=f"cost ${cost:.6g}, {'over' if is_over else 'within'} ${self.usd:g}")


@dataclass(frozen=True)
class FinishReason(AnyOutputEvaluator):
    """The task's last model call ended for this reason, or for one of these."""

    value: str | Sequence[str] = "stop"
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        texts("value", self.value)

    def evaluate(self, ctx: Context) -> Result:
        reason = ctx.attributes.get("finish_reason") or (ctx.calls[-1].finish_reason if ctx.calls else None)
        if not reason:
            raise _unreported("finish reason", 'with set_eval_attribute("finish_reason", reason)')
        passed = str(reason).lower() in map(str.lower, texts("value", self.value))
        return Result(passed, reason=f"it finished with {preview(reason)}")


@dataclass(frozen=True)
class Perplexity(AnyOutputEvaluator):
    """The answer's perplexity is at most `max`. Without `max`, the score is 1 / (1 + perplexity)."""

    max: float | None = None
    _: KW_ONLY
    threshold: float | None = None
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        require_number("max", self.max, minimum=0)
        require_number("threshold", self.threshold)

    def evaluate(self, ctx: Context) -> Result:
        tokens: Any = ctx.attributes.get("logprobs") or getattr(ctx.output, "logprobs", None)
        if not tokens:
            raise _unreported("log probabilities", 'with set_eval_attribute("logprobs", numbers)')
        mean = math.fsum(getattr(token, "logprob", token) for token in tokens) / len(tokens)
        if math.isnan(mean):
            raise EvaluatorError("A log probability is not a number.")
        perplexity = math.exp(min(-mean, _LARGEST_EXPONENT))
        result = scored(1 / (1 + perplexity), self.threshold, f"perplexity {perplexity:.4g}")
        if self.max is None or result.passed is False:
            return result
        passed = perplexity <= self.max
        return Result(passed, reason=f"perplexity {perplexity:.4g}, {'within' if passed else 'over'} {self.max:g}")
