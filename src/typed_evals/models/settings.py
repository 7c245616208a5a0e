"""What a request may set, and how a model is reached."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from typed_evals.core.errors import SetupError, did_you_mean

if TYPE_CHECKING:
    import httpx

    from typed_evals.models.prices import Price


class Settings(TypedDict, total=False):
    """Each is sent only when it is set, under the name that the model's API gives it. `None` unsets one."""

    system: str | None
    temperature: float | None
    top_p: float | None
    top_k: int | None
    max_tokens: int | None
    stop: str | Sequence[str] | None
    seed: int | None
    frequency_penalty: float | None
    presence_penalty: float | None
    reasoning_effort: str | None
    top_logprobs: int | None
    """Asks for log probabilities, with this many alternatives for each token; 0 for none."""
    tools: Sequence[Mapping[str, Any]] | None
    """Each is `{"name", "description", "parameters"}`, or in the form of OpenAI or of the model's own API."""
    tool_choice: str | Mapping[str, Any] | None
    """`"auto"`, `"none"`, `"required"` or a tool's name."""
    schema: Any
    """A type or a JSON Schema that the endpoint must hold the reply to."""
    dimensions: int | None
    extra_body: Mapping[str, Any] | None
    """Merged into the request last."""
    optional: Collection[str] | None
    """Names of settings to leave out if the endpoint, or its API, does not take them."""


class ModelOptions(Settings, total=False):
    base_url: str | None
    api_key: str | None
    api_version: str | None
    """Azure's `api-version`, Anthropic's `anthropic-version`, or the version in Gemini's path."""
    headers: Mapping[str, str] | None
    price: Price | None
    retries: int | None
    timeout: float | None
    """Seconds for one request."""
    deadline: float | None
    """Seconds for a call with all its retries."""
    transport: httpx.AsyncBaseTransport | None


class Policy(NamedTuple):
    retries: int | None = None
    timeout: float = 300.0
    deadline: float = 540.0
    """Below the deadline of a task, so that a provider that hangs is not taken for a task that hangs."""


SETTING_NAMES = frozenset(Settings.__annotations__)
_LEAST_COUNTS = {"max_tokens": 1, "dimensions": 1, "top_logprobs": 0, "retries": 0}


def check_options(given: Mapping[str, Any], known: Collection[str]) -> None:
    for name, value in given.items():
        if name not in known:
            hint = did_you_mean(name, known) or " To send any other parameter, put it in `extra_body`."
            raise SetupError(f"A model has no setting {name!r}.{hint}")
        if value is None:
            continue
        if name in _LEAST_COUNTS and (type(value) is not int or value < _LEAST_COUNTS[name]):
            raise SetupError(f"`{name}` must be a whole number from {_LEAST_COUNTS[name]} up, not {value!r}.")
        if name in ("timeout", "deadline") and not (type(value) in (int, float) and value > 0):
            raise SetupError(f"`{name}` must be a number of seconds above 0, not {value!r}.")
        if name == "optional" and (isinstance(value, str) or not SETTING_NAMES.issuperset(value)):
            raise SetupError(f"`optional` must be a list of names of settings, not {value!r}.")
