"""The vendors that a model id can name, and how an id is read."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.models.wires import anthropic, gemini, ollama, openai, responses
from typed_evals.models.wires.base import Wire

_COMPATIBLE: dict[str, Wire] = {
    "chat": openai.Chat(),
    "completion": openai.TextCompletion(),
    "responses": responses.Responses(),
    "embedding": openai.Embedding(),
}


class Vendor(NamedTuple):
    name: str
    base_url: str | None
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    wires: Mapping[str, Wire] = _COMPATIBLE
    """By the API's name in an id. The first is the default."""
    key_header: str = "Authorization"
    api_version: str = ""
    is_local: bool = False


def _compatible(name: str, base_url: str, variable: str = "", key: str = "") -> Vendor:
    variable = variable or name.upper()
    return Vendor(name, base_url, (f"{variable}_BASE_URL", f"{variable}_API_BASE_URL"), (key or f"{variable}_API_KEY",))


_ALL = (
    Vendor(
        "openai",
        "https://api.openai.com/v1",
        ("OPENAI_API_HOST", "OPENAI_API_BASE_URL", "OPENAI_BASE_URL"),
        ("OPENAI_API_KEY",),
    ),
    Vendor(
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL",),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        {"messages": anthropic.Messages()},
        "x-api-key",
        "2023-06-01",
    ),
    Vendor(
        "google",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_API_HOST", "GOOGLE_API_BASE_URL", "GOOGLE_GEMINI_BASE_URL"),
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        {"chat": gemini.GenerateContent(), "embedding": gemini.EmbedContents()},
        "x-goog-api-key",
        "v1beta",
    ),
    Vendor(
        "azure",
        None,
        (
            "AZURE_API_HOST",
            "AZURE_OPENAI_API_HOST",
            "AZURE_API_BASE_URL",
            "AZURE_OPENAI_BASE_URL",
            "AZURE_OPENAI_ENDPOINT",
        ),
        ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
        key_header="api-key",
        api_version="2024-12-01-preview",
    ),
    Vendor(
        "ollama",
        "http://localhost:11434",
        ("OLLAMA_BASE_URL",),
        ("OLLAMA_API_KEY",),
        {"chat": ollama.Chat(), "completion": ollama.Generate(), "embedding": ollama.Embed()},
        is_local=True,
    ),
    _compatible("openrouter", "https://openrouter.ai/api/v1"),
    _compatible("groq", "https://api.groq.com/openai/v1"),
    _compatible("deepseek", "https://api.deepseek.com/v1"),
    _compatible("mistral", "https://api.mistral.ai/v1"),
    _compatible("togetherai", "https://api.together.xyz/v1", "TOGETHER"),
    _compatible("xai", "https://api.x.ai/v1"),
    _compatible("cerebras", "https://api.cerebras.ai/v1"),
    _compatible("perplexity", "https://api.perplexity.ai"),
    _compatible("fireworks", "https://api.fireworks.ai/inference/v1"),
    _compatible("hyperbolic", "https://api.hyperbolic.xyz/v1"),
    _compatible("huggingface", "https://router.huggingface.co/v1", "HF", "HF_TOKEN"),
    _compatible("litellm", "http://localhost:4000")._replace(is_local=True),
    _compatible("localai", "http://localhost:8080/v1")._replace(is_local=True),
)
VENDORS = {vendor.name: vendor for vendor in _ALL}
_ALIASES = {
    **dict.fromkeys(("google-gla", "gemini", "palm"), "google"),
    **{"azureopenai": "azure", "together": "togetherai", "hf": "huggingface", "grok": "xai"},
    **{"openai-chat": "openai:chat", "openai-responses": "openai:responses"},
}
_OTHER_APIS = (
    *("agents", "assistant", "audio", "chatkit", "claude-agent-sdk", "claude-code", "codex", "codex-sdk", "image"),
    *("live", "moderation", "realtime", "transcription", "tts", "video", "voice", "foundry-agent"),
)
_GPT_VERSION = re.compile(r"gpt-(\d{1,2})(?:\.(\d+))?(?:-|$)")


class ModelId(NamedTuple):
    vendor: Vendor
    api: str
    name: str


def gpt_version(name: str) -> tuple[int, int]:
    """`(5, 1)` for `gpt-5.1-mini`; `(0, 0)` for a name of another kind."""
    found = _GPT_VERSION.match(name.rpartition("/")[2].replace("gpt-35", "gpt-3.5"))
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def is_openai_reasoner(name: str) -> bool:
    return gpt_version(name) >= (5, 0) or re.match(r"o\d(-|$)|codex-", name.rpartition("/")[2]) is not None


def vendor_of(model_id: str) -> Vendor | None:
    prefix = model_id.partition(":")[0]
    return VENDORS.get(_ALIASES.get(prefix, prefix).partition(":")[0])


def parse_id(model_id: str) -> ModelId:
    """`vendor:api:name`, where the API may be left out and the name may hold colons."""
    if not isinstance(model_id, str) or ":" not in model_id:
        raise SetupError(f"{model_id!r} is no model id. An id names its vendor, as in 'openai:chat:gpt-4.1'.")
    prefix, _, rest = model_id.partition(":")
    if (vendor := vendor_of(model_id)) is None:
        other = " For any OpenAI-compatible server, use 'openai:chat:NAME' with its base address."
        raise SetupError(f"The vendor {prefix!r} is not supported.{did_you_mean(prefix, VENDORS)}{other}")
    if implied := _ALIASES.get(prefix, "").partition(":")[2]:
        rest = f"{implied}:{rest}"
    api, has_api, name = rest.partition(":")
    api = "embedding" if api == "embeddings" else api
    if api not in vendor.wires:
        is_misspelt = has_api and vendor.name in ("openai", "anthropic", "azure", "google") and api.isalpha()
        if api in _OTHER_APIS or api in _COMPATIBLE or (is_misspelt and did_you_mean(api, vendor.wires)):
            raise SetupError(f"{prefix}:{api} is not supported. The APIs of {prefix} are: {', '.join(vendor.wires)}.")
        api, name = _default_api(vendor, rest), rest
    if not name.strip():
        raise SetupError(f"{model_id!r} names no model. An id looks like 'openai:chat:gpt-4.1'.")
    return ModelId(vendor, api, name.removeprefix("models/") if vendor.name == "google" else name)


def _default_api(vendor: Vendor, name: str) -> str:
    if "embed" in name and "embedding" in vendor.wires:
        return "embedding"
    if vendor.name == "openai" and gpt_version(name) >= (5, 6):
        return "responses"
    if vendor.name == "openai" and name.startswith(("gpt-3.5-turbo-instruct", "davinci-002", "babbage-002")):
        return "completion"
    return next(iter(vendor.wires))
