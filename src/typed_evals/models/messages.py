"""Prompts. Whatever the API, they are written as OpenAI's chat messages, and each wire translates from those."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from typed_evals.core.errors import SetupError
from typed_evals.core.values import clip, preview
from typed_evals.models.completion import Completion

Message: TypeAlias = dict[str, Any]
REPLY = "_reply"
"""In a message made from a `Completion`: the provider's reply, whose signed reasoning must be sent back unchanged."""


@dataclass(frozen=True)
class Image:
    """A picture in a prompt, by its `https:` or `data:` address."""

    url: str

    def __post_init__(self) -> None:
        if not (isinstance(self.url, str) and self.url.startswith(("https://", "http://", "data:"))):
            raise SetupError(f"{preview(self.url)} is no address. Use `Image.from_file` or `Image.from_bytes`.")

    @classmethod
    def from_bytes(cls, data: bytes, media_type: str) -> Image:
        return cls(f"data:{media_type};base64,{base64.b64encode(data).decode()}")

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Image:
        kind = Path(path).suffix.lower().removeprefix(".").replace("jpg", "jpeg")
        if kind not in ("png", "jpeg", "gif", "webp", "heic", "heif"):
            raise SetupError(f"{path} is not named as an image. Use `Image.from_bytes`, which takes a media type.")
        return cls.from_bytes(Path(path).read_bytes(), f"image/{kind}")

    def __repr__(self) -> str:
        return f"Image({clip(self.url, 60)!r})"


Prompt: TypeAlias = str | Sequence[Mapping[str, Any] | Completion] | Sequence[str | Image]
"""Text; chat messages, among which an earlier `Completion` may stand; or the texts and images of one user message."""


def to_messages(prompt: Prompt, system: str | None = None) -> list[Message]:
    if isinstance(prompt, str):
        messages: list[Message] = [{"role": "user", "content": prompt}]
    elif not isinstance(prompt, Sequence) or not prompt:
        raise SetupError(f"A prompt is text or a list of messages, not {preview(prompt)}.")
    elif all(isinstance(part, str | Image) for part in prompt):
        messages = [_message({"role": "user", "content": prompt})]
    else:
        messages = [_message(each) for each in prompt]
    return messages if system is None else [{"role": "system", "content": system}, *messages]


def _message(given: object) -> Message:
    if isinstance(given, Completion):
        message: Message = {"role": "assistant", "content": given.text, REPLY: given.raw}
        if given.tool_calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _text(call.arguments)}}
                for call in given.tool_calls
            ]
        return message
    if not isinstance(given, Mapping) or given.keys().isdisjoint(("role", "type", "parts")):
        raise SetupError(f'A message looks like {{"role": "user", "content": "..."}}, not {preview(given)}.')
    content = given.get("content")
    if isinstance(content, Image):
        content = [content]
    return {**given, "content": list(map(_part, content))} if isinstance(content, list | tuple) else dict(given)


def _part(part: object) -> Any:
    if isinstance(part, Image):
        return {"type": "image_url", "image_url": {"url": part.url}}
    return {"type": "text", "text": part} if isinstance(part, str) else part


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def without_reply(message: Message) -> Message:
    return {key: value for key, value in message.items() if key != REPLY} if REPLY in message else message


def parts_of(message: Message) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else [_part(_text(content))] if content else []


def text_of(message: Message) -> str:
    return "".join(part.get("text", "") for part in parts_of(message))


def image_of(part: Mapping[str, Any]) -> str | None:
    """The address, if this part is an image."""
    image = part.get("image_url") if part.get("type") == "image_url" else None
    return image["url"] if isinstance(image, Mapping) else image


def split_data_url(url: str) -> tuple[str, str] | None:
    """The media type and the base64 text."""
    head, _, data = url.partition(",")
    return (head.removeprefix("data:").partition(";")[0], data) if url.startswith("data:") else None


def split_system(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """The system messages and the others."""
    roles = ("system", "developer")
    return [each for each in messages if each.get("role") in roles], [
        each for each in messages if each.get("role") not in roles
    ]


def for_display(message: Message) -> Message:
    """As a report keeps it: without the bytes of its images."""
    message = without_reply(message)
    if not isinstance(message.get("content"), list):
        return message
    shown = [
        {**part, "image_url": {"url": clip(url, 200)}}
        if isinstance(part, Mapping) and (url := image_of(part))
        else part
        for part in message["content"]
    ]
    return {**message, "content": shown}
