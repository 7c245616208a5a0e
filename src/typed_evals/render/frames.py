"""Results as pandas or Polars data frames. Neither library is a dependency."""

import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any, Literal

from typed_evals.core.errors import SetupError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.core.values import encodable
from typed_evals.render.table import CheckTable, ResultTable
from typed_evals.render.text import Cleaner

Per = Literal["result", "check"]
Column = tuple[type, Sequence[Any]]

_LARGEST_EXACT_FLOAT = 2**53


def to_pandas(info: RunInfo, cases: Sequence[CaseResult], per: Per = "result") -> Any:
    """One row for each result, or for each check of each result."""
    pandas = _library("pandas")
    dtypes = {str: "string", bool: "boolean", int: "Int64", float: "float64"}
    columns = _columns(info, cases, per)
    return pandas.DataFrame(
        {name: pandas.Series(values, dtype=dtypes[kind]) for name, (kind, values) in columns.items()}
    )


def to_polars(info: RunInfo, cases: Sequence[CaseResult], per: Per = "result") -> Any:
    """One row for each result, or for each check of each result."""
    polars = _library("polars")
    columns = _columns(info, cases, per)
    return polars.DataFrame([polars.Series(name, values, dtype=kind) for name, (kind, values) in columns.items()])


def _library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise SetupError(f"to_{name}() needs {name}. Install it with `pip install {name}`.") from error


def _columns(info: RunInfo, cases: Sequence[CaseResult], per: Per) -> dict[str, Column]:
    if per not in ("result", "check"):
        raise SetupError(f'`per` must be "result" or "check", not {per!r}.')
    table = ResultTable(cases) if per == "result" else CheckTable(cases)
    rows, clean = list(table), Cleaner()
    columns: dict[str, Column] = {}
    for index, (name, kind) in enumerate(table.columns.items()):
        columns[clean.plain(name)] = _typed(kind, [row[index] for row in rows], clean)
    columns["run_id"] = str, [info.run_id] * len(rows)
    return columns


def _typed(kind: type, values: list[Any], clean: Cleaner) -> Column:
    """Users' values keep their type if they all have the same simple one, and are text or JSON otherwise."""
    empty: Any = None
    if kind is object:
        kinds = {type(value) for value in values}
        # Where both occur, `None` is spelt `null`, so that only what is missing is empty.
        empty = MISSING if type(MISSING) in kinds else None
        kinds.discard(type(empty))
        if int in kinds and any(type(value) is int and abs(value) > _LARGEST_EXACT_FLOAT for value in values):
            kinds = {str}
        kind = float if kinds == {int, float} else kinds.pop() if kinds in ({bool}, {int}, {float}) else str
    if kind is str:
        return str, [None if value is empty else encodable(clean.exact(value)) for value in values]
    return kind, [None if value is empty else kind(value) for value in values]
