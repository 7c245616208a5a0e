"""JavaScript's operators, properties and methods, over JSON data."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import ChainableUndefined
from msgspec import Struct

from typed_evals.promptfoo.templating.values import TemplateError, to_js_text


class Undefined(ChainableUndefined):
    """It may be tested, compared and given a default. Any other use is an error that names it."""

    __slots__ = ()


class Unknown(Exception):
    """An undefined name was used."""


class Regex(Struct, frozen=True):
    """A literal such as `r/a+/gi`."""

    source: str
    flags: str

    def compiled(self) -> re.Pattern[str]:
        options = "".join(flag for flag in self.flags if flag in "ims")
        return re.compile(f"(?a{options})" + re.sub(r"\(\?<(?=\w)", "(?P<", self.source))


def defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        raise Unknown(value._undefined_name)
    return value


def text(value: Any) -> str:
    return to_js_text(defined(value))


def truthy(value: Any) -> bool:
    return isinstance(value, list | Mapping) or (bool(value) and value == value)


def number(value: Any) -> Any:
    if isinstance(value, int | float):
        return value + 0
    try:
        return float(text(value).strip() or 0)
    except ValueError:
        return math.nan


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, str | list | dict) or isinstance(right, str | list | dict):
        return text(left) + text(right)
    return number(left) + number(right)


def _divide(left: float, right: float) -> float:
    return left / right if right else math.copysign(math.inf, left) if left else math.nan


def _numeric(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: function(number(left), number(right))


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def ordered(left: Any, right: Any) -> bool:
        if isinstance(left, Undefined) or isinstance(right, Undefined):
            return False
        both_text = isinstance(left, str) and isinstance(right, str)
        return compare(left, right) if both_text else compare(number(left), number(right))

    return ordered


def is_nothing(value: Any) -> bool:
    return value is None or isinstance(value, Undefined)


def loosely_equal(left: Any, right: Any) -> bool:
    if is_nothing(left) or is_nothing(right):
        return is_nothing(left) and is_nothing(right)
    return bool(left == right if type(left) is type(right) else number(left) == number(right))


def strictly_equal(left: Any, right: Any) -> bool:
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _is_in(item: Any, holder: Any) -> bool:
    if isinstance(defined(holder), list):
        return any(strictly_equal(item, each) for each in holder)
    return not is_nothing(item) and text(item) in holder


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": _add,
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(_divide),
    "//": _numeric(operator.floordiv),
    "%": _numeric(math.fmod),
    "**": _numeric(math.pow),
    "~": lambda left, right: text(left) + text(right),
    "eq": loosely_equal,
    "ne": lambda left, right: not loosely_equal(left, right),
    "===": strictly_equal,
    "!==": lambda left, right: not strictly_equal(left, right),
    "gt": _ordered(operator.gt),
    "gteq": _ordered(operator.ge),
    "lt": _ordered(operator.lt),
    "lteq": _ordered(operator.le),
    "in": _is_in,
    "notin": lambda item, holder: not _is_in(item, holder),
}


def replace_text(subject: str, old: Any, new: Any, count: int) -> str:
    """`count` is for plain text, and is negative for all; a regex goes by its `g` flag."""
    if not isinstance(old, Regex):
        return subject.replace(text(old), text(new), count)
    groups = re.sub(r"\$(\d|&)", lambda found: rf"\g<{found[1].replace('&', '0')}>", text(new).replace("\\", r"\\"))
    return old.compiled().sub(groups, subject, count=0 if "g" in old.flags else 1)


def _split(subject: str, separator: Any = None, limit: Any = None) -> list[str]:
    if isinstance(separator, Regex):
        return separator.compiled().split(subject)[:limit]
    return ([subject] if separator is None else subject.split(separator) if separator else list(subject))[:limit]


def _slice(subject: Any, start: float = 0, end: float | None = None) -> Any:
    return subject[int(start) : None if end is None else int(end)]


def _substring(subject: str, start: float = 0, end: float = math.inf) -> Any:
    return _slice(subject, *sorted(min(max(each, 0), len(subject)) for each in (start, end)))


def _index_of(items: list[Any], item: Any) -> int:
    return next((index for index, each in enumerate(items) if strictly_equal(each, item)), -1)


def _push(items: list[Any], *more: Any) -> int:
    items.extend(more)
    return len(items)


def _to_fixed(value: float, digits: int = 0) -> str:
    from decimal import ROUND_HALF_UP, Decimal

    return format(Decimal(value).quantize(Decimal(10) ** -digits, ROUND_HALF_UP), "f")


Methods = dict[str, Callable[..., Any]]
_NUMBER_METHODS: Methods = {"toFixed": _to_fixed, "toString": text}
_TEXT_METHODS: Methods = {
    "charAt": lambda subject, index=0: subject[index : index + 1],
    "concat": lambda *parts: "".join(map(text, parts)),
    "endsWith": str.endswith,
    "includes": lambda subject, part: text(part) in subject,
    "indexOf": str.find,
    "lastIndexOf": str.rfind,
    "padEnd": str.ljust,
    "padStart": str.rjust,
    "repeat": lambda subject, times: subject * int(times),
    "replace": lambda subject, old, new: replace_text(subject, old, new, 1),
    "replaceAll": lambda subject, old, new: replace_text(subject, old, new, -1),
    "slice": _slice,
    "split": _split,
    "startsWith": str.startswith,
    "substr": lambda subject, start, length=None: _slice(_slice(subject, start), 0, length),
    "substring": _substring,
    "toLowerCase": str.lower,
    "toString": text,
    "toUpperCase": str.upper,
    "trim": str.strip,
    "trimEnd": str.rstrip,
    "trimStart": str.lstrip,
}
_LIST_METHODS: Methods = {
    "concat": lambda *parts: [item for part in parts for item in (part if isinstance(part, list) else [part])],
    "includes": lambda items, item: _index_of(items, item) >= 0,
    "indexOf": _index_of,
    "join": lambda items, separator=",": separator.join(map(text, items)),
    "push": _push,
    "reverse": lambda items: items[::-1],
    "slice": _slice,
    "toString": text,
}
_METHODS: dict[type, Methods] = {
    str: _TEXT_METHODS,
    list: _LIST_METHODS,
    int: _NUMBER_METHODS,
    float: _NUMBER_METHODS,
    Regex: {"test": lambda regex, subject: bool(regex.compiled().search(text(subject)))},
}


def member(value: Any, key: Any) -> Any:
    """`value.key` and `value[key]`. No attribute of a Python object can be reached through it."""
    if isinstance(value, Undefined):
        return value
    if isinstance(value, Mapping):
        for spelling in (key, text(key)):
            if spelling in value:
                return value[spelling]
    elif isinstance(value, str | list) and key == "length":
        return len(value)
    elif isinstance(value, str | list) and text(key).isdecimal() and int(key) < len(value):
        return value[int(key)]
    elif method := _METHODS.get(type(value), {}).get(key):
        return lambda *arguments: method(value, *map(defined, arguments))
    return Undefined(name=f".{text(key)}")


def looped(value: Any, names: int) -> Any:
    """What a `for` with this many names goes through."""
    if isinstance(defined(value), Mapping):
        if names == 1:
            raise TemplateError("A loop over an object needs two names: {% for key, value in ... %}.")
        return list(value.items())
    return value if isinstance(value, str | list | tuple) else []
