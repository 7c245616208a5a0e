"""Google's Gemini API."""

from typing import Any, ClassVar

from typed_evals.core.records import Usage
from typed_evals.models.completion import Completion, TokenLogprob
from typed_evals.models.faults import Fault
from typed_evals.models.messages import REPLY, Message, image_of, parts_of, split_data_url, split_system, text_of
from typed_evals.models.schemas import for_gemini, to_schema
from typed_evals.models.wires.base import (
    Body,
    Wire,
    as_list,
    chosen_tool,
    count,
    embeddings,
    function_of,
    read_arguments,
    read_tool_call,
    string,
)

_FILTERS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "LANGUAGE")
_FINISH_REASONS = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"} | dict.fromkeys(
    _FILTERS, "content_filter"
)
_GENERATION = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "max_tokens": "maxOutputTokens",
    "stop": "stopSequences",
    "seed": "seed",
    "frequency_penalty": "frequencyPenalty",
    "presence_penalty": "presencePenalty",
    "reasoning_effort": "thinkingConfig.thinkingLevel",
    "top_logprobs": "logprobs",
    "schema": "responseJsonSchema",
}


def _part(part: Any) -> Any:
    if (url := image_of(part)) is None:
        return {"text": part["text"]} if part.get("type") == "text" else part
    inline = split_data_url(url)
    return {"inlineData": {"mimeType": inline[0], "data": inline[1]}} if inline else {"fileData": {"fileUri": url}}


def _parts(message: Message) -> list[Any]:
    if (reply := message.get(REPLY)) and reply.get("candidates"):
        return list(reply["candidates"][0].get("content", {}).get("parts", ()))
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    return [
        *(message.get("parts") or map(_part, parts_of(message))),
        *({"functionCall": {"name": call["name"], "args": read_arguments(call["arguments"])}} for call in calls),
    ]


def _contents(turns: list[Message]) -> list[Any]:
    contents: list[Any] = []
    called: dict[Any, str] = {}
    for turn in turns:
        called.update((call.get("id"), call["function"]["name"]) for call in turn.get("tool_calls") or ())
        if turn.get("role") != "tool":
            role = "model" if turn.get("role") in ("assistant", "model") else "user"
            contents.append({"role": role, "parts": _parts(turn)})
            continue
        # The results of one turn's calls must come together.
        if not contents or not any("functionResponse" in part for part in contents[-1]["parts"]):
            contents.append({"role": "user", "parts": []})
        name = turn.get("name") or called.get(turn.get("tool_call_id"))
        contents[-1]["parts"].append({"functionResponse": {"name": name, "response": {"output": text_of(turn)}}})
    return contents


def _tools(tools: Any) -> list[Any]:
    functions = [function for tool in tools if (function := function_of(tool))]
    for function in functions:
        function.pop("strict", None)
        if "parameters" in function:
            function["parametersJsonSchema"] = function.pop("parameters")
    return [{"functionDeclarations": functions}] * bool(functions) + [tool for tool in tools if not function_of(tool)]


def _logprobs(result: Any) -> tuple[TokenLogprob, ...] | None:
    if not result:
        return None
    tops = [
        {each["token"]: each.get("logProbability", 0.0) for each in step["candidates"]}
        for step in result.get("topCandidates", ())
    ]
    return tuple(
        TokenLogprob(chosen["token"], chosen.get("logProbability", 0.0), tops[place] if place < len(tops) else {})
        for place, chosen in enumerate(result.get("chosenCandidates", ()))
    )


class GenerateContent(Wire):
    title = "the Gemini API"
    path = "{version}/models/{model}:generateContent"
    names: ClassVar = {
        **{name: f"generationConfig.{key}" for name, key in _GENERATION.items()},
        "tools": "tools",
        "tool_choice": "toolConfig.functionCallingConfig",
    }

    def begin(self, model: str, messages: list[Message]) -> Body:
        system, turns = split_system(messages)
        body: Body = {"contents": _contents(turns)}
        if system:
            body["systemInstruction"] = {"parts": [part for message in system for part in _parts(message)]}
        return body

    def translate(self, name: str, value: Any, place: Body) -> Any:
        if name == "schema":
            place["responseMimeType"] = "application/json"
            return for_gemini(to_schema(value))
        if name == "tools":
            return _tools(value)
        if name == "tool_choice" and (chosen := chosen_tool(value)):
            return {"mode": "ANY", "allowedFunctionNames": [chosen]}
        if name == "tool_choice" and isinstance(value, str):
            return {"mode": "ANY" if value == "required" else value.upper()}
        if name == "top_logprobs":
            place["responseLogprobs"] = True
        return as_list(value) if name == "stop" else value

    def read(self, reply: Any) -> Completion:
        counts, model = reply.get("usageMetadata"), string(reply.get("modelVersion"))
        input_tokens = count(counts, "promptTokenCount", "toolUsePromptTokenCount")
        # Gemini leaves out a count of zero.
        output_tokens = count(counts, "candidatesTokenCount", "thoughtsTokenCount") or (input_tokens and 0)
        usage = Usage(
            1,
            input_tokens,
            output_tokens,
            count(counts, "cachedContentTokenCount"),
            count(counts, "thoughtsTokenCount"),
        )
        if blocked := (reply.get("promptFeedback") or {}).get("blockReason"):
            return Completion("", (), "content_filter", usage, f"A filter blocked the prompt: {blocked}.", model=model)
        candidate = reply["candidates"][0]
        reason, parts = string(candidate.get("finishReason")), (candidate.get("content") or {}).get("parts") or ()
        if reason == "MALFORMED_RESPONSE" or (not parts and reason in ("", "OTHER")):
            raise Fault(f"broke off its reply: {reason or 'no reason given'}", may_retry=True, is_billed=True)
        called = [part["functionCall"] for part in parts if "functionCall" in part]
        calls = tuple(
            read_tool_call(each["name"], each.get("args", {}), each.get("id") or each["name"]) for each in called
        )
        return Completion(
            "".join(part.get("text", "") for part in parts if not part.get("thought")),
            calls,
            "tool_calls" if calls and reason == "STOP" else _FINISH_REASONS.get(reason, reason) or None,
            usage,
            f"A filter blocked the reply: {reason}." if reason in _FILTERS else None,
            "".join(part.get("text", "") for part in parts if part.get("thought")) or None,
            model,
            logprobs=_logprobs(candidate.get("logprobsResult")),
        )


class EmbedContents(Wire):
    title = "Gemini's embeddings API"
    path = "{version}/models/{model}:batchEmbedContents"
    names: ClassVar = {"dimensions": "outputDimensionality"}
    is_embedding = True

    def write(self, model: str, messages: list[Message], settings: Any) -> Body:
        write_one = super().write
        return {"requests": [write_one(model, [message], settings) for message in messages]}

    def begin(self, model: str, messages: list[Message]) -> Body:
        return {"model": f"models/{model}", "content": {"parts": _parts(messages[0])}}

    def read(self, reply: Any) -> Completion:
        vectors = [each["values"] for each in reply["embeddings"]]
        return embeddings(vectors, count(reply.get("usageMetadata"), "promptTokenCount"), reply)
