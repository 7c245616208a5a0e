"""The strict reading of JSON, alone or into a type."""

import functools
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar, overload

import jiter

from typed_evals.core.adapters import adapter_for, validation_mismatches
from typed_evals.core.declared import coercions
from typed_evals.core.errors import FormatError
from typed_evals.core.records import Mismatch
from typed_evals.core.result import describe_mismatches
from typed_evals.core.values import clip, preview

T = TypeVar("T")

_FENCE = re.compile(rb"\s*```(?:json)?[ \t]*\r?\n(.*)```\s*", re.DOTALL | re.IGNORECASE)
# A number that a float may not hold: many digits, or a large exponent.
_LONG_NUMBER = re.compile(rb"\d[\d.]{16}|\d[eE][+-]?\d{3}")
_JSON_FORMS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("date_type", "datetime_type", "time_type", "time_delta_type", "bytes_type"), (str,)),
    **dict.fromkeys(("tuple_type", "set_type", "frozen_set_type"), (list,)),
    "dataclass_exact_type": (dict,),
    "is_instance_of": (str, int, float),
}


def _refusal(message: str, text: object) -> FormatError:
    return FormatError(message, [Mismatch("", "format", message, "one JSON value", clip(str(text), 200))])


def _document(text: object, allow_fence: bool) -> bytes:
    if not isinstance(text, str | bytes):
        raise _refusal(f"expected JSON text, got {type(text).__name__} ({preview(text)})", preview(text))
    document = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
    return fenced[1] if allow_fence and (fenced := _FENCE.fullmatch(document)) else document


def parse_json(text: str | bytes, *, allow_fence: bool = False, exact: bool = False) -> Any:
    """One JSON value and nothing else, with no duplicate key, NaN or infinity. Raises `FormatError`.

    With `exact`, a number that no float holds comes as a `Decimal`.
    """
    document = _document(text, allow_fence)
    careful = _LONG_NUMBER.search(document) is not None
    try:
        data = jiter.from_json(
            document,
            allow_inf_nan=False,
            catch_duplicate_keys=True,
            float_mode="decimal" if careful else "float",
        )
        return _with_floats(data, exact) if careful else data
    except (ValueError, ArithmeticError) as error:
        stripped = document.strip()
        cause = "empty output" if not stripped else "a code fence" if stripped.startswith(b"```") else str(error)
        raise _refusal(f"not strict JSON: {cause}", document.decode("utf-8", "replace")) from None


def _with_floats(data: Any, exact: bool) -> Any:
    if type(data) is dict:
        return {key: _with_floats(item, exact) for key, item in data.items()}
    if type(data) is list:
        return [_with_floats(item, exact) for item in data]
    if type(data) is not Decimal:
        return data
    number = float(data)
    if math.isinf(number):
        raise ValueError(f"the number {data:.3g} is out of range")
    return data if exact and Decimal(repr(number)) != data else number


@dataclass(frozen=True)
class StrictParser(Generic[T]):
    """What `strict_json` returns."""

    annotation: Any
    allow_fence: bool = False
    allow_extra: bool = False
    allow_defaults: bool = False
    inline = True

    def __call__(self, text: str | bytes) -> T:
        document = _document(text, self.allow_fence)
        data = parse_json(document)
        if self.annotation is Any:
            return data  # type: ignore[no-any-return]
        from pydantic import ValidationError

        try:
            value, was_lax = self._validate(document)
            mismatches = list(coercions(value, data, defaults=not self.allow_defaults, texts=was_lax))
        except ValidationError as error:
            mismatches = validation_mismatches(error, data)
        if mismatches:
            raise FormatError(describe_mismatches(mismatches), mismatches)
        return value

    def _validate(self, document: bytes) -> tuple[T, bool]:
        from pydantic import ValidationError

        keeps_extra = getattr(self.annotation, "model_config", {}).get("extra") == "allow"
        extra: Any = None if keeps_extra else "ignore" if self.allow_extra else "forbid"
        validate = functools.partial(adapter_for(self.annotation).validate_json, document, extra=extra)
        try:
            return validate(strict=True), False
        except ValidationError as error:
            # After a `mode="before"` validator pydantic wants Python's own types, which JSON has no way to spell.
            if not all(type(each["input"]) in _JSON_FORMS.get(each["type"], ()) for each in error.errors()):
                raise
        return validate(strict=False), True


@overload
def strict_json(
    annotation: type[T], *, allow_fence: bool = ..., allow_extra: bool = ..., allow_defaults: bool = ...
) -> StrictParser[T]: ...
@overload
def strict_json(
    annotation: Any = ..., *, allow_fence: bool = ..., allow_extra: bool = ..., allow_defaults: bool = ...
) -> StrictParser[Any]: ...
def strict_json(
    annotation: Any = Any, *, allow_fence: bool = False, allow_extra: bool = False, allow_defaults: bool = False
) -> StrictParser[Any]:
    """A parser of JSON text into `annotation` that coerces nothing, for `parse=`. It raises `FormatError`.

    A field must be present even if it has a default, unless `allow_defaults` is set: an absent key is not a `null`.
    """
    return StrictParser(annotation, allow_fence, allow_extra, allow_defaults)
