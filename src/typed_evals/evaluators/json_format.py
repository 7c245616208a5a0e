"""Whether an output is or holds JSON, and whether that fits a JSON Schema."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from typed_evals.core.result import Result, result_of
from typed_evals.core.values import is_model_class, preview
from typed_evals.evaluators.json_schemas import refuse_unknown_words, schema_mismatches, schema_text
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, written_text
from typed_evals.evaluators.results import wrong_format

_FIRST_WINDOW = 1024
_LONGEST_LITERAL = 12


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def read_json(text: str) -> Any:
    """What the JSON grammar allows, repeated keys included. Raises `ValueError`."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def find_json(text: str) -> Iterator[Any]:
    """The objects and arrays that stand in a text. A part of a broken one does not count, nor does `[1]` in prose."""
    opener, closers, position = re.compile(r"[{\[]"), None, 0
    while found := opener.search(text, position):
        start = found.start()
        value, position = _value_at(text, start)
        if value is None:
            if re.compile(r"""[\[\s]{0,20}\{\s*(?:["']|\w+\s*:)""").match(text, start):
                closers = _closers(text) if closers is None else closers
                position = max(position, closers.get(start, 0))
        elif type(value) is dict or not _is_notation(value, text, start, position):
            yield value


def _value_at(text: str, start: int) -> tuple[Any, int]:
    """The value and its end, or `None` and where reading failed. An error costs the length of what was given."""
    size = _FIRST_WINDOW
    while True:
        window = text[start : start + size]
        try:
            value, end = _DECODER.raw_decode(window)
            return value, start + end
        except json.JSONDecodeError as error:
            reached = len(window) if error.msg.startswith("Unterminated") else error.pos
            if reached <= size - _LONGEST_LITERAL or start + size >= len(text):
                return None, start + max(reached, 1)
        except RecursionError:
            return None, start + size // 2
        except ValueError:
            constant = re.search(r"NaN|Infinity|\d{4000}", window)
            return None, start + (constant.end() if constant else 1)
        size *= 4


def _closers(text: str) -> dict[int, int]:
    ends, opened = {}, []
    for bracket in re.finditer(r"[{}\[\]]", text):
        if bracket[0] in "{[":
            opened.append(bracket.start())
        elif opened:
            ends[opened.pop()] = bracket.end()
    return ends


def _is_notation(array: list[Any], text: str, start: int, end: int) -> bool:
    """An index, a link's text, a tick box or a footnote."""
    before, after = text[max(start - 40, 0) : start], text[end : end + 40]
    if re.search(r"[A-Za-z0-9_\])]\Z", before) and not before.endswith("```json"):
        return True
    is_alone = not before.rpartition("\n")[2].strip() and not after.partition("\n")[0].strip()
    return after.startswith("(") or (not is_alone and (not array or (len(array) == 1 and type(array[0]) is int)))


def _with_objects_inside(value: Any) -> Iterator[Any]:
    waiting = [value]
    while waiting:
        yield (value := waiting.pop())
        if type(value) is list:
            waiting += (item for item in reversed(value) if type(item) in (dict, list))


def _keep_schema(evaluator: "JsonSchema | ContainsJson") -> None:
    """A pydantic model stands for its schema, which a dataset file can hold."""
    schema: Any = evaluator.schema
    if isinstance(schema, type) and is_model_class(schema):
        object.__setattr__(evaluator, "schema", schema := schema.model_json_schema())  # type: ignore[attr-defined]
    evaluator.__dict__["_schema"] = schema_text(schema)
    refuse_unknown_words(schema, allow_extensions=True)


@dataclass(frozen=True)
class IsJson(AnyOutputEvaluator):
    """The whole output is one JSON value."""

    evaluation_name: str | None = None
    inline = True

    def evaluate(self, ctx: Context) -> Result | bool:
        return _check_whole(ctx, None)


@dataclass(frozen=True)
class JsonSchema(AnyOutputEvaluator):
    """The whole output is JSON that fits the schema. `format` is enforced, and no `$ref` is fetched."""

    schema: Mapping[str, Any] | type
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        _keep_schema(self)

    def evaluate(self, ctx: Context) -> Result | bool:
        return _check_whole(ctx, self.__dict__["_schema"])


def _check_whole(ctx: Context, schema: str | None) -> Result | bool:
    try:
        data = read_json(text := written_text(ctx))
    except ValueError as error:
        return wrong_format(f"not JSON: {error if text.strip() else 'empty output'}")
    return schema is None or result_of(schema_mismatches(schema, data))


@dataclass(frozen=True)
class ContainsJson(AnyOutputEvaluator):
    """The text holds a JSON object or array; with a `schema`, one that fits it."""

    schema: Mapping[str, Any] | type | None = None
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        if self.schema is not None:
            _keep_schema(self)

    def evaluate(self, ctx: Context) -> Result | bool:
        schema, first = self.__dict__.get("_schema"), None
        for value in find_json(text := written_text(ctx)):
            for part in _with_objects_inside(value):
                if schema is None or not (mismatches := schema_mismatches(schema, part)):
                    return True
                first = first or mismatches
        return result_of(first) if first else wrong_format(f"no JSON object or array in {preview(text)}")
