"""Checks values against a dataset's declared types, with no coercion."""

import sys
from collections.abc import Iterator
from typing import Any

from typed_evals.core.adapters import adapter_for, type_name, validation_mismatches
from typed_evals.core.encoding import INEXACT, canonical, encode
from typed_evals.core.errors import FormatError, SetupError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Mismatch
from typed_evals.core.result import describe_mismatches
from typed_evals.core.secrets import SCRUBBED
from typed_evals.core.values import SCALARS, is_model_class, is_structured, json_keys, pointer, preview, shallow


class DeclaredType:
    """One of a dataset's three type arguments."""

    def __init__(self, annotation: Any = Any) -> None:
        self.annotation = type(None) if annotation is None else annotation
        self.is_any = annotation is Any or annotation is object
        is_class = isinstance(self.annotation, type)
        trusted = is_class and (self.annotation in (*SCALARS, dict, list, bytes) or is_model_class(self.annotation))
        self.exact_class: type | None = self.annotation if trusted else None
        """Instances of just this class need no further look."""
        self._validator: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return DeclaredType, (self.annotation,)

    def check(self, value: Any) -> Any:
        """The value, with a dict made into the declared model. Raises `FormatError` if it does not fit."""
        if self.is_any or type(value) is self.exact_class:
            return value
        from pydantic import ValidationError

        try:
            (checked,) = self._validate([value], strict=True, extra="forbid")
            mismatches = list(coercions(checked, value))
        except ValidationError as error:
            mismatches = validation_mismatches(error, value, skip=1)
        if mismatches:
            raise FormatError(f"not {type_name(self.annotation)}: {describe_mismatches(mismatches)}", mismatches)
        return checked if type(value) in (dict, list) and not isinstance(checked, Iterator) else value

    def admits(self, value: Any) -> bool:
        try:
            self.check(value)
        except FormatError:
            return False
        return True

    def _validate(self, values: list[Any], **settings: Any) -> Any:
        if self._validator is None:
            from pydantic import PydanticUserError

            try:
                # Inside a list, so that the adapter's settings also reach a dataclass, whose fields nobody checked.
                self._validator = adapter_for(list[self.annotation], recheck=True)  # type: ignore[name-defined]
            except PydanticUserError as error:
                raise SetupError(f"{type_name(self.annotation)} cannot be checked at run time: {error}") from error
        return self._validator.validate_python(values, **settings)

    def restore(self, stored: CaseResult, *, parsed: bool = False) -> Any:
        """What the task returned, or what `parse` made of it, from a stored result. `MISSING` if it is not exact."""
        data, classes = stored.output, stored.output_classes
        if stored.raw_output is not MISSING:
            data, classes = (data, stored.parsed_classes) if parsed else (stored.raw_output, classes)
        if INEXACT in classes or SCRUBBED.encode() in (written := canonical(data)):
            return MISSING
        if not classes:
            return data
        for annotation in (self.annotation, *_loaded_class(classes[0], data)):
            try:
                value = adapter_for(annotation).validate_python(data)
            except Exception:  # The user's validators run here, and may raise anything.
                continue
            met: dict[str, None] = {}
            encode(value, met)
            if canonical(value) == written and _bare_names(met) == _bare_names(classes):
                return value
        return MISSING


def _bare_names(classes: Any) -> list[str]:
    """Without their modules: a script's `__main__` has another name when it is imported."""
    return [name.partition(":")[2] for name in classes]


def _loaded_class(name: str, data: Any) -> tuple[Any, ...]:
    """Types to try for an undeclared output: its class if that is already imported. A report never imports code."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if not (isinstance(found, type) and (is_model_class(found) or hasattr(found, "__members__"))):
        return ()
    return (found, list[found]) if type(data) is list else (found,)


def coercions(value: Any, data: Any, path: str = "", *, defaults: bool = False) -> Iterator[Mismatch]:
    """What strict validation still lets by: 1 for `Literal[True]` and, with `defaults`, an absent field."""
    if value is data:
        return
    opened, kind = shallow(value), type(value)
    if type(opened) is dict and type(data) is dict:
        if defaults and is_structured(kind):
            given = getattr(value, "__pydantic_fields_set__", ())
            for name, key in json_keys(kind).items():
                if key not in data and name not in given and _is_an_argument(kind, name):
                    yield Mismatch(pointer(path, key), "format", "missing")
        for key, item in opened.items():
            if key in data and item is not data[key]:
                yield from coercions(item, data[key], pointer(path, key), defaults=defaults)
    elif type(opened) is list and type(data) is list:
        for index, (item, raw) in enumerate(zip(opened, data, strict=False)):
            yield from coercions(item, raw, f"{path}/{index}", defaults=defaults)
    elif {type(opened), type(data)} in ({bool, int}, {bool, float}):
        yield Mismatch(path, "format", f"expected {preview(opened)}, got {preview(data)}", opened, data)


def _is_an_argument(kind: type, name: str) -> bool:
    field = getattr(kind, "__dataclass_fields__", {}).get(name)
    return field is None or bool(field.init)
