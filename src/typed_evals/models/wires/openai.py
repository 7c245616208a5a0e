"""OpenAI's chat completions, text completions and embeddings, which most other hosts speak too."""

from typing import Any, ClassVar

from typed_evals.core.records import ToolCall, Usage
from typed_evals.models.completion import Completion, TokenLogprob
from typed_evals.models.faults import Fault
from typed_evals.models.messages import Message, text_of, without_reply
from typed_evals.models.schemas import for_openai, to_schema
from typed_evals.models.wires.base import (
    Body,
    Wire,
    chosen_tool,
    count,
    embeddings,
    function_of,
    read_logprobs,
    read_tool_call,
    same_names,
    string,
)

_SAMPLING = same_names("temperature", "top_p", "top_k", "max_tokens", "stop", "seed")
_PENALTIES = same_names("frequency_penalty", "presence_penalty")
_FINISH_REASONS = {"function_call": "tool_calls", "max_tokens": "length", "model_length": "length", "eos": "stop"}


def _usage(reply: Any) -> Usage:
    usage = reply.get("usage") or {}
    cost = usage.get("cost")  # OpenRouter says what it charged.
    return Usage(
        1,
        count(usage, "prompt_tokens"),
        count(usage, "completion_tokens"),
        count(usage, "prompt_tokens_details.cached_tokens"),
        count(usage, "completion_tokens_details.reasoning_tokens"),
        cost if isinstance(cost, int | float) and cost >= 0 else None,
    )


def _finish_reason(choice: Any) -> str | None:
    reason = string(choice.get("finish_reason"))
    if reason in ("error", "insufficient_system_resource") or choice.get("error"):
        raise Fault(f"broke off its reply: {choice.get('error') or reason}", may_retry=True, is_billed=True)
    return _FINISH_REASONS.get(reason, reason) or None


def _refusal(finish_reason: str | None) -> str | None:
    return "A content filter blocked the reply." if finish_reason == "content_filter" else None


class Chat(Wire):
    title = "the chat completions API"
    path = "chat/completions"
    names: ClassVar = {
        **_SAMPLING,
        **_PENALTIES,
        **same_names("reasoning_effort", "top_logprobs", "tools", "tool_choice"),
        "schema": "response_format",
    }

    def begin(self, model: str, messages: list[Message]) -> Body:
        return {"model": model, "messages": list(map(without_reply, messages))}

    def translate(self, name: str, value: Any, place: Body) -> Any:
        if name == "schema":
            return {"type": "json_schema", "json_schema": for_openai(to_schema(value))}
        if name == "tools":
            return chat_tools(value)
        if name == "tool_choice" and (chosen := chosen_tool(value)):
            return {"type": "function", "function": {"name": chosen}}
        if name == "top_logprobs":
            place["logprobs"] = True
        return value

    def read(self, reply: Any) -> Completion:
        choice = reply["choices"][0]
        finish_reason, message = _finish_reason(choice), choice["message"]
        content = message.get("content")
        calls = message.get("tool_calls") or ([{"function": old}] if (old := message.get("function_call")) else ())
        if not (finish_reason or calls or content is not None or message.get("refusal")):
            raise KeyError("content")
        return Completion(
            text_of(message) if type(content) is list else string(content),
            tuple(map(read_chat_tool_call, calls)),
            finish_reason,
            _usage(reply),
            string(message.get("refusal")) or _refusal(finish_reason),
            string(message.get("reasoning_content") or message.get("reasoning")) or None,
            string(reply.get("model")),
            logprobs=read_logprobs((choice.get("logprobs") or {}).get("content")),
            cache_write_tokens=count(reply.get("usage"), "prompt_tokens_details.cache_write_tokens") or 0,
        )


def chat_tools(tools: Any) -> list[Any]:
    return [{"type": "function", "function": each} if (each := function_of(tool)) else tool for tool in tools]


def read_chat_tool_call(call: Any) -> ToolCall:
    called = call.get("function") or call["custom"]
    return read_tool_call(called["name"], called.get("arguments", called.get("input")), call.get("id"))


class NewerChat(Chat):
    """OpenAI's reasoning models refuse `max_tokens`, while other hosts ignore or refuse its successor."""

    names: ClassVar = {**Chat.names, "max_tokens": "max_completion_tokens"}


class TextCompletion(Wire):
    title = "the text completions API"
    path = "completions"
    names: ClassVar = {**_SAMPLING, **_PENALTIES, "top_logprobs": "logprobs"}

    def begin(self, model: str, messages: list[Message]) -> Body:
        return {"model": model, "prompt": "\n\n".join(map(text_of, messages))}

    def read(self, reply: Any) -> Completion:
        choice = reply["choices"][0]
        finish_reason, found = _finish_reason(choice), choice.get("logprobs") or {}
        logprobs = tuple(map(TokenLogprob, found.get("tokens") or (), found.get("token_logprobs") or ()))
        return Completion(
            string(choice["text"]),
            finish_reason=finish_reason,
            usage=_usage(reply),
            refusal=_refusal(finish_reason),
            model=string(reply.get("model")),
            logprobs=logprobs or None,
        )


class Embedding(Wire):
    title = "the embeddings API"
    path = "embeddings"
    names: ClassVar = same_names("dimensions")
    is_embedding = True

    def begin(self, model: str, messages: list[Message]) -> Body:
        return {"model": model, "input": list(map(text_of, messages))}

    def read(self, reply: Any) -> Completion:
        ordered = sorted(reply["data"], key=lambda item: item.get("index", 0))
        return embeddings([item["embedding"] for item in ordered], count(reply.get("usage"), "prompt_tokens"), reply)
