"""Reads what a file spells as the declared type wants it: `007` is text in a `str` field, and 7 in an `int` one.

A shape is made from the type's JSON Schema. It only chooses among readings, and leaves validation to pydantic.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from typed_evals.core.errors import FormatError
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import preview, to_text
from typed_evals.files.cells import Cell, Fields, read_bool, read_date, read_number
from typed_evals.files.source import Keys, Misfit, Spelling

JSON_KINDS: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_SPECIAL_FORMATS = {"date": "date", "date-time": "date", "decimal": "decimal"}
_PADDED = re.compile(r"[-+]?0[0-9]")


def plain(data: Any) -> Any:
    """A copy with each spelling replaced by what it means where no type is declared."""
    kind = type(data)
    if kind is dict or kind is Fields:
        copy = {
            key if type(key) is str else plain(key): item if type(item) is str else plain(item)
            for key, item in data.items()
        }
        if len(copy) < len(data):
            raise Misfit(f"Two of the keys {preview(list(map(str, data)))} mean the same. Quote them.")
        return copy
    if kind is list:
        return [item if type(item) is str else plain(item) for item in data]
    return data.value if isinstance(data, Spelling) else data


@dataclass(eq=False)
class Layout:
    """One kind of object or array."""

    parts: dict[Any, Shape]
    """By key, or for a tuple by index."""
    rest: Shape
    required: frozenset[str] = frozenset()
    is_open: bool = False

    def fit(self, data: dict[str, Any]) -> tuple[int, int]:
        """Larger for the member of a union that the data is more likely meant as."""
        tags = [(self.parts[key], item) for key, item in data.items() if key in self.parts]
        wrong_tags = sum(shape.is_choice and to_text(item) not in shape.choices for shape, item in tags)
        unknown = 0 if self.is_open else len(data) - len(tags)
        return -wrong_tags, -unknown - len(self.required.difference(data))


@dataclass(eq=False)
class Shape:
    """All that may stand in one place; the members of a union are merged."""

    is_any: bool = False
    kinds: set[str] = field(default_factory=set)
    choices: dict[str, Any] = field(default_factory=dict)
    """The values of literals and enums, by their text."""
    objects: list[Layout] = field(default_factory=list)
    arrays: list[Layout] = field(default_factory=list)
    changes_json: bool = True
    """False on a whole type's shape if reading would leave any JSON data as it is."""

    @property
    def is_choice(self) -> bool:
        return bool(self.choices) and not (self.is_any or self.kinds or self.objects or self.arrays)

    @property
    def fields(self) -> dict[str, Shape]:
        return {name: part for layout in self.objects for name, part in layout.parts.items()}

    def read(self, data: Any) -> Any:
        kind = type(data)
        if self.is_any:
            return plain(data)
        if kind is str:
            return self._text(data)
        if (kind is dict or kind is Fields) and self.objects:
            return self._object(data)
        if kind is list and self.arrays:
            return self._array(data)
        if isinstance(data, Spelling):
            return self._cell(data) if isinstance(data, Cell) else self._unquoted(data)
        return self._scalar(data) if kind in JSON_KINDS else plain(data)

    def layout_at(self, data: Any, keys: Keys) -> Layout | None:
        """How the object or array at `keys` in `data` is laid out, if that is known."""
        layouts = self.arrays if type(data) is list else self.objects if isinstance(data, dict) else []
        if not layouts:
            return None
        layout = layouts[0] if type(data) is list or len(layouts) == 1 else max(layouts, key=lambda one: one.fit(data))
        return layout.parts.get(keys[0], layout.rest).layout_at(data[keys[0]], keys[1:]) if keys else layout

    def _object(self, data: dict[str, Any]) -> dict[str, Any]:
        layout = self.layout_at(data, ()) if len(self.objects) > 1 else self.objects[0]
        assert layout is not None
        read = {}
        for key, item in data.items():
            try:
                read[str(key) if type(key) is Spelling else key] = layout.parts.get(key, layout.rest).read(item)
            except Misfit as misfit:
                raise misfit.under(key) from None
        if type(data) is Fields:
            empty = layout.required.intersection(data.columns).difference(data)
            read |= {key: None for key, shape in layout.parts.items() if key in empty and "null" in shape.kinds}
        return read

    def _array(self, data: list[Any]) -> list[Any]:
        layout, read = self.arrays[0], []
        for index, item in enumerate(data):
            try:
                # Nothing tells which of several kinds of array is meant, so the items are read as they are written.
                read.append(layout.parts.get(index, layout.rest).read(item) if len(self.arrays) == 1 else plain(item))
            except Misfit as misfit:
                raise misfit.under(index) from None
        return read

    def _text(self, text: str) -> str:
        is_date = "date" in self.kinds and "string" not in self.kinds and text not in self.choices
        return read_date(text) if is_date else text

    def _takes(self, value: Any) -> bool:
        kind = JSON_KINDS.get(type(value))
        if kind in self.kinds or (kind == "integer" and "number" in self.kinds):
            return True
        return any(each == value and (type(each) is bool) == (kind == "boolean") for each in self.choices.values())

    def _scalar(self, value: Any) -> Any:
        """Refuses what pydantic would let by: 1 for `Literal[True]`, and a number for a date."""
        if value is None or not (self.choices or "date" in self.kinds) or self._takes(value):
            return value
        wanted = " or ".join(map(preview, self.choices.values())) or "a date, as YYYY-MM-DD"
        raise Misfit(f"expected {wanted}, got {preview(value)}")

    def _unquoted(self, spelling: Spelling) -> Any:
        text, value = str(spelling), spelling.value
        if value is None and ("null" in self.kinds or text not in self.choices):
            return None
        if type(self.choices.get(text)) is str:
            return text
        if type(value) is str:
            return text if "string" in self.kinds else self._cell(Cell.of(text, text))
        if self._takes(value) and not ("string" in self.kinds and _PADDED.match(text)):
            return value
        return self._text(text) if self.kinds & {"string", "date", "decimal"} else self._scalar(value)

    def _cell(self, cell: Cell) -> Any:
        text, bare = str(cell), cell.strip()
        if (self.objects and bare.startswith("{")) or (self.arrays and bare.startswith("[")):
            try:
                return self.read(parse_json(bare))
            except FormatError as error:
                if "string" not in self.kinds:
                    advice = "JSON has double quotes only, and `true`, `false` and `null`."
                    raise Misfit(f"the cell is {error}. {advice}") from None
        if "string" in self.kinds:
            # Text is what the cell says, unless it is just how another member of the union is written.
            return text if self.kinds <= {"string", "null"} else self._text_or_other(text)
        for choice in sorted(self.choices, key=lambda each: each != bare):
            if choice.casefold() == bare.casefold():
                return self.choices[choice]
        if "null" in self.kinds and bare.casefold() in ("null", "none"):
            return None
        if self.kinds & {"integer", "number", "decimal"} and (number := self._number(cell)) is not None:
            return number
        if (truth := read_bool(bare)) is not None and self._takes(truth):
            return truth
        if (self.objects or self.arrays) and self.kinds <= {"null"}:
            example = '{"key": "value"}' if self.objects else '["a", "b"]'
            raise Misfit(f"expected JSON such as {example} in the cell, got {preview(text)}")
        return self._text(bare)

    def _text_or_other(self, text: str) -> Any:
        try:
            other = parse_json(text)
        except FormatError:
            return text
        return other if type(other) in (bool, int, float) and self._takes(other) and to_text(other) == text else text

    def _number(self, cell: Cell) -> Any:
        whole = not self.kinds & {"number", "decimal"}
        if type(cell.value) in (int, float, Decimal):
            text: str | None = str(cell)
        else:
            text = read_number(cell, whole=whole, decimal_comma=cell.decimal_comma)
        if text is None or "decimal" in self.kinds:
            return text
        number = Decimal(text)
        # A spreadsheet shows a long whole number as 1.23457E+17, and has then lost its last digits.
        is_exact = "e" not in text.lower() or number.adjusted() < len(number.as_tuple().digits)
        if "integer" in self.kinds and number.is_finite() and number == int(number) and is_exact:
            return int(number)
        if whole and not is_exact:
            raise Misfit(f"{preview(text)} may have lost its last digits. Write the integer in full.")
        return value if math.isfinite(value := float(text)) else None


ANY = Shape(is_any=True)


def shape_of(schema: dict[str, Any]) -> Shape:
    maker = _ShapeMaker(schema.get("$defs", {}))
    shape = maker.make(schema)
    shape.changes_json = maker.has_dates_or_numeric_choices
    return shape


class _ShapeMaker:
    def __init__(self, definitions: dict[str, Any]) -> None:
        self._definitions = definitions
        self._layouts: dict[int, Layout] = {}
        """By the identity of their schema, so that a type that holds itself is made once."""
        self.has_dates_or_numeric_choices = False

    def make(self, schema: Any) -> Shape:
        shape = Shape()
        self._add(shape, schema if isinstance(schema, dict) else {}, ())
        if "date" in shape.kinds or any(isinstance(each, int | float) for each in shape.choices.values()):
            self.has_dates_or_numeric_choices = True
        return shape

    def _add(self, shape: Shape, schema: dict[str, Any], inside: tuple[str, ...]) -> None:
        if reference := schema.get("$ref"):
            if reference not in inside:
                self._add(shape, self._definitions.get(reference.rpartition("/")[2], {}), (*inside, reference))
        elif members := schema.get("anyOf") or schema.get("oneOf"):
            for member in members:
                self._add(shape, member, inside)
        elif "enum" in schema or "const" in schema:
            values = schema.get("enum") or [schema.get("const")]
            shape.choices |= {to_text(value): value for value in values}
            shape.kinds |= {"null"} if None in values else set()
        elif schema.get("type") in ("object", "array"):
            (shape.objects if schema["type"] == "object" else shape.arrays).append(self._layout(schema))
        elif isinstance(schema.get("type"), str):
            shape.kinds.add(_SPECIAL_FORMATS.get(schema.get("format", ""), schema["type"]))
            shape.kinds |= {"number"} if schema.get("format") == "duration" else set()
        else:
            shape.is_any = True

    def _layout(self, schema: dict[str, Any]) -> Layout:
        if id(schema) not in self._layouts:
            rest = schema.get("additionalProperties") or next(iter(schema.get("patternProperties", {}).values()), None)
            is_open = bool(rest) or "properties" not in schema
            layout = self._layouts[id(schema)] = Layout({}, ANY, frozenset(schema.get("required", ())), is_open)
            parts = schema.get("properties") or dict(enumerate(schema.get("prefixItems", ())))
            layout.parts = {key: self.make(part) for key, part in parts.items()}
            layout.rest = self.make(rest or schema.get("items"))
        return self._layouts[id(schema)]
