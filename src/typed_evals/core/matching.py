"""Pairs the items of two lists whose order does not matter."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from typed_evals.core.values import SCALARS, key_text, shallow


def pair_off(
    wanted: Sequence[Any], given: Sequence[Any], fits: Callable[[Any, Any], bool], *, exact: bool = False
) -> dict[int, int]:
    """As many pairs as can be made, as `{index in given: index in wanted}`.

    Taking the first item that fits is not enough when `fits` is lenient: it may be the only one that fits another.
    `exact` says that it is an equivalence, so that equal items can be found by hashing.
    """
    pairs: dict[int, int] = {}
    by_shape: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in enumerate(given):
        by_shape[_shape(item)].append(index)
    waiting = []
    for index, item in enumerate(wanted):
        alike = by_shape[_shape(item)]
        if alike and fits(item, given[alike[0]]):
            pairs[alike.popleft()] = index
        else:
            waiting.append(index)
    if exact and (not waiting or all(map(_is_json, (*wanted, *given)))):
        return pairs

    known: dict[int, list[int]] = {}

    # No leniency lets texts differ, so an item need only be tried against those that share its rarest text.
    by_text: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, item in enumerate(given if waiting and all(map(_is_json, given)) else ()):
        for text in _texts(item):
            by_text[text].append(index)

    def candidates(index: int) -> list[int]:
        if index not in known:
            sharing: list[Sequence[int]] = [by_text[text] for text in _texts(wanted[index])] if by_text else []
            others = min(sharing, key=len, default=range(len(given)))
            known[index] = [other for other in others if fits(wanted[index], given[other])]
        return known[index]

    for index in waiting:
        if index < len(given) and index not in pairs and fits(wanted[index], given[index]):
            pairs[index] = index
        else:
            _augment(index, pairs, candidates)
    return pairs


def _augment(start: int, pairs: dict[int, int], candidates: Callable[[int], list[int]]) -> None:
    """Search breadth first for a chain of swaps that frees a partner for `start`."""
    reached_from: dict[int, tuple[int, int | None]] = {}
    queue: deque[tuple[int, int | None]] = deque([(start, None)])
    while queue:
        step = queue.popleft()
        for other in candidates(step[0]):
            if other in reached_from:
                continue
            reached_from[other] = step
            if other not in pairs:
                freed: int | None = other
                while freed is not None:
                    pairs[freed], freed = reached_from[freed][0], reached_from[freed][1]
                return
            queue.append((pairs[other], other))


def _shape(value: Any) -> Hashable:
    """Equal for JSON values that are equal apart from the order of their lists."""
    value = shallow(value)
    if type(value) is dict:
        return ("object", frozenset((key_text(key), _shape(item)) for key, item in value.items()))
    if type(value) is list:
        return ("array", frozenset(Counter(map(_shape, value)).items()))
    return (type(value) is bool, value) if type(value) in SCALARS else None


def _texts(value: Any) -> list[tuple[str, str]]:
    """The fields of an object that hold text."""
    fields = opened.items() if type(opened := shallow(value)) is dict else ()
    return [(key_text(key), item) for key, item in fields if type(item) is str]


def _is_json(value: Any) -> bool:
    value = shallow(value)
    if type(value) is dict:
        return all(map(_is_json, value.values()))
    return all(map(_is_json, value)) if type(value) is list else type(value) in SCALARS
