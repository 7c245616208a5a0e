"""Describes a value and all that it uses."""

import dataclasses
import functools
import inspect
import types
from collections.abc import Iterator
from enum import Enum
from pathlib import PurePath
from re import Pattern
from typing import Any

from typed_evals.core.encoding import digest
from typed_evals.core.fingerprint.bytecode import ATTRIBUTE, LOCAL, read_code
from typed_evals.core.fingerprint.origins import is_users_class, is_users_file
from typed_evals.core.values import SCALARS, for_each_class, is_model_class


def fingerprint_parts(value: Any) -> dict[str, str]:
    """A digest of each named part: the code, and each constant, helper and model that it uses.

    An object can speak for itself with `__fingerprint__()`, which returns what its identity is made of.
    """
    return {name: digest(part) for name, part in _parts(value).items()}


def fingerprint(value: Any) -> str:
    return digest(_parts(value))


def _parts(value: Any) -> dict[str, Any]:
    walker = _Walker(set())
    described = walker.describe(value)
    if walker.state:
        # One function may have been found to change what another, which was described before it, only reads.
        walker = _Walker(walker.state)
        described = walker.describe(value)
    return {**walker.parts, "its settings": described}


@for_each_class
def _is_built_in_evaluator(kind: type) -> bool:
    is_data = dataclasses.is_dataclass(kind) and not hasattr(kind, "__fingerprint__")
    return is_data and kind.__module__.startswith("typed_evals.evaluators.")


class _Walker:
    def __init__(self, state: set[int]) -> None:
        self.state = state
        """The ids of the containers that the code changes."""
        self.parts: dict[str, Any] = {}
        self._open: set[int] = set()
        self._named: dict[int, str] = {}

    def describe(self, value: Any) -> Any:
        kind: Any = type(value)
        if kind in SCALARS or kind is bytes:
            return value
        if id(value) in self.state:
            return "state"
        if id(value) in self._named:
            return self._named[id(value)]
        if _is_built_in_evaluator(kind):  # A dataset may hold an evaluator for each case, so these come first.
            return [kind.__name__, *(self.describe(getattr(value, name, None)) for name in kind.__dataclass_fields__)]
        if id(value) in self._open or len(self._open) > 60:
            return "…"
        self._open.add(id(value))
        try:
            return self._describe(value, kind)
        finally:
            self._open.discard(id(value))

    def _describe(self, value: Any, kind: type) -> Any:
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, dict):
            return [[self.describe(key), self.describe(item)] for key, item in list(value.items())]
        if isinstance(value, set | frozenset):
            return sorted(digest(self.describe(item)) for item in value)
        if isinstance(value, type):
            return self._class(value)
        if hasattr(kind, "__fingerprint__"):
            return [kind.__name__, self.describe(value.__fingerprint__())]
        if isinstance(value, types.FunctionType) and is_users_file(value.__code__.co_filename):
            return self._function(value)
        if isinstance(value, types.MethodType):
            return [self.describe(value.__func__), self.describe(value.__self__)]
        if isinstance(value, functools.partial):
            if isinstance(value.func, types.FunctionType) and is_users_file(value.func.__code__.co_filename):
                bound = zip(value.func.__code__.co_varnames, value.args, strict=False)
                self._note_state(value.func, {**dict(bound), **value.keywords})
            return self.describe([value.func, value.args, value.keywords])
        if isinstance(value, Pattern):
            return [value.pattern, value.flags]
        if isinstance(value, Enum | PurePath) or kind.__module__ in ("datetime", "decimal", "uuid", "typing", "types"):
            return repr(value) if kind is not types.SimpleNamespace else self.describe(vars(value))
        if callable(value) and (wrapped := inspect.getattr_static(value, "__wrapped__", None)) is not None:
            return self.describe(value.__wrapped__ if inspect.isdatadescriptor(wrapped) else wrapped)
        if inspect.isroutine(value) or isinstance(value, types.ModuleType):
            return getattr(value, "__qualname__", value.__name__)
        return self._instance(value, kind)

    def _instance(self, value: Any, kind: type) -> Any:
        """A library's object, such as a client, is known by its class alone, unless it is plain data."""
        ours = kind.__module__.startswith("typed_evals.")
        names = getattr(kind, "__dataclass_fields__", None) or getattr(kind, "__struct_fields__", None)
        if kind.__module__ == "string":
            names = vars(value)
        elif is_users_class(kind) or is_model_class(kind) or (ours and not names):
            names = names or getattr(value, "__dict__", None) or getattr(kind, "__slots__", ())
        elif not ours:
            # An agent's own fields hold live state; its text and its model's name are what the user edits.
            texts = {name: item for name, item in getattr(value, "__dict__", {}).items() if _is_prompt(name)}
            return [kind.__name__, self.describe(texts)]
        changed = _changed_by_methods(kind)
        fields = {name: getattr(value, name, None) for name in names or () if name not in changed and name[:2] != "__"}
        return [self._class(kind), self.describe(fields)]

    def _name(self, value: Any) -> str:
        name = base = str(value.__qualname__).rpartition("<locals>.")[2]
        while name in self._named.values():
            name = f"{base} ({len(self._named)})" if name == base else f"{name}'"
        self._named[id(value)] = name
        return name

    def _class(self, kind: type) -> str:
        if not is_users_class(kind):
            return kind.__name__
        name = self._name(kind)
        members = dict(_members(kind))
        fields = {key: repr(field.annotation) for key, field in getattr(kind, "__pydantic_fields__", {}).items()}
        self.parts[f"the class {name}"] = self.describe([members, fields])
        return name

    def _function(self, function: types.FunctionType) -> str:
        name = self._name(function)
        code, names, changed = read_code(function.__code__)
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
        self._note_state(function, {**dict(defaults), **(function.__kwdefaults__ or {})})
        self.parts[f"the code of {name}"] = [code, self.describe([function.__defaults__, function.__kwdefaults__])]
        used = {key: function.__globals__[key] for key in names if key in function.__globals__}
        for key, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            try:
                used[key] = cell.cell_contents
            except ValueError:
                continue  # Not assigned yet.
        for key, module in list(used.items()):
            if isinstance(module, types.ModuleType) and is_users_file(getattr(module, "__file__", None)):
                used.update({f"{key}.{each}": vars(module)[each] for each in names if each in vars(module)})
        for key, item in used.items():
            if (key[key.index(ATTRIBUTE) :] if ATTRIBUTE in key else key) not in changed:
                self.parts[f"{key}, used by {name}"] = self.describe(item)
            elif isinstance(item, list | dict | set):
                self.state.add(id(item))
        return name

    def _note_state(self, function: types.FunctionType, arguments: dict[str, Any]) -> None:
        changed = read_code(function.__code__)[2]
        for parameter, item in arguments.items():
            if LOCAL + parameter in changed and isinstance(item, list | dict | set):
                self.state.add(id(item))


def _is_prompt(attribute: str) -> bool:
    return attribute.lstrip("_") in ("instructions", "system_prompts", "template", "model", "model_name", "source")


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    """The methods and plain constants that the user wrote in a class and its bases."""
    changed = _changed_by_methods(kind)
    for base in filter(is_users_class, reversed(kind.__mro__)):
        for key, item in vars(base).items():
            function = getattr(item, "__func__", None) if isinstance(item, staticmethod | classmethod) else item
            function = item.fget if isinstance(item, property) else function
            if isinstance(function, types.FunctionType):
                if key in ("__call__", "__init__", "__post_init__") or not key.startswith("__"):
                    yield key, function
            elif isinstance(item, str | int | float | list | tuple | dict) and key[0] != "_" and key not in changed:
                yield key, item


@for_each_class
def _changed_by_methods(kind: type) -> frozenset[str]:
    methods = (
        item
        for base in filter(is_users_class, kind.__mro__)
        for key, item in vars(base).items()
        if isinstance(item, types.FunctionType) and key not in ("__init__", "__post_init__", "model_post_init")
    )
    written = (name for method in methods for name in read_code(method.__code__)[2])
    return frozenset(name.removeprefix(ATTRIBUTE) for name in written if name.startswith(ATTRIBUTE))
