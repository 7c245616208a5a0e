"""The base of every evaluator that asks a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.scope import RunScope
from typed_evals.evaluators.judging.forms import Form
from typed_evals.evaluators.judging.judge_models import JudgeLike, choose_judge, current_scope
from typed_evals.evaluators.judging.question import Question

T = TypeVar("T")

# A dataset file can set these, so none may name an endpoint, a key or a header.
_SETTINGS = (
    *("temperature", "top_p", "top_k", "seed", "max_tokens", "presence_penalty", "frequency_penalty"),
    *("stop", "reasoning_effort"),
)


@dataclass(frozen=True, kw_only=True)
class Judge(Evaluator[object, object, object]):
    """Subclass it as a frozen dataclass, and call `ask` in an async `evaluate`."""

    model: JudgeLike | None = None
    """By default the run's `judge`, else the model that `TYPED_EVALS_JUDGE` names."""
    model_settings: Mapping[str, Any] | None = None
    evaluation_name: str | None = None

    def prepare_run(self, scope: RunScope) -> None:
        name = self.get_default_evaluation_name()
        for setting in self.model_settings or ():
            if setting not in _SETTINGS:
                raise SetupError(
                    f"{name}: `model_settings` cannot hold {setting!r}.{did_you_mean(setting, _SETTINGS)} "
                    f"It takes {', '.join(_SETTINGS)}; set anything else on the Model."
                )
        choose_judge(self.model, scope, name).prepare_run(scope)

    async def ask(self, brief: str, material: Mapping[str, Any], form: Form[T]) -> T:
        """One judge call, or two if the first reply is unreadable. `material` is delimited as data."""
        judge = choose_judge(self.model, current_scope(), self.get_default_evaluation_name())
        return await judge.answer(Question(brief, material, form), self.model_settings or {})


def require_text(what: str, value: object) -> None:
    if not isinstance(value, str) or not value.strip():
        raise SetupError(f"`{what}` must be text that is not empty, not {value!r}.")
