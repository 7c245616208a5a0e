"""Outputs that were recorded elsewhere, read so that they can be graded."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from typed_evals.core.declared import DeclaredType
from typed_evals.core.missing import MISSING
from typed_evals.core.values import to_text
from typed_evals.files.cases import read_name
from typed_evals.files.cells import Cell, Fields
from typed_evals.files.columns import ColumnMap, Destinations
from typed_evals.files.rows import TABLE_FORMATS, cell_records, read_cells, read_rows
from typed_evals.files.shapes import ANY
from typed_evals.files.source import Misfit, StrPath, error_at, format_of, inside
from typed_evals.files.typed_values import ValueReader

_FIELDS = ("output", "name", "variant", "repeat", "outputs")
_SYNONYMS = {"case": "name", "id": "name", "trial": "repeat"}
_REPEAT = ValueReader(DeclaredType(int), "spelt")


class OutputRow(NamedTuple):
    name: str | None
    variant: str | None
    repeat: int
    """Counted from 0, however the file counts."""
    output: Any
    """`MISSING` for an empty cell or an absent key."""


def read_outputs(
    path: StrPath, columns: Mapping[str, str | None] | None = None, output_type: DeclaredType | None = None
) -> list[OutputRow]:
    """A row has an `output`, or one for each variant as `outputs.VARIANT`. Columns of other names are left out.

    The cells of a table are read as `output_type` where they fit it; by default they are text.
    """
    reader = ValueReader(output_type or DeclaredType(str), "spelt")
    destinations = Destinations(_FIELDS, {"output": reader.shape, "outputs": ANY}, _SYNONYMS)
    mapping = ColumnMap(destinations, columns or {})
    line, records = None, []
    try:
        if (fmt := format_of(path)) in TABLE_FORMATS:
            table = read_cells(path, fmt, mapping.known, None)
            line, rows = table.header_line, cell_records(table)
            mapping.start(table.header)
        else:
            rows = read_rows(path)
        for line, row in rows:  # noqa: B007  (an error names it)
            records.append(_checked(mapping.apply(row)))
        line = None
        mapping.finish()
    except Misfit as misfit:
        raise misfit.at(path, line) from None
    if not any("output" in record or "outputs" in record for record in records):
        raise error_at(path, None, "It has no outputs. Name their column, as in columns={'answer': 'output'}.")
    return [
        row._replace(output=reader.read_if_it_fits(row.output)) if isinstance(row.output, Cell | Fields) else row
        for row in _rows(records)
    ]


def _checked(record: dict[str, Any]) -> dict[str, Any]:
    with inside("repeat"):
        repeat = _REPEAT.read(record.get("repeat", 0))
    if "outputs" in record and (not isinstance(record["outputs"], dict) or record.keys() & {"output", "variant"}):
        raise Misfit("expected one output for each variant's name, with no `output` or `variant` beside it", "outputs")
    variant = record.get("variant")
    names = {"name": read_name(record.get("name")), "variant": None if variant is None else to_text(variant)}
    return record | names | {"repeat": repeat}


def _rows(records: list[dict[str, Any]]) -> Iterator[OutputRow]:
    repeats = {repeat: rank for rank, repeat in enumerate(sorted({record["repeat"] for record in records}))}
    # An empty cell still takes its place, or the outputs after it would be matched to the wrong cases.
    side_by_side = dict.fromkeys((name for record in records for name in record.get("outputs", ())), MISSING)
    for record in records:
        alone = {record["variant"]: record.get("output", MISSING)}
        for variant, output in (side_by_side | record.get("outputs", {}) if side_by_side else alone).items():
            yield OutputRow(record["name"], variant, repeats[record["repeat"]], output)
