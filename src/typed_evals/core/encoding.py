"""Stores any value as JSON, and reads it back without the user's code.

What JSON can say is written as itself. The rest is tagged, as in `{"$type": "bytes", "value": "AAE="}`. A model or
a dataclass is written as a plain object, and `restoring` notes its class apart.
"""

import base64
import hashlib
import json
import marshal
import math
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any

import jiter
import msgspec

from typed_evals.core.missing import MISSING
from typed_evals.core.secrets import scrub_bytes
from typed_evals.core.values import MAX_DEPTH, leaf_to_json, safe_repr, shown

TAG = "$type"

_QUOTED_TAG = f'"{TAG}"'.encode()
_COLLECTIONS = frozenset({tuple, set, frozenset})
_to_json = msgspec.json.Encoder().encode
_LONGEST_INT_BITS = 4096
_AS_TEXT: dict[type, tuple[str, Callable[[Any], str]]] = {
    bytes: ("bytes", lambda value: base64.b64encode(scrub_bytes(value)).decode()),
    date: ("date", date.isoformat),
    datetime: ("datetime", datetime.isoformat),
    time: ("time", time.isoformat),
    Decimal: ("decimal", str),
    float: ("float", repr),
    int: ("int", hex),
    str: ("text", json.dumps),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "bytes": base64.b64decode,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "decimal": Decimal,
    "float": float,
    "int": lambda text: int(text, 16),
    "text": json.loads,
    "tuple": lambda items: tuple(map(decode, items)),
    "set": lambda items: {_hashable(decode(item)) for item in items},
    "frozenset": lambda items: frozenset(_hashable(decode(item)) for item in items),
    "dict": lambda pairs: {_hashable(decode(key)): decode(item) for key, item in pairs},
    "missing": lambda _: MISSING,
}


def is_plain(value: Any) -> bool:
    """Whether JSON holds the value exactly as it stands. These three calls take a fraction of the time of a walk."""
    try:
        marshal.dumps(value)  # It refuses subclasses, such as enums, which the comparison would take for their values.
        written = _to_json(value)
        return _QUOTED_TAG not in written and bool(jiter.from_json(written) == value)
    except (TypeError, ValueError, RecursionError):
        return False


def encode(value: Any) -> Any:
    """JSON data for any value."""
    kind = type(value)
    if value is None or kind is bool or (kind is str and value.isascii()):
        return value
    if (kind is dict or kind is list) and is_plain(value):
        return value
    try:
        return _encode(value, 0)
    except Exception:
        return _encode(safe_repr(value), 0)


def _is_utf8(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _encode(value: Any, depth: int) -> Any:
    kind = type(value)
    if (
        (kind is str and (value.isascii() or _is_utf8(value)))
        or value is None
        or kind is bool
        or (kind is int and value.bit_length() <= _LONGEST_INT_BITS)
        or (kind is float and math.isfinite(value))
    ):
        return value
    if depth > MAX_DEPTH:
        raise RecursionError("The value holds itself, or is nested too deep.")
    if kind is dict:
        return _encode_mapping(value, depth + 1)
    if kind is list:
        return [_encode(item, depth + 1) for item in value]
    if kind in _AS_TEXT:
        tag, to_text = _AS_TEXT[kind]
        return {TAG: tag, "value": to_text(value)}
    if kind in _COLLECTIONS:
        items = [_encode(item, depth + 1) for item in value]
        return {TAG: kind.__name__, "value": items if kind is tuple else sorted(items, key=repr)}
    if value is MISSING:
        return {TAG: "missing", "value": None}
    opened = shown(value)
    if opened is value:
        opened = leaf_to_json(value)
    return (_encode_mapping if type(opened) is dict else _encode)(opened, depth + 1)


def _encode_mapping(value: dict[Any, Any], depth: int) -> Any:
    encoded = {}
    for key, item in value.items():
        if type(key) is not str or key == TAG or not (key.isascii() or _is_utf8(key)):
            break
        encoded[key] = _encode(item, depth)
    else:
        return encoded
    rest = ([_encode(part, depth) for part in pair] for pair in islice(value.items(), len(encoded), None))
    return {TAG: "dict", "value": [*map(list, encoded.items()), *rest]}


def decode(data: Any) -> Any:
    if type(data) is list:
        return [decode(item) for item in data]
    if type(data) is not dict:
        return data
    if TAG in data:
        return _READERS[data[TAG]](data["value"])
    return {key: decode(item) for key, item in data.items()}


def _hashable(value: Any) -> Any:
    """A frozen model that was a key comes back as a dict, which cannot be one."""
    try:
        hash(value)
    except TypeError:
        return repr(value)
    return value


def canonical(value: Any) -> bytes:
    """Equal for a live value and its stored copy, whatever the order of their keys."""
    return msgspec.json.encode(encode(value), order="sorted")


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()[:16]
