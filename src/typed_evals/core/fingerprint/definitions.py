"""What the user wrote in a function, a class or an annotation."""

import re
import sys
from collections.abc import Iterable, Iterator
from types import CellType, FunctionType
from typing import Any, ForwardRef, get_args

from msgspec import Struct
from typing_extensions import Format, get_annotations

from typed_evals.core.fingerprint.bytecode import Use
from typed_evals.core.fingerprint.objects import ABSENT, attributes
from typed_evals.core.fingerprint.origins import is_users_class
from typed_evals.core.values import for_each_class

_MEANINGFUL = ("__call__", "_member_map_", "__private_attributes__", "__pydantic_generic_metadata__", "__total__")


def function_body(function: FunctionType) -> dict[str, Any]:
    """What it has besides code. A model is shown the docstring and the annotations of a tool."""
    own = {name: item for name, item in vars(function).items() if not name.startswith("__")}
    if "globals" in function.__code__.co_names:  # It may pick a tool by name.
        own |= {name: item for name, item in list(function.__globals__.items()) if type(item) is FunctionType}
    return {**own, "__doc__": function.__doc__, "__annotations__": _annotations(function, function.__globals__)}


def bind(function: FunctionType, arguments: Iterable[Any]) -> dict[str, Any]:
    return dict(zip(function.__code__.co_varnames[: function.__code__.co_argcount], arguments, strict=False))


def defaults(function: FunctionType) -> dict[str, Any]:
    names, values = function.__code__.co_varnames[: function.__code__.co_argcount], function.__defaults__ or ()
    return dict(zip(names[::-1], values[::-1], strict=False)) | (function.__kwdefaults__ or {})


def root_of(function: FunctionType, use: Use) -> tuple[Any, Any]:
    """What holds the global or closure variable that a use starts from, and its value."""
    name, enclosed = use.path[0], function.__code__.co_freevars
    if use.is_global:
        value = function.__globals__.get(name, ABSENT)
        return function.__globals__, value.resolve() if type(value).__name__ == "lazy_import" else value
    cell = function.__closure__[enclosed.index(name)] if function.__closure__ and name in enclosed else None
    return cell, ABSENT if cell is None else contents(cell)


def contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # Not assigned yet.
        return ABSENT


@for_each_class
def methods(kind: type) -> list[tuple[str, FunctionType]]:
    """The user's functions in a class and its bases, with those inside properties and decorators."""
    found = [each for base in filter(is_users_class, kind.__mro__) for each in vars(base).items()]
    for name, member in found:
        held = {} if type(member) is staticmethod else attributes(member)
        found += [(name, held[key]) for key in ("__func__", "__wrapped__", "fget") if key in held]
    return [(name, member) for name, member in found if type(member) is FunctionType and _is_written(name, member)]


def class_body(kind: type) -> dict[str, Any]:
    """Methods, constants and fields, without the bookkeeping that Python and pydantic keep among them."""
    own = dict(vars(kind))
    body = {name: member for name, member in own.items() if _is_written(name, member)}
    # A dataclass is given a docstring with the addresses of its defaults in it.
    if type(doc := own.get("__doc__")) is str and not doc.startswith(f"{kind.__name__}("):
        body["__doc__"] = doc
    for name, field in (own.get("__dataclass_fields__", {}) | own.get("__pydantic_fields__", {})).items():
        # Pydantic fills in a type at first use. Only inside a function is that the one way to know it.
        left_out = () if "<locals>" in kind.__qualname__ else ("annotation",)
        held = attributes(field).items()
        body[f"field {name}"] = {key: item for key, item in held if key[0] != "_" and key not in left_out}
    if issubclass(kind, Struct):
        body["defaults"] = kind.__struct_defaults__
    if decorators := own.get("__pydantic_decorators__"):
        body["validators"] = [each.info for group in attributes(decorators).values() for each in group.values()]
    module = sys.modules.get(kind.__module__)
    return {**body, "__bases__": kind.__bases__, "__annotations__": _annotations(kind, attributes(module))}


def _is_written(name: str, member: Any) -> bool:
    if not (name.startswith("_") and name.endswith("_")):
        return True
    if type(member) is FunctionType:
        code = getattr(vars(member).get("__wrapped__"), "__code__", member.__code__)
        is_generated = "__create_fn__" in code.co_qualname  # By `dataclass`.
        return not is_generated and not name.startswith("__annotate")
    return name in _MEANINGFUL or type(member) in (staticmethod, classmethod)


def _annotations(owner: Any, namespace: dict[str, Any]) -> list[Any] | None:
    """The annotations, and the types that those in quotes name."""
    if not (written := get_annotations(owner, format=Format.FORWARDREF)):
        return None
    named = (namespace.get(name) for each in written.values() for name in _quoted_names(each))
    return [written, *(each for each in named if issubclass(type(each), type) or is_type_form(type(each)))]


def _quoted_names(annotation: Any) -> Iterator[str]:
    text = annotation.__forward_arg__ if type(annotation) is ForwardRef else annotation
    if type(text) is str:
        yield from re.findall(r"\w+", text)
    elif is_type_form(type(annotation)):
        for argument in get_args(annotation):
            yield from _quoted_names(argument)


def is_type_form(kind: type) -> bool:
    """Whether instances are types such as `list[int]` or `int | None`."""
    is_typing = kind.__module__ in ("typing", "typing_extensions", "annotationlib")
    return is_typing or kind.__name__ in ("GenericAlias", "UnionType", "_CallableGenericAlias")


def type_form_parts(form: Any) -> list[Any]:
    names = ("__name__", "__origin__", "__args__", "__metadata__", "__forward_arg__", "__value__", "__supertype__")
    return [getattr(form, name, None) for name in names]
