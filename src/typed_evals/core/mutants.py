"""Wrong answers made from a right one, each by one small change."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from typed_evals.core.values import pointer, to_text

MOST_MUTANTS = 24
"""For one case, since each may cost a judge's call."""
_PLACES_TRIED = 500


class Mutant(NamedTuple):
    change: str
    path: str
    answer: Any
    is_text: bool = False
    """True when only text can hold the change."""


def mutants_of(expected: Any) -> list[Mutant]:
    """Of JSON data. Every kind of change is made once before any is made twice."""
    by_change: dict[str, list[Mutant]] = {}
    for mutant in chain(_text_mutants(expected), islice(_value_mutants(expected, ""), _PLACES_TRIED)):
        by_change.setdefault(mutant.change, []).append(mutant)
    in_turns = chain.from_iterable(zip_longest(*by_change.values()))
    return list(islice(filter(None, in_turns), MOST_MUTANTS))


def _text_mutants(expected: Any) -> Iterator[Mutant]:
    text = to_text(expected)
    yield Mutant("prose around it", "", f"Here is the answer: {text} I hope that helps.", True)
    if type(expected) is dict and expected:
        key = next(iter(expected))
        yield Mutant("duplicated key", pointer("", key), f"{to_text({key: expected[key]})[:-1]},{text[1:]}", True)


def _value_mutants(value: Any, path: str) -> Iterator[Mutant]:
    if value is None:
        yield Mutant("null to false", path, False)
    elif type(value) is bool:
        yield Mutant(f"{to_text(value)} to {value:d}", path, int(value))
        yield Mutant(f"{to_text(value)} to {to_text(not value)}", path, not value)
        yield Mutant(f"{to_text(value)} to null", path, None)
    elif type(value) is str:
        yield Mutant("other text", path, "wrong" if value != "wrong" else "other")
    elif type(value) is dict:
        yield Mutant("added key", pointer(path, "unexpected"), {**value, "unexpected": "field"})
        for key, item in value.items():
            yield Mutant("dropped key", pointer(path, key), {each: value[each] for each in value if each != key})
            for inner in _value_mutants(item, pointer(path, key)):
                yield inner._replace(answer={**value, key: inner.answer})
    elif type(value) is list:
        yield Mutant("dropped item", path, value[:-1]) if value else Mutant("added item", path, ["unexpected"])
        for index, item in enumerate(value):
            for inner in _value_mutants(item, pointer(path, index)):
                yield inner._replace(answer=[*value[:index], inner.answer, *value[index + 1 :]])
    else:
        yield Mutant("other number", path, value * 2 + 1 if value != -1 else 1)
