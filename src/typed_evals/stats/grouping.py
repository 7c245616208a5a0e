"""Sorts results into cases, clusters and slices."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any

from typed_evals.core.encoding import canonical
from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.core.values import shallow


def by_case(results: Iterable[CaseResult]) -> Iterator[list[CaseResult]]:
    """The repeats of each case and variant, which a report keeps side by side."""
    return (list(repeats) for _, repeats in groupby(results, attrgetter("name", "variant")))


def _fields(metadata: Any) -> Mapping[Any, Any]:
    opened = metadata if type(metadata) is dict else shallow(metadata)
    return opened if isinstance(opened, Mapping) else {}


def metadata_value(metadata: Any, key: str) -> Any:
    """One entry of a case's metadata, be that a mapping, a model or a dataclass; else `MISSING`."""
    return _fields(metadata).get(key, MISSING)


def require_key(results: Iterable[CaseResult], key: str) -> None:
    """A misspelt key would leave every case in a cluster of its own, and the interval too narrow."""
    known: set[Any] = set()
    for result in results:
        known.update(_fields(result.metadata))
        if key in known:
            return
    raise SetupError(f"No case has the metadata key {key!r}.{did_you_mean(key, map(str, known))}")


def cluster_of(name: str, metadata: Any, key: str | None) -> Hashable:
    """A case with no value for the key is a cluster of its own."""
    value = None if key is None else metadata_value(metadata, key)
    return name if value is None or value is MISSING else canonical(value)


def label_of(value: Any) -> str:
    """Text that is the same for a live value and its stored copy."""
    if type(value) is str:
        return value
    text = canonical(value).decode()
    return text[1:-1] if text.startswith('"') else text


def slices(results: Iterable[CaseResult], key: str) -> dict[str | None, list[CaseResult]]:
    """Results by their value for a metadata key. A list, such as tags, puts its case in a slice for each item."""
    found: dict[str | None, list[CaseResult]] = {}
    for result in results:
        value = metadata_value(result.metadata, key)
        items = value if isinstance(value, list | tuple | set | frozenset) else [value]
        labels = {label_of(item) for item in items if item is not None and item is not MISSING}
        for label in sorted(labels) or (None,):
            found.setdefault(label, []).append(result)
    return found
