"""What a judge must fill in. One description gives the schema that is enforced, its wording, and the check."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from typed_evals.core.values import clip

T = TypeVar("T")
Schema = dict[str, Any]

REASON = "reason"
_REASON_FIELD = {"type": "string", "description": "the evidence that decides it, in one to three sentences"}


class Unreadable(ValueError):
    """A reply holds no answer that can be trusted. The message completes "The judge's reply ..."."""


def text(meaning: str) -> Schema:
    return {"type": "string", "description": meaning}


def yes_or_no(meaning: str) -> Schema:
    return {"type": "boolean", "description": meaning}


def number(meaning: str, low: float, high: float, *, whole: bool = False) -> Schema:
    return {"type": "integer" if whole else "number", "minimum": low, "maximum": high, "description": meaning}


def choice(meanings: Mapping[str, str]) -> Schema:
    described = "; ".join(f'"{name}" if {meaning}' for name, meaning in meanings.items())
    return {"type": "string", "enum": list(meanings), "description": described}


def record(fields: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": dict(fields), "required": list(fields), "additionalProperties": False}


def listing(meaning: str, fields: Mapping[str, Schema], *, at_least: int = 0) -> Schema:
    return {"type": "array", "items": record(fields), "minItems": at_least, "description": meaning}


def reasoned(fields: Mapping[str, Schema]) -> dict[str, Schema]:
    """The reason comes first, so that the judge has weighed the evidence before it commits itself."""
    return {REASON: _REASON_FIELD, **fields}


@dataclass(frozen=True, eq=False)
class Form(Generic[T]):
    """Building its validator takes time, so make a form once: at module level, or in a cached function."""

    fields: Mapping[str, Schema]
    build: Callable[[dict[str, Any]], T]
    """Gets a reply that fits. It may still raise `Unreadable`."""
    optional: Sequence[str] = ()
    """Plain fields, at any depth, that are asked for but that a reply may leave out. A reason always may."""

    @functools.cached_property
    def schema(self) -> Schema:
        return record(self.fields)

    @functools.cached_property
    def wording(self) -> str:
        """No sample reply is given: a model that copied one would seem to have passed a verdict."""
        return "\n".join(["Reply with one JSON object and nothing else. Its keys, in order:", *_word(self.fields, "")])

    @functools.cached_property
    def _validator(self) -> Any:
        import jsonschema_rs

        return jsonschema_rs.Draft202012Validator(_for_reading(self.schema, self.optional))

    def read(self, answer: dict[str, Any]) -> T:
        for error in self._validator.iter_errors(answer):
            place = "".join(f"/{step}" for step in error.instance_path)
            raise Unreadable(f"does not fit the form{place and ' at '}{place}: {clip(error.message, 200)}")
        return self.build(answer)


def _for_reading(schema: Schema, optional: Sequence[str]) -> Schema:
    """A reason decides nothing, and neither does a key that was not asked for, so neither can spoil a reply."""
    if "items" in schema:
        return {**schema, "items": _for_reading(schema["items"], optional)}
    if "properties" not in schema:
        return schema
    fields = {name: field for name, field in schema["properties"].items() if field is not _REASON_FIELD}
    return {
        "type": "object",
        "properties": {name: _for_reading(field, optional) for name, field in fields.items()},
        "required": [name for name, field in fields.items() if name not in optional or "properties" in field],
    }


def _word(fields: Mapping[str, Schema], indent: str) -> Iterator[str]:
    for name, field in fields.items():
        meaning = f": {field['description']}" if "description" in field else ""
        yield f"{indent}- {name} ({_word_type(field)}){meaning}"
        yield from _word(field.get("items", field).get("properties", {}), indent + "  ")


def _word_type(field: Schema) -> str:
    if "anyOf" in field:
        return ", or ".join(map(_word_type, field["anyOf"]))
    if "enum" in field:
        return "one of " + ", ".join(json.dumps(each, ensure_ascii=False) for each in field["enum"])
    bounds = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most", "exclusiveMaximum": "below"}
    kind: Any = {"boolean": "true or false", "array": "list"}.get(field["type"], field["type"])
    return ", ".join([kind, *(f"{word} {field[key]:g}" for key, word in bounds.items() if key in field)])
