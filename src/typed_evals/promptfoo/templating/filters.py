"""The filters and tests of Nunjucks. Jinja has most of the same names, with other results."""

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from typed_evals.promptfoo.templating.operators import (
    OPERATORS,
    Undefined,
    defined,
    is_nothing,
    member,
    number,
    replace_text,
    strictly_equal,
    text,
    truthy,
)
from typed_evals.promptfoo.templating.values import to_js_json

_HTML = str.maketrans(
    {"&": "&amp;", '"': "&quot;", "'": "&#39;", "<": "&lt;", ">": "&gt;", "`": "&#96;", "\\": "&#92;"}
)
_LEADING_NUMBER = re.compile(r"\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


def _default(value: Any, fallback: Any = "", boolean: bool = False) -> Any:
    return fallback if (not truthy(value) if boolean else isinstance(value, Undefined)) else value


def _items(value: Any) -> list[Any]:
    if isinstance(defined(value), Mapping):
        return [{"key": key, "value": item} for key, item in value.items()]
    return list(value or ())


def _attribute(item: Any, path: Any) -> Any:
    for key in text(path).split(".") if path is not None else ():
        item = member(item, key)
    return item


def _sort_key(value: Any, case_sensitive: bool) -> Any:
    return value.lower() if isinstance(value, str) and not case_sensitive else defined(value)


def _sort(value: Any, reverse: bool = False, case_sensitive: bool = False, attribute: Any = None) -> list[Any]:
    return sorted(
        _items(value), key=lambda item: _sort_key(_attribute(item, attribute), case_sensitive), reverse=reverse
    )


def _dictsort(value: Any, case_sensitive: bool = False, by: str = "key") -> list[Any]:
    pairs = [list(pair) for pair in defined(value).items()]
    return sorted(pairs, key=lambda pair: _sort_key(pair[by == "value"], case_sensitive))


def _groupby(value: Any, attribute: Any) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item in _items(value):
        groups.setdefault(text(_attribute(item, attribute)), []).append(item)
    return groups


def _batch(value: Any, size: int, fill: Any = None) -> list[list[Any]]:
    items = _items(value)
    if truthy(fill):
        items += [fill] * (-len(items) % size)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _slice(value: Any, slices: int, fill: Any = None) -> list[list[Any]]:
    items = _items(value)
    size, longer = divmod(len(items), slices)
    starts = [index * size + min(index, longer) for index in range(slices + 1)]
    padding = [fill] if truthy(fill) else []
    return [items[starts[index] : starts[index + 1]] + padding * (index >= longer) for index in range(slices)]


def _center(value: Any, width: int = 80) -> str:
    spare = max(width - len(text(value)), 0)
    return " " * (spare // 2) + text(value) + " " * (spare - spare // 2)


def _indent(value: Any, width: int = 4, first: bool = False) -> str:
    margin = " " * (width or 4)
    return text(value) and (margin if first else "") + text(value).replace("\n", "\n" + margin)


def _truncate(value: Any, length: int = 255, killwords: bool = False, end: str | None = None) -> str:
    whole = text(value)
    if len(whole) <= length:
        return whole
    space = -1 if killwords else whole.rfind(" ", 0, length + 1)
    return whole[: length if space < 0 else space] + ("..." if end is None else end)


def _striptags(value: Any, preserve_linebreaks: bool = False) -> str:
    bare = re.sub(r"</?[a-zA-Z][a-zA-Z0-9]*\b[^<>]*>|<!--.*?-->", "", text(value), flags=re.DOTALL).strip()
    if not preserve_linebreaks:
        return " ".join(bare.split())
    lines = (re.sub(" +", " ", line.strip(" ")) for line in bare.replace("\r\n", "\n").split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _urlencode(value: Any) -> str:
    if not isinstance(value, Mapping | list):
        return quote(text(value), safe="!'()*")
    pairs = value.items() if isinstance(value, Mapping) else value
    return "&".join(f"{_urlencode(text(key))}={_urlencode(text(item))}" for key, item in pairs)


def _round(value: Any, precision: int = 0, method: str = "") -> float:
    rounders: dict[str, Callable[[float], int]] = {"ceil": math.ceil, "floor": math.floor}
    rounder = rounders.get(method, lambda scaled: math.floor(scaled + 0.5))
    return float(rounder(number(value) * 10**precision) / 10**precision)


def _float(value: Any, default: Any = None) -> Any:
    found = _LEADING_NUMBER.match(text(value))
    return float(found[0]) if found else default


def _int(value: Any, default: Any = None, base: int = 10) -> Any:
    found = re.match(r"\s*[+-]?\d+" if base == 10 else r"\s*[+-]?\w+", text(value))
    return int(found[0], base) if found else default


def _replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    return replace_text(text(value), old, new, count)


def _selecting(keep: bool) -> Callable[..., list[Any]]:
    return lambda value, test="truthy", *more: [item for item in _items(value) if TESTS[test](item, *more) == keep]


def _selecting_by_attribute(keep: bool) -> Callable[..., list[Any]]:
    return lambda value, name: [item for item in _items(value) if truthy(member(item, name)) == keep]


def _random(value: Any) -> Any:
    import random

    return random.choice(_items(value))


def _range(*bounds: Any) -> list[int]:
    return list(range(*(int(number(bound)) for bound in bounds)))


def _escape(value: Any) -> str:
    return text(value).translate(_HTML)


FILTERS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: abs(number(value)),
    "batch": _batch,
    "capitalize": lambda value: text(value).capitalize(),
    "center": _center,
    "d": _default,
    "default": _default,
    "dictsort": _dictsort,
    "dump": lambda value, indent=None: to_js_json(defined(value), indent),
    "e": _escape,
    "escape": _escape,
    "first": lambda value: member(value, 0),
    "float": _float,
    "forceescape": _escape,
    "groupby": _groupby,
    "indent": _indent,
    "int": _int,
    "join": lambda value, glue="", name=None: glue.join(text(_attribute(item, name)) for item in _items(value)),
    "last": lambda value: member(value, len(_items(value)) - 1),
    "length": lambda value: len(value) if isinstance(value, str | list | Mapping) else 0,
    "list": _items,
    "load": lambda value: json.loads(text(value)),
    "lower": lambda value: text(value).lower(),
    "nl2br": lambda value: re.sub(r"\r?\n", "<br />\n", text(value)),
    "random": _random,
    "reject": _selecting(False),
    "rejectattr": _selecting_by_attribute(False),
    "replace": _replace,
    "reverse": lambda value: defined(value)[::-1],
    "round": _round,
    "safe": text,
    "select": _selecting(True),
    "selectattr": _selecting_by_attribute(True),
    "slice": _slice,
    "sort": _sort,
    "string": text,
    "striptags": _striptags,
    "sum": lambda value, name=None, start=0: sum((number(_attribute(item, name)) for item in _items(value)), start),
    "title": lambda value: " ".join(word.capitalize() for word in text(value).split(" ")),
    "trim": lambda value: text(value).strip(),
    "truncate": _truncate,
    "upper": lambda value: text(value).upper(),
    "urlencode": _urlencode,
    "wordcount": lambda value: len(re.findall(r"\w+", text(value), re.ASCII)) or None,
}

TESTS: dict[str, Callable[..., bool]] = {
    "callable": lambda value: callable(value) and not is_nothing(value),
    "defined": lambda value: not isinstance(value, Undefined),
    "divisibleby": lambda value, by: number(value) % by == 0,
    "even": lambda value: number(value) % 2 == 0,
    "falsy": lambda value: not truthy(value),
    "iterable": lambda value: isinstance(value, str | list),
    "lower": lambda value: text(value).lower() == value,
    "mapping": lambda value: isinstance(value, Mapping),
    "none": lambda value: value is None,
    "null": lambda value: value is None,
    "number": lambda value: type(value) in (int, float),
    "odd": lambda value: number(value) % 2 == 1,
    "string": lambda value: isinstance(value, str),
    "truthy": truthy,
    "undefined": lambda value: isinstance(value, Undefined),
    "upper": lambda value: text(value).upper() == value,
    "ge": OPERATORS["gteq"],
    "le": OPERATORS["lteq"],
    "ne": OPERATORS["!=="],
    **dict.fromkeys(("eq", "equalto", "sameas"), strictly_equal),
    **dict.fromkeys(("gt", "greaterthan"), OPERATORS["gt"]),
    **dict.fromkeys(("lt", "lessthan"), OPERATORS["lt"]),
}

GLOBALS: dict[str, Any] = {"range": _range, "null": None}
