"""Ollama's own API, which has options that its OpenAI-compatible one lacks, such as the context size."""

from typing import Any, ClassVar

from typed_evals.core.errors import SetupError
from typed_evals.core.records import Usage
from typed_evals.models.completion import Completion
from typed_evals.models.messages import Message, image_of, parts_of, split_data_url, split_system, text_of
from typed_evals.models.schemas import to_schema
from typed_evals.models.wires.base import Body, Wire, as_list, count, embeddings, read_arguments, same_names, string
from typed_evals.models.wires.openai import chat_tools, read_chat_tool_call

_NAMES = {
    **same_names("temperature", "top_p", "top_k", "stop", "seed", within="options."),
    **same_names("frequency_penalty", "presence_penalty", within="options."),
    "max_tokens": "options.num_predict",
    "reasoning_effort": "think",
    "schema": "format",
}


def _images(messages: list[Message]) -> Body:
    images = [url for message in messages for part in parts_of(message) if (url := image_of(part))]
    inline = [found[1] for url in images if (found := split_data_url(url))]
    if len(inline) < len(images):
        raise SetupError("Ollama does not fetch images. Use `Image.from_file` or `Image.from_bytes`.")
    return {"images": inline} if inline else {}


def _turn(message: Message) -> Message:
    kept: Message = {key: message[key] for key in ("role", "images", "tool_name") if key in message}
    turn: Message = {**kept, "content": text_of(message), **_images([message])}
    if calls := [call["function"] for call in message.get("tool_calls") or ()]:
        turn["tool_calls"] = [{"function": {**call, "arguments": read_arguments(call["arguments"])}} for call in calls]
    return turn


class Chat(Wire):
    title = "Ollama's chat API"
    path = "api/chat"
    names: ClassVar = {**_NAMES, "tools": "tools"}

    def begin(self, model: str, messages: list[Message]) -> Body:
        return {"model": model, "messages": list(map(_turn, messages)), "stream": False}

    def translate(self, name: str, value: Any, place: Body) -> Any:
        translators: dict[str, Any] = {"schema": to_schema, "tools": chat_tools, "stop": as_list}
        return translators[name](value) if name in translators else value

    def read(self, reply: Any) -> Completion:
        if reply.get("done") is False:
            raise KeyError("done")
        message = self._message(reply)
        calls = tuple(map(read_chat_tool_call, message.get("tool_calls") or ()))
        reason = string(reply.get("done_reason")) or None
        return Completion(
            string(message["content"]),
            calls,
            "tool_calls" if calls and reason == "stop" else reason,
            Usage(1, count(reply, "prompt_eval_count"), count(reply, "eval_count")),
            reasoning=string(message.get("thinking")) or None,
            model=string(reply.get("model")),
        )

    def _message(self, reply: Any) -> Any:
        return reply["message"]


class Generate(Chat):
    title = "Ollama's completion API"
    path = "api/generate"
    names: ClassVar = _NAMES

    def begin(self, model: str, messages: list[Message]) -> Body:
        system, turns = split_system(messages)
        body = {"model": model, "prompt": "\n\n".join(map(text_of, turns)), "stream": False, **_images(turns)}
        return {**body, "system": "\n\n".join(map(text_of, system))} if system else body

    def _message(self, reply: Any) -> Any:
        return {"content": reply["response"], "thinking": reply.get("thinking")}


class Embed(Wire):
    title = "Ollama's embeddings API"
    path = "api/embed"
    names: ClassVar = same_names("dimensions")
    is_embedding = True

    def begin(self, model: str, messages: list[Message]) -> Body:
        return {"model": model, "input": list(map(text_of, messages))}

    def read(self, reply: Any) -> Completion:
        return embeddings(reply["embeddings"], count(reply, "prompt_eval_count"), reply)
