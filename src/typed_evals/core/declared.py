"""Checks values against a dataset's declared types, with no coercion."""

from collections.abc import Iterator
from typing import Any

from typed_evals.core.adapters import adapter_for, is_from_timestamp, type_name, validation_mismatches
from typed_evals.core.errors import FormatError, SetupError
from typed_evals.core.records import Mismatch
from typed_evals.core.result import describe_mismatches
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
        return _with_models(checked, value)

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


def _with_models(checked: Any, given: Any) -> Any:
    """What was given, with its dicts made into models. Objects stay, since checking has run their validators again."""
    if type(given) is dict and type(checked) is dict:
        return {key: _with_models(checked.get(key), item) for key, item in given.items()}
    if type(given) is list and type(checked) is list and len(checked) == len(given):
        return list(map(_with_models, checked, given))
    return checked if type(given) in (dict, list) and is_structured(type(checked)) else given


def coercions(
    value: Any, data: Any, path: str = "", *, defaults: bool = False, texts: bool = False
) -> Iterator[Mismatch]:
    """What strict validation still lets by: 1 for `Literal[True]`, and a timestamp for a date.

    With `defaults`, also an absent field; with `texts`, text that has become a number or a bool.
    """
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
                yield from coercions(item, data[key], pointer(path, key), defaults=defaults, texts=texts)
    elif type(opened) is list and type(data) is list:
        for index, (item, raw) in enumerate(zip(opened, data, strict=False)):
            yield from coercions(item, raw, f"{path}/{index}", defaults=defaults, texts=texts)
    elif {type(opened), type(data)} in ({bool, int}, {bool, float}) or (
        texts and type(data) is str and type(opened) in (bool, int, float)
    ):
        yield Mismatch(path, "format", f"expected {preview(opened)}, got {preview(data)}", opened, data)
    elif is_from_timestamp(opened, data):
        yield Mismatch(path, "format", f"expected an ISO 8601 date, got {preview(data)}", "a date", data)


def _is_an_argument(kind: type, name: str) -> bool:
    field = getattr(kind, "__dataclass_fields__", {}).get(name)
    return field is None or bool(field.init)
