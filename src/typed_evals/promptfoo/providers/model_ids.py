"""A provider that is a model, such as `openai:chat:gpt-4.1`."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.core.loop import in_thread
from typed_evals.core.records import Usage
from typed_evals.core.scope import RunScope
from typed_evals.core.secrets import register_secret
from typed_evals.models.address import is_secret_name
from typed_evals.models.completion import Completion
from typed_evals.models.model import Model
from typed_evals.models.prices import Price, price_of
from typed_evals.models.settings import ModelOptions
from typed_evals.models.vendors import ModelId, parse_id
from typed_evals.promptfoo.exchange import Provider, Request, Response
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.providers.connections import connection_of
from typed_evals.promptfoo.providers.entries import ProviderEntry
from typed_evals.promptfoo.providers.model_replies import to_prompt, to_response
from typed_evals.promptfoo.providers.model_settings import DIALECTS, dialect_of, keys_of, translate
from typed_evals.promptfoo.providers.policy import policy_of
from typed_evals.promptfoo.providers.relay import Relays
from typed_evals.promptfoo.scripts import Script, inline_script, is_script_reference, load_script
from typed_evals.promptfoo.templating.values import to_js_json, to_js_text
from typed_evals.promptfoo.validation import Keys, check_keys, expect

_COMMON_KEYS = frozenset(
    {"apiKey", "apiKeyEnvar", "apiKeyRequired", "useDefaultApiKey", "apiHost", "apiBaseUrl", "apiVersion", "headers"}
    | {"organization", "model", "passthrough", "omitDefaults", "showThinking", "maxRetries", "functionToolCallbacks"}
    | {"cost", "inputCost", "outputCost", "stream", "streaming", "basePath"}
)
_ADDRESS_MISTAKES = dict.fromkeys(
    ("baseUrl", "apiBase", "apiUrl", "url", "endpoint", "host"), "Did you mean `apiBaseUrl`?"
)
_UNSUPPORTED = ("mcp", "azureClientId", "azureClientSecret", "azureTenantId", "background")
_TEMPLATED = (
    "tools",
    "functions",
    "response_format",
    "output_format",
    "responseSchema",
    "systemInstruction",
    "reasoning_effort",
)
_ABOUT_THE_ANSWER = (*_TEMPLATED[:5], "tool_choice", "function_call", "toolConfig", "format")
"""A judge asks for a form of its own."""
_REPLY_TOKENS = 1024


class ModelProvider(Provider):
    def __init__(self, project: Project, entry: ProviderEntry) -> None:
        self._project, self._entry = project, entry
        self.id, where = entry.id, entry.where / "config"
        self.model_id = _model_id(entry)
        self._dialect = dialect_of(self.model_id)
        self.config = project.with_files(entry.config, where)
        for key in ("headers", "passthrough", "functionToolCallbacks"):
            expect(self.config.get(key), dict, where / key, "a mapping")
        self._check_keys()
        self.connection = connection_of(self.model_id.vendor, self.config, entry.env)
        register_secret(self.connection.key)
        for name in filter(is_secret_name, self.connection.headers):
            register_secret(self.connection.headers[name])
        self._is_templated = any("{{" in to_js_json(self.config.get(key)) for key in _TEMPLATED)
        self._callbacks = {
            name: self._script(source, name)
            for name, source in (self.config.get("functionToolCallbacks") or {}).items()
        }
        try:
            translated = translate(self.model_id, self.config, entry.env)
            self._options = self._transport_options()
            self._new_model({key: value for key, value in translated.settings.items() if key != "tools"})
        except SetupError as error:
            raise where.error(str(error)) from None
        for key in translated.left_out:
            project.warn(where / key, f"{self.model_id.name} is not sent `{key}` with these settings, as in promptfoo.")

    @functools.cached_property
    def model(self) -> Model:
        """For a judge: with the config's settings, but for those that shape the answer."""
        config = {key: value for key, value in self.config.items() if key not in _ABOUT_THE_ANSWER}
        return self._new_model(translate(self.model_id, config, self._entry.env).settings)

    def prepare_run(self, scope: RunScope) -> None:
        if missing := self.connection.missing():
            raise self._entry.where.error(f"{self.id} needs {missing}.")
        try:
            self._bare.prepare_run(scope)
        except SetupError as error:
            cure = " In a config, that is `inputCost` and `outputCost`, in dollars for a token." * (
                "price" in str(error)
            )
            raise self._entry.where.error(f"{error}{cure}") from None
        for script in self._callbacks.values():
            script.prepare()
        self._with_tools  # noqa: B018  (runs the scripts that make them)

    async def call(self, request: Request) -> Response:
        config, settings = self._with_tools, self._fixed_settings
        if request.settings or self._is_templated:
            config = {**config, **self._project.with_files(request.settings, self._entry.where)}
            templated = {key: config[key] for key in _TEMPLATED if key in config}
            config |= self._project.templates.render_data(templated, request.variables)
            settings = translate(self.model_id, config, self._entry.env).settings
        if request.test and self._dialect in ("chat", "completion") and _needs_logprobs(request.test.assertions):
            settings = {**settings, "extra_body": {"logprobs": self._dialect == "chat" or 0, **settings["extra_body"]}}
        if self._dialect == "embedding":
            return Response((await self.model.embed([request.prompt]))[0])
        prompt = request.prompt if self.model_id.api == "completion" else to_prompt(request.prompt, self._dialect)
        done = await self._bare.complete(prompt, **settings)
        form = (
            config.get("response_format")
            or config.get("output_format")
            or settings["extra_body"].get("response_format")
        )
        is_json = isinstance(form, dict) and form.get("type") == "json_schema"
        response = to_response(done, self._dialect, is_json=is_json, shows_thinking=config.get("showThinking") is True)
        if self._callbacks and not done.truncated and (results := await self._run_tools(done)):
            response.output = "\n".join(results)
        return response

    def estimate_cost(self, request: Request) -> float | None:
        """At four bytes a token, with a reply as long as its limit."""
        settings = translate(self.model_id, {**self.config, **request.settings}, self._entry.env).settings
        usage = Usage(1, len(request.prompt.encode()) // 4, settings.get("max_tokens", _REPLY_TOKENS))
        return price.of(usage) if (price := price_of(self.model_id, self._options)) else None

    def __fingerprint__(self) -> object:
        settings = translate(self.model_id, self.config, self._entry.env).settings
        return [
            self.model_id.vendor.name,
            *self.model_id[1:],
            settings,
            self.config.get("showThinking"),
            self._callbacks,
        ]

    @functools.cached_property
    def _bare(self) -> Model:
        return self._new_model({})

    @functools.cached_property
    def _fixed_settings(self) -> dict[str, Any]:
        return translate(self.model_id, self._with_tools, self._entry.env).settings

    @functools.cached_property
    def _with_tools(self) -> dict[str, Any]:
        """The config, with the tools that scripts make, and with each file's list spliced in."""
        tools = []
        for given in _as_list(self.config.get("tools")):
            tools += _as_list(self._script(given, "tools").call_sync() if is_script_reference(given) else given)
        if tools:
            self.config["tools"] = tools
        return self.config

    def _new_model(self, settings: Mapping[str, Any]) -> Model:
        vendor, api, name = self.model_id
        options: Any = {**self.connection.options(), **self._options, **settings}
        return Model(f"{vendor.name}:{api}:{name}", **options)

    def _transport_options(self) -> ModelOptions:
        config = self.config
        options: Any = policy_of(self._project, config)._asdict()
        if config.get("apiVersion"):
            options["api_version"] = to_js_text(config["apiVersion"])
        rates: list[Any] = [config.get(key, config.get("cost")) for key in ("inputCost", "outputCost")]
        if all(type(rate) in (int, float) for rate in rates):
            options["price"] = Price(rates[0] * 1e6, rates[1] * 1e6)
        elif rates != [None, None]:
            raise SetupError("A price is `cost`, or both `inputCost` and `outputCost`, in dollars for a token.")
        checked: ModelOptions = options
        return checked

    def _check_keys(self) -> None:
        project, where, own = self._project, self._entry.where / "config", keys_of(self.model_id) | _COMMON_KEYS
        of_others = {key for dialect in DIALECTS.values() for key in dialect.keys.split()} - own
        for key in self.config.keys() & of_others:
            project.warn(where / key, f"`{key}` is not a setting of {self.id}, and is ignored, as in promptfoo.")
        for key in _UNSUPPORTED:
            if self.config.get(key) and not (key == "mcp" and self.config[key].get("enabled") is False):
                raise (where / key).error(f"`{key}` is not supported. A Python or JavaScript provider can do that job.")
        rest = {key: value for key, value in self.config.items() if key not in of_others and key not in _UNSUPPORTED}
        check_keys(project, rest, where, Keys(frozenset(own), _ADDRESS_MISTAKES))

    def _script(self, source: Any, key: str) -> Script:
        where = self._entry.where / "config" / key
        if is_script_reference(source):
            return load_script(self._project, source, where, "get_tools" if key == "tools" else key)
        return inline_script(self._project, "javascript", expect(source, str, where, "a function"), ("args",), where)

    async def _run_tools(self, done: Completion) -> list[str]:
        return [
            to_js_text(await in_thread(self._callbacks[call.name].call_sync, to_js_json(call.arguments)))
            for call in done.tool_calls
            if call.name in self._callbacks
        ]


def model_provider(project: Project, entry: ProviderEntry) -> ModelProvider:
    """Raises `DatasetError` for an id that is not supported."""
    provider = ModelProvider(project, entry)
    Relays.of(project).notice(provider)
    return provider


def _model_id(entry: ProviderEntry) -> ModelId:
    text, named = entry.id, entry.config.get("model")
    prefix, _, rest = text.partition(":")
    if named and rest in ("", "chat", "completion", "responses", "messages", "embedding"):
        text = f"{text.rstrip(':')}:{named}"
    try:
        if ":" not in text:
            raise SetupError(f"The provider {text!r} is not supported. A model is named like 'openai:gpt-4.1'.")
        model = parse_id(text)
        if prefix in ("huggingface", "hf") and not rest.startswith("chat:"):
            raise SetupError(f"{text} is not supported. Of Hugging Face's APIs, only `huggingface:chat:MODEL` is.")
    except SetupError as error:
        raise entry.where.error(str(error)) from None
    return (
        model._replace(api="completion") if prefix == "ollama" and rest == model.name and model.api == "chat" else model
    )


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _needs_logprobs(assertions: Any) -> bool:
    for each in assertions:
        assertion = each[0] if isinstance(each, tuple) else each
        if isinstance(assertion, dict) and (
            "perplexity" in str(assertion.get("type")) or _needs_logprobs(assertion.get("assert") or ())
        ):
            return True
    return False
