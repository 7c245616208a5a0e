"""What passes between a test and its provider, and how an evaluator reads it back from its context."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import Any, Protocol

from msgspec import Struct, ValidationError, convert

from typed_evals.core.errors import ProviderError
from typed_evals.core.scope import RunScope
from typed_evals.promptfoo.spec import TestSpec


class Request(Struct, gc=False):
    prompt: str
    """Rendered. A chat prompt is JSON text."""
    variables: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    """The prompt's `config` and the test's `options`, which override the provider's `config` for this call."""
    test: TestSpec | None = None
    """`None` when the provider is grading."""
    prompt_label: str = ""
    prompt_source: str = ""


class Response(Struct, rename="camel", omit_defaults=True, gc=False):
    """A provider's answer. `None` is "not reported"."""

    output: Any = None
    cost: float | None = None
    token_usage: dict[str, Any] | None = None
    """With promptfoo's keys: `prompt`, `completion`, `total`, `cached`."""
    latency_ms: float | None = None
    finish_reason: str | None = None
    log_probs: list[float] | None = None
    guardrails: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    session_id: str | None = None
    is_refusal: bool | None = None
    cached: bool = False
    others: dict[str, Any] | None = None
    """Whatever else a script returned."""


_RESPONSE_KEYS = frozenset({*Response.__struct_encode_fields__, "error"})


def read_response(given: dict[str, Any], who: str) -> Response:
    """From the object that a script or a `transformResponse` returned."""
    try:
        response = convert({key: each for key, each in given.items() if each is not None}, Response, strict=False)
    except ValidationError as problem:
        raise ProviderError(f"{who} returned something that cannot be read: {problem}.") from None
    response.others = {key: each for key, each in given.items() if key not in _RESPONSE_KEYS} or None
    return response


class Provider(ABC):
    """One entry of `providers`, or a grader. Building one runs no code of the user's and needs no key."""

    id: str
    config: dict[str, Any]
    """As written, with `{{env.X}}` and `file://` values filled in."""

    @abstractmethod
    def call(self, request: Request) -> Response | Awaitable[Response]:
        """Sync or async. Raises `ProviderError` when there is no answer."""

    def prepare_run(self, scope: RunScope) -> None:  # noqa: B027
        """Called before the first call. Raise `SetupError` if a key or a script is missing."""

    def estimate_cost(self, request: Request) -> float | None:
        """Dollars, for `--dry-run`; `None` when unknown."""
        return None


class Attempt(Protocol):
    """An `EvaluatorContext` or a `CaseResult`."""

    @property
    def inputs(self) -> Any: ...
    @property
    def output(self) -> Any: ...
    @property
    def prompt(self) -> Any: ...
    @property
    def attributes(self) -> dict[str, Any]: ...


def variables_of(attempt: Attempt) -> dict[str, Any]:
    """The test's variables, with those that were worked out while it ran."""
    late = attempt.attributes.get("vars")
    variables: dict[str, Any] = {**attempt.inputs, **late} if late else attempt.inputs
    return variables


def prompt_of(attempt: Attempt) -> str:
    """The rendered prompt, as the provider got it."""
    prompt = attempt.attributes.get("prompt_text", attempt.prompt)
    return prompt if isinstance(prompt, str) else "" if prompt is None else chat_text(prompt)


def chat_text(messages: Any) -> str:
    return json.dumps(messages, ensure_ascii=False, indent=2)


def response_of(attempt: Attempt) -> Response:
    """What the provider reported, with the output as the transforms of the provider and the test left it."""
    response = convert(attempt.attributes.get("response", {}), Response)
    response.output = attempt.output
    return response


def provider_output_of(attempt: Attempt) -> Any:
    """The output before the test's transform, which is what `contextTransform` reads."""
    return attempt.attributes.get("provider_output", attempt.output)
