"""The base of every evaluator that asks a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.scope import RunScope
from typed_evals.evaluators.judging.forms import Form
from typed_evals.evaluators.judging.judge_models import JudgeLike, JudgeModel, choose_judge, current_scope
from typed_evals.evaluators.judging.question import Question

T = TypeVar("T")

# A dataset file can set these, so none may name an endpoint, a key or a header.
_SETTINGS = (
    *("temperature", "top_p", "top_k", "seed", "max_tokens", "presence_penalty", "frequency_penalty"),
    *("stop", "reasoning_effort", "timeout"),
)
_PYDANTIC_AI_NAMES = {"stop_sequences": "stop", "openai_reasoning_effort": "reasoning_effort"}


@dataclass(frozen=True, kw_only=True)
class Judge(Evaluator[object, object, object]):
    """The settings that all the built-in judges share, and how they reach their model."""

    model: JudgeLike | None = None
    """By default the run's `judge`, else the model that `TYPED_EVALS_JUDGE` names."""
    model_settings: Mapping[str, Any] | None = None
    evaluation_name: str | None = None

    def prepare_run(self, scope: RunScope) -> None:
        self._judge(scope).prepare_run(scope)

    async def ask(self, brief: str, material: Mapping[str, Any], form: Form[T]) -> T:
        """One judge call, or two if the first reply is unreadable. `material` is delimited as data."""
        return await self._judge(current_scope()).answer(Question(brief, material, form))

    def _judge(self, scope: RunScope | None) -> JudgeModel:
        name = self.get_default_evaluation_name()
        settings = {_PYDANTIC_AI_NAMES.get(key, key): value for key, value in (self.model_settings or {}).items()}
        for setting in settings:
            if setting not in _SETTINGS:
                raise SetupError(
                    f"{name}: `model_settings` cannot hold {setting!r}.{did_you_mean(setting, _SETTINGS)} "
                    f"It takes {', '.join(_SETTINGS)}; set anything else on the Model."
                )
        return choose_judge(self.model, settings, scope, name)
