"""JSON data as JavaScript prints it."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.values import shallow

# Python writes 1e-07 and 1e-05 where JavaScript writes 1e-7 and 0.00001. Strings are matched to be passed over.
_SMALL_NUMBER = re.compile(r'"(?:\\.|[^"\\])*+"|(\d[\d.]*+e-0\d)')


class TemplateError(SetupError):
    """A template cannot be read or rendered."""


def not_defined(name: str, known: Iterable[str]) -> TemplateError:
    if name.startswith("env."):
        return TemplateError(f"The environment variable {name[4:]} is not set. Set it, or add `| default(...)`.")
    if name.startswith("."):
        return TemplateError(f"A variable has no part {name[1:]!r}. If that is optional, add `| default('')`.")
    advice = did_you_mean(name, known) or f" Define it, or write {{{{ {name} | default('') }}}} if it is optional."
    return TemplateError(f"The variable {name!r} is not defined.{advice}")


def to_js_text(value: Any) -> str:
    """As Nunjucks prints a value, except that an object, or a list that holds one, is JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return _number_text(value)
    if isinstance(value, dict | list | tuple):
        return to_js_json(value) if _holds_object(value) else ",".join(map(to_js_text, value))
    return str(value)


def _holds_object(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list | tuple) and any(map(_holds_object, value)))


def _number_text(number: float) -> str:
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    digits, _, exponent = repr(number + 0.0).partition("e")
    if not exponent:
        return digits.removesuffix(".0")
    if -7 < int(exponent) < 21:
        from decimal import Decimal

        return format(Decimal(repr(number)), "f")
    return f"{digits}e{int(exponent):+d}"


def to_js_json(value: Any, indent: int | str | None = None) -> str:
    """As `JSON.stringify` writes it."""
    separators = None if indent else (",", ":")
    text = json.dumps(_js_data(value), ensure_ascii=False, indent=indent or None, separators=separators, default=str)
    if "e-0" not in text:
        return text
    return _SMALL_NUMBER.sub(lambda found: _number_text(float(found[1])) if found[1] else found[0], text)


def _js_data(value: Any) -> Any:
    value = shallow(value)
    if type(value) is float:
        return None if not math.isfinite(value) else int(value) if value.is_integer() and abs(value) < 1e21 else value
    if type(value) is dict:
        return {key: _js_data(item) for key, item in value.items()}
    return [_js_data(item) for item in value] if type(value) is list else value
