"""Shows an ordinary evaluator the part of a provider's response that an assertion is about."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from typed_evals.core.evaluator import Evaluator
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Context
from typed_evals.promptfoo.templating import to_js_json

View = Callable[[Context], Context]


def as_text(ctx: Context) -> Context:
    return ctx if type(ctx.output) is str else ctx.replace(output=to_js_json(ctx.output))


@dataclass(eq=False)
class Viewing(Evaluator[Any, Any, Any]):
    evaluator: AnyEvaluator
    view: View = as_text

    def __post_init__(self) -> None:
        self.inline = self.evaluator.inline

    def evaluate(self, ctx: Context) -> Any:
        return self.evaluator.evaluate(self.view(ctx))
