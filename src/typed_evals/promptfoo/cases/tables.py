"""Tests from a CSV file or a workbook: a variable for each column, but for those that start with `__`."""

import math
import re
from pathlib import Path
from typing import Any

from typed_evals.core.errors import did_you_mean
from typed_evals.files.rows import read_table
from typed_evals.promptfoo.assertions import parse_cell
from typed_evals.promptfoo.cases.selection import split_list
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.spec import Located

_NAMED = ("__expected", "__description", "__threshold", "__metric", "__prefix", "__suffix", "__providerOutput")
_SPECIAL = re.compile(rf"{'|'.join(_NAMED)}|__expected.+|__metadata:.+|__config:__expected\d*:threshold")
_ONE_UNDERSCORE = re.compile(r"_(?:expected\d*|description|threshold|metric|prefix|suffix|providerOutput|metadata:.*)")


def read_table_tests(project: Project, path: Path, sheet: str | None) -> list[Located]:
    table = read_table(path, known=_NAMED, sheet=sheet)
    _check_header(project, table.header, Where(path, line=table.header_line))
    plain = [(index, name) for index, name in enumerate(table.header) if not name.startswith("__")]
    special = [(index, name) for index, name in enumerate(table.header) if name.startswith("__")]
    tests: list[Located] = []
    for line, cells in table.rows:
        test: dict[str, Any] = {"vars": {name: cells[index] for index, name in plain}}
        where = Where(path, line=line)
        if given := {name: cells[index] for index, name in special if cells[index].strip()}:
            _add_special(project, test, given, where)
        tests.append((test, where))
    return tests


def _check_header(project: Project, header: list[str], where: Where) -> None:
    for name in header:
        if name == "__metadata":
            project.refuse(where, "The column `__metadata` needs a key, as in `__metadata:category`.")
        elif name.startswith("__") and not _SPECIAL.fullmatch(name):
            project.refuse(where, f"The column `{name}` has no meaning.{did_you_mean(name, _NAMED)}")
        elif _ONE_UNDERSCORE.fullmatch(name):
            project.refuse(where, f"The column `{name}` would be a mere variable. Did you mean `_{name}`?")
    project.raise_mistakes()


def _add_special(project: Project, test: dict[str, Any], cells: dict[str, str], where: Where) -> None:
    assertions = {}
    for name, cell in cells.items():
        if name.startswith("__expected"):
            assertions[name] = parse_cell(project, cell.strip(), where)
        elif name in ("__description", "__providerOutput"):
            test[name[2:]] = cell
        elif name in ("__prefix", "__suffix"):
            test.setdefault("options", {})[name[2:]] = cell
        elif name == "__threshold":
            test["threshold"] = _number(cell, name, where)
        elif name.startswith("__metadata:"):
            key = name.removeprefix("__metadata:")
            test.setdefault("metadata", {})[key.removesuffix("[]")] = split_list(cell) if key.endswith("[]") else cell
    for name, cell in cells.items():
        if name.startswith("__config:"):
            column = name.split(":")[1]
            if column in ("__expected", "__expected1"):
                column = next((each for each in ("__expected", "__expected1") if each in assertions), column)
            if column not in assertions:
                raise where.error(f"`{name}` is set, but this row has nothing in `{column}`.")
            assertions[column] = {**assertions[column], "threshold": _number(cell, name, where)}
    metric = cells.get("__metric")
    test["assert"] = [{**each, "metric": metric} if metric else each for each in assertions.values()]


def _number(cell: str, column: str, where: Where) -> float:
    try:
        if math.isfinite(number := float(cell)):
            return number
    except ValueError:
        pass
    raise where.error(f"`{column}` must be a number such as 0.9, not {cell!r}.")
