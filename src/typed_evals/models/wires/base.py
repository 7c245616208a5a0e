"""What every wire format has. Wires do no I/O: they turn settings into a body, and a reply into a `Completion`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from typed_evals.core.errors import FormatError, SetupError
from typed_evals.core.records import ToolCall, Usage
from typed_evals.core.strict_json import parse_json
from typed_evals.models.completion import Completion, TokenLogprob
from typed_evals.models.messages import Message
from typed_evals.models.schemas import to_schema

Body = dict[str, Any]


class Wire(ABC):
    title: ClassVar[str]
    path: ClassVar[str]
    """After the base address. `{model}` and `{version}` are filled in."""
    names: ClassVar[Mapping[str, str]]
    """For each setting that the API has, its place in the body, as in `generationConfig.topK`."""
    is_embedding: ClassVar[bool] = False
    may_hide_truncation: ClassVar[bool] = False
    """Some servers of this API call a reply complete when the limit cut it off."""

    def write(self, model: str, messages: list[Message], settings: Mapping[str, Any]) -> Body:
        body = self.begin(model, messages)
        for name, value in settings.items():
            if name in self.names:
                *parents, key = self.names[name].split(".")
                place = body
                for parent in parents:
                    place = place.setdefault(parent, {})
                place[key] = self.translate(name, value, place)
        return merged(body, settings["extra_body"]) if "extra_body" in settings else body

    @abstractmethod
    def begin(self, model: str, messages: list[Message]) -> Body:
        """The body without settings."""

    def translate(self, name: str, value: Any, place: Body) -> Any:
        """A setting's value in the API's form. Whatever must go with it is added to `place`."""
        return value

    @abstractmethod
    def read(self, reply: Any) -> Completion:
        """Raises `LookupError`, `TypeError` or `AttributeError` if the reply has another form."""


def merged(body: Mapping[str, Any], extra: Mapping[str, Any]) -> Body:
    result = dict(body)
    for key, value in extra.items():
        both_nest = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_nest else value
    return result


def same_names(*names: str, within: str = "") -> dict[str, str]:
    return {name: within + name for name in names}


def as_list(stop: Any) -> list[str]:
    return [stop] if isinstance(stop, str) else list(stop)


def function_of(tool: Any) -> Body | None:
    """The name, description and parameters of a function tool; `None` for a tool that only its own API knows."""
    if not isinstance(tool, Mapping):
        raise SetupError(f'A tool looks like {{"name": ..., "description": ..., "parameters": ...}}, not {tool!r}.')
    function = dict(tool.get("function", tool))
    if function.pop("type", "function") != "function" or "name" not in function:
        return None
    if (parameters := function.pop("input_schema", function.get("parameters"))) is not None:
        function["parameters"] = to_schema(parameters)
    return function


def chosen_tool(choice: Any) -> str | None:
    """The name, if the choice is of one function."""
    if isinstance(choice, str):
        return None if choice in ("auto", "none", "required") else choice
    name: str | None = choice.get("function", {}).get("name")
    return name


def read_arguments(arguments: Any) -> Any:
    try:
        return parse_json(arguments) if isinstance(arguments, str) else arguments
    except FormatError:
        return arguments


def read_tool_call(name: Any, arguments: Any, call_id: Any) -> ToolCall:
    return ToolCall(string(name), read_arguments(arguments), string(call_id) or None)


def string(value: Any) -> str:
    """Absent text is empty."""
    if value is not None and not isinstance(value, str):
        raise TypeError(f"expected text, got {type(value).__name__}")
    return value or ""


def count(source: Any, *paths: str) -> int | None:
    """The sum of the counts that are there. A path is a key or `key.key`."""
    total = None
    for path in paths:
        value = source
        for key in path.split("."):
            value = value.get(key) if type(value) is dict else None
        if type(value) in (int, float) and value >= 0:
            total = (total or 0) + int(value)
    return total


def read_logprobs(tokens: Any) -> tuple[TokenLogprob, ...] | None:
    if not tokens:
        return None
    return tuple(
        TokenLogprob(
            each["token"], each["logprob"], {top["token"]: top["logprob"] for top in each.get("top_logprobs") or ()}
        )
        for each in tokens
    )


def embeddings(vectors: list[Any], input_tokens: int | None, reply: Any) -> Completion:
    if not all(type(vector) is list and vector and set(map(type, vector)) <= {int, float} for vector in vectors):
        raise TypeError("an embedding is not a list of numbers")
    usage = Usage(1, input_tokens, None if input_tokens is None else 0)
    return Completion(usage=usage, model=string(reply.get("model")), vectors=tuple(vectors))
