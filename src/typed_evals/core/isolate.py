"""Copies of values, so that code that changes what it was given cannot affect another attempt or check."""

import copy
from typing import Any

from typed_evals.core.missing import MISSING
from typed_evals.core.values import SCALARS, is_structured


def isolate(value: Any, *, opaque: bool = False) -> Any:
    """Copy containers, models and dataclasses at any depth.

    With `opaque`, other objects are copied too where they allow it. Checks do without that, since the copy of an
    object with no `__eq__` would no longer equal it.
    """
    if type(value) in SCALARS or value is MISSING:
        return value
    try:
        return _copy(value, opaque, {})
    except RecursionError:
        return value


def _copy(value: Any, opaque: bool, copies: dict[int, Any]) -> Any:
    kind = type(value)
    if id(value) in copies:
        return copies[id(value)]
    if kind is tuple:
        return tuple(item if type(item) in SCALARS else _copy(item, opaque, copies) for item in value)
    if kind is list:
        made = copies[id(value)] = value.copy()
        holder, items = made, enumerate(value)
    elif kind is dict:
        made = copies[id(value)] = value.copy()
        holder, items = made, value.items()
    elif is_structured(kind) and hasattr(value, "__dict__"):
        made = copies[id(value)] = copy.copy(value)
        holder, items = made.__dict__, value.__dict__.items()
    elif opaque or is_structured(kind) or isinstance(value, dict | list | set | bytearray):
        try:
            return copy.deepcopy(value, copies)
        except Exception:
            return value  # A client or a lock can only be shared.
    else:
        return value
    for key, item in items:
        if type(item) not in SCALARS:
            holder[key] = _copy(item, opaque, copies)
    return made
