"""Labelled outputs: from Python, from a file, or from the marks in a run store."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

from typed_evals.core.encoding import canonical
from typed_evals.core.errors import DatasetError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.core.values import preview
from typed_evals.files.cells import read_bool
from typed_evals.files.rows import TABLE_FORMATS, read_rows, read_table
from typed_evals.files.source import format_of
from typed_evals.stats.agreement import truth_of
from typed_evals.store.runs import Mark, RunStore

T = TypeVar("T")
Winner: TypeAlias = Literal["first", "second", "tie"]
Row: TypeAlias = Mapping[str, Any]

_WINNERS: dict[str, Winner] = {"first": "first", "1": "first", "second": "second", "2": "second", "tie": "tie"}

# For each field, the columns that may hold it, best first.
_CASE_COLUMNS = {"name": ("name", "case", "id"), "inputs": ("inputs", "input"), "metadata": ("metadata",)}
_LABEL_COLUMNS = _CASE_COLUMNS | {
    "passes": ("passes", "label", "correct", "pass"),
    "output": ("output",),
    "expected_output": ("expected_output", "expected"),
    "note": ("note",),
}
_PREFERENCE_COLUMNS = _CASE_COLUMNS | {
    "winner": ("winner", "label"),
    "first": ("first", "output_1"),
    "second": ("second", "output_2"),
}


@dataclass(frozen=True, kw_only=True)
class Label:
    """An output, and whether it deserves to pass."""

    passes: bool
    output: Any = MISSING
    inputs: Any = None
    expected_output: Any = MISSING
    metadata: Any = None
    name: str | None = None
    note: str | None = None
    result: CaseResult | None = field(default=None, repr=False)
    """For a mark, the result that was marked. A judge may need what was recorded with it."""

    def __post_init__(self) -> None:
        passes = read_bool(str(self.passes))
        if passes is None and (passes := truth_of(self.passes)) is None:
            raise DatasetError(f"The label {preview(self.passes)} is unclear. Write true or false, or pass or fail.")
        object.__setattr__(self, "passes", passes)


@dataclass(frozen=True, kw_only=True)
class Preference:
    """Two outputs for the same inputs, and which is better."""

    first: Any
    second: Any
    winner: Winner
    inputs: Any = None
    metadata: Any = None
    name: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "winner", winner_of(self.winner))


Labels: TypeAlias = Iterable[Label | Mark | Row] | Mapping[str, bool] | RunStore | str | os.PathLike[str]
Preferences: TypeAlias = Iterable[Preference | Row] | str | os.PathLike[str]


def winner_of(value: Any) -> Winner:
    if (winner := _WINNERS.get(str(value).strip().casefold())) is None:
        raise DatasetError(f'The winner {preview(value)} is unclear. Use "first", "second" or "tie" (or 1 or 2).')
    return winner


def read_labels(source: Labels) -> list[Label]:
    if isinstance(source, RunStore):
        source = source.marks()
    elif isinstance(source, Mapping):
        source = [{"name": name, "passes": passes} for name, passes in source.items()]
    labels = _read(source, Label, _LABEL_COLUMNS, "passes")
    # An output that was marked in several runs is still one piece of evidence. The latest mark stands.
    return list({_identity(label): label for label in labels}.values())


def _identity(label: Label) -> object:
    return id(label) if label.result is None else canonical([label.name, label.inputs, label.output])


def read_preferences(source: Preferences) -> list[Preference]:
    return _read(source, Preference, _PREFERENCE_COLUMNS, "winner")


def _read(source: Any, kind: Callable[..., T], columns: Mapping[str, tuple[str, ...]], verdict: str) -> list[T]:
    """A row with no verdict has not been labelled yet, and is left out."""
    found: list[T] = []
    for place, item in _items(source, [name for names in columns.values() for name in names]):
        try:
            fields = _mark_fields(item) if isinstance(item, Mark) else _fields(item, kind, columns)
            if fields is None:
                found.append(item)
            elif fields.get(verdict) not in (None, ""):
                found.append(kind(**fields))
        except DatasetError as error:
            raise DatasetError(f"{place}: {error}") from None
    if not found:
        where = f"{source}: " if isinstance(source, str | os.PathLike) else ""
        raise DatasetError(f"{where}There are no labels. Each needs a value under {' or '.join(columns[verdict])}.")
    return found


def _items(source: Any, known: list[str]) -> Iterator[tuple[str, Any]]:
    if not isinstance(source, str | os.PathLike):
        yield from ((f"Label {number}", item) for number, item in enumerate(source, 1))
        return
    blanks = {}
    if format_of(source) in TABLE_FORMATS:
        table = read_table(source, known=known)
        # A blank cell under an output is an empty answer, which can be judged like any other.
        blanks = {name: "" for name in table.header if name in ("output", "output_1", "output_2", "first", "second")}
        rows = table.records()
    else:
        rows = read_rows(source)
    yield from ((f"{source}:{line}", blanks | row) for line, row in rows)


def _mark_fields(mark: Mark) -> dict[str, Any]:
    copied = ("name", "inputs", "output", "expected_output", "metadata")
    if mark.result.output is MISSING:
        return {}  # The task gave no answer, so there is nothing to judge.
    return {name: getattr(mark.result, name) for name in copied} | {"passes": mark.correct, "result": mark.result}


def _fields(item: Any, kind: Any, columns: Mapping[str, tuple[str, ...]]) -> dict[str, Any] | None:
    """`None` for what is ready as it is. Columns of other names are the inputs or, failing that, the metadata."""
    if isinstance(item, kind):
        return None
    if not isinstance(item, Mapping):
        raise DatasetError(f"Expected a {kind.__name__} or a mapping, got {preview(item)}.")
    rest, fields = dict(item), {}
    for name, spellings in columns.items():
        if column := next((each for each in spellings if each in rest), None):
            fields[name] = rest.pop(column)
        elif name in ("first", "second"):
            raise DatasetError(f"There is no {name} output. Put it under {' or '.join(spellings)}.")
    if rest:
        fields.setdefault("metadata" if "inputs" in fields else "inputs", rest)
    if fields.get("name") is not None:
        fields["name"] = str(fields["name"])
    return fields
