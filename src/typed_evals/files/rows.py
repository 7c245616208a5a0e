"""The rows of any table-like file.

`known` names the columns that the caller looks for. They help to find the header under a title, and a column that
differs from one only in letter case or spacing comes back under the known name.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from typed_evals.core.values import preview
from typed_evals.files.cells import Cell, SemicolonCell
from typed_evals.files.delimited import parse_delimited
from typed_evals.files.documents import Document
from typed_evals.files.json_reader import file_lines, parse_json_lines
from typed_evals.files.source import Format, StrPath, error_at, file_text, format_of
from typed_evals.files.tables import Table

TABLE_FORMATS = ("csv", "tsv", "xlsx")


def read_table(
    path: StrPath, fmt: Format | None = None, *, known: Collection[str] = (), sheet: str | None = None
) -> Table:
    """The header and the cells of a CSV, TSV or xlsx file, all as text."""
    table = read_cells(path, format_of(path, fmt), known, sheet, refuse_rivals=False)
    if table.delimiter:
        return table
    return replace(table, rows=[(line, list(map(str, cells))) for line, cells in table.rows])


def read_cells(
    path: StrPath, fmt: Format, known: Collection[str], sheet: str | None, refuse_rivals: bool = True
) -> Table:
    """As `read_table`, but a workbook's numbers and booleans are `Cell`s, and it must be clear which sheet is meant."""
    if fmt != "xlsx":
        return parse_delimited(file_text(path), fmt, path, known)
    from typed_evals.files.workbooks import read_workbook

    return read_workbook(path, known, sheet, refuse_rivals=refuse_rivals)


def cell_records(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    """The table's records as `Cell`s, for a declared type to read."""
    make = (SemicolonCell if table.delimiter == ";" else Cell).of
    for line, record in table.records():
        yield line, {name: make(cell, cell) if type(cell) is str else cell for name, cell in record.items()}


def read_rows(
    path: StrPath, fmt: Format | None = None, *, known: Collection[str] = (), sheet: str | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with its line: of a table (cells are text, and blank ones are left out), of JSON Lines, or of a list."""
    fmt = format_of(path, fmt)
    if fmt in TABLE_FORMATS:
        return read_table(path, fmt, known=known, sheet=sheet).records()
    items = parse_json_lines(file_lines(path), path) if fmt == "jsonl" else Document(file_text(path), fmt, path).items()
    return _objects(items, path)


def _objects(items: Iterable[tuple[int, Any]], path: StrPath) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, item in items:
        if type(item) is not dict:
            raise error_at(path, line, f"Expected an object with named fields, got {preview(item)}.")
        yield line, item
