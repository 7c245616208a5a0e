"""OpenAI's Responses API."""

from collections.abc import Iterator
from typing import Any, ClassVar

from typed_evals.core.records import Usage
from typed_evals.models.completion import Completion
from typed_evals.models.faults import Fault
from typed_evals.models.messages import Message, image_of, text_of, without_reply
from typed_evals.models.schemas import for_openai, to_schema
from typed_evals.models.wires.base import (
    Body,
    Wire,
    chosen_tool,
    count,
    function_of,
    read_logprobs,
    read_tool_call,
    same_names,
    string,
)


def _part(part: Any, role: str) -> Any:
    if url := image_of(part):
        detail = part["image_url"].get("detail", "auto") if isinstance(part["image_url"], dict) else "auto"
        return {"type": "input_image", "image_url": url, "detail": detail}
    if part.get("type") == "text":
        return {**part, "type": "output_text" if role == "assistant" else "input_text"}
    return part


def _items(message: Message) -> Iterator[Any]:
    role, content = message.get("role", ""), message.get("content")
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": text_of(message)}
    elif calls := message.get("tool_calls"):
        if content:
            yield {"role": role, "content": text_of(message)}
        yield from ({"type": "function_call", "call_id": call.get("id"), **call["function"]} for call in calls)
    elif isinstance(content, list):
        yield {**message, "content": [_part(part, role) for part in content]}
    else:
        yield without_reply(message)


class Responses(Wire):
    title = "the Responses API"
    path = "responses"
    may_hide_truncation = True
    names: ClassVar = {
        **same_names("temperature", "top_p", "top_logprobs", "tools", "tool_choice"),
        "max_tokens": "max_output_tokens",
        "reasoning_effort": "reasoning.effort",
        "schema": "text.format",
    }

    def begin(self, model: str, messages: list[Message]) -> Body:
        items = [item for message in messages for item in _items(message)]
        is_text = len(items) == 1 and items[0].get("role") == "user" and isinstance(items[0].get("content"), str)
        # Unless told not to, OpenAI keeps the prompt and the reply.
        return {"model": model, "input": items[0]["content"] if is_text else items, "store": False}

    def translate(self, name: str, value: Any, place: Body) -> Any:
        if name == "schema":
            return {"type": "json_schema", **for_openai(to_schema(value))}
        if name == "tools":
            return [{"type": "function", **each} if (each := function_of(tool)) else tool for tool in value]
        if name == "tool_choice" and (chosen := chosen_tool(value)):
            return {"type": "function", "name": chosen}
        if name == "top_logprobs":
            place["include"] = ["message.output_text.logprobs"]
        return value

    def read(self, reply: Any) -> Completion:
        status, items = reply.get("status") or "completed", reply["output"]
        if status not in ("completed", "incomplete"):
            raise Fault(f"left its response {status}", may_retry=status == "failed", is_billed=True)
        answers = [item for item in items if item["type"] == "message" and item.get("phase") != "commentary"]
        parts = [part for answer in answers for part in answer["content"]]
        thoughts = [item for item in items if item["type"] == "reasoning"]
        reasoning = [part["text"] for each in thoughts for part in each.get("summary") or each.get("content") or ()]
        calls = tuple(
            read_tool_call(item["name"], item.get("arguments", item.get("input")), item.get("call_id"))
            for item in items
            if item["type"] in ("function_call", "custom_tool_call")
        )
        finish_reason = "tool_calls" if calls else "stop"
        refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
        if status == "incomplete":
            is_filtered = (reply.get("incomplete_details") or {}).get("reason") == "content_filter"
            finish_reason = "content_filter" if is_filtered else "length"
            refusal = refusal or "A content filter blocked the reply." * is_filtered
        usage = reply.get("usage")
        return Completion(
            "".join(part["text"] for part in parts if part["type"] == "output_text"),
            calls,
            finish_reason,
            Usage(
                1,
                count(usage, "input_tokens"),
                count(usage, "output_tokens"),
                count(usage, "input_tokens_details.cached_tokens"),
                count(usage, "output_tokens_details.reasoning_tokens"),
            ),
            refusal or None,
            "\n".join(reasoning) or None,
            string(reply.get("model")),
            logprobs=read_logprobs([token for part in parts for token in part.get("logprobs") or ()]),
            cache_write_tokens=count(usage, "input_tokens_details.cache_write_tokens") or 0,
        )
