"""What a model answered, in the same words whichever API it came through."""

from typing import Any

from msgspec import Struct

from typed_evals.core.records import NO_USAGE, ToolCall, Usage


class TokenLogprob(Struct, frozen=True):
    token: str
    logprob: float
    top: dict[str, float] = {}
    """The likeliest tokens at this place, when `top_logprobs` was set."""


class Completion(Struct, frozen=True):
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    """`"stop"`, `"length"`, `"tool_calls"` or `"content_filter"`; any other reason as the provider gave it."""
    usage: Usage = NO_USAGE
    refusal: str | None = None
    """Set when the model declined, or a filter blocked the prompt or the reply."""
    reasoning: str | None = None
    model: str = ""
    """The model that answered, as the provider names it."""
    cached: bool = False
    logprobs: tuple[TokenLogprob, ...] | None = None
    latency: float = 0.0
    """Seconds of the request that answered."""
    raw: Any = None
    """The provider's whole reply, as JSON data."""
    vectors: tuple[list[float], ...] = ()
    """For a request for embeddings."""
    cache_write_tokens: int = 0
    """The part of the input tokens that was written to the provider's prompt cache, which has its own price."""

    @property
    def truncated(self) -> bool:
        return self.finish_reason == "length"

    def __repr__(self) -> str:
        shown = ("text", "tool_calls", "finish_reason", "refusal", "model", "usage", "cached")
        return f"Completion({', '.join(f'{name}={value!r}' for name in shown if (value := getattr(self, name)))})"
