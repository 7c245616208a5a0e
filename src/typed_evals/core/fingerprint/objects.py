"""Looks into objects without running any property or hook of theirs."""

import functools
import gc
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from types import GetSetDescriptorType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any

from typed_evals.core.fingerprint.origins import file_of, is_our_class, is_users_class, is_users_file
from typed_evals.core.values import for_each_class

ABSENT: Any = object()
CONTAINERS = (dict, list, tuple, set, frozenset, deque, MappingProxyType)
_PLAIN_MODULES = frozenset(
    "argparse collections dataclasses functools string types pydantic.fields pydantic.main "
    "pydantic._internal._fields".split()
)
_WRAPPERS = (property, staticmethod, classmethod)
_MEANINGFUL_DUNDERS = ("__wrapped__", "__func__")
_SETTINGS = frozenset(
    "instruction instructions system_prompt system_prompts system_prompt_functions template source root_render_func "
    "model model_name model_settings settings temperature output_type output_validators function function_toolset "
    "user_toolsets tools wrapped".split()
)


@for_each_class
def members(kind: type) -> dict[str, Any]:
    """What a class and its bases define. Only the names are sure to be up to date."""
    return {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}


@for_each_class
def _layout(kind: type) -> tuple[Any, list[tuple[str, Any]]]:
    """The descriptors, written in C, of an instance's dictionary and of its slots."""
    found = dict(members(kind))
    held = found.pop("__dict__", None)
    slots = [(name, each) for name, each in found.items() if type(each) is MemberDescriptorType]
    return held if type(held) in (GetSetDescriptorType, MemberDescriptorType) else None, slots


def attributes(value: Any) -> dict[str, Any]:
    """What the object itself holds. The result is not to be changed."""
    held, slots = _layout(type(value))
    found: dict[str, Any] = {} if held is None else held.__get__(value)
    if slots:
        found = dict(found)
        for name, slot in slots:
            with suppress(AttributeError):
                found[name] = slot.__get__(value)
        for name in ("__pydantic_private__", "__pydantic_extra__"):
            found.update(found.pop(name, None) or {})
    return found


@for_each_class
def container_base(kind: type) -> Any:
    return next((base for base in CONTAINERS if issubclass(kind, base)), None)


def entries(container: Any) -> Iterable[tuple[Any, Any]]:
    """Keys or indexes, with their items."""
    base = container_base(type(container))
    if base is MappingProxyType:
        return entries(gc.get_referents(container)[0])
    if base is dict:
        return list(dict.items(container))
    return enumerate(list(base.__iter__(container))) if base else ()


@for_each_class
def is_plain_class(kind: type) -> bool:
    """Whether all that an instance holds is data, and not the workings of a library."""
    is_holder = kind in _WRAPPERS or any(base.__module__ in _PLAIN_MODULES for base in kind.__mro__)
    return is_our_class(kind) or is_holder or is_users_class(kind)


def is_users_module(value: Any) -> bool:
    if not issubclass(type(value), ModuleType):
        return False
    return attributes(value).get("__name__") == "__main__" or is_users_file(file_of(value))


def holder_id(owner: Any) -> int:
    """A module's attributes are also the globals of its functions."""
    return id(attributes(owner) if issubclass(type(owner), ModuleType) else owner)


def held_attribute(owner: Any, name: Any) -> Any:
    """`owner.name`, if that is sure to be a stored value which depends on nothing else in its owner."""
    kind = type(owner)
    if not is_users_module(owner):
        defined = members(kind)
        is_computed = hasattr(type(member := defined.get(name)), "__get__") and type(member) is not MemberDescriptorType
        if is_computed or "__fingerprint__" in defined or issubclass(kind, type) or not is_plain_class(kind):
            return ABSENT
    return attributes(owner).get(name, ABSENT)


def settings(value: Any, *, all_public: bool) -> dict[str, Any]:
    """The attributes that say what an object does. Of a library's, such as a client, most are live state."""
    kind: Any = type(value)
    held = list(attributes(value).items())
    return {
        name: item
        for name, item in held
        if _is_setting(kind, name, all_public and (name[0] != "_" or type(item) is str))
    }


@functools.lru_cache(maxsize=4096)
def _is_setting(kind: type, name: str, is_wanted: bool) -> bool:
    if name.startswith("__") or type(members(kind).get(name)) is functools.cached_property:
        return name in _MEANINGFUL_DUNDERS
    fields = members(kind).get("__dataclass_fields__", {})
    if fields and is_our_class(kind):
        return name in fields
    is_argument = "__struct_fields__" in members(kind) or (name in fields and fields[name].init)
    return is_wanted or is_plain_class(kind) or (is_argument and name[0] != "_") or name.lstrip("_") in _SETTINGS
