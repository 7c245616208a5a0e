"""The rows of a pandas or Polars data frame. Neither library is imported."""

import datetime
import math
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from typed_evals.core.errors import DatasetError
from typed_evals.core.values import shallow
from typed_evals.files.cells import Cell, to_cell


def frame_rows(frame: Any) -> tuple[list[str], Iterator[tuple[int, dict[str, Any]]]]:
    """The names of the columns, and each row's position with its cells. Null, NaN and blank cells are left out."""
    if hasattr(frame, "iter_rows"):
        rows = frame.iter_rows()
    elif hasattr(frame, "itertuples"):
        frame = frame.reset_index() if any(name and name not in frame.columns for name in frame.index.names) else frame
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    else:
        raise DatasetError(f"Expected a pandas or Polars DataFrame, not {type(frame).__name__}.")
    header = [str(name).strip() for name in frame.columns]
    if twice := [name for name, count in Counter(header).items() if count > 1]:
        raise DatasetError(f"The frame has the column {twice[0]!r} twice. Rename or drop one.")
    records = (
        {name: _cell(value) for name, value in zip(header, row, strict=True) if _is_filled(value)} for row in rows
    )
    return header, ((position, record) for position, record in enumerate(records) if record)


def _is_filled(value: Any) -> bool:
    if isinstance(value, float):
        return not math.isnan(value)
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _cell(value: Any) -> Any:
    if type(value).__module__ == "numpy":
        value = shallow(value)
    if type(value) is str:
        return Cell.of(value, value)
    return to_cell(value) if isinstance(value, int | float | Decimal | datetime.date | datetime.time) else value
