"""Compares values by JSON type at any depth: a bool is never a number, and null is never false or an absent key."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile
from typing import Any

from typed_evals.core.adapters import read_text_as
from typed_evals.core.matching import pair_off
from typed_evals.core.missing import MISSING
from typed_evals.core.records import FailureKind, Mismatch
from typed_evals.core.secrets import scrub
from typed_evals.core.values import SCALARS, is_structured, key_text, pointer, preview, shallow

_JSON_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    Decimal: "a number",
    str: "a string",
    list: "an array",
    dict: "an object",
}
_SHARED_START = 60
MOST_MISMATCHES = 50
"""How many mismatches of each kind are kept for one output."""


def json_type(value: Any) -> str:
    return _JSON_TYPES.get(type(shallow(value))) or type(value).__name__


@dataclass(frozen=True)
class Comparer:
    """Strict unless told otherwise."""

    allow_extra: bool = False
    unordered: bool = False
    tolerance: float = 0.0
    from_json: bool = False
    """The actual value was read from JSON, so a date, a set or a key that is a number comes in its JSON form."""

    def differences(self, expected: Any, actual: Any, path: str = "") -> list[Mismatch]:
        """Every place where the two differ; empty if they are equal."""
        if type(expected) is type(actual) and type(expected) in SCALARS and expected == actual:
            return []
        found: list[Mismatch] = []
        self._compare(expected, actual, path, found)
        if len(found) <= MOST_MISMATCHES:
            return found
        by_kind = ([each for each in found if each.kind == kind] for kind in ("format", "unknown", "meaning"))
        return [each for same_kind in by_kind for each in same_kind[:MOST_MISMATCHES]]

    def equal(self, expected: Any, actual: Any) -> bool:
        return not self.differences(expected, actual)

    def _compare(self, expected: Any, actual: Any, path: str, found: list[Mismatch]) -> None:
        want, got = shallow(expected), shallow(actual)
        want_type, got_type = _JSON_TYPES.get(type(want)), _JSON_TYPES.get(type(got))
        kind: FailureKind | None = None
        if want is None or got is None:
            # No answer at all, where a whole structure was asked for, is a broken format and not an abstention.
            kind = None if want is got else "format" if not path and type(want) in (dict, list) else "unknown"
        elif want_type is None or got_type is None:
            kind = self._compare_foreign(want, got)
        elif want_type != got_type:
            # pydantic writes a Decimal as a JSON string.
            as_text = self.from_json and type(want) is Decimal and type(got) is str
            kind = self._compare_decimal(want, got) if as_text else "format"
        elif type(want) is dict:
            if _are_unrelated(type(expected), type(actual)):
                message = f"expected {type(expected).__name__}, got {type(actual).__name__}"
                found.append(Mismatch(path, "meaning", message, expected, actual))
            else:
                self._compare_objects(want, got, path, found)
        elif type(want) is list:
            (self._compare_bags if self.unordered else self._compare_arrays)(want, got, path, found)
        elif not (self._same_number(want, got) if want_type == "a number" else want == got):
            kind = "meaning"
        if kind:
            found.append(Mismatch(path, kind, _describe(kind, expected, actual), expected, actual))

    def _compare_objects(self, want: dict[Any, Any], got: dict[Any, Any], path: str, found: list[Mismatch]) -> None:
        if self.from_json:
            want, got = ({key_text(key): item for key, item in side.items()} for side in (want, got))
        for key, item in want.items():
            other = got.get(key, MISSING)
            if other is MISSING:
                found.append(Mismatch(pointer(path, key), "format", f"missing; expected {preview(item)}", item))
            elif not (type(item) is type(other) and type(item) in SCALARS and item == other):
                self._compare(item, other, pointer(path, key), found)
        if not self.allow_extra:
            found.extend(
                Mismatch(pointer(path, key), "format", f"unexpected field, with {preview(item)}", MISSING, item)
                for key, item in got.items()
                if key not in want
            )

    def _compare_arrays(self, want: Sequence[Any], got: Sequence[Any], path: str, found: list[Mismatch]) -> None:
        for index, (item, other) in enumerate(zip(want, got, strict=False)):
            if not (type(item) is type(other) and type(item) in SCALARS and item == other):
                self._compare(item, other, f"{path}/{index}", found)
        if len(want) != len(got):
            found.append(Mismatch(path, "meaning", f"expected {len(want)} items, got {len(got)}", want, got))

    def _compare_bags(self, want: list[Any], got: list[Any], path: str, found: list[Mismatch]) -> None:
        """Pair off the equal items, and compare the rest in their order."""
        paired = pair_off(want, got, self.equal, exact=not (self.allow_extra or self.tolerance))
        taken = set(paired.values())
        unpaired = (item for index, item in enumerate(want) if index not in taken)
        left_over = (index for index in range(len(got)) if index not in paired)
        for item, index in zip(unpaired, left_over, strict=False):
            self._compare(item, got[index], f"{path}/{index}", found)
        if len(want) != len(got):
            found.append(Mismatch(path, "meaning", f"expected {len(want)} items, got {len(got)}", want, got))

    def _same_number(self, want: Any, got: Any) -> bool:
        if not (self.tolerance or Decimal in (type(want), type(got))):
            return bool(want == got)
        # A float stands for the decimal that it prints as, so that 0.1 equals Decimal("0.1").
        first, second = (Decimal(repr(each) if type(each) is float else each) for each in (want, got))
        if not (first.is_finite() and second.is_finite()):
            return math.isinf(first) and first == second
        return first == second or (self.tolerance > 0 and abs(first - second) <= Decimal(repr(self.tolerance)))

    def _compare_foreign(self, want: Any, got: Any) -> FailureKind | None:
        """At least one side is something that JSON does not have."""
        if isinstance(want, set | frozenset) and (isinstance(got, set | frozenset) or self._is_array(got)):
            as_bag = Comparer(self.allow_extra, True, self.tolerance, self.from_json)
            return None if as_bag.equal(list(want), list(got)) else "meaning"
        if self.from_json and type(got) is str:
            got = read_text_as(type(want), got)
        if type(want) in _JSON_TYPES or type(got) in _JSON_TYPES:
            # An object that stands for a value, such as pytest.approx, is asked; but True is not 1.
            return None if bool not in (type(want), type(got)) and (want == got) is True else "format"
        return None if want == got else "meaning" if type(want) is type(got) else "format"

    def _compare_decimal(self, want: Decimal, text: str) -> FailureKind | None:
        got = read_text_as(Decimal, text)
        return "format" if type(got) is str else None if self._same_number(want, got) else "meaning"

    def _is_array(self, value: Any) -> bool:
        return self.from_json and type(value) is list


def _are_unrelated(first: type, second: type) -> bool:
    """Two classes with the same fields, such as `Approve` and `Reject`, are different answers."""
    if first is second or not (is_structured(first) and is_structured(second)):
        return False
    # By name, since a class that is defined again in a notebook is still the same answer.
    return first.__name__.partition("[")[0] != second.__name__.partition("[")[0]


def from_first_difference(expected: str, actual: str) -> tuple[str, str]:
    """Long texts without most of the start that they share, so that a clipped copy still shows the difference."""
    if expected[:_SHARED_START] != actual[:_SHARED_START]:
        return expected, actual
    expected, actual = scrub(expected), scrub(actual)
    shared = sum(takewhile(bool, map(operator.eq, expected, actual)))
    start = max(shared - _SHARED_START // 2, 0)
    return (f"…{expected[start:]}", f"…{actual[start:]}") if start else (expected, actual)


def _describe(kind: FailureKind, expected: Any, actual: Any) -> str:
    if kind == "format":
        return f"expected {json_type(expected)} ({preview(expected)}), got {json_type(actual)} ({preview(actual)})"
    if type(expected) is str and type(actual) is str:
        expected, actual = from_first_difference(expected, actual)
    message = f"expected {preview(expected)}, got {preview(actual)}"
    if kind == "unknown":
        return f"{message} ({'invented certainty' if shallow(expected) is None else 'needless abstention'})"
    return message


STRICT = Comparer()
differences = STRICT.differences
json_equal = STRICT.equal
