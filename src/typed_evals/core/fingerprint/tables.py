"""Digests large data without a Python step for each item."""

import gc
import hashlib
import marshal
from itertools import compress
from typing import Any

from typed_evals.core.values import SCALARS, for_each_class

ATOMS = SCALARS | {bytes, complex}
_CONTAINERS = frozenset({list, tuple, dict})
_FEWEST_ITEMS, _MOST_ITEMS, _DEEPEST = 64, 20_000_000, 16


def plain_digest(value: Any) -> str:
    """For atoms in lists, tuples and dicts. Version 2 is the last to ignore which equal strings are one object."""
    return hashlib.sha256(marshal.dumps(value, 2)).hexdigest()[:16]


def containers_in_table(value: Any) -> set[int] | None:
    """The ids of the containers in a long one that holds only plain data, or `None` for any other value."""
    if type(value) not in _CONTAINERS or len(value) < _FEWEST_ITEMS:
        return None
    level, seen, items = [value], {id(value)}, 0
    for _ in range(_DEEPEST):
        if (items := items + sum(map(len, level))) > _MOST_ITEMS:
            return None
        held = gc.get_referents(*level)
        kinds = set(map(type, held))
        if kinds <= ATOMS:
            return seen
        if not kinds <= ATOMS | _CONTAINERS:
            return None
        level = list(compress(held, map(_CONTAINERS.__contains__, map(type, held))))
        if not seen.isdisjoint(map(id, level)):
            return None
        seen.update(map(id, level))
    return None


@for_each_class
def is_array_class(kind: type) -> bool:
    """Whether `array_content` opens it."""
    library = kind.__module__.partition(".")[0]
    if library == "numpy":
        return hasattr(kind, "tobytes")
    return library in ("pandas", "polars") and kind.__name__.endswith(("DataFrame", "Series", "Index"))


def array_content(value: Any) -> list[Any]:
    """The labels, types and cells of an array or a data frame, however they are laid out in memory."""
    kind = type(value)
    if kind.__module__.startswith("numpy"):
        if value.dtype.hasobject or hasattr(value, "mask"):
            return [str(value.dtype), value.shape, value.tolist()]
        return [str(value.dtype), value.shape, hashlib.sha256(value.ravel().view("u1")).digest()]
    if kind.__module__.startswith("polars"):
        if kind.__name__ == "DataFrame":
            return list(value.get_columns())
        is_exact = value.dtype.is_numeric() and not value.null_count()
        return [value.name, str(value.dtype), value.to_numpy() if is_exact else value.to_list()]
    if kind.__name__ == "DataFrame":
        return [value.columns, value.index, [[str(each.dtype), each.to_numpy()] for _, each in value.items()]]
    labels = [value.name, value.index] if kind.__name__ == "Series" else list(value.names)
    return [labels, str(value.dtype), value.to_numpy()]
