"""CSV and TSV, with whichever delimiter the file has."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator

from typed_evals.files.source import MAX_BYTES, Format, StrPath, error_at
from typed_evals.files.tables import HEADER_SEARCH_ROWS, Row, Table, count_known, filled, find_header, to_table

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=\r|\n)', re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r"\|.*\n\|[ :]*---")
_SAMPLE_LENGTH = 2**18


def parse_delimited(text: str, fmt: Format, source: StrPath, known: Collection[str] = ()) -> Table:
    text = text.removeprefix("\ufeff")
    if "\0" in text[:_SAMPLE_LENGTH]:
        raise error_at(source, None, "The file holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    if text.startswith("```"):
        raise error_at(source, 1, "The table is inside a code fence. Remove its first and last lines.")
    if _MARKDOWN_RULE.match(text):
        raise error_at(source, 2, "This is a Markdown table. Save it as CSV.")
    # The csv module's limit is 128 KB, which a long context passes, and it can be set only for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if hint := _EXCEL_HINT.match(text):
        text, candidates = text[hint.end() :], hint[1]
    else:
        candidates = "\t" + _DELIMITERS if fmt == "tsv" else _DELIMITERS
    samples = {delimiter: _sample(text, delimiter) for delimiter in candidates}
    delimiter = max(samples, key=lambda each: _fit(samples[each], known))
    header = _header(samples[delimiter], known)
    spaced = len(header) > 1 and header[0] == header[0].strip() and all(cell.startswith(" ") for cell in header[1:])
    return to_table(_rows(text, source, delimiter, spaced=spaced), source, known, delimiter)


def _rows(text: str, source: StrPath, delimiter: str, *, spaced: bool = False, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=spaced, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        advice = 'A cell that starts with a double quote must end with one, and each one inside it is doubled: "".'
        raise error_at(source, line, f"The quotes in this row do not match ({error}). {advice}") from None


def _sample(text: str, delimiter: str) -> list[Row]:
    rows = (row for row in _rows(text[:_SAMPLE_LENGTH], "", delimiter, strict=False) if filled(row[1]))
    return list(itertools.islice(rows, HEADER_SEARCH_ROWS))


def _header(rows: list[Row], known: Collection[str]) -> list[str]:
    return rows[find_header(rows, known)][1] if rows else []


def _fit(rows: list[Row], known: Collection[str]) -> tuple[int, int, int]:
    """How well a delimiter splits the file: by the columns that are looked for, then by rows of the header's width."""
    header = _header(rows, known)
    if len(header) < 2:
        return count_known(header, known), 0, 0
    return count_known(header, known), sum(len(cells) == len(header) for _, cells in rows), len(header)
