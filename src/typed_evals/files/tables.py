"""Finds the header and the rows in a grid of cells, as people lay them out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from typed_evals.core.values import preview
from typed_evals.files.source import StrPath, error_at

Row: TypeAlias = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 30
_SEPARATORS = re.compile(r"[\s_-]+")
_INVISIBLE = "\ufeff\u200b"
_COLUMN_NAME = re.compile(r"(?=.*[^\W\d])[^?!]{1,64}")


@dataclass(frozen=True)
class Table:
    header: list[str]
    """Unique names with no space around them. Empty if the file is."""
    rows: list[Row]
    """Each row's line, and one cell for each column: `""` if it is empty. Blank rows are left out."""
    header_line: int | None = None
    delimiter: str | None = None

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's line, and its cells by column. Blank cells are left out."""
        for line, cells in self.rows:
            yield line, {name: cell for name, cell in zip(self.header, cells, strict=True) if cell.strip()}


def fold(name: str) -> str:
    """The same for names that differ only in letter case and in how their words are joined."""
    return _SEPARATORS.sub("", name).casefold()


def filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def count_known(cells: Iterable[str], known: Collection[str]) -> int:
    folded = {fold(name) for name in known}
    return sum(fold(cell) in folded or fold(cell).partition(".")[0] in folded for cell in filled(cells))


def find_header(rows: Sequence[Row], known: Collection[str]) -> int:
    """The index of the header among rows that are not blank: 0, unless what comes first is clearly a title."""
    widest = 0
    for index, (_, cells) in enumerate(rows[:HEADER_SEARCH_ROWS]):
        width = len(filled(cells))
        if (width > widest or widest == 1) and count_known(cells, known):
            return index
        if widest == 1 and width > 1 and _is_header_under_title(rows[:HEADER_SEARCH_ROWS], index):
            return index
        widest = max(widest, width)
    return 0


def _is_header_under_title(rows: Sequence[Row], index: int) -> bool:
    """Tells a title from the header of a single column whose cells hold unquoted commas."""
    (_, title), (line, cells) = rows[0], rows[index]
    if not all(_COLUMN_NAME.fullmatch(cell.strip()) for cell in filled(cells)):
        return False
    is_set_apart = len(title) > 1 or line > rows[index - 1][0] + 1
    is_regular = not any(cell.startswith(" ") for cell in cells) and {len(row) for _, row in rows[index:]} == {
        len(cells)
    }
    return is_set_apart or (" " in title[0].strip() and is_regular)


def to_table(grid: Iterable[Row], source: StrPath, known: Collection[str], delimiter: str | None = None) -> Table:
    rows = [row for row in grid if any(map(str.strip, row[1]))]
    if not rows:
        return Table([], [])
    start = find_header(rows, known)
    (header_line, titles), rows = rows[start], rows[start + 1 :]
    spelt = {fold(name): name for name in known}
    names = [spelt.get(fold(name), name) for title in titles for name in [title.strip().strip(_INVISIBLE)]]
    header = filled(names)
    if len(set(header)) < len(header):
        twice = Counter(header).most_common(1)[0][0]
        raise error_at(source, header_line, f"The column {preview(twice)} appears twice. Rename or remove one.")
    # A data frame saves its row numbers in a first column that has no name.
    numbered = not names[0] and all(cells[0].isdecimal() for _, cells in rows)
    is_even = len(header) == len(names)
    for index, (line, cells) in enumerate(rows):
        if cells == titles and len(header) > 1:
            raise error_at(source, line, "The header appears again here. Remove this row.")
        if is_even and len(cells) == len(names):
            continue
        for column, cell in enumerate(cells):
            if cell.strip() and not (column < len(names) and names[column]) and not (numbered and column == 0):
                raise error_at(source, line, _stray_cell(cell, column, header_line, delimiter))
        cells = cells + [""] * (len(names) - len(cells))
        rows[index] = line, [cell for name, cell in zip(names, cells, strict=False) if name]
    return Table(header, rows, header_line, delimiter)


def _stray_cell(cell: str, column: int, header_line: int, delimiter: str | None) -> str:
    quoting = f"put double quotes around a cell that holds {delimiter!r}, " if delimiter else ""
    return (
        f"Cell {column + 1} ({preview(cell, 40)}) has no name in the header on line {header_line}. "
        f"Name its column, {quoting}or remove any title above the header."
    )
