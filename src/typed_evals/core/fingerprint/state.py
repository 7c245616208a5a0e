"""Finds what code changes as it runs, such as counters, logs and caches. That is its state and not its identity."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from typed_evals.core.fingerprint.bytecode import ANY_KEY, MUTATORS, Use, names_in, uses_in, writes_in
from typed_evals.core.fingerprint.definitions import bind, methods, root_of
from typed_evals.core.fingerprint.objects import ABSENT, attributes, container_base, entries, holder_id, members
from typed_evals.core.fingerprint.origins import is_users_class

Call = tuple[FunctionType, dict[str, Any]]
"""A function, with those of its arguments that are known."""
Place = tuple[int, Any]
"""The id of an object, container or closure cell, with an attribute or key of it, or with `ALL_ITEMS`."""
Uses = Callable[[CodeType], Sequence[Use]]

ALL_ITEMS = ANY_KEY[0]
_CALLED_BY_SYNTAX = ("__call__", "__enter__", "__exit__", "__aenter__", "__aexit__")
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "model_post_init")


def find_state(calls: list[Call], owners: list[Any], bound_names: set[str]) -> set[Place]:
    """`owners` are the user's classes and their instances; `bound_names` are the methods that were met bound."""
    idle = _idle_methods(calls, owners, bound_names)
    state = set()
    for use, owner, step, _, is_last in _follow(_possible_calls(calls, owners, idle, writes_in), writes_in):
        if step in MUTATORS or (step == ANY_KEY and type(owner) is defaultdict):
            state.add(_place(owner, ANY_KEY))
        elif is_last and use.how == "assigned":
            state.add(_place(owner, step))
    return state and state - _passed_on(_possible_calls(calls, owners, idle, uses_in), state)


def _possible_calls(
    calls: list[Call], owners: list[Any], idle: Container[FunctionType], select: Uses
) -> Iterator[Call]:
    yield from (call for call in calls if call[0] not in idle)
    of_class: dict[type, list[FunctionType]] = {}
    for owner in owners:
        if (kind := owner if issubclass(type(owner), type) else type(owner)) not in of_class:
            of_class[kind] = [each for _, each in methods(kind) if each not in idle and select(each.__code__)]
        for function in of_class[kind]:
            yield function, bind(function, [owner])


def _idle_methods(calls: list[Call], owners: list[Any], bound_names: set[str]) -> Container[FunctionType]:
    """Those that nothing names, such as a setter that was used only to set things up."""
    classes = [owner for owner in owners if issubclass(type(owner), type)]
    idle = {function: (kind, name) for kind in classes for name, function in methods(kind)}
    names, found = set(bound_names), [function for function, _ in calls if function not in idle]
    while True:
        names.update(*map(names_in, {function.__code__ for function in found}))
        if not (found := [function for function, method in idle.items() if _may_be_called(*method, names)]):
            return idle
        for function in found:
            del idle[function]


def _may_be_called(kind: type, name: str, names: set[str]) -> bool:
    overrides_a_librarys = any(name in vars(base) for base in kind.__mro__ if not is_users_class(base))
    return name not in _CONSTRUCTORS and (name in names or name in _CALLED_BY_SYNTAX or overrides_a_librarys)


def _passed_on(calls: Iterable[Call], state: set[Place]) -> set[Place]:
    """Text, models and containers that the code also hands on, as it does a conversation, decide its answers."""
    places, whole = set(), {}
    for use, owner, step, value, is_last in _follow(calls, uses_in):
        place = _place(owner, step)
        if use.how == "read" and use.path[-1] not in MUTATORS and use.path[-1] != "count":
            is_lookup = step in (ANY_KEY, "get", (-1,)) or place in state or type(value) is FunctionType
            if not is_lookup and _may_hold_a_prompt(owner):
                places.add(_place(owner, ANY_KEY))
            is_setting = type(value) is str or "__fingerprint__" in members(type(value))
            if step != ANY_KEY and (is_setting or (is_last and _may_hold_a_prompt(value))):
                places.add(place)
                whole[id(value)] = value
    for value in whole.values():
        places.update(_place(each, ANY_KEY) for each in (value, *(item for _, item in entries(value))))
    return places


def _may_hold_a_prompt(value: Any) -> bool:
    return container_base(type(value)) not in (None, set) and type(value) is not Counter


def _place(owner: Any, step: Any) -> Place:
    return holder_id(owner), step[0] if type(step) is tuple else step


def _follow(calls: Iterable[Call], select: Uses) -> Iterator[tuple[Use, Any, Any, Any, bool]]:
    """Each step of each use: the owner that it starts from, the value that it finds, and whether it is the last."""
    followed = set()
    for function, arguments in calls:
        for use in select(function.__code__):
            name, *steps = use.path
            owner, root = root_of(function, use)
            if owner is None and (root := arguments.get(name, ABSENT)) is ABSENT:
                continue
            yield use, owner, name, root, not steps
            values = [] if (use, id(root)) in followed else [root]
            followed.add((use, id(root)))
            for position, step in enumerate(steps, 1):
                found = [(each, value) for each in values if each is not ABSENT for value in _look_up(each, step)]
                yield from ((use, each, step, value, position == len(steps)) for each, value in found)
                values = [value for _, value in found]


def _look_up(owner: Any, step: Any) -> list[Any]:
    kind = type(owner)
    if step == ANY_KEY:
        return [ABSENT, *(item for _, item in entries(owner))]
    if type(step) is tuple:
        with suppress(LookupError, TypeError):
            return [dict.get(owner, step[0], ABSENT) if issubclass(kind, dict) else list.__getitem__(owner, step[0])]
        return [ABSENT]
    scopes = map(vars, owner.__mro__) if issubclass(kind, type) else [attributes(owner), *map(vars, kind.__mro__)]
    return [kind if step == "__class__" else next((scope[step] for scope in scopes if step in scope), ABSENT)]
