"""Excel workbooks."""

import datetime
import zipfile
from collections.abc import Collection
from typing import Any

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.files.source import Spelling, StrPath, error_at, reading, require_size
from typed_evals.files.tables import Row, Table, to_table


def read_workbook(path: StrPath, known: Collection[str] = (), sheet: str | None = None) -> Table:
    """The named sheet, or the first visible one that has data. A cell that is not text comes as a `Spelling`."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise SetupError(f"Reading {path} needs the `xlsx` extra: pip install python-calamine") from None
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            require_size(path, sum(part.file_size for part in archive.infolist()))
        with calamine.CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                hint = did_you_mean(sheet, book.sheet_names) or f" It has: {', '.join(book.sheet_names)}."
                raise error_at(path, None, f"There is no sheet {sheet!r}.{hint}")
            visible = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
            for name in visible if sheet is None else [sheet]:
                table = to_table(_grid(book.get_sheet_by_name(name), path), path, known)
                if table.header:
                    return table
    except (zipfile.BadZipFile, calamine.CalamineError) as error:
        raise error_at(path, None, f"Not a readable workbook ({error}). Save it as .xlsx, with no password.") from None
    return Table([], [])


def _grid(sheet: Any, path: StrPath) -> list[Row]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [(line, [spell(cell) for cell in cells]) for line, cells in enumerate(rows, 1)]


def spell(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is float and value.is_integer() and abs(value) < 1e16:
        value = int(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return Spelling.of(str(value).lower(), value)
