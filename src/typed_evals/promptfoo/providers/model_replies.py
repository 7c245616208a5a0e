"""A prompt of a config as messages, and a `Completion` as the response that promptfoo's assertions expect."""

from contextlib import suppress
from typing import Any

from typed_evals.core.errors import FormatError
from typed_evals.core.strict_json import parse_json
from typed_evals.models.completion import Completion
from typed_evals.models.messages import Prompt, parts_of
from typed_evals.promptfoo.exchange import Response
from typed_evals.promptfoo.templating.values import to_js_json


def to_prompt(text: str, dialect: str) -> Prompt:
    """A JSON or YAML list of messages is a chat. Anything else is one user message."""
    start, data = text.lstrip()[:7], None
    if start == "- role:":
        from typed_evals.files.yaml_reader import parse_yaml

        data = parse_yaml(text, "the chat prompt")
    elif start.startswith("[") or (start.startswith("{") and dialect == "google"):
        with suppress(FormatError):
            data = parse_json(text)
    if isinstance(data, dict) and isinstance(data.get("contents"), list):
        system = data.get("system_instruction") or data.get("systemInstruction")
        data = (
            [{**system, "role": "system"}] * isinstance(system, dict) + data["contents"] if system else data["contents"]
        )
    marks = {"google": ("role", "parts"), "responses": ("role", "type")}.get(dialect, ("role",))
    is_chat = isinstance(data, list) and all(isinstance(each, dict) and any(map(each.get, marks)) for each in data)
    if dialect == "messages":
        messages = data if is_chat and data else [{"role": "user", "content": text}]
        return [{**message, "content": parts_of(message)} for message in messages]
    return data if is_chat and data else text


def to_response(done: Completion, dialect: str, *, is_json: bool, shows_thinking: bool) -> Response:
    output = _with_tool_calls(done, dialect) if done.tool_calls else done.text or done.refusal or ""
    if is_json and isinstance(output, str):
        with suppress(FormatError):
            output = text if (parsed := parse_json(text := output)) is None else parsed
    if shows_thinking and done.reasoning and isinstance(output, str):
        output = f"Thinking: {done.reasoning}\n\n{output}"
    usage = done.usage
    tokens = {"prompt": usage.input_tokens, "completion": usage.output_tokens, "total": usage.total_tokens}
    return Response(
        output,
        usage.cost,
        {name: count for name, count in tokens.items() if count is not None} or None,
        done.latency * 1000,
        done.finish_reason,
        (done.logprobs and [each.logprob for each in done.logprobs]) or None,
        {"flagged": done.refusal is not None} if done.refusal or dialect in ("chat", "responses", "google") else None,
        is_refusal=True if done.refusal else None,
        cached=done.cached,
    )


def _with_tool_calls(done: Completion, dialect: str) -> Any:
    """Each API's calls keep their own shape, since that is what a config's scripts were written for."""
    reply = done.raw
    if dialect == "messages":
        blocks = [block for block in reply["content"] if block["type"] in ("text", "tool_use")]
        return "\n\n".join(filter(None, (block["text"] if "text" in block else to_js_json(block) for block in blocks)))
    if dialect == "responses":
        calls = [to_js_json(item) for item in reply["output"] if item["type"].endswith(("function_call", "tool_call"))]
        return "\n".join(filter(None, (done.text, *calls)))
    if dialect == "google":
        return [part for part in reply["candidates"][0]["content"]["parts"] if not part.get("thought")]
    if dialect == "ollama":
        tool_calls = [
            {**call, "function": {**call["function"], "arguments": to_js_json(call["function"].get("arguments"))}}
            for call in reply["message"]["tool_calls"]
        ]
        return {"content": done.text, "tool_calls": tool_calls} if done.text.strip() else tool_calls
    message = reply["choices"][0]["message"]
    return message if done.text else message.get("tool_calls") or message["function_call"]
