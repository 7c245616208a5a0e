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

    def candidates(index: int) -> list[int]:
        if index not in known:
            known[index] = [other for other, item in enumerate(given) if fits(wanted[index], item)]
        return known[index]

    for index in waiting:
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


def _is_json(value: Any) -> bool:
    value = shallow(value)
    if type(value) is dict:
        return all(map(_is_json, value.values()))
    return all(map(_is_json, value)) if type(value) is list else type(value) in SCALARS
