"""Makes data from a file into a value of a declared type."""

from __future__ import annotations

import functools
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from typed_evals.core.adapters import adapter_for, type_name, validation_mismatches
from typed_evals.core.declared import DeclaredType
from typed_evals.core.errors import FormatError, SetupError, did_you_mean
from typed_evals.core.missing import MISSING
from typed_evals.core.records import Mismatch
from typed_evals.core.values import key_text, preview, to_text
from typed_evals.files.shapes import ANY, JSON_KINDS, Shape, plain, shape_of
from typed_evals.files.source import Keys, Misfit, Spelling

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError
    from pydantic_core import ErrorDetails

Origin: TypeAlias = Literal["spelt", "json", "python"]
"""Whether data may hold `Spelling`s, holds JSON's types alone, or may hold any object."""

_COERCIONS = frozenset({"bool_type", "int_type", "float_type", "string_type", "enum", "literal_error"})
_MOST_WEIGHED = 50


class ValueReader:
    def __init__(self, declared: DeclaredType, origin: Origin) -> None:
        self._declared = declared
        self._origin = origin
        self._is_scalar = declared.exact_class in JSON_KINDS

    @functools.cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        from pydantic import PydanticUserError

        try:
            adapter = adapter_for(self._declared.annotation)
            adapter.rebuild()
        except (PydanticUserError, NameError) as error:
            raise SetupError(f"{type_name(self._declared.annotation)} cannot be read from a file: {error}") from error
        return adapter

    @functools.cached_property
    def shape(self) -> Shape:
        if self._declared.is_any:
            return ANY
        if self._is_scalar:
            return Shape(kinds={JSON_KINDS[self._declared.exact_class]})
        from typed_evals.files.type_schemas import ReadingSchema

        return shape_of(self._adapter.json_schema(schema_generator=ReadingSchema))

    @property
    def admits_none(self) -> bool:
        return self.shape.is_any or "null" in self.shape.kinds

    def read(self, data: Any) -> Any:
        """Raises `Misfit`."""
        declared = self._declared
        if declared.is_any:
            return plain(data) if self._origin == "spelt" else data
        if type(data) is declared.exact_class:
            return data
        if self._origin == "python":
            with suppress(FormatError):
                return declared.check(data)
        if self._origin != "json" or self.shape.changes_json:
            data = self.shape.read(data)
        try:
            return data if type(data) is declared.exact_class else self._validate(data)
        except (Misfit, SetupError):
            raise
        except Exception as error:  # The user's validators run here, and may raise anything.
            raise Misfit(f"a validator raised {type(error).__name__}: {error}") from error

    def read_if_it_fits(self, data: Any) -> Any:
        """For an answer, which may be of the wrong form."""
        try:
            return self.read(data)
        except Misfit:
            return plain(data)

    def _validate(self, data: Any) -> Any:
        import pydantic_core  # Not `from`, which takes as long as the validation does.

        try:
            # Strict JSON mode takes text for a date and a list for a tuple, and never "false" for a bool.
            return self._adapter.validate_json(pydantic_core.to_json(data), strict=True, extra="forbid")
        except pydantic_core.PydanticSerializationError:
            try:
                return self._declared.check(data)
            except FormatError as error:
                raise Misfit(str(error)) from None
        except pydantic_core.ValidationError as error:
            self._refuse_unknown_keys(error, data)
            if _wrong_scalars(error):
                raise self._misfit(error, data) from None
        # That mode also refuses some right data: the extra fields of a model that allows them, seconds for a
        # duration, and whatever passes through a "before" validator.
        try:
            return self._adapter.validate_python(data, strict=False)
        except pydantic_core.ValidationError as error:
            raise self._misfit(error, data) from None

    def _refuse_unknown_keys(self, error: ValidationError, data: Any) -> None:
        for mismatch in filter(_is_unknown_key, validation_mismatches(error, data)):
            keys = _keys(mismatch.path, data)
            layout = self.shape.layout_at(data, keys[:-1])
            if keys and not (layout and (layout.is_open or keys[-1] in layout.parts)):
                raise unknown_key(keys[-1], list(layout.parts) if layout else []).under(*keys[:-1])

    def _misfit(self, error: ValidationError, data: Any) -> Misfit:
        """Of the mismatches, the one most likely to be the mistake."""
        wrong = _wrong_scalars(error)
        mismatch = max(
            validation_mismatches(error, data)[:_MOST_WEIGHED],
            key=lambda each: (self._is_telling(each, data), each.actual in wrong, each.path.count("/")),
        )
        return Misfit(mismatch.message, *_keys(mismatch.path, data))

    def _is_telling(self, mismatch: Mismatch, data: Any) -> bool:
        """False if it concerns another member of a union than the one that is meant."""
        keys = _keys(mismatch.path, data)
        layout = self.shape.layout_at(data, keys[:-1]) if keys else None
        if layout is None:
            return True
        if mismatch.actual is MISSING:
            return keys[-1] in layout.required
        is_its_tag = to_text(mismatch.actual) in layout.parts.get(keys[-1], layout.rest).choices
        return not (is_its_tag or _is_unknown_key(mismatch))


def _wrong_scalars(error: ValidationError) -> list[Any]:
    """The values that lax validation might coerce."""
    details = error.errors(include_url=False)
    return [each["input"] for each in details if each["type"] in _COERCIONS and not _is_integer_with_a_point(each)]


def _is_integer_with_a_point(detail: ErrorDetails) -> bool:
    """pandas writes `3.0` in a column of integers that has a gap."""
    value = detail["input"]
    return detail["type"] == "int_type" and type(value) is float and value.is_integer() and abs(value) < 2**53


def is_null(data: Any) -> bool:
    return data is None or (type(data) is Spelling and data.value is None)


def unknown_key(key: Any, valid: list[str], what: str = "key") -> Misfit:
    hint = did_you_mean(key_text(key), valid) or (f" The valid ones are: {', '.join(valid)}." if valid else "")
    return Misfit(f"unknown {what} {preview(key)}.{hint}", key)


def _is_unknown_key(mismatch: Mismatch) -> bool:
    return mismatch.expected is MISSING and mismatch.actual is not MISSING


def _keys(pointer: str, data: Any) -> Keys:
    keys: list[str | int] = []
    for step in pointer.split("/")[1:]:
        if type(data) is list and step.isdecimal():
            keys.append(int(step))
            data = data[int(step)] if int(step) < len(data) else None
        else:
            keys.append(step.replace("~1", "/").replace("~0", "~"))
            data = data.get(keys[-1]) if type(data) is dict else None
    return tuple(keys)
