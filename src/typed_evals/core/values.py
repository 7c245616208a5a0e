"""Sees any Python value as JSON does, one level at a time."""

import dataclasses
import functools
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar

from typed_evals.core.missing import MISSING
from typed_evals.core.secrets import scrub

T = TypeVar("T")

SCALARS = frozenset({str, int, float, bool, type(None)})
MAX_DEPTH = 200
"""The deepest nesting that is compared or stored; the JSON parser has the same limit."""


def is_model_class(kind: type) -> bool:
    # Importing pydantic takes longer than a small run, and no model can exist before it is imported.
    main = sys.modules.get("pydantic.main")
    return main is not None and issubclass(kind, main.BaseModel)


def json_keys(kind: Any) -> dict[str, str]:
    """For a pydantic model or a dataclass, the JSON key of each attribute: the one that it is read from."""
    if (fields := getattr(kind, "__pydantic_fields__", None)) is None:
        return {field.name: field.name for field in dataclasses.fields(kind)}
    return {
        name: field.validation_alias if isinstance(field.validation_alias, str) else field.alias or name
        for name, field in fields.items()
    }


def for_each_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """Remembers the answer for a class."""
    return functools.lru_cache(maxsize=1024)(function)


@for_each_class
def is_structured(kind: type) -> bool:
    """Whether instances are objects with named fields: models and dataclasses."""
    return is_model_class(kind) or dataclasses.is_dataclass(kind)


@for_each_class
def _opener(kind: type) -> Callable[[Any], Any] | None:
    if issubclass(kind, Enum):
        return lambda value: value if value is MISSING else shallow(value.value)
    if getattr(kind, "__pydantic_root_model__", False):
        return lambda value: shallow(value.root)
    if is_structured(kind):
        return _fields_opener(json_keys(kind))
    if hasattr(kind, "__struct_fields__"):
        return lambda value: {name: getattr(value, name) for name in value.__struct_fields__}
    if kind.__module__ == "numpy" and hasattr(kind, "tolist"):
        return lambda value: value.tolist()
    openers: dict[Any, Callable[[Any], Any]] = {str: str.__str__, int: int, float: float, Mapping: dict}
    for base, opener in openers.items():
        if issubclass(kind, base):
            return opener
    return list if issubclass(kind, Sequence) and not issubclass(kind, bytes | bytearray | range) else None


def _fields_opener(keys: dict[str, str]) -> Callable[[Any], dict[str, Any]]:
    names = keys.keys() if all(name == key for name, key in keys.items()) else None

    def fields_of(value: Any) -> dict[str, Any]:
        held, extra = getattr(value, "__dict__", {}), getattr(value, "__pydantic_extra__", None)
        if held.keys() == names and not extra:
            return held
        found = {key: item for name, key in keys.items() if (item := getattr(value, name, MISSING)) is not MISSING}
        return {**found, **(extra or {})}

    return fields_of


def shallow(value: Any) -> Any:
    """A model as a dict, a tuple as a list, an enum as its value; their items stay as they are, and so do dates."""
    kind: Any = type(value)
    if kind in SCALARS or kind is dict or kind is list:
        return value
    opener = _opener(kind)
    return opener(value) if opener else value


@for_each_class
def excluded_keys(kind: type) -> frozenset[str]:
    fields = getattr(kind, "__pydantic_fields__", {})
    return frozenset(json_keys(kind)[name] for name, field in fields.items() if field.exclude)


def shown(value: Any) -> Any:
    """`shallow`, without the fields that a model keeps out of what it writes."""
    opened = shallow(value)
    if opened is value or not (excluded := excluded_keys(type(value))):
        return opened
    return {key: item for key, item in opened.items() if key not in excluded}


def leaf_to_json(value: Any) -> Any:
    """The JSON form that pydantic gives a date, UUID, set or the like; else the value's `repr`."""
    from pydantic_core import to_jsonable_python

    try:
        if not hasattr(value, "__next__"):  # Serialising an iterator would use it up, or never end.
            return to_jsonable_python(value, inf_nan_mode="strings")
    except Exception:
        pass
    return safe_repr(value)


def safe_repr(value: Any) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


def to_json_data(value: Any, depth: int = 0) -> Any:
    """Dicts with text keys, lists and scalars. For showing and for checks; `encoding` is for storing."""
    value = shown(value)
    kind = type(value)
    if kind in SCALARS:
        return value
    if depth > MAX_DEPTH:
        raise RecursionError(f"The value holds itself, or is nested more than {MAX_DEPTH} deep.")
    if kind is dict:
        return {key_text(key): to_json_data(item, depth + 1) for key, item in value.items()}
    if kind is list:
        return [to_json_data(item, depth + 1) for item in value]
    return "MISSING" if value is MISSING else leaf_to_json(value)


def key_text(key: Any) -> str:
    """A dict key as JSON would write it."""
    return key if type(key) is str else to_text(key)


def pointer(path: str, key: Any) -> str:
    """`path` extended by one step, as a JSON Pointer."""
    return f"{path}/{key_text(key).replace('~', '~0').replace('/', '~1')}"


def to_text(value: Any, *, indent: int | None = None) -> str:
    """Text as it is, and anything else as JSON: compact, unless `indent` is given. Never raises."""
    if type(value) is str:
        return value
    try:
        data = to_json_data(value)
        separators = None if indent else (",", ":")
        return data if type(data) is str else json.dumps(data, ensure_ascii=False, indent=indent, separators=separators)
    except Exception:
        return safe_repr(value)


def clip(text: str, limit: int) -> str:
    """At most `limit` characters. A key is scrubbed first, since half of one would not be recognised later."""
    return text if len(text) <= limit or len(text := scrub(text)) <= limit else text[: limit - 1] + "…"


def preview(value: Any, limit: int = 80) -> str:
    """A short form for a message, in which the text `"0"` and the number `0` differ."""
    if isinstance(value, str):
        return json.dumps(clip(value, limit), ensure_ascii=False)
    return clip(to_text(value), limit)


def encodable(text: str) -> str:
    """The text with each lone surrogate, which UTF-8 cannot hold, spelt out as `\\ud83d`."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break an XML file."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
