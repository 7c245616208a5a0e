"""Anthropic's Messages API."""

from typing import Any, ClassVar

from typed_evals.core.records import Usage
from typed_evals.models.completion import Completion
from typed_evals.models.faults import Fault
from typed_evals.models.messages import REPLY, Message, image_of, parts_of, split_data_url, split_system, text_of
from typed_evals.models.schemas import for_anthropic, to_schema
from typed_evals.models.wires.base import (
    Body,
    Wire,
    as_list,
    chosen_tool,
    count,
    function_of,
    read_arguments,
    read_tool_call,
    same_names,
    string,
)

_REQUIRED_MAX_TOKENS = 4096
_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "content_filter",
}


def _block(part: Any) -> Any:
    if (url := image_of(part)) is None:
        return part
    inline = split_data_url(url)
    source = {"type": "base64", "media_type": inline[0], "data": inline[1]} if inline else {"type": "url", "url": url}
    return {"type": "image", "source": source}


def _turn(message: Message) -> Message:
    role, content = message.get("role"), message.get("content")
    if (reply := message.get(REPLY)) and reply.get("type") == "message":
        return {"role": role, "content": reply["content"]}
    if role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.get("tool_call_id"), "content": text_of(message)}
        return {"role": "user", "content": [result]}
    uses = [
        {"type": "tool_use", "id": call.get("id"), "name": used["name"], "input": read_arguments(used["arguments"])}
        for call in message.get("tool_calls") or ()
        if (used := call["function"])
    ]
    is_plain = isinstance(content, str) and not uses
    return {"role": role, "content": content if is_plain else [*map(_block, parts_of(message)), *uses]}


def _tool(tool: Any) -> Any:
    if (function := function_of(tool)) is None:
        return tool
    function["input_schema"] = function.pop("parameters", {"type": "object", "properties": {}})
    return function


class Messages(Wire):
    title = "Anthropic's Messages API"
    path = "v1/messages"
    names: ClassVar = {
        **same_names("temperature", "top_p", "top_k", "max_tokens", "tools", "tool_choice"),
        "stop": "stop_sequences",
        "reasoning_effort": "output_config.effort",
        "schema": "output_config.format",
    }

    def begin(self, model: str, messages: list[Message]) -> Body:
        system, turns = split_system(messages)
        body = {"model": model, "max_tokens": _REQUIRED_MAX_TOKENS, "messages": list(map(_turn, turns))}
        if len(system) == 1:
            body["system"] = system[0].get("content")
        elif system:
            body["system"] = [part for message in system for part in parts_of(message)]
        return body

    def translate(self, name: str, value: Any, place: Body) -> Any:
        if name == "schema":
            return {"type": "json_schema", "schema": for_anthropic(to_schema(value))}
        if name == "tools":
            return list(map(_tool, value))
        if name == "tool_choice" and (chosen := chosen_tool(value)):
            return {"type": "tool", "name": chosen}
        if name == "tool_choice" and isinstance(value, str):
            return {"type": "any" if value == "required" else value}
        return as_list(value) if name == "stop" else value

    def read(self, reply: Any) -> Completion:
        blocks, reason, usage = reply["content"], string(reply.get("stop_reason")), reply.get("usage")
        if reason == "schema_enforcement_failed":
            raise Fault("could not hold its reply to the schema", may_retry=True, is_billed=True)
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        refusal = None
        if reason == "refusal":
            refusal = string((reply.get("stop_details") or {}).get("explanation")) or text or "The model declined."
        return Completion(
            text,
            tuple(read_tool_call(b["name"], b["input"], b.get("id")) for b in blocks if b["type"] == "tool_use"),
            _FINISH_REASONS.get(reason, reason) or None,
            Usage(
                1,
                count(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
                count(usage, "output_tokens"),
                count(usage, "cache_read_input_tokens"),
                count(usage, "output_tokens_details.thinking_tokens"),
            ),
            refusal,
            "\n".join(block["thinking"] for block in blocks if block["type"] == "thinking") or None,
            string(reply.get("model")),
            cache_write_tokens=count(usage, "cache_creation_input_tokens") or 0,
        )
