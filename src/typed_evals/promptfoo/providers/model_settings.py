"""A model provider's `config` as the settings of a `Model`, with the defaults that promptfoo sends."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from typed_evals.core.errors import SetupError
from typed_evals.models.vendors import ModelId, gpt_version, is_openai_reasoner
from typed_evals.models.wires.base import merged

Config = Mapping[str, Any]

_CLAUDE_VERSION = re.compile(r"claude-(?:([a-z]+)-)?(\d)(?:[-.](\d)(?!\d))?")


class Translation:
    """`settings` for the model, and the keys of the config that this model is not sent."""

    def __init__(self, config: Config, env: Mapping[str, str], prefix: str) -> None:
        self.config, self._env, self._prefix = config, env, prefix
        self.settings: dict[str, Any] = {"optional": [], "extra_body": {}}
        self.left_out: list[str] = []

    def take(self, name: str, *keys: str, default: float | None = None) -> None:
        """Set `name` from the first of these keys, else from promptfoo's variable, else to promptfoo's default."""
        keys = keys or (name,)
        value = next((self.config[key] for key in keys if self.config.get(key) is not None), None)
        if value is None and (text := self._env.get(variable := f"{self._prefix}_{keys[0].upper()}")):
            value = _number(text, variable)
        if value is None and default is not None and not self.config.get("omitDefaults"):
            # Nobody asked for it, so a model that turns it down is asked again without it.
            value = default
            self.settings["optional"].append(name)
        if value is not None:
            self.settings[name] = int(value) if name == "max_tokens" and str(value).isdecimal() else value

    def leave_out(self, *keys: str) -> None:
        self.left_out += [key for key in keys if self.config.get(key) is not None]

    def copy(self, keys: str, within: str | None = None) -> None:
        """Keys that go into the body under their own names."""
        if found := {key: self.config[key] for key in keys.split() if self.config.get(key) is not None}:
            self.add({within: found} if within else found)

    def add(self, body: Config | None) -> None:
        self.settings["extra_body"] = merged(self.settings["extra_body"], body or {})


def _number(text: str, variable: str) -> float:
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise SetupError(f"{variable} must be a number, not {text!r}.") from None


def _claude_refuses_sampling(name: str) -> bool:
    found = _CLAUDE_VERSION.search(name)
    version = (int(found[2]), int(found[3] or 0)) if found else (0, 0)
    return version >= (5, 0) or bool(found and found[1] == "opus" and version >= (4, 7))


def _reasons(model: ModelId, config: Config) -> bool:
    return is_openai_reasoner(model.name.removeprefix("ft:")) or bool(
        config.get("isReasoningModel") or config.get("o1")
    )


def _sampling(to: Translation, model: ModelId, limit: str) -> None:
    if not _reasons(model, to.config):
        to.take(
            "max_tokens",
            limit,
            "max_completion_tokens",
            default=None if model.vendor.name in ("deepseek", "xai") else 1024,
        )
    elif model.api == "responses":
        to.take("max_tokens", "max_output_tokens", "max_completion_tokens")
    else:
        to.copy("max_completion_tokens")
        to.leave_out("max_tokens")
    if _claude_refuses_sampling(model.name):
        to.leave_out("temperature", "top_p")
        return
    to.take("top_p")
    if not _reasons(model, to.config):
        to.take("temperature", default=None if model.vendor.name == "mistral" else 0)
    elif gpt_version(model.name) >= (6, 0):
        to.take("temperature")
        to.settings["optional"].append("temperature")
    else:
        to.leave_out("temperature")
    if _reasons(model, to.config) or not gpt_version(model.name)[0]:
        to.take("reasoning_effort")
    else:
        to.leave_out("reasoning_effort")


def _tools(to: Translation) -> None:
    if tools := to.config.get("tools"):
        to.settings["tools"] = tools if isinstance(tools, list) else [tools]
    choice = to.config.get("tool_choice")
    if choice is not None:
        to.settings["tool_choice"] = choice


_CHAT_KEYS = (
    "seed stop functions function_call response_format user metadata store service_tier verbosity reasoning"
    " parallel_tool_calls safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention"
)
_HOST_KEYS = {
    "azure": "data_sources",
    "openrouter": "models route provider transforms",
    "groq": "reasoning_format include_reasoning",
    "mistral": "random_seed safe_prompt",
    "xai": "search_parameters",
    "perplexity": "search_domain_filter search_recency_filter web_search_options return_related_questions",
    "togetherai": "top_k repetition_penalty min_p",
}


def _chat(to: Translation, model: ModelId) -> None:
    _sampling(to, model, "max_tokens")
    to.take("presence_penalty")
    to.take("frequency_penalty")
    _tools(to)
    to.copy(f"{_CHAT_KEYS} {_HOST_KEYS.get(model.vendor.name, '')}")


def _completion(to: Translation, model: ModelId) -> None:
    _sampling(to, model, "max_tokens")
    to.settings.pop("reasoning_effort", None)
    to.settings["stop"] = ["<|im_end|>", "<|endoftext|>"]
    to.copy("seed stop best_of presence_penalty frequency_penalty")


_RESPONSES_KEYS = (
    "instructions reasoning max_tool_calls include previous_response_id truncation metadata parallel_tool_calls store"
    " user service_tier safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention"
)


def _responses(to: Translation, model: ModelId) -> None:
    _sampling(to, model, "max_output_tokens")
    _tools(to)
    to.copy(_RESPONSES_KEYS)
    to.copy("verbosity", within="text")
    form = to.config.get("response_format") or {}
    if form.get("type") == "json_schema":
        given = form.get("json_schema") or form
        form = {"type": "json_schema", "name": given.get("name", "response_schema"), "schema": given.get("schema")}
        form["strict"] = given.get("strict", True)
    if form:
        to.add({"text": {"format": form}})


def _messages(to: Translation, model: ModelId) -> None:
    config = to.config
    thinking = config.get("thinking") or {}
    thinks = thinking.get("type", "disabled") != "disabled"
    is_recent = _claude_refuses_sampling(model.name)
    to.take("max_tokens", default=2048 if thinks or (is_recent and not thinking) else 1024)
    to.settings["optional"].clear()  # The API requires a limit.
    if to.settings.get("max_tokens", 0) <= thinking.get("budget_tokens", -1):
        to.settings["max_tokens"] = thinking["budget_tokens"] + 1024
    if is_recent or thinks:
        to.leave_out("temperature", "top_k", "top_p")
    elif config.get("top_p") is not None:
        to.copy("top_p top_k")
        to.leave_out("temperature")
    else:
        to.take("temperature", default=0)
        to.copy("top_k")
    _tools(to)
    to.copy("thinking stop_sequences metadata service_tier cache_control")
    to.copy("effort", within="output_config")
    if config.get("output_format"):
        to.add({"output_config": {"format": config["output_format"]}})
    to.add(config.get("extra_body"))


def _gemini(to: Translation, model: ModelId) -> None:
    config = to.config
    _tools(to)
    to.copy("temperature topP topK stopSequences maxOutputTokens", within="generationConfig")
    to.copy("generationConfig toolConfig service_tier")
    if safety := config.get("safetySettings"):
        rules = [
            {"category": each["category"], "threshold": each.get("threshold") or each.get("probability")}
            for each in safety
        ]
        to.add({"safetySettings": rules})
    if system := config.get("systemInstruction"):
        parts = system["parts"] if isinstance(system, dict) else [{"text": system}]
        to.settings["system"] = "\n".join(part["text"] for part in parts)
    if schema := config.get("responseSchema"):
        schema = json.loads(schema) if isinstance(schema, str) else schema
        to.add({"generationConfig": {"response_schema": schema, "response_mime_type": "application/json"}})


_OLLAMA_OPTIONS = (
    "num_predict top_k top_p min_p tfs_z seed useNUMA num_ctx num_keep num_batch num_gqa num_gpu main_gpu low_vram"
    " f16_kv logits_all vocab_only use_mmap use_mlock embedding_only rope_frequency_base rope_frequency_scale typical_p"
    " repeat_last_n temperature repeat_penalty presence_penalty frequency_penalty mirostat mirostat_tau mirostat_eta"
    " penalize_newline stop num_thread"
)


def _ollama(to: Translation, model: ModelId) -> None:
    to.copy(_OLLAMA_OPTIONS, within="options")
    to.copy("think keep_alive format" if model.api == "chat" else "think keep_alive format system template raw suffix")
    if model.api == "chat" and to.config.get("tools"):
        to.settings["tools"] = to.config["tools"]


def _embedding(to: Translation, model: ModelId) -> None:
    to.take("dimensions")


class Dialect(NamedTuple):
    translate: Callable[[Translation, ModelId], None]
    keys: str


_OPENAI_KEYS = "temperature top_p max_completion_tokens reasoning_effort tools tool_choice isReasoningModel o1"
DIALECTS = {
    "chat": Dialect(_chat, f"{_OPENAI_KEYS} {_CHAT_KEYS} max_tokens presence_penalty frequency_penalty"),
    "completion": Dialect(
        _completion, "temperature top_p max_tokens seed stop best_of presence_penalty frequency_penalty"
    ),
    "responses": Dialect(_responses, f"{_OPENAI_KEYS} {_RESPONSES_KEYS} max_output_tokens verbosity response_format"),
    "messages": Dialect(
        _messages,
        "max_tokens temperature top_p top_k tools tool_choice thinking stop_sequences metadata service_tier"
        " cache_control effort output_format extra_body beta",
    ),
    "google": Dialect(
        _gemini,
        "temperature topP topK stopSequences maxOutputTokens generationConfig toolConfig service_tier safetySettings"
        " systemInstruction responseSchema tools tool_choice",
    ),
    "ollama": Dialect(_ollama, f"{_OLLAMA_OPTIONS} think keep_alive format system template raw suffix tools"),
    "embedding": Dialect(_embedding, "dimensions"),
}


def dialect_of(model: ModelId) -> str:
    is_vendors_own = model.vendor.name in DIALECTS and model.api != "embedding"
    return model.vendor.name if is_vendors_own else model.api


def keys_of(model: ModelId) -> set[str]:
    return {*DIALECTS[dialect_of(model)].keys.split(), *_HOST_KEYS.get(model.vendor.name, "").split()}


def translate(model: ModelId, config: Config, env: Mapping[str, str]) -> Translation:
    to = Translation(config, env, "ANTHROPIC" if model.api == "messages" else "OPENAI")
    try:
        DIALECTS[dialect_of(model)].translate(to, model)
        to.add(config.get("passthrough"))
    except SetupError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise SetupError(f"A setting of this provider does not have the form that its API takes: {error!r}") from None
    return to
