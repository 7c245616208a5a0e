"""Reads a JSON Schema, and says where data does not fit it."""

import difflib
import functools
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime, time
from itertools import islice
from typing import Any

from typed_evals.core.equality import MOST_MISMATCHES
from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.records import Mismatch
from typed_evals.core.values import clip, encodable, pointer, preview

_HOLD_SCHEMAS = (
    "items prefixItems additionalItems contains additionalProperties propertyNames unevaluatedItems "
    "unevaluatedProperties allOf anyOf oneOf not if then else contentSchema"
).split()
_HOLD_NAMED_SCHEMAS = "properties patternProperties definitions $defs dependentSchemas dependencies".split()
_KEYWORDS = frozenset({*_HOLD_SCHEMAS, *_HOLD_NAMED_SCHEMAS}).union(
    "type enum const format pattern required dependentRequired nullable minimum maximum exclusiveMinimum "
    "exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minContains maxContains "
    "minProperties maxProperties title description default examples example deprecated readOnly writeOnly id "
    "discriminator contentEncoding contentMediaType propertyOrdering property_ordering".split()
)


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda text: re.fullmatch(pattern, text, re.IGNORECASE | re.ASCII) is not None


def _is_iso(kind: type[datetime | time], pattern: str, text: str) -> bool:
    try:
        kind.fromisoformat(text.upper())
    except ValueError:
        return False
    return _matches(pattern)(text)


_ATOM, _LABEL = r"[\w!#$%&'*+/=?^`{|}~-]+", r"(?!-)[a-z0-9-]+(?<!-)"
_DATE, _TIME, _ZONE = r"\d{4}-\d\d-\d\d[t ]", r"\d\d:\d\d:\d\d(?:\.\d+)?", r"(?:z|[+-]\d\d(?::?\d\d)?)"
# Those that the standard lacks, or reads otherwise than people do: it lets an address have no dot in its domain.
_OWN_FORMATS = {
    "email": _matches(rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+"),
    "url": _matches(r"(?:https?|ftp)://(?:[^\s/?#.]+\.)+[^\s/?#.]+(?:[/?#]\S*)?"),
    "byte": _matches(r"(?:[a-z0-9+/]{4})*(?:[a-z0-9+/]{2}==|[a-z0-9+/]{3}=)?"),
    "date-time": functools.partial(_is_iso, datetime, _DATE + _TIME + _ZONE),
    "iso-date-time": functools.partial(_is_iso, datetime, f"{_DATE}{_TIME}{_ZONE}?"),
    "iso-time": functools.partial(_is_iso, time, f"{_TIME}{_ZONE}?"),
    **{
        f"uuid{version}": _matches(rf"[0-9a-f]{{8}}-[0-9a-f]{{4}}-(?={version})(?:[0-9a-f]{{4}}-){{2}}[0-9a-f]{{12}}")
        for version in ("", *"1345678")
    },
}
_FORMATS = frozenset(_OWN_FORMATS).union(
    "date time duration uri uri-reference uri-template iri iri-reference idn-email hostname idn-hostname ipv4 ipv6 "
    "regex json-pointer relative-json-pointer int32 int64 float double password binary".split()
)


def _subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema itself, and each one inside it."""
    if isinstance(schema, list):
        for item in schema:
            yield from _subschemas(item)
    elif isinstance(schema, dict):
        yield schema
        for key, item in schema.items():
            if key in _HOLD_SCHEMAS:
                yield from _subschemas(item)
            elif key in _HOLD_NAMED_SCHEMAS and isinstance(item, dict):
                yield from _subschemas(list(item.values()))


def refuse_unknown_words(schema: Mapping[str, Any], *, allow_extensions: bool) -> None:
    """A validator skips them, so a misspelt keyword or format, or a sample given for a schema, would pass anything.

    An extension is a word that resembles no known one, in a schema that has a known keyword.
    """

    def is_mistake(word: str, known: Collection[str]) -> bool:
        return word not in known and not (allow_extensions and not difflib.get_close_matches(word, known, 1, 0.8))

    for part in _subschemas(dict(schema)):
        words = [str(key) for key in part if not re.match(r"\$|x-", str(key))]
        is_sample = len(words) == len(part) and _KEYWORDS.isdisjoint(words)
        for word in words:
            if is_sample or is_mistake(word, _KEYWORDS):
                advice = did_you_mean(word, _KEYWORDS) or " Fields go under `properties`."
                raise SetupError(f"JSON Schema has no keyword {word!r}.{advice}")
        if isinstance(name := part.get("format"), str) and is_mistake(name, _FORMATS):
            raise SetupError(f"JSON Schema has no format {name!r}.{did_you_mean(name, _FORMATS) or ' Use `pattern`.'}")


@functools.lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    import jsonschema_rs

    schema = json.loads(text)
    parts = list(_subschemas(schema))
    for part in parts:
        # OpenAPI's way to allow null, which tool definitions often use.
        if part.get("nullable") is True and "type" in part:
            types = part["type"] if isinstance(part["type"], list) else [part["type"]]
            part["type"] = types if "null" in types else [*types, "null"]
    is_older = any(isinstance(part.get("items"), list) or "dependencies" in part for part in parts)
    create: Any = jsonschema_rs.Draft7Validator if is_older and "$schema" not in schema else jsonschema_rs.validator_for
    try:
        return create(schema, validate_formats=True, formats=_OWN_FORMATS, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise SetupError(f"The JSON Schema cannot be used: {getattr(error, 'message', error)}.") from None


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
