"""Turns values into the data that a file holds, and refuses what would not come back."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from typed_evals.core.adapters import adapter_for
from typed_evals.core.declared import DeclaredType
from typed_evals.core.equality import differences
from typed_evals.core.missing import MISSING
from typed_evals.core.values import MAX_DEPTH, SCALARS, encodable, key_text, preview, shallow
from typed_evals.files.source import Misfit
from typed_evals.files.typed_values import ValueReader

# Leaves room for the levels of the file itself, above a case's values.
_DEEPEST = MAX_DEPTH - 10
_ALWAYS_READY = SCALARS - {str}


def to_data(value: Any, depth: int = 0) -> Any:
    """Dicts, lists and scalars. A model, a date, a set and the like take their JSON form."""
    opened = shallow(value)
    kind = type(opened)
    if kind is str and not opened.isascii() and encodable(opened) != opened:
        raise Misfit(f"{encodable(preview(opened))} holds half of a surrogate pair, which UTF-8 cannot.")
    if kind in SCALARS:
        return opened
    if depth >= _DEEPEST:
        raise Misfit(f"the value holds itself, or is nested more than {_DEEPEST} deep.")
    if kind is list:
        return [to_data(item, depth + 1) for item in opened]
    if isinstance(opened, set | frozenset):
        return sorted((to_data(item, depth + 1) for item in opened), key=repr)
    if kind is not dict:
        return _leaf(opened)
    data, keys_are_text = {}, True
    for key, item in opened.items():
        if type(key) is not str or not key.isascii():
            key, keys_are_text = _key(key), False
        is_ready = (type(item) is str and item.isascii()) or type(item) in _ALWAYS_READY
        data[key] = item if is_ready else to_data(item, depth + 1)
    if not keys_are_text and len(set(map(key_text, data))) < len(opened):
        raise Misfit(f"two of the keys {preview(list(opened))} would be written alike.")
    return data


def _key(key: Any) -> Any:
    if type(written := to_data(key)) not in SCALARS:
        raise Misfit(f"the key {preview(key)} cannot be written: a key is text or a number.")
    return written


def _leaf(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    if hasattr(value, "get_secret_value"):
        raise Misfit("a secret is never written to a file.")
    if isinstance(value, re.Pattern) and value.flags != re.compile(value.pattern).flags:
        raise Misfit("a pattern's flags would be lost. Put them inside it, as in (?i).")
    try:
        if not (value is MISSING or isinstance(value, Iterator)):
            return to_jsonable_python(value)
    except ValueError:
        pass
    raise Misfit(f"{preview(value)} has no JSON form. Use plain data, a dataclass or a pydantic model.")


class ValueWriter:
    """Writes values of a declared type, each only after it has been read back unchanged."""

    def __init__(self, declared: DeclaredType) -> None:
        self._declared = declared
        self._reader = ValueReader(declared, "json")

    def write(self, value: Any) -> Any:
        if self._declared.is_any or (type(value) in SCALARS and type(value) is self._declared.exact_class):
            return to_data(value)
        try:
            return self._verified(value, to_data(value))
        except Misfit as misfit:
            # The type may have serialisers of its own, which its validators undo.
            dump = functools.partial(adapter_for(self._declared.annotation).dump_python, by_alias=True, round_trip=True)
            try:
                return self._verified(value, dump(value, mode="json", warnings=False))
            except (Misfit, ValueError):
                raise misfit from None

    def _verified(self, value: Any, data: Any) -> Any:
        try:
            read = self._reader.read(data)
        except Misfit as misfit:
            raise Misfit(f"it could not be read back as its declared type: {misfit.message}", *misfit.keys) from None
        if read != value and (changed := differences(value, read)):
            raise Misfit(f"it would be read back changed at {changed[0].path or '/'}: {changed[0].message}")
        return data
