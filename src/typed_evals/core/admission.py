"""Lets cases into a dataset: each gets a name of its own, and values of the declared types."""

from collections.abc import Iterable, Iterator
from typing import Any

from typed_evals.core.case import Case, Control
from typed_evals.core.declared import DeclaredType
from typed_evals.core.errors import DatasetError, FormatError
from typed_evals.core.evaluator import Evaluator, as_evaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.values import preview

AnyCase = Case[Any, Any, Any]
Types = tuple[DeclaredType, DeclaredType, DeclaredType]
"""Of the inputs, the output and the metadata."""


def is_positional_name(name: str) -> bool:
    """Whether it is what a case with no name is called."""
    return name.startswith("Case ") and name.removeprefix("Case ").isdigit()


class Admission:
    def __init__(self, types: Types) -> None:
        fields = zip(("inputs", "expected_output", "metadata"), types, strict=True)
        self._declared = [(field, declared) for field, declared in fields if not declared.is_any]
        self.names: dict[str, int] = {}
        """The index of each case."""

    def all(self, cases: Iterable[AnyCase], *, typed: bool = False) -> list[AnyCase]:
        return [self.one(case, number, typed) for number, case in enumerate(cases, 1)]

    def one(self, case: AnyCase, number: int, typed: bool = False) -> AnyCase:
        case = self.fitted(case, number, typed)
        name: Any = case.name
        if name in self.names:
            raise _duplicate(name, number)
        self.names[name] = number - 1
        return case

    def fitted(self, case: AnyCase, number: int, typed: bool) -> AnyCase:
        """The case itself, or a copy with what had to change. `typed` says that its values need no check."""
        if type(case) is not Case and not isinstance(case, Case):
            raise DatasetError(f"Item {number} of `cases` is {preview(case)}, not a Case. Write Case(inputs=...).")
        changes: dict[str, Any] = {}
        if type(case.name) is not str:
            changes["name"] = f"Case {number}" if case.name is None else str(case.name)
        for field, declared in () if typed else self._declared:
            value = getattr(case, field)
            if type(value) is declared.exact_class or value is MISSING or (value is None and field == "metadata"):
                continue
            try:
                changes[field] = declared.check(value)
            except FormatError as error:
                hint = " Leave it out if the case has none." if value is None and field != "inputs" else ""
                raise DatasetError(f"In the case {case.name or number!r}, `{field}` is {error}.{hint}") from None
        if case.evaluators and not all(isinstance(each, Evaluator) for each in case.evaluators):
            changes["evaluators"] = tuple(map(as_evaluator, case.evaluators))
        if case.controls and not all(isinstance(each, Control) for each in case.controls):
            raise DatasetError(f"In the case {case.name or number!r}, each of `controls` must be a Control.")
        if not changes:
            return case
        changed = object.__new__(type(case))
        changed.__dict__.update(case.__dict__, **changes)
        return changed


class StreamedCases:
    """Cases that are checked as they are read, and never held together."""

    def __init__(self, source: Iterable[AnyCase], types: Types, *, typed: bool = False) -> None:
        self._source, self._types, self._typed = source, types, typed
        self._was_read = False

    def __iter__(self) -> Iterator[AnyCase]:
        if self._was_read and isinstance(self._source, Iterator):
            raise DatasetError(
                "These cases came from a generator, which has been used up. "
                "Pass a list, or an object that can be iterated again, or build the dataset anew."
            )
        self._was_read = True
        return self._read()

    def _read(self) -> Iterator[AnyCase]:
        fitted, typed = Admission(self._types).fitted, self._typed
        hashes: set[int] = set()  # A third of the memory that the names would take.
        for number, given in enumerate(self._source, 1):
            case = fitted(given, number, typed)
            hashes.add(hash(case.name))
            if len(hashes) < number:
                raise _duplicate(case.name, number)
            yield case


def _duplicate(name: str | None, number: int) -> DatasetError:
    return DatasetError(f"Duplicate case name {name!r}, at case {number}. Results are matched by name: rename one.")
