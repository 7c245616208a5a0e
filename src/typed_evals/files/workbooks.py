"""Excel workbooks."""

import datetime
import functools
import re
import zipfile
import zlib
from collections.abc import Collection
from typing import Any
from xml.etree import ElementTree

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.files.cells import Cell, to_cell
from typed_evals.files.source import StrPath, error_at, reading, require_size
from typed_evals.files.tables import HEADER_SEARCH_ROWS, Row, Table, count_known, to_table

MAX_CELLS = 10_000_000
"""From A1 to the last row and column that hold anything: the whole rectangle is kept in memory."""

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]*? r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_UNCALCULATED = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^<>]* t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(path: StrPath, known: Collection[str], sheet: str | None, *, refuse_rivals: bool) -> Table:
    """The named sheet, or the visible one with most of the `known` columns. What is not text in it comes as a `Cell`.

    Of several that are alike, the first is read, unless `refuse_rivals` is set.
    """
    try:
        import python_calamine as calamine
    except ImportError:
        raise SetupError(f"Reading {path} needs the `xlsx` extra: pip install python-calamine") from None
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            require_size(path, sum(part.file_size for part in archive.infolist()))
            parts = _sheet_parts(archive)
            if sheet is not None and sheet not in parts:
                hint = did_you_mean(sheet, parts) or f" It has: {', '.join(parts)}."
                raise error_at(path, None, f"There is no sheet {sheet!r}.{hint}")
            with calamine.load_workbook(path) as book:
                tabs = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
                visible = calamine.SheetVisibleEnum.Visible
                names = [sheet] if sheet else [each.name for each in tabs if each.visible == visible]
                for name in names:
                    _require_extent(archive.read(parts[name]), path)
                sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
            best = _best_sheets(sheets, known)
            if len(best) > 1 and refuse_rivals:
                raise error_at(path, None, f"The sheets {best} look alike. Say which to read, as in sheet={best[0]!r}.")
            if not best:
                return Table([], [])
            _refuse_uncalculated(archive.read(parts[best[0]]), path)
            return to_table(_grid(sheets[best[0]], path), path, known)
    except (zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError, calamine.CalamineError) as error:
        raise error_at(path, None, f"Not a readable workbook ({error}). Save it as .xlsx, with no password.") from None


def _best_sheets(sheets: dict[str, Any], known: Collection[str]) -> list[str]:
    counts = {
        name: max((count_known(map(str, row), known) for row in sheet.to_python(nrows=HEADER_SEARCH_ROWS)), default=0)
        for name, sheet in sheets.items()
        if sheet.start is not None
    }
    return [name for name, count in counts.items() if count == max(counts.values())]


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The archive's member for each sheet's name."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: "xl/" + link.attrib["Target"].lstrip("/").removeprefix("xl/") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {each.attrib["name"]: targets[link] for each in sheets for key, link in each.items() if key.endswith("}id")}


def _refuse_uncalculated(xml: bytes, path: StrPath) -> None:
    """Calamine would read such a cell as empty."""
    if found := _UNCALCULATED.search(xml):
        advice = "Open the workbook in a spreadsheet program and save it, or start the text with an apostrophe."
        cell = (found[1] + found[2]).decode()
        raise error_at(path, int(found[2]), f"Cell {cell} is a formula with no saved result. {advice}")


def _require_extent(xml: bytes, path: StrPath) -> None:
    """Before calamine makes room for them, which for one stray cell can take gigabytes."""
    columns, rows = set(), 0
    for found in _FILLED_CELL.finditer(xml):
        columns.add(found[1])
        rows = max(rows, int(found[2]))
    width = max(
        (functools.reduce(lambda number, letter: number * 26 + letter - 64, name, 0) for name in columns), default=0
    )
    if width * rows > MAX_CELLS:
        extent = f"The sheet spans {rows:,} rows and {width:,} columns"
        raise error_at(path, None, f"{extent}, over the limit of {MAX_CELLS:,} cells. Delete any stray cells.")


def _grid(sheet: Any, path: StrPath) -> list[Row]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        # A cell that is merged down several rows belongs to each of them.
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and any(cell != "" for cell in row):
                row[column] = rows[top][column]
    return [
        (line, [cell if type(cell) is str else _typed_cell(cell, path, line) for cell in cells])
        for line, cells in enumerate(rows, 1)
    ]


def _typed_cell(value: Any, path: StrPath, line: int) -> Cell:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        text = str(to_cell(value))
        return Cell.of(text, text)
    if not isinstance(value, int | float):
        raise error_at(path, line, f"A cell in this row shows the error {value.value}. Mend its formula, or clear it.")
    # Excel keeps every number as a float, and shows 15 digits of it.
    number = float(f"{value:.15g}") if type(value) is float and not value.is_integer() else value
    return to_cell(int(number) if type(number) is float and number.is_integer() and abs(number) < 1e16 else number)
