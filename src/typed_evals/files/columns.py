"""Maps the columns of a table, or the keys of flat records, to the fields of a case."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.missing import MISSING
from typed_evals.files.cells import Fields
from typed_evals.files.source import Misfit
from typed_evals.files.tables import fold

Target = tuple[str, ...]

_MISSPELT = 0.8


class ColumnMap:
    """A column goes where `columns` sends it, else to the field of its own name, or to a field's part of that name.

    `parts` has the names inside each field that can hold an object. `synonyms` are other names for fields.
    `expected` are the fields that a table usually gives.
    """

    def __init__(
        self,
        fields: Collection[str],
        parts: Mapping[str, Collection[str]],
        synonyms: Mapping[str, str],
        columns: Mapping[str, str | None] | None,
        expected: Collection[str] = (),
    ) -> None:
        self._fields = {fold(name): name for name in fields} | dict(synonyms)
        self._synonyms, self._expected = synonyms, expected
        self._parts = {field: {fold(name): name for name in names} for field, names in parts.items()}
        self._is_explicit = columns is not None
        self._given = {column: self._given_target(column, target) for column, target in (columns or {}).items()}
        self._targets = {fold(column): target for column, target in self._given.items()}
        self._unseen = {fold(column): column for column, target in self._given.items() if target}
        self._paths = [column for column in self._unseen.values() if "." in column]
        self._met: dict[str, Target | None] = {}
        self._taken: dict[Target, str] = {}
        self.known = [*self._fields.values(), *synonyms, *(name for names in parts.values() for name in names)]
        self.known += self._given

    def _given_target(self, column: str, target: str | None) -> Target | None:
        if target is None:
            return None
        if not isinstance(target, str) or (found := self._named(target)) is None:
            fields = list(dict.fromkeys(self._fields.values()))
            hint = f" Write {{{target!r}: {column!r}}}." if self._named(column) else did_you_mean(str(target), fields)
            raise SetupError(f"`columns` maps a column to one of {', '.join(fields)}, not to {target!r}.{hint}")
        return found

    def _named(self, name: str) -> Target | None:
        """The target that a name such as `inputs` or `inputs.context` spells."""
        first, *rest = (step.strip() for step in name.split("."))
        field = self._fields.get(fold(first))
        if field is None or (rest and field not in self._parts):
            return None
        return (field, self._parts[field].get(fold(rest[0]), rest[0]), *rest[1:]) if rest else (field,)

    def _implied(self, column: str, beside: Collection[str]) -> Target | None:
        """Where a column goes by its own name. It gives way to one that `columns` maps, or that is spelt in full."""
        key, named, given = fold(column), self._named(column), list(self._given.values())
        spelt = given + [self._named(each) for each in beside if each != column and fold(each) not in self._synonyms]
        parts = [(field, names[key]) for field, names in self._parts.items() if key in names]
        found: list[Target] = [each for each in parts if _is_free(each, spelt)]
        if named and (not found and _is_free(named, spelt) if key in self._synonyms else _is_free(named, given)):
            found.append(named)
        if len(found) > 1:
            meanings = " or ".join(".".join(each) for each in found)
            example = f"columns={{{column!r}: {'.'.join(found[0])!r}}}"
            raise Misfit(f"The column {column!r} could be {meanings}. Say which, as in {example}.")
        if found:
            return found[0]
        self._refuse_unless_spare(column, beside, spelt)
        return None

    def _refuse_unless_spare(self, column: str, beside: Collection[str], spelt: list[Target | None]) -> None:
        """A column with no field is left out, unless it may be meant for one that no column gives."""
        present = set(map(fold, beside))
        parts = [(field, name) for field, names in self._parts.items() for name in names.values()]
        given = spelt + [self._named(each) for each in beside] + [each for each in parts if fold(each[1]) in present]
        wanted = [each for each in [*parts, *((field,) for field in self._fields.values())] if _is_free(each, given)]
        lacking = [each for each in wanted if each[1:] or each[0] in self._expected]
        nearly = difflib.get_close_matches(fold(column), [fold(each[-1]) for each in wanted], cutoff=_MISSPELT)
        if nearly or (lacking and not self._is_explicit):
            hint = did_you_mean(column, [each[-1] for each in wanted])
            target = next((each for each in wanted if fold(each[-1]) in nearly), None) or lacking[0]
            advice = f"Map it, as in columns={{{column!r}: {'.'.join(target)!r}}}, or map it to None to leave it out."
            raise Misfit(f"Unknown column {column!r}.{hint} {advice}")

    def _meet(self, column: str, beside: Collection[str]) -> Target | None:
        key = fold(column)
        self._unseen.pop(key, None)
        holds_a_path = any(path.startswith(f"{column}.") for path in self._paths)
        target = self._targets.get(key) if key in self._targets or holds_a_path else self._implied(column, beside)
        if target:
            for other, rival in self._taken.items():
                if _overlap(target, other):
                    raise Misfit(f"The columns {rival!r} and {column!r} both give {'.'.join(min(target, other))}.")
            self._taken[target] = column
        self._met[column] = target
        return target

    def start(self, header: Collection[str]) -> None:
        """Checks all the columns of a table at once."""
        for column in header:
            self._unseen.pop(fold(column), None)
        self.finish(header)
        for column in header:
            self._meet(column, header)

    def finish(self, header: Collection[str] = ()) -> None:
        """Refuses a mapped column that never came."""
        for column in self._unseen.values():
            present = list(header or self._met)
            hint = did_you_mean(column, present) or f" The columns are: {', '.join(present)}."
            raise Misfit(f"There is no column {column!r}, which `columns` names.{hint}")

    def apply(self, record: Mapping[str, Any]) -> dict[str, Any]:
        if self._paths:
            record = {**{path: item for path in self._paths if (item := _dig(record, path)) is not MISSING}, **record}
        mapped: dict[str, Any] = {}
        for column, value in record.items():
            target = self._met[column] if column in self._met else self._meet(str(column), record)
            if target:
                holder = mapped
                for step in target[:-1]:
                    holder = holder.setdefault(step, Fields())
                holder[target[-1]] = value
        return mapped


def _is_free(target: Target, taken: Iterable[Target | None]) -> bool:
    return not any(_overlap(target, other) for other in taken)


def _overlap(one: Target, other: Target | None) -> bool:
    """Whether one is the other, or a part of it."""
    return other is not None and one[: len(other)] == other[: len(one)]


def _dig(record: Any, path: str) -> Any:
    for step in path.split("."):
        record = record.get(step, MISSING) if isinstance(record, Mapping) else MISSING
    return record
