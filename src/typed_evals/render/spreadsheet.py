"""Results as CSV or TSV that a spreadsheet opens without running anything."""

import csv
import re
from collections.abc import Sequence
from typing import Any, TextIO

from typed_evals.core.records import CaseResult
from typed_evals.render.table import ResultTable
from typed_evals.render.text import Cleaner

# A signed number is the one thing with such a start that is no formula.
_FORMULA = re.compile(r"(?![+-]\d+(?:\.\d+)?(?:[eE][+-]?\d+)?\Z)(?:\t|\s*[=+\-@＝＋－＠])")


def write_spreadsheet(cases: Sequence[CaseResult], stream: TextIO, delimiter: str) -> None:
    table, clean = ResultTable(cases), Cleaner()

    def cell(value: Any, kind: type) -> Any:
        if kind is float or kind is int or (value is None and kind is not object):
            return value
        # `plain` would make a Windows line end a bare line feed.
        text = (
            "\r\n".join(map(clean.plain, value.split("\r\n")))
            if type(value) is str and "\r" in value
            else clean.plain(value)
        )
        return "'" + text if _FORMULA.match(text) else text

    # Without the byte-order mark Excel reads the file in a legacy code page.
    stream.write("\ufeff")
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(cell(name, str) for name in table.columns)
    kinds = list(table.columns.values())
    writer.writerows(map(cell, row, kinds) for row in table)
