"""How many tokens a request can come to, judged from its body in any wire format."""

from collections.abc import Mapping
from typing import Any

_IMAGE_TOKENS = 5000
_INPUT_TEXTS = ("system", "instructions", "input", "prompt")
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")


def most_input_tokens(body: Mapping[str, Any]) -> int:
    """A token is at least one byte, and the keys of the JSON are longer than the marks that a chat template adds."""
    return sum(_size(value) for key, value in body.items() if key in _INPUT_TEXTS or isinstance(value, list | dict))


def _size(value: Any) -> int:
    if isinstance(value, Mapping):
        if "image_url" in value or "inlineData" in value or "fileData" in value or value.get("type") == "image":
            return _IMAGE_TOKENS
        return sum(
            len(key) + (_IMAGE_TOKENS * len(item) if key == "images" and isinstance(item, list) else _size(item))
            for key, item in value.items()
        )
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    return len(str(value).encode(errors="replace"))


def output_limit(body: Mapping[str, Any]) -> int | None:
    settings = {**body, **body.get("generationConfig", {}), **body.get("options", {})}
    limits = [settings[key] for key in _LIMITS if type(settings.get(key)) is int and settings[key] > 0]
    replies = settings.get("n") or settings.get("candidateCount")
    return max(limits) * (replies if type(replies) is int else 1) if limits else None
