"""Reads datasets from files, text, plain data and data frames."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from typed_evals.core.admission import AnyCase, Types
from typed_evals.core.errors import DatasetError, SetupError, refuse_unknown
from typed_evals.core.values import preview
from typed_evals.files.cases import CASE_KEYS, CaseReader, NullExpected, check_keys, read_name
from typed_evals.files.columns import ColumnMap, Destinations
from typed_evals.files.delimited import parse_delimited
from typed_evals.files.documents import Document
from typed_evals.files.json_reader import file_lines, parse_json_lines
from typed_evals.files.registry import Registry
from typed_evals.files.rows import TABLE_FORMATS, cell_records, read_cells
from typed_evals.files.source import Format, Misfit, StrPath, error_at, file_text, format_of, inside, without_collecting
from typed_evals.files.tables import Table
from typed_evals.files.totals import refuse_totals
from typed_evals.files.typed_values import Origin, is_null

Records: TypeAlias = Iterable[tuple[int, Any]]
"""Each with the line, or the position, to name in an error."""

HEADER_KEY = "dataset"
"""The only key of the first line of JSON Lines, when that line holds the name and the evaluators."""
_HEAD_KEYS = ("name", "evaluators", "report_evaluators")
_SYNONYMS = {"input": "inputs", "expected": "expected_output", "id": "name"}


@dataclass
class Contents:
    name: str | None
    cases: Iterable[AnyCase]
    evaluators: Sequence[Any] = ()
    report_evaluators: Sequence[Any] = ()


class ReadOptions(TypedDict, total=False):
    custom_evaluator_types: Sequence[Any]
    """The dataclasses and functions that the file may name, besides the built-in evaluators."""
    custom_report_evaluator_types: Sequence[Any]
    columns: Mapping[str, str | None] | None
    """From a column to a field, such as `{"Question": "inputs.question"}`. With it, other columns are left out."""
    null_expected: NullExpected | None
    """What `expected_output: null` means, where the file leaves it open."""
    sheet: str | None
    stream: bool
    """Read JSON Lines case by case, each time that the cases are needed."""


@without_collecting()
def read_file(path: StrPath, types: Types, fmt: str | None = None, **options: Unpack[ReadOptions]) -> Contents:
    kind = format_of(path, fmt)
    loader = _Loader(path, Path(path).stem, types, kind, options)
    if kind == "jsonl":
        # A stream is opened again for each run, by when the working folder may have changed.
        located = Path(path).absolute() if options.get("stream") else path
        return loader.from_lines(lambda: file_lines(located))
    if kind in TABLE_FORMATS:
        return loader.from_table(lambda known: read_cells(path, kind, known, options.get("sheet")))
    return loader.from_document(file_text(path), kind)


@without_collecting()
def read_text(
    text: str, types: Types, fmt: str = "yaml", default_name: str | None = None, **options: Unpack[ReadOptions]
) -> Contents:
    source = "<text>"
    kind = format_of(source, fmt)
    loader = _Loader(source, default_name, types, kind, options)
    if kind == "xlsx":
        raise SetupError("A workbook is not text. Read it with `from_file`.")
    if kind == "jsonl":
        return loader.from_lines(text.encode("utf-8", "surrogatepass").splitlines)
    if kind in TABLE_FORMATS:
        return loader.from_table(lambda known: parse_delimited(text, kind, source, known))
    return loader.from_document(text, kind)


def read_data(data: Any, types: Types, default_name: str | None = None, **options: Unpack[ReadOptions]) -> Contents:
    try:
        return _Loader("<data>", default_name, types, "data", options).from_data(data)
    except Misfit as misfit:
        raise misfit.at("<data>") from misfit.__cause__


def read_frame(frame: Any, types: Types, name: str | None = None, **options: Unpack[ReadOptions]) -> Contents:
    from typed_evals.files.frames import frame_rows

    loader = _Loader("<frame>", name, types, "frame", options)
    return loader.from_rows(loader.column_map(), *frame_rows(frame))


class _Stream:
    def __init__(self, read: Callable[[], Iterator[AnyCase]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[AnyCase]:
        return self._read()


class _Loader:
    def __init__(self, source: StrPath, name: str | None, types: Types, kind: str, options: ReadOptions) -> None:
        refuse_unknown(options, ReadOptions)
        for option, only in (("stream", "jsonl"), ("sheet", "xlsx")):
            if options.get(option) and kind != only:
                raise SetupError(f"`{option}` is for .{only} files, and {source} is not one.")
        origin: Origin = "python" if kind == "data" else "json" if kind in ("json", "jsonl") else "spelt"
        self._source, self._name, self._options, self._origin = source, name, options, origin
        self._is_frame = kind == "frame"
        registry = Registry(options.get("custom_evaluator_types", ()))
        self._reader = CaseReader(types, origin, registry, options.get("null_expected"))

    def column_map(self) -> ColumnMap:
        reader = self._reader
        shapes = {
            "inputs": reader.inputs.shape,
            "expected_output": reader.output.shape,
            "metadata": reader.metadata.shape,
        }
        destinations = Destinations(CASE_KEYS, shapes, _SYNONYMS, usual=("inputs", "expected_output"))
        return ColumnMap(destinations, self._options.get("columns"))

    def _column_map_if_asked(self) -> ColumnMap | None:
        return None if self._options.get("columns") is None else self.column_map()

    def from_document(self, text: str, kind: Format) -> Contents:
        document = Document(text, kind, self._source, keep_spellings=True)
        if _spells_out_empty_fields(document.data):
            document.follow_pyyaml()
        try:
            return self.from_data(document.data)
        except Misfit as misfit:
            raise document.error(misfit) from misfit.__cause__

    def from_data(self, data: Any) -> Contents:
        if data is None:
            raise Misfit("It is empty. A dataset has a list of `cases`, each with `inputs`.")
        if isinstance(data, list | tuple):
            return Contents(self._name, self._listed(data))
        check_keys(data, ("cases", *_HEAD_KEYS, "$schema"), ["cases"])
        contents = self._head(data)
        self._reader.spells_out_empty_fields = _spells_out_empty_fields(data)
        with inside("cases"):
            if not isinstance(data["cases"], list | tuple):
                raise Misfit(f"expected a list, with `- ` before each case, got {preview(data['cases'])}")
            contents.cases = self._listed(data["cases"])
        return contents

    def _head(self, data: dict[str, Any]) -> Contents:
        contents = Contents(read_name(data.get("name")) or self._name, ())
        if data.get("evaluators"):
            with inside("evaluators"):
                contents.evaluators = self._reader.shared_evaluators = self._reader.read_evaluators(data["evaluators"])
        if data.get("report_evaluators"):
            from typed_evals.files.evaluator_specs import read_evaluators

            registry = Registry(self._options.get("custom_report_evaluator_types", ()), for_reports=True)
            with inside("report_evaluators"):
                contents.report_evaluators = read_evaluators(data["report_evaluators"], registry, self._origin)
        return contents

    def _listed(self, items: Sequence[Any]) -> list[AnyCase]:
        def located(misfit: Misfit, index: int | None) -> Exception:
            return misfit if index is None else misfit.under(index)

        return list(self._cases(enumerate(items), self._column_map_if_asked(), located))

    def from_lines(self, lines: Callable[[], Iterable[bytes]]) -> Contents:
        line, first = next(parse_json_lines(lines(), self._source), (0, None))
        if not line:
            raise error_at(self._source, None, "It is empty. JSON Lines has one case on each line.")
        head = first.get(HEADER_KEY) if type(first) is dict and len(first) == 1 else None
        has_header = type(head) is dict
        try:
            with inside(HEADER_KEY):
                check_keys(head := head if type(head) is dict else {}, _HEAD_KEYS)
                contents = self._head(head)
        except Misfit as misfit:
            raise misfit.at(self._source, line) from misfit.__cause__

        def read() -> Iterator[AnyCase]:
            records = itertools.islice(parse_json_lines(lines(), self._source), has_header, None)
            return self._cases(records, self._column_map_if_asked(), self._at_row)

        contents.cases = _Stream(read) if self._options.get("stream") else list(read())
        return contents

    def from_table(self, read: Callable[[Sequence[str]], Table]) -> Contents:
        columns = self.column_map()
        table = read(columns.known)
        refuse_totals(table, self._source)
        return self.from_rows(columns, table.header, cell_records(table), table.header_line)

    def from_rows(self, columns: ColumnMap, header: list[str], rows: Records, line: int | None = None) -> Contents:
        try:
            columns.start(header)
        except Misfit as misfit:
            raise misfit.at(self._source, line) from None
        cases = list(self._cases(rows, columns, self._at_row))
        if not cases:
            raise error_at(self._source, line, "It has no cases. A table has a header, then one row for each case.")
        return Contents(self._name, cases)

    def _at_row(self, misfit: Misfit, row: int | None) -> DatasetError:
        return misfit.at(f"{self._source} row {row}") if self._is_frame else misfit.at(self._source, row)

    def _cases(
        self, records: Records, columns: ColumnMap | None, located: Callable[[Misfit, int | None], Exception]
    ) -> Iterator[AnyCase]:
        read = self._reader.read
        # A stream's names are checked by the dataset, which takes less memory for it.
        names: set[str] | None = None if self._options.get("stream") else set()
        place = None
        try:
            for place, record in records:  # noqa: B007  (an error names it)
                case = read(columns.apply(record) if columns and isinstance(record, dict) else record)
                if names is not None and case.name is not None:
                    if case.name in names:
                        raise Misfit(f"duplicate case name {case.name!r}. Results are matched by name.", "name")
                    names.add(case.name)
                yield case
            place = None
            if columns:
                columns.finish()
        except Misfit as misfit:
            raise located(misfit, place) from misfit.__cause__


def _spells_out_empty_fields(data: Any) -> bool:
    """Whether the dataset is laid out as pydantic-evals writes one."""
    if not (isinstance(data, dict) and isinstance(data.get("cases"), list)):
        return False
    full = (case for case in data["cases"] if isinstance(case, dict) and "metadata" in case and "evaluators" in case)
    has_empty_list = [] in (data.get("evaluators"), data.get("report_evaluators"))
    return any(has_empty_list or case["evaluators"] == [] or is_null(case["metadata"]) for case in full)
