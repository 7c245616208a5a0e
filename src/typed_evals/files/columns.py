"""Maps the columns of a table, or the keys of flat records, to the fields of a case."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.missing import MISSING
from typed_evals.files.cells import Fields
from typed_evals.files.shapes import ANY, Shape
from typed_evals.files.source import Misfit
from typed_evals.files.tables import fold

Target = tuple[str, ...]
"""A field, or a path into one: `("inputs", "context")`."""

_MISSPELT = 0.8


@dataclass(frozen=True)
class Destinations:
    """Where columns can go."""

    fields: Collection[str]
    shapes: Mapping[str, Shape]
    """The declared type of each field that can hold an object."""
    synonyms: Mapping[str, str]
    """Other names for fields, folded."""
    usual: Collection[str] = ()
    """The fields that a table is expected to give."""


class ColumnMap:
    """A column goes where `columns` sends it, else to the field of its own name, or to a field's part of that name."""

    def __init__(self, destinations: Destinations, columns: Mapping[str, str | None] | None) -> None:
        self._to = destinations
        self._fields = {fold(name): name for name in destinations.fields} | dict(destinations.synonyms)
        self._parts: list[Target] = [
            (field, name) for field, shape in destinations.shapes.items() for name in shape.fields
        ]
        self._is_explicit = columns is not None
        given = {str(column): self._given_target(str(column), target) for column, target in (columns or {}).items()}
        self._given = {fold(column): target for column, target in given.items()}
        self._unseen = {fold(column): column for column, target in given.items() if target}
        self._paths = [column for column in self._unseen.values() if "." in column]
        self._met: dict[str, Target | None] = {}
        self._taken: dict[Target, str] = {}
        self._in_header: dict[Target, set[str]] = {}
        """For each object that a table's columns make up, the keys that have a column."""
        self.known = [*destinations.fields, *destinations.synonyms, *(name for _, name in self._parts), *given]

    def start(self, header: Collection[str]) -> None:
        """Checks all the columns of a table at once."""
        for column in header:
            self._unseen.pop(fold(column), None)
        self.finish(header)
        self._meet(header)
        for target in self._taken:
            self._in_header.setdefault(target[:-1], set()).add(target[-1])

    def finish(self, header: Collection[str] = ()) -> None:
        """Refuses a mapped column that never came."""
        for column in self._unseen.values():
            present = list(header or self._met)
            hint = did_you_mean(column, present) or f" The columns are: {', '.join(present)}."
            raise Misfit(f"There is no column {column!r}, which `columns` names.{hint}")

    def apply(self, record: Mapping[str, Any]) -> dict[str, Any]:
        if self._paths:
            record = {**{path: item for path in self._paths if (item := _dig(record, path)) is not MISSING}, **record}
        if not self._met.keys() >= record.keys():
            self._meet(record)
        mapped: dict[str, Any] = {}
        for column, value in record.items():
            if target := self._met[column]:
                holder = mapped
                for depth, step in enumerate(target[:-1], 1):
                    if step not in holder:
                        holder[step] = Fields(self._in_header.get(target[:depth], ()))
                    holder = holder[step]
                holder[target[-1]] = value
        return mapped

    def _given_target(self, column: str, target: str | None) -> Target | None:
        if target is None:
            return None
        if (found := self._named(str(target))) is None:
            fields = self._to.fields
            hint = f" Write {{{target!r}: {column!r}}}." if self._named(column) else did_you_mean(str(target), fields)
            raise SetupError(f"`columns` maps a column to one of {', '.join(fields)}, not to {target!r}.{hint}")
        return found

    def _named(self, name: str) -> Target | None:
        """The target that a name such as `inputs` or `inputs.context` spells."""
        first, *rest = name.split(".")
        field = self._fields.get(fold(first))
        if field is None or (rest and field not in self._to.shapes):
            return None
        return (field, *_as_declared(rest, self._shape(field)))

    def _shape(self, field: str) -> Shape:
        return self._to.shapes.get(field, ANY)

    def _parts_named(self, column: str) -> list[Target]:
        """The declared parts that a name such as `role` or `customer.tier` could mean."""
        whole = [part for part in self._parts if fold(part[1]) == fold(column)]
        first, *rest = column.split(".")
        return whole or [
            (field, name, *_as_declared(rest, shape))
            for field, name in self._parts
            if fold(name) == fold(first) and (shape := self._shape(field).fields[name]).objects
        ]

    def _meet(self, columns: Collection[str]) -> None:
        """Finds a target for each of these columns that is new."""
        keys = {column: fold(str(column)) for column in columns}
        unmapped = {
            column: key
            for column, key in keys.items()
            if key not in self._given and not any(path.startswith(f"{column}.") for path in self._paths)
        }
        in_full = [self._named(str(column)) for column, key in unmapped.items() if key not in self._to.synonyms]
        spelt = [target for target in (*self._given.values(), *in_full) if target]
        spare = []
        for column, key in keys.items():
            if column in self._met:
                continue
            self._unseen.pop(key, None)
            target = self._met[column] = (
                self._implied(str(column), spelt) if column in unmapped else self._given.get(key)
            )
            if target:
                self._take(target, column)
            elif column in unmapped:
                spare.append(str(column))
        self._refuse_unless_spare(spare, [*spelt, *self._taken])

    def _implied(self, column: str, spelt: list[Target]) -> Target | None:
        """Where a column goes by its own name. It gives way to one that `columns` maps, or that is spelt in full."""
        key, named = fold(column), self._named(column)
        found = [each for each in self._parts_named(column) if _is_free(each, spelt)]
        is_synonym = key in self._to.synonyms
        if named and not (is_synonym and found) and _is_free(named, spelt if is_synonym else self._given.values()):
            found.append(named)
        if len(found) > 1:
            meanings = " or ".join(".".join(each) for each in found)
            raise Misfit(f"The column {column!r} could be {meanings}. Say which, as in {_example(column, found[0])}.")
        return found[0] if found else None

    def _take(self, target: Target, column: str) -> None:
        for other, rival in self._taken.items():
            if _overlap(target, other):
                raise Misfit(f"The columns {rival!r} and {column!r} both give {'.'.join(min(target, other))}.")
        self._taken[target] = column

    def _refuse_unless_spare(self, columns: list[str], taken: list[Target]) -> None:
        """A column with no target is left out, unless it may be meant for one that no column gives."""
        wanted = [each for each in [*self._parts, *((field,) for field in self._to.fields)] if _is_free(each, taken)]
        lacking = [] if self._is_explicit else [each for each in wanted if each[1:] or each[0] in self._to.usual]
        by_name = {fold(each[-1]): each for each in wanted}
        for column in columns:
            nearly = [by_name[name] for name in difflib.get_close_matches(fold(column), by_name, cutoff=_MISSPELT)]
            if likely := nearly or lacking:
                hint = did_you_mean(column, [each[-1] for each in wanted])
                is_a_dict = not likely[0][1:] and any(each.is_open for each in self._shape(likely[0][0]).objects)
                target = (*likely[0], column) if is_a_dict and not nearly else likely[0]
                advice = f"Map it, as in {_example(column, target)}, or map it to None to leave it out."
                raise Misfit(f"Unknown column {column!r}.{hint} {advice}")


def _as_declared(steps: Iterable[str], shape: Shape) -> Iterator[str]:
    """A path into a type, with each name that the type declares spelt its way."""
    for step in steps:
        name = next((name for name in shape.fields if fold(name) == fold(step)), step.strip())
        yield name
        shape = shape.fields.get(name, ANY)


def _example(column: str, target: Target) -> str:
    return f"columns={{{column!r}: {'.'.join(target)!r}}}"


def _is_free(target: Target, taken: Iterable[Target | None]) -> bool:
    return not any(other and _overlap(target, other) for other in taken)


def _overlap(one: Target, other: Target) -> bool:
    """Whether one is the other, or a part of it."""
    return one[: len(other)] == other[: len(one)]


def _dig(record: Any, path: str) -> Any:
    for step in path.split("."):
        record = record.get(step, MISSING) if isinstance(record, Mapping) else MISSING
    return record
