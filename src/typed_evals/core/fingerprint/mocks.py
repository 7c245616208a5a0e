"""Knows a mock by what it was told to answer."""

from collections.abc import Iterator
from typing import Any

from typed_evals.core.fingerprint.objects import attributes
from typed_evals.core.values import for_each_class


@for_each_class
def is_mock_class(kind: type) -> bool:
    return any((base.__module__, base.__name__) == ("unittest.mock", "NonCallableMock") for base in kind.__mro__)


def mock_answers(mock: Any) -> Iterator[tuple[str, Any]]:
    """Its record of calls, and the blank mocks that calls make, are left out."""
    waiting, seen = [("", mock)], set()
    for path, each in waiting:
        if not is_mock_class(type(each)):
            yield path, each
        elif id(each) not in seen:
            seen.add(id(each))
            held = attributes(each)
            told = {name: item for name, item in held.items() if name[0] != "_" and name != "method_calls"}
            told |= {**held["_mock_children"], "()": held.get("_mock_return_value"), "wraps": held["_mock_wraps"]}
            if held["_mock_delegate"] is not None:
                told["()"] = held["_mock_delegate"].return_value
            # A list of effects is used up as it goes, and an exception makes no output.
            effect = each.side_effect
            told["effect"] = effect if callable(effect) and not isinstance(effect, type) else None
            waiting += [(f"{path}.{name}", told[name]) for name in sorted(told) if not _is_blank(told[name])]


def _is_blank(answer: Any) -> bool:
    return answer is None or type(answer).__name__ in ("_SentinelObject", "_SpecState")
