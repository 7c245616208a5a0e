"""A prompt and a model as a task, and several of each as a grid of variants."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.core.scope import RunScope
from typed_evals.models.model import Model
from typed_evals.models.template import PromptTemplate, Template


class ModelTask:
    """What `Model.task` returns. Its output is the model's text, or the words with which the model declined."""

    def __init__(self, model: Model, template: PromptTemplate) -> None:
        if model.api == "embedding":
            raise SetupError(f"{model.id} makes embeddings, so it cannot answer a prompt.")
        self.model, self.template = model, template
        self.__name__ = model.id
        self._render = template if callable(template) else Template(template)

    async def __call__(self, inputs: Any) -> str:
        completion = await self.model.complete(self._render(inputs))
        return completion.text or completion.refusal or ""

    def prepare_run(self, scope: RunScope) -> None:
        self.model.prepare_run(scope)

    def __fingerprint__(self) -> object:
        return {"prompt": self.template, "model": self.model}

    def __repr__(self) -> str:
        return f"{self.model!r}.task(...)"


def grid(
    prompts: Mapping[str, PromptTemplate] | Sequence[PromptTemplate],
    models: Mapping[str, Model | str] | Sequence[Model | str],
) -> dict[str, ModelTask]:
    """A task for each prompt with each model, named `"prompt / model"`. Mappings give the names."""
    for name, given in (("prompts", prompts), ("models", models)):
        if isinstance(given, str) or not isinstance(given, Mapping | Sequence) or not given:
            raise SetupError(f"A grid's `{name}` is a list, or a mapping by name, with at least one entry.")
    if not isinstance(prompts, Mapping):
        prompts = {f"prompt {number}": prompt for number, prompt in enumerate(prompts, 1)}
    listed = models.values() if isinstance(models, Mapping) else models
    built = [each if isinstance(each, Model) else Model(each) for each in listed]
    names = list(models) if isinstance(models, Mapping) else [model.id for model in built]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise SetupError(f"A grid has {name} {times} times. Pass the models as a mapping, to give each its own name.")
    return {
        f"{prompt_name} / {model_name}": model.task(prompt)
        for prompt_name, prompt in prompts.items()
        for model_name, model in zip(names, built, strict=True)
    }
