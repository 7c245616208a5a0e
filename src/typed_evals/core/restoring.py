"""Rebuilds a stored output as the objects that the task returned.

A stored value is plain data, and its *shape* beside it says which class each part had. The objects are put together
again without their validators, which have run once already. Only classes that are already loaded are used.
"""

import dataclasses
import functools
import sys
import typing
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from enum import Enum
from typing import Any

from typed_evals.core.adapters import adapter_for
from typed_evals.core.encoding import canonical, is_plain
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.core.secrets import SCRUBBED, scrub_bytes
from typed_evals.core.values import (
    MAX_DEPTH,
    SCALARS,
    excluded_keys,
    for_each_class,
    is_model_class,
    is_structured,
    json_keys,
    key_text,
    shallow,
)

INEXACT = "inexact"
"""The shape of a value of which something was lost."""

Shape = dict[str, Any] | None
"""`None` for plain data. Else any of `class`, `unset`, `zone`, `keys`, and `each` or `parts` for what it holds."""

_CONTAINERS = (list, tuple, set, frozenset)
_STORED_EXACTLY = frozenset({"date", "time", "Decimal"})
_READ_FROM_TEXT = ("uuid", "pathlib", "datetime", "ipaddress", "fractions", "pydantic.networks", "pydantic_core")


class _LossError(Exception):
    """Something of the value is not in its stored form."""


def shape_of(value: Any) -> Shape | str:
    if type(value) in SCALARS or value is MISSING or (type(value) in (dict, list) and is_plain(value)):
        return None
    try:
        return _shape(value, 0)
    except Exception:  # Looking into a user's object may raise anything.
        return INEXACT


def _shape(value: Any, depth: int) -> Shape:
    kind = type(value)
    if depth > MAX_DEPTH or (kind is bytes and scrub_bytes(value) != value):
        raise _LossError
    if kind is dict or kind in _CONTAINERS:
        return _shape_of_parts(value, depth + 1) or None
    if kind is datetime:
        return {"zone": zone} if (zone := getattr(value.tzinfo, "key", None)) else None
    if (
        kind in SCALARS
        or kind is bytes
        or (kind.__name__ in _STORED_EXACTLY and kind.__module__ in sys.stdlib_module_names)
    ):
        return None
    name = _name_if_rebuildable(kind)
    if name is None:
        raise _LossError
    opened = shallow(value)
    shape = {"class": name, **(_shape_of_parts(opened, depth + 1) if type(opened) in (dict, list) else {})}
    if is_structured(kind):
        if getattr(value, "__pydantic_private__", None) or _has_other_attributes(value):
            raise _LossError
        if getattr(kind, "__pydantic_root_model__", False):
            return {"class": name, "root": _shape(value.root, depth + 1)}
        given = getattr(value, "__pydantic_fields_set__", opened)
        if len(given) < len(opened):
            shape["unset"] = [field for field in json_keys(kind) if field not in given]
    return shape


def _shape_of_parts(holder: Any, depth: int) -> dict[str, Any]:
    items = holder.items() if type(holder) is dict else enumerate(holder)
    parts = {key_text(key): part for key, item in items if type(item) not in SCALARS and (part := _shape(item, depth))}
    shape: dict[str, Any] = {}
    if type(holder) is dict and not SCALARS.issuperset(map(type, holder)) and (keys := _shape(list(holder), depth)):
        shape["keys"] = keys
    if parts:
        first = next(iter(parts.values()))
        is_uniform = len(parts) == len(holder) and all(part == first for part in parts.values())
        shape.update({"each": first} if is_uniform else {"parts": parts})
    return shape


@for_each_class
def _name_if_rebuildable(kind: type) -> str | None:
    is_record = (is_structured(kind) and not excluded_keys(kind)) or hasattr(kind, "__struct_fields__")
    is_known = issubclass(kind, Enum) or hasattr(kind, "_make") or kind in (Counter, OrderedDict, deque)
    is_number = kind.__module__ == "numpy" and hasattr(kind, "item") and not hasattr(kind, "__len__")
    if is_record or is_known or is_number or kind.__module__.startswith(_READ_FROM_TEXT):
        return f"{kind.__module__}:{kind.__qualname__}"
    return None


def _has_other_attributes(value: Any) -> bool:
    kind, held = type(value), getattr(value, "__dict__", {})
    others = held.keys() - _field_names(kind) - {"__orig_class__", "__pydantic_initialised__"}
    return any(not isinstance(getattr(kind, name, None), functools.cached_property) for name in others)


@for_each_class
def _field_names(kind: type) -> frozenset[str]:
    return frozenset(json_keys(kind))


class Restorer:
    """For the outputs of one dataset, whose declared type is the first place to look for their classes."""

    def __init__(self, annotation: Any) -> None:
        # Also without the module, since a script's `__main__` has another name when it is imported.
        self._declared = {
            name: kind
            for kind in _classes_in(annotation, {})
            for name in (kind.__qualname__, _name_if_rebuildable(kind))
        }
        self._expected: dict[str | None, type] = {}
        self._seen: dict[int, Any] = {}

    def restore(self, stored: CaseResult, expected: Any, *, parsed: bool = False) -> Any:
        """What the task returned, or what `parse` made of it. `MISSING` if that cannot be done exactly.

        The case's expected output shows where to find a class that was defined inside a function.
        """
        self._expected.update((_name_if_rebuildable(kind), kind) for kind in _classes_in(type(expected), self._seen))
        data, shape = stored.output, stored.output_shape
        if stored.raw_output is not MISSING:
            data, shape = (data, stored.parsed_shape) if parsed else (stored.raw_output, shape)
        if shape == INEXACT or SCRUBBED.encode() in (written := canonical(data)):
            return MISSING
        if shape is None:
            return data
        with suppress(Exception):  # The class has gone, or has changed.
            value = self._build(data, shape)
            if canonical(value) == written:
                return value
        return MISSING

    def _build(self, data: Any, shape: Shape) -> Any:
        if shape is None:
            return data
        if "zone" in shape:
            from zoneinfo import ZoneInfo

            return data.astimezone(ZoneInfo(shape["zone"]))
        if "root" in shape:
            return _model(self._class(shape["class"]), {"root": self._build(data, shape["root"])}, None, ())
        if type(data) is dict:
            keys = self._build(list(data), shape.get("keys"))
            data = dict(zip(keys, self._build_parts(data.items(), shape), strict=True))
        elif type(data) in _CONTAINERS:
            data = type(data)(self._build_parts(enumerate(data), shape))
        return _instance(self._class(shape["class"]), data, shape.get("unset", ())) if "class" in shape else data

    def _build_parts(self, items: Any, shape: dict[str, Any]) -> Iterator[Any]:
        parts, each = shape.get("parts", {}), shape.get("each")
        return (self._build(item, each or parts.get(key_text(key))) for key, item in items)

    def _class(self, name: str) -> type:
        module, _, path = name.partition(":")
        found: Any = sys.modules.get(module)
        for part in path.split("."):
            found = getattr(found, "__dict__", {}).get(part)
        found = self._declared.get(name) or self._declared.get(path) or found or self._expected.get(name)
        if not isinstance(found, type) or _name_if_rebuildable(found) is None:
            raise LookupError(name)
        return found


def _classes_in(annotation: Any, seen: dict[int, Any]) -> Iterator[type]:
    if id(annotation) in seen:
        return
    seen[id(annotation)] = annotation
    inner = [typing.get_origin(annotation), *typing.get_args(annotation), getattr(annotation, "__value__", None)]
    if isinstance(annotation, Enum):
        inner.append(type(annotation))
    elif isinstance(annotation, type) and annotation.__module__ != "builtins":
        yield annotation
        if fields := getattr(annotation, "__pydantic_fields__", None):
            inner += [field.annotation for field in fields.values()]
        else:
            with suppress(Exception):  # A name in an annotation may be out of reach.
                inner += typing.get_type_hints(annotation).values()
    for each in inner:
        yield from _classes_in(each, seen)


def _instance(kind: Any, data: Any, unset: Any) -> Any:
    if is_structured(kind):
        keys = json_keys(kind)
        fields = {name: data[key] for name, key in keys.items()}
        if is_model_class(kind):
            extra = {key: item for key, item in data.items() if key not in keys.values()}
            return _model(kind, fields, extra if kind.model_config.get("extra") == "allow" else None, unset)
        made = object.__new__(kind)
        for field in dataclasses.fields(kind):
            object.__setattr__(made, field.name, fields[field.name])
        return made
    if hasattr(kind, "__struct_fields__"):
        return kind(**data)
    if hasattr(kind, "_make"):
        return kind._make(data)
    if issubclass(kind, Enum):
        return next(member for member in kind if shallow(member) == data) if type(data) is list else kind(data)
    return adapter_for(kind).validate_python(data) if kind.__module__.startswith(_READ_FROM_TEXT) else kind(data)


def _model(kind: Any, fields: dict[str, Any], extra: dict[str, Any] | None, unset: Any) -> Any:
    made = object.__new__(kind)
    given = {*fields, *(extra or ())}.difference(unset)
    private: dict[str, Any] | None = {} if kind.__private_attributes__ else None
    made.__setstate__(
        {
            "__dict__": fields,
            "__pydantic_extra__": extra,
            "__pydantic_fields_set__": given,
            "__pydantic_private__": private,
        }
    )
    return made
