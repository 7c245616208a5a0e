"""Describes a value and all that it uses, visiting each object once."""

import functools
import math
import os
import re
import types
from collections import Counter
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any

from typed_evals.core.fingerprint import definitions, objects, origins
from typed_evals.core.fingerprint.bytecode import MUTATORS, code_digest, uses_in
from typed_evals.core.fingerprint.content import content_fingerprint
from typed_evals.core.fingerprint.mocks import is_mock_class, mock_answers
from typed_evals.core.fingerprint.objects import ABSENT
from typed_evals.core.fingerprint.state import ALL_ITEMS, Call, Place, find_state
from typed_evals.core.fingerprint.tables import ATOMS, is_array_class, plain_digest
from typed_evals.core.values import for_each_class

_DEEPEST, _DEEP_DATA = 30, "deeply nested data"
_QUICK_TO_READ = 5000
_READ_NO_FILES = ("typed_evals.models.", "typed_evals.engine.", "typed_evals.evaluators.")
_SCALAR_BASES = (str, int, float, bytes, bytearray)
_KNOWN_BY_REPR = frozenset("datetime decimal operator pathlib pathlib._local uuid fractions pydantic.networks".split())


def fingerprint_parts(value: Any) -> dict[str, str]:
    """A digest of each named part: the code, and each constant, helper and model that it uses.

    An object can speak for itself with `__fingerprint__()`, which returns what its identity is made of.
    """
    return _without_state(value).parts


def fingerprint(value: Any) -> str:
    return plain_digest(sorted(fingerprint_parts(value).items()))


def fingerprint_in_memory(value: Any) -> dict[str, str] | None:
    """The parts, or `None` if any of them may have been read from a file, or if they would take long to read."""
    try:
        walk = _without_state(value, _QUICK_TO_READ)
    except _TooLarge:
        return None
    return None if walk.may_read_files else walk.parts


class _TooLarge(BaseException):
    """Not an `Exception`, which a walk takes for a value that cannot be read."""


def _without_state(value: Any, most_objects: float = math.inf) -> "_Walk":
    walk = _Walk(value, set(), most_objects)
    state = find_state(walk.calls, walk.owners, walk.bound_names)
    return _Walk(value, state, most_objects) if state else walk


class _Walk:
    def __init__(self, value: Any, state: set[Place], most_objects: float) -> None:
        self._most_objects = most_objects
        self.parts: dict[str, str] = {}
        self.calls: list[Call] = []
        self.owners: list[Any] = []
        """The user's classes and their instances."""
        self.bound_names: set[str] = set()
        self.may_read_files = False
        self._state, self._changing = state, {owner for owner, _ in state}
        self._described: dict[int, Any] = {}
        self._alive: list[Any] = []  # The id of a dead value would be used again.
        self._waiting: list[tuple[Callable[[Any, str], None], Any, str]] = [(self._add, value, "its settings")]
        self._names: Counter[str] = Counter()
        self._depth = 0
        self._is_given = True
        """Whether the value at hand is the task or evaluator itself, and not something that it uses."""
        for add, each, name in self._waiting:
            try:
                add(each, name)
            except Exception:
                self.parts[f"{name}, which could not be read"] = _unlike_any_other()
            self._is_given = False

    def _add(self, value: Any, part: str) -> None:
        self.parts[part] = plain_digest(self._describe(value))

    def _add_deep(self, value: Any, _: str) -> None:
        self.parts[_DEEP_DATA] = plain_digest([self.parts.get(_DEEP_DATA), self._describe(value)])

    def _later(self, add: Callable[[Any, str], None], value: Any, name: str) -> str:
        name = name.rpartition("<locals>.")[2]
        self._names[name] += 1
        name = name if self._names[name] == 1 else f"{name} ({self._names[name]})"
        self._waiting.append((add, value, name))
        return name

    def _describe(self, value: Any) -> Any:
        if (kind := type(value)) in ATOMS:
            return value
        # A dataset may hold an evaluator for each case, paired with the case's name, so these have a short way.
        if kind is tuple and len(value) == 2 and type(value[0]) is str and _built_in_fields(type(value[1])):
            return [value[0], self._describe(value[1])]
        if fields := _built_in_fields(kind):
            return [kind.__name__, self._all([getattr(value, name, None) for name in fields])]
        if (known := self._described.get(key := id(value))) is None:
            if self._depth > _DEEPEST:
                return [self._later(self._add_deep, value, _DEEP_DATA)]
            if len(self._alive) > self._most_objects:
                raise _TooLarge
            self._alive.append(value)
            self._described[key] = "a link back", self._depth
            self._depth += 1
            try:
                known = _opener(kind)(self, value)
            except Exception:
                known = _unlike_any_other()
            self._depth -= 1
            known = self._described[key] = (plain_digest(known),)
        return known

    def _all(self, values: Iterable[Any]) -> list[Any]:
        return [each if type(each) in ATOMS else self._describe(each) for each in values]

    def _pairs(self, owner: Any, pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
        if id(owner) in self._changing:
            pairs = [pair for pair in pairs if type(pair[0]) not in ATOMS or (id(owner), pair[0]) not in self._state]
        return [each if type(each) in ATOMS else self._describe(each) for pair in pairs for each in pair]

    def _sequence(self, value: Any) -> Any:
        return self._container(value) if id(value) in self._changing else self._all(value)

    def _container(self, value: Any) -> Any:
        if (id(value), ALL_ITEMS) in self._state:
            return "state"
        if issubclass(type(value), set | frozenset):
            return "set", sorted(plain_digest(self._describe(item)) for _, item in objects.entries(value))
        return "pairs", self._pairs(value, objects.entries(value))

    def _instance(self, value: Any, *, is_called: bool = False) -> Any:
        kind, was_given = type(value), self._is_given
        if origins.is_users_class(kind):
            self.owners.append(value)
            package = None
        else:
            is_called = was_given and (is_called or callable(value) or "evaluate" in objects.members(kind))
            package = origins.package_digest(origins.file_of_class(kind), always=is_called)
        held = objects.settings(value, all_public=package is not None)
        self._is_given = was_given and ("__wrapped__" in held or origins.is_our_class(kind))
        found = [self._describe(kind), package, self._pairs(value, held.items())]
        self._is_given = was_given
        if objects.container_base(kind):
            found.append(self._container(value))
        elif issubclass(kind, _SCALAR_BASES):
            found += [base.__repr__(value) for base in _SCALAR_BASES if issubclass(kind, base)]
        return found

    def _own_account(self, value: Any) -> Any:
        self.may_read_files |= not type(value).__module__.startswith(_READ_NO_FILES)
        return [type(value).__name__, self._describe(value.__fingerprint__())]

    def _method(self, method: Any) -> Any:
        owner, function = method.__self__, getattr(method, "__func__", None)
        if function is None and method.__name__ in MUTATORS:
            return method.__qualname__
        if type(function) is types.FunctionType:
            self.bound_names.add(function.__name__)
        is_called = (
            self._is_given and _opener(type(owner)) is _Walk._instance and not origins.is_users_class(type(owner))
        )
        described = self._instance(owner, is_called=True) if is_called else self._describe(owner)
        return [method.__name__ if function is None else self._describe(function), described]

    def _partial(self, value: Any) -> Any:
        if type(value.func) is types.FunctionType:
            self.calls.append((value.func, definitions.bind(value.func, value.args) | value.keywords))
        return self._all([value.func, value.args, value.keywords])

    def _module(self, module: Any) -> Any:
        held = objects.attributes(module)
        if not objects.is_users_module(module):
            return [held.get("__name__"), origins.package_digest(origins.file_of(module))]
        # Its submodules come and go with what else is imported.
        own = [
            (key, item) for key, item in list(held.items()) if key[:2] != "__" and type(item) is not types.ModuleType
        ]
        return self._pairs(held, own)

    def _class(self, kind: type) -> Any:
        if origins.is_users_class(kind):
            return self._later(self._add_class, kind, kind.__qualname__)
        return [kind.__name__, origins.package_digest(origins.file_of_class(kind))]

    def _add_class(self, kind: type, name: str) -> None:
        self.owners.append(kind)
        self.parts[f"the class {name}"] = plain_digest(self._pairs(kind, definitions.class_body(kind).items()))

    def _function(self, function: types.FunctionType) -> Any:
        file, held = function.__code__.co_filename, vars(function)
        if is_mock_class(type(held.get("mock"))):  # Made by `create_autospec`.
            return self._describe(held["mock"])
        if origins.is_users_file(file):
            return self._later(self._add_function, function, function.__qualname__)
        if "__wrapped__" in held:
            return self._all([held["__wrapped__"], held.get("registry")])  # The second is of `singledispatch`.
        if (package := origins.package_digest(file, always=self._is_given)) and self._is_given:
            return [package, self._later(self._add_function, function, function.__qualname__)]
        return [package, function.__qualname__, self._all(map(definitions.contents, function.__closure__ or ()))]

    def _add_function(self, function: types.FunctionType, name: str) -> None:
        code, defaults = function.__code__, definitions.defaults(function)
        self.calls.append((function, defaults))
        body = self._pairs(function, definitions.function_body(function).items())
        self.parts[f"the code of {name}"] = plain_digest([code_digest(code), self._pairs(None, defaults.items()), body])
        count = len(self.parts)
        origins.add_imported(code, function.__globals__.get("__package__"), self.parts)
        self.may_read_files |= len(self.parts) > count
        for use in uses_in(code):
            (owner, value), path = definitions.root_of(function, use), use.path[0]
            is_state = (id(owner), path) in self._state
            for step in use.path[1:]:  # Of `args.model`, only the model counts.
                is_state = is_state or (objects.holder_id(value), step) in self._state
                if is_state or (inner := objects.held_attribute(value, step)) is ABSENT:
                    break
                value, path = inner, f"{path}.{step}"
            if value is not ABSENT and not is_state:
                self._add(value, f"{path}, used by {name}")


@for_each_class
def _built_in_fields(kind: type) -> tuple[str, ...]:
    defined = objects.members(kind)
    is_built_in = kind.__module__.startswith(("typed_evals.evaluators.", "typed_evals.core.evaluator"))
    return tuple(defined.get("__dataclass_fields__", ())) if is_built_in and "__fingerprint__" not in defined else ()


@for_each_class
def _opener(kind: type) -> Callable[[_Walk, Any], Any]:
    if "__fingerprint__" in objects.members(kind):
        return _Walk._own_account
    if kind in objects.CONTAINERS:
        return _Walk._sequence if kind in (list, tuple) else _Walk._container
    if is_mock_class(kind):
        return lambda walk, mock: walk._pairs(None, mock_answers(mock))
    if is_array_class(kind):
        return lambda walk, array: id(array) in walk._changing or content_fingerprint(array)
    openers: dict[Any, Callable[[_Walk, Any], Any]] = {
        type: _Walk._class,
        Enum: lambda walk, member: walk._all([kind, member._name_, member._value_]),
        re.Pattern: lambda _, pattern: [pattern.pattern, pattern.flags],
        functools.partial: _Walk._partial,
        types.FunctionType: _Walk._function,
        types.ModuleType: _Walk._module,
        (types.MethodType, types.BuiltinFunctionType, types.MethodWrapperType): _Walk._method,
        (types.MethodDescriptorType, types.WrapperDescriptorType, range, slice): lambda _, value: repr(value),
    }
    if opener := next((each for base, each in openers.items() if issubclass(kind, base)), None):
        return opener
    if definitions.is_type_form(kind):
        return lambda walk, form: walk._all(definitions.type_form_parts(form))
    return (lambda _, value: repr(value)) if kind.__module__ in _KNOWN_BY_REPR else _Walk._instance


def _unlike_any_other() -> str:
    """What cannot be read may have changed."""
    return os.urandom(8).hex()
