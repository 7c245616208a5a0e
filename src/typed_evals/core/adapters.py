"""Pydantic validators for the user's types. Pydantic loads only when one is needed."""

from __future__ import annotations

import functools
import json
import re
import sys
import types
import typing
from datetime import date
from typing import TYPE_CHECKING, Any

import typing_extensions

from typed_evals.core.missing import MISSING
from typed_evals.core.records import Mismatch
from typed_evals.core.values import pointer, preview, shallow

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError


def type_name(annotation: Any) -> str:
    return annotation.__name__ if isinstance(annotation, type) else repr(annotation).replace("typing.", "")


def adapter_for(annotation: Any, *, recheck: bool = False) -> TypeAdapter[Any]:
    """Accepts any class, which is then checked with `isinstance`. `recheck` looks inside plain dataclasses too."""
    try:
        hash(annotation)
    except TypeError:
        return _adapter.__wrapped__(annotation, "", recheck)
    # The text tells apart what compares equal and validates differently, such as `int | str` and `str | int`.
    return _adapter(annotation, repr(annotation), recheck)


@functools.lru_cache(maxsize=256)
def _adapter(annotation: Any, _spelling: str, recheck: bool) -> TypeAdapter[Any]:
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter

    if sys.version_info < (3, 12):
        annotation = _with_usable_typed_dicts(annotation, ())
    config = ConfigDict(arbitrary_types_allowed=True, revalidate_instances="always" if recheck else "never")
    try:
        return TypeAdapter(annotation, config=config)
    except PydanticUserError as error:
        if error.code != "type-adapter-config-unused":
            raise
        return TypeAdapter(annotation)


def _with_usable_typed_dicts(annotation: Any, inside: tuple[Any, ...]) -> Any:
    """On Python 3.11 pydantic refuses `typing.TypedDict`, so such classes are made again with the backport."""
    if typing.is_typeddict(annotation):
        if annotation in inside:
            return dict[str, Any]
        hints = typing.get_type_hints(annotation, include_extras=True)
        fields = {key: _with_usable_typed_dicts(hint, (*inside, annotation)) for key, hint in hints.items()}
        optional: Any = typing.NotRequired
        fields.update({key: optional[fields[key]] for key in annotation.__optional_keys__})
        make: Any = typing_extensions.TypedDict
        return make(annotation.__name__, fields)
    arguments = getattr(annotation, "__args__", ())
    usable = tuple(_with_usable_typed_dicts(argument, inside) for argument in arguments)
    if all(new is old for new, old in zip(usable, arguments, strict=True)):
        return annotation
    if isinstance(annotation, types.UnionType):
        return typing.Union[usable]  # noqa: UP007  (built at run time)
    origin = annotation.__origin__
    return origin[usable] if type(annotation) is types.GenericAlias else annotation.copy_with(usable)


def read_text_as(kind: type, text: str) -> Any:
    """A date, UUID or the like from its JSON string; the text itself if it is not one."""
    try:
        value = adapter_for(kind).validate_json(json.dumps(text), strict=True)
    except Exception:
        return text
    return text if is_from_timestamp(value, text) else value


def is_from_timestamp(value: Any, given: Any) -> bool:
    """Even in strict mode, pydantic makes a date of text such as "2024", as seconds since 1970."""
    return isinstance(value, date) and type(given) is str and bool(re.fullmatch(r"[-+]*[\d.]+([eE][-+]?\d+)?", given))


def validation_mismatches(error: ValidationError, data: Any, *, skip: int = 0) -> list[Mismatch]:
    """One format mismatch for each place in `data`. `skip` drops the first steps of each location."""
    by_path: dict[str, Mismatch] = {}
    for detail in error.errors(include_url=False):
        path, node = "", data
        steps = detail["loc"][skip:]
        # Pydantic mixes the names of a union's members in with the keys and indexes.
        for step in steps:
            opened = shallow(node)
            key: Any = step
            if (type(opened) is dict and step in opened) or (
                type(opened) is list and isinstance(step, int) and step < len(opened)
            ):
                path, node = pointer(path, step), opened[key]
        if detail["type"] == "missing":
            found = Mismatch(pointer(path, steps[-1]), "format", "missing")
        elif detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            found = Mismatch(path, "format", f"unexpected field, with {preview(node)}", MISSING, node)
        else:
            wanted = detail["msg"].removeprefix("Input should be ")
            message = f"{'expected ' if wanted != detail['msg'] else ''}{wanted}, got {preview(node)}"
            found = Mismatch(path, "format", message, wanted, node)
        by_path.setdefault(found.path, found)
    return list(by_path.values())
