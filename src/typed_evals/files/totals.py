"""The row of totals with which people end a spreadsheet, and which is no case."""

import math
import re
from collections.abc import Sequence

from typed_evals.files.cells import read_number
from typed_evals.files.source import Misfit, StrPath, error_at
from typed_evals.files.tables import Table, filled

_LABEL = re.compile(
    r"((grand|sub)[ -]?)?totals?|sum(me|ma)?|gesamt|totale|totaal|average|avg|mean|count|итого|всего|合计|总计|合計",
    re.IGNORECASE,
)


def refuse_totals(table: Table, source: StrPath) -> None:
    """A label is not enough, since `total` may be a case's input or name. The rest of its row must bear it out."""
    if len(table.rows) < 3 or len(table.header) < 2:
        return
    *above, (line, cells) = table.rows
    label, *figures = filled(cells)
    if not _LABEL.fullmatch(label.strip(" :：")) or None in map(_number, figures):
        return
    columns = zip(*(row for _, row in above), strict=True)
    if any(map(_sums_up, cells, columns)):
        advice = "Remove it, or if it is a case, move it up."
        raise error_at(source, line, f"The last row, {label.strip()!r}, looks like a row of totals. {advice}")


def _sums_up(cell: str, column: Sequence[str]) -> bool:
    """Whether it is the sum, mean or count of the cells above, or the only empty one."""
    given = filled(column)
    if not cell.strip():
        return len(given) == len(column)
    if not given or (figure := _number(cell)) is None:
        return False
    numbers = [number for number in map(_number, given) if number is not None]
    if not numbers:
        return figure == len(given)
    return any(math.isclose(figure, sum(numbers) / parts, abs_tol=0.0051) for parts in (1, len(numbers)))


def _number(cell: str) -> float | None:
    try:
        number = read_number(cell)
    except Misfit:  # As in `1,234`, which in a total is far more often thousands.
        number = read_number(re.sub(r"[.,．，]", "", cell))
    return None if number is None else float(number)
