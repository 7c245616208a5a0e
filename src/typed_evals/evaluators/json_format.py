"""Whether an output is or holds JSON, and whether that fits a JSON Schema."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from typed_evals.core.equality import MOST_MISMATCHES
from typed_evals.core.errors import SetupError
from typed_evals.core.records import Mismatch
from typed_evals.core.result import Result, result_of
from typed_evals.core.values import clip, encodable, pointer, preview
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, written_text, wrong_format

_FIRST_WINDOW = 1024
_LONGEST_LITERAL = 12
_ATOM, _LABEL = r"[\w!#$%&'*+/=?^`{|}~-]+", r"(?!-)[A-Za-z0-9-]+(?<!-)"
# The standard lets an address have no dot in its domain, and its older drafts do not know `uuid`.
_FORMATS = {
    "email": lambda text: bool(re.fullmatch(rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+", text, re.ASCII)),
    "uuid": lambda text: bool(re.fullmatch(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", text)),
}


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


@functools.lru_cache(maxsize=256)
def _validator(schema: str) -> Any:
    import jsonschema_rs

    data = json.loads(schema)
    # Only the older drafts let `items` be a list.
    is_older = re.search(r'"items": \[|"dependencies": \{', schema) and '"$schema"' not in schema
    create: Any = jsonschema_rs.Draft7Validator if is_older else jsonschema_rs.validator_for
    try:
        return create(_with_nullable(data), validate_formats=True, formats=_FORMATS, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise SetupError(f"The JSON Schema cannot be used: {getattr(error, 'message', error)}.") from None


def _with_nullable(schema: Any) -> Any:
    """OpenAPI's `nullable: true`, which tool definitions often use."""
    if type(schema) is list:
        return list(map(_with_nullable, schema))
    if type(schema) is not dict:
        return schema
    made = {key: item if key in ("const", "enum") else _with_nullable(item) for key, item in schema.items()}
    if made.get("nullable") is True and type(made.get("type")) is str and made["type"] != "null":
        made["type"] = [made["type"], "null"]
    return made


def schema_text(schema: Any) -> str:
    """A schema as `schema_mismatches` takes it. Raises `SetupError` if it is none."""
    if not isinstance(schema, Mapping):
        raise SetupError(f"A JSON Schema must be a mapping, not {preview(schema)}.")
    text = json.dumps(dict(schema), default=str)
    _validator(text)
    return text


def schema_mismatches(schema: str, data: Any, path: str = "") -> list[Mismatch]:
    try:
        errors = list(islice(_validator(schema).iter_errors(data), MOST_MISMATCHES))
    except ValueError as error:
        return [Mismatch(path, "format", encodable(f"cannot be checked as JSON: {error}"))]
    return [
        Mismatch(functools.reduce(pointer, error.instance_path, path), "format", clip(error.message, 200))
        for error in errors
    ]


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

    schema: Mapping[str, Any]
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        self.__dict__["_schema"] = schema_text(self.schema)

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

    schema: Mapping[str, Any] | None = None
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        self.__dict__["_schema"] = None if self.schema is None else schema_text(self.schema)

    def evaluate(self, ctx: Context) -> Result | bool:
        schema, first = self.__dict__["_schema"], None
        for value in find_json(text := written_text(ctx)):
            for part in _with_objects_inside(value):
                if schema is None or not (mismatches := schema_mismatches(schema, part)):
                    return True
                first = first or mismatches
        return result_of(first) if first else wrong_format(f"no JSON object or array in {preview(text)}")
