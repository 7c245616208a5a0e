"""A digest of what a value holds, for values that JSON cannot hold exactly."""

import copyreg
import types
from typing import Any

from typed_evals.core.fingerprint.tables import ATOMS, array_content, containers_in_table, is_array_class, plain_digest


def content_fingerprint(value: Any) -> str | None:
    """Equal in any process for equal content. `None` if some of it cannot be seen, as in a file or a generator."""
    try:
        return plain_digest(_Contents().of(value))
    except Exception:
        return None


class _Contents:
    def __init__(self) -> None:
        # Each value is kept, since the id of a dead one would be used again.
        self._seen: dict[int, tuple[Any, Any]] = {}

    def of(self, value: Any) -> Any:
        if type(value) in ATOMS:
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, ["a link back", len(self._seen)]
            self._seen[id(value)] = value, [plain_digest(self._open(value))]
        return self._seen[id(value)][1]

    def _open(self, value: Any) -> Any:
        kind = type(value)
        if containers_in_table(value):
            return value
        if kind is list or kind is tuple:
            return [kind.__name__, *map(self.of, value)]
        if kind is dict:
            return ["dict", *map(self.of, value), *map(self.of, value.values())]
        if issubclass(kind, set | frozenset):
            return [self.of(kind), sorted(plain_digest(self.of(item)) for item in value)]
        if is_array_class(kind):
            return [kind.__name__, self.of(array_content(value))]
        if kind is types.FunctionType and "<" in value.__qualname__:
            raise TypeError("A lambda or a closure is not known by its name.")
        if kind is types.FunctionType or issubclass(kind, type):
            return [value.__module__, value.__qualname__]
        return self._reduced(value)

    def _reduced(self, value: Any) -> Any:
        """What pickle would keep. Its own bytes vary with the order of sets and with which strings are shared."""
        reducer = copyreg.dispatch_table.get(type(value))
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [self.of(type(value)), reduced]
        return [*map(self.of, reduced[:3]), *(self.of(list(items or ())) for items in reduced[3:5])]
