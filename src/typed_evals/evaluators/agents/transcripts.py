"""Reads tool calls from a transcript, in the shapes that the vendors' SDKs and the agent frameworks use."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any, TypeGuard

from msgspec import Struct

from typed_evals.core.errors import EvaluatorError, FormatError
from typed_evals.core.missing import MISSING
from typed_evals.core.scope import current_recorder
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import preview, shallow, to_json_data

RECORDED = "transcript"
"""The attribute under which `record_transcript` keeps what it read."""

_CALL_LISTS = ("tool_calls", "tools_called", "toolCalls", "invalid_tool_calls")
_MESSAGE_LISTS = ("messages", "transcript")
_ARGUMENT_KEYS = ("arguments", "args", "input", "kwargs", "input_parameters")
_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
_RESULT_KEYS = ("content", "output", "response", "result")
_CALL_WRAPPERS = ("function", "custom", "function_call", "functionCall", "toolUse")
_RESULT_WRAPPERS = ("function_response", "functionResponse", "toolResult")
_CALL_TYPES = {
    *("function_call", "custom_tool_call", "mcp_call"),  # OpenAI
    *("tool_use", "server_tool_use", "mcp_tool_use"),  # Anthropic
    *("tool-call", "builtin-tool-call", "tool_call"),  # Pydantic AI, Vercel, OpenTelemetry
}
_RESULT_TYPES = ("_call_output", "tool_result", "tool-result", "tool-return", "retry-prompt", "tool_call_response")
_OUTPUT_TOOL = re.compile("final_result(_.+)?")
"""Pydantic AI has the model deliver a typed answer by calling a tool that does not exist."""
_MODEL_ROLES = ("assistant", "model", "ai", "response")
_ROLES = (*_MODEL_ROLES, "user", "human", "system", "developer", "tool", "function", "request")


class ToolUse(Struct, omit_defaults=True):
    """One call of a tool, and what came of it. `MISSING` is "not recorded"."""

    name: str
    arguments: Any = MISSING
    """Parsed JSON, or the text as it came when it was not valid JSON."""
    result: Any = MISSING
    failed: bool = False
    id: str | None = None
    span_name: str | None = None


class Transcript(Struct):
    calls: list[ToolUse]
    model_requests: int | None = None
    """The turns of the model; `None` for a bare list of calls."""


def record_transcript(transcript: Any) -> None:
    """Inside a task: hand over the agent's messages or tool calls, so that the output can be just the answer.

    A second call adds to the first. Outside a run it does nothing.
    """
    if (recorder := current_recorder.get()) is None:
        return
    if not _is_recorded(kept := recorder.attributes.get(RECORDED)):
        kept = {"tool_calls": [], "model_requests": 0}
    read = Transcript([]) if shallow(transcript) == [] else read_transcript(transcript, kept["tool_calls"])
    if read is None:
        raise TypeError(f"record_transcript needs messages or tool calls, not {preview(transcript)}.")
    kept["tool_calls"] += (
        {key: to_json_data(value) for key, value in shallow(call).items() if value is not MISSING}
        for call in read.calls
    )
    counts = (kept["model_requests"], read.model_requests)
    kept["model_requests"] = None if None in counts else sum(filter(None, counts))
    recorder.attributes[RECORDED] = kept


def _is_recorded(attribute: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(attribute, dict) and attribute.keys() == {"tool_calls", "model_requests"}


def recorded_transcript(attributes: dict[str, Any]) -> Transcript | None:
    if _is_recorded(kept := attributes.get(RECORDED)):
        return Transcript([ToolUse(**call) for call in kept["tool_calls"]], kept["model_requests"])
    return read_transcript(kept)


def read_transcript(value: Any, earlier: Sequence[dict[str, Any]] = ()) -> Transcript | None:
    """`None` if the value is no transcript. Raises `EvaluatorError` if it holds a call that cannot be read.

    A result whose call is among the `earlier` recorded ones is written there.
    """
    if callable(new_messages := getattr(value, "new_messages", None)):  # The result of a Pydantic AI run.
        value = new_messages()
    elif isinstance(value, str | bytes) and value.lstrip()[:1] in ("[", "{", b"[", b"{"):
        value = parse_arguments(value)
    reader = _Reader(earlier)
    return Transcript(reader.finish(), reader.turns if reader.saw_messages else None) if reader.read(value) else None


def parse_arguments(arguments: Any) -> Any:
    if arguments is None or arguments == "":
        return {}
    try:
        return parse_json(arguments) if isinstance(arguments, str | bytes) else arguments
    except FormatError:
        return arguments


def _fields(value: Any) -> dict[str, Any]:
    opened = shallow(value)
    return opened if type(opened) is dict else {}


def _items(value: Any) -> list[Any]:
    opened = shallow(value)
    return opened if type(opened) is list else []


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _kind(fields: dict[str, Any]) -> str:
    return str(_first(fields, ("part_kind", "type")) or "")


def _name(fields: dict[str, Any]) -> Any:
    return _first(fields, ("name", "tool_name", "toolName"))


def _role(fields: dict[str, Any]) -> str | None:
    role = shallow(_first(fields, ("role", "kind", "type")))
    has_body = fields.keys() & {"content", "parts", "function_call", *_CALL_LISTS}
    return role if role in _ROLES and has_body else None


def _is_bare_call(fields: dict[str, Any]) -> bool:
    """`input` beside `name` is too common in ordinary answers to mark a call."""
    return "name" in fields and not _kind(fields) and bool(fields.keys() & set(_ARGUMENT_KEYS) - {"input"})


class _Reader:
    """Each method returns whether it recognised what it was given."""

    def __init__(self, earlier: Sequence[dict[str, Any]]) -> None:
        self._earlier = earlier
        self.calls: list[ToolUse] = []
        self.turns = 0
        self.saw_messages = False
        self._model_is_speaking = False
        self._unanswered: defaultdict[str, deque[ToolUse]] = defaultdict(deque)
        self._not_tools: set[int] = set()

    def finish(self) -> list[ToolUse]:
        return [call for call in self.calls if id(call) not in self._not_tools]

    def read(self, value: Any) -> bool:
        if items := list(map(_fields, _items(value))):
            among_calls = any(map(_is_bare_call, items))
            return sum(self._item(item, among_calls) for item in items) > 0
        fields = _fields(value)
        if _role(fields) is None:
            if any(type(shallow(fields.get(key))) is list for key in _CALL_LISTS):
                self._listed_calls(fields)
                return True
            for messages in _messages_inside(fields):
                if self.read(messages):
                    return True
        return self._item(fields)

    def _item(self, fields: dict[str, Any], among_calls: bool = False) -> bool:
        if (role := _role(fields)) is not None:
            self._message(role, fields)
            return True
        if fields.keys() >= {"text", "tool_calls"}:  # A `Completion`.
            self._message("assistant", fields)
            return True
        if _is_bare_call(fields) or (among_calls and not _kind(fields)):
            self._call(fields)
            return True
        return self._part(fields)

    def _message(self, role: str, fields: dict[str, Any]) -> None:
        self.saw_messages = True
        if role in _MODEL_ROLES:
            # The Responses API lists one reply as several items.
            self._turn(continues=fields.get("type") == "message" and "stop_reason" not in fields)
        self._model_is_speaking = role in _MODEL_ROLES
        listed = self._listed_calls(fields)
        if fields.get("function_call"):
            self._call(_fields(fields["function_call"]))
        parts = [_fields(part) for part in _items(_first(fields, ("parts", "content")))]
        # LangChain repeats the calls that it lists among the content.
        has_parts = not listed and sum(map(self._part, parts)) > 0
        if role in ("tool", "function") and not has_parts:
            self._result(fields)

    def _turn(self, *, continues: bool) -> None:
        self.turns += not (continues and self._model_is_speaking)
        self._model_is_speaking = True

    def _listed_calls(self, fields: dict[str, Any]) -> bool:
        calls = [call for key in _CALL_LISTS for call in _items(fields.get(key))]
        for call in calls:
            self._call({"name": call} if isinstance(call, str) else _fields(call))
        return bool(calls)

    def _part(self, fields: dict[str, Any]) -> bool:
        kind = _kind(fields)
        if kind in _CALL_TYPES or _name(_fields(_first(fields, _CALL_WRAPPERS))):
            if "call_id" in fields:
                self._turn(continues=True)
            self._call(fields)
        elif kind.endswith(_RESULT_TYPES) or _first(fields, _RESULT_WRAPPERS):
            self._model_is_speaking = self._model_is_speaking and not kind.endswith("_call_output")
            self._result({**fields, **_fields(_first(fields, _RESULT_WRAPPERS))})
        elif kind.endswith("_call") and fields.keys() & {"id", "call_id"} and "status" in fields:
            self._call({"name": kind.removesuffix("_call"), **fields})  # A tool that OpenAI hosts, such as web search.
        else:
            return False
        return True

    def _call(self, outer: dict[str, Any]) -> None:
        inner = _fields(_first(outer, _CALL_WRAPPERS))
        fields = {**outer, **{key: value for key, value in inner.items() if value is not None or key not in outer}}
        if not isinstance(name := _name(fields), str):
            raise EvaluatorError(f"The transcript holds a tool call with no name: {preview(outer)}.")
        call = ToolUse(name, id=_first(fields, _ID_KEYS), failed=_has_failed(fields))
        if inner or fields.keys() & set(_ARGUMENT_KEYS):
            call.arguments = parse_arguments(_first(fields, _ARGUMENT_KEYS))
        if (result := _first(fields, ("result", "output"))) is not None:
            call.result = result
        if _kind(fields) == "tool-call" and "part_kind" in fields and _OUTPUT_TOOL.fullmatch(name):
            self._not_tools.add(id(call))
        self.calls.append(call)
        self._unanswered[str(call.id or name)].append(call)

    def _result(self, fields: dict[str, Any]) -> None:
        waiting = self._unanswered[str(_first(fields, _ID_KEYS))] or self._unanswered[str(_name(fields))]
        if waiting:
            call = waiting.popleft()
            call.result, call.failed = _first(fields, _RESULT_KEYS), _has_failed(fields)
            if fields.get("outcome") == "skipped" or call.result == "Final result processed.":
                self._not_tools.add(id(call))
        elif call_data := self._earlier_call(fields):
            call_data.update(result=to_json_data(_first(fields, _RESULT_KEYS)), failed=_has_failed(fields))
        elif not self.calls and _kind(fields) != "retry-prompt":
            raise EvaluatorError(
                f"The transcript holds a tool's result, but no call that could be read: {preview(fields)}. "
                'List the calls as `tool_calls`, each with "name" and "arguments".'
            )

    def _earlier_call(self, result: dict[str, Any]) -> dict[str, Any] | None:
        keys = (_first(result, _ID_KEYS), _name(result))
        unanswered = (call for call in reversed(self._earlier) if "result" not in call)
        return next((call for call in unanswered if (call["id"] or call["name"]) in keys), None)


def _messages_inside(fields: dict[str, Any]) -> Iterator[Any]:
    """Where the messages may be in an agent's state or a vendor's whole reply."""
    yield from (fields[key] for key in _MESSAGE_LISTS if key in fields)
    for choice in map(_fields, _items(_first(fields, ("choices", "candidates")))[:1]):
        yield _first(choice, ("message", "content"))
    if fields.get("object") == "response":
        yield fields.get("output")


def _has_failed(fields: dict[str, Any]) -> bool:
    return (
        _kind(fields) == "retry-prompt"
        or bool(fields.get("is_error") or fields.get("failed") or fields.get("error"))
        or bool(_fields(fields.get("response")).get("error"))
        or fields.get("status") in ("error", "failed")
        or fields.get("outcome") not in (None, "success")
    )
