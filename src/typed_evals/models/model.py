"""A language model behind an HTTP API."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, Unpack

from typed_evals.core.errors import ProviderError, SetupError
from typed_evals.core.scope import RunScope
from typed_evals.core.secrets import register_secret
from typed_evals.models.cache import OpenCache
from typed_evals.models.completion import Completion
from typed_evals.models.hosting import Caller, on_loop, on_loop_blocking
from typed_evals.models.messages import Message, Prompt, for_display, to_messages
from typed_evals.models.prices import Price
from typed_evals.models.schemas import to_schema
from typed_evals.models.settings import SETTING_NAMES, ModelOptions, Settings, check_options
from typed_evals.models.vendors import VENDORS, parse_id

if TYPE_CHECKING:
    from typed_evals.models.target import Target
    from typed_evals.models.tasks import ModelTask
    from typed_evals.models.template import PromptTemplate

_ON_EVERY_API = frozenset({"system", "extra_body", "optional"})
_TEXTS_A_REQUEST = 100


class Model:
    """`Model("openai:chat:gpt-4.1", temperature=0)`. It holds no connection, so it can be shared, reused and pickled.

    Inside a run, its calls are recorded with the case, and obey the run's concurrency, budget and cache.
    """

    def __init__(self, id: str, **options: Unpack[ModelOptions]) -> None:
        check_options(options, ModelOptions.__annotations__)
        parsed = parse_id(id)
        self.id, self.vendor, self.api, self.name = id, parsed.vendor.name, parsed.api, parsed.name
        self._options: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if not isinstance(self._options.get("api_key", ""), str):
            raise SetupError("`api_key` must be text.")
        if not isinstance(self._options.get("price", Price(0, 0)), Price):
            raise SetupError("`price` must be a `Price(input=..., output=...)`, in dollars for a million tokens.")
        register_secret(options.get("api_key"))
        self._settings = self._supported({name: self._options[name] for name in self._options if name in SETTING_NAMES})

    def with_options(self, **options: Unpack[ModelOptions]) -> Model:
        """A copy with other settings. `None` unsets one."""
        return Model(self.id, **{**self._options, **options})

    async def complete(
        self, prompt: Prompt, *, accept: Callable[[Completion], bool] | None = None, **settings: Unpack[Settings]
    ) -> Completion:
        """Raises `ProviderError` when there is no answer. A reply that `accept` turns down stays out of the cache."""
        return await on_loop(self._complete, prompt, settings, accept)

    def complete_sync(
        self, prompt: Prompt, *, accept: Callable[[Completion], bool] | None = None, **settings: Unpack[Settings]
    ) -> Completion:
        return on_loop_blocking(self._complete, prompt, settings, accept)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """One vector for each text."""
        return await on_loop(self._embed, texts)

    def embed_sync(self, texts: Sequence[str]) -> list[list[float]]:
        return on_loop_blocking(self._embed, texts)

    def task(self, template: PromptTemplate = "{{inputs}}", **settings: Unpack[Settings]) -> ModelTask:
        """A task that fills the template with a case's inputs, and returns the model's text."""
        from typed_evals.models.tasks import ModelTask

        return ModelTask(self.with_options(**settings) if settings else self, template)

    def prepare_run(self, scope: RunScope) -> None:
        """Raises `SetupError` for whatever would make every call fail, such as a missing key."""
        target = self._target_in(scope)
        OpenCache.of(scope)
        if scope.budget is not None and scope.budget.usd is not None:
            scope.budget.require_price(target.label, target.price)

    def __fingerprint__(self) -> object:
        """What decides the answers, and not how they are fetched."""
        settings = dict(sorted(self._settings.items()))
        if "schema" in settings:
            settings["schema"] = to_schema(settings["schema"])
        return [self.vendor, self.api, self.name, settings]

    def __repr__(self) -> str:
        shown = (f", {name}={value!r}" for name, value in self._settings.items() if type(value) in (int, float))
        return f"Model({self.id!r}{''.join(shown)})"

    def _supported(self, settings: dict[str, Any]) -> dict[str, Any]:
        wire = VENDORS[self.vendor].wires[self.api]
        for name in settings.keys() - wire.names.keys() - _ON_EVERY_API - set(settings.get("optional", ())):
            raise SetupError(f"{self.id} cannot be given `{name}`: {wire.title} has no such setting.")
        return settings

    def _target_in(self, scope: RunScope) -> Target:
        return scope.shared(self, self._new_target)

    def _new_target(self) -> Target:
        from typed_evals.models.target import Target

        return Target(parse_id(self.id), self._options, os.environ)

    async def _complete(
        self,
        caller: Caller,
        prompt: Prompt,
        given: Mapping[str, Any],
        accept: Callable[[Completion], bool] | None,
    ) -> Completion:
        if self.api == "embedding":
            raise SetupError(f"{self.id} makes embeddings. Call `embed`, or name a chat model.")
        settings = self._settings
        if given:
            check_options(given, SETTING_NAMES)
            optional = [*settings.get("optional", ()), *(given.get("optional") or ())]
            merged = {**settings, **given, "optional": optional}
            settings = self._supported({name: value for name, value in merged.items() if value is not None})
        messages = to_messages(prompt, settings.get("system"))
        if (recorder := caller.recorder) is not None and recorder.prompt is None and not recorder.is_judge:
            is_plain = isinstance(prompt, str) and len(messages) == 1
            recorder.prompt = prompt if is_plain else list(map(for_display, messages))
        return await self._call(caller, messages, settings, accept)

    async def _embed(self, caller: Caller, texts: Sequence[str]) -> list[list[float]]:
        if self.api != "embedding":
            raise SetupError(
                f"{self.id} makes no embeddings. Name a model like 'openai:embedding:text-embedding-3-small'."
            )
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise SetupError("`embed` takes a list of texts.")
        vectors: list[list[float]] = []
        for start in range(0, len(texts), _TEXTS_A_REQUEST):
            batch = [{"role": "user", "content": text} for text in texts[start : start + _TEXTS_A_REQUEST]]
            vectors += (await self._call(caller, batch, self._settings, None)).vectors
            caller = caller._replace(started=perf_counter())
        return vectors

    async def _call(
        self,
        caller: Caller,
        messages: list[Message],
        settings: Mapping[str, Any],
        accept: Callable[[Completion], bool] | None,
    ) -> Completion:
        from typed_evals.models.call import Call

        if (recorder := caller.recorder) is None:
            return await Call(self._new_target(), caller, messages, settings, accept).make()
        try:
            target = self._target_in(recorder.scope)
        except SetupError as error:
            # The run could not see this model in advance, since it is hidden in the user's code.
            raise ProviderError(str(error)) from None
        call = Call(target, caller, messages, settings, accept)
        if (tracer := recorder.scope.tracer) is None:
            return await call.make()
        operation = "embeddings" if self.api == "embedding" else "chat"
        with tracer.model_call(operation, self.vendor, self.name, list(map(for_display, messages))) as report:
            completion = await call.make()
            assert call.record is not None
            report(call.record, completion.text)
            return completion
