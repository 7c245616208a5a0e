"""Writes datasets as YAML, JSON or JSON Lines. No field is written empty."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

import msgspec

from typed_evals.core.admission import AnyCase, Types
from typed_evals.core.atomic import atomic_write
from typed_evals.core.case import Control
from typed_evals.core.errors import DatasetError, refuse_unknown
from typed_evals.core.missing import MISSING
from typed_evals.core.yaml_writer import yaml_lines
from typed_evals.files.datasets import HEADER_KEY, Contents
from typed_evals.files.evaluator_specs import write_evaluators
from typed_evals.files.portable import ValueWriter, to_data
from typed_evals.files.schema import json_schema, schema_text
from typed_evals.files.source import Misfit, StrPath, error_at, format_of, inside, without_collecting

_SCHEMA_PATH = "{stem}_schema.json"
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class WriteOptions(TypedDict, total=False):
    schema_path: StrPath | None
    """Where the JSON Schema for editors goes, from the file's folder: `{stem}_schema.json`. `None` writes none."""
    custom_evaluator_types: Sequence[Any]
    """For the schema, besides those that the dataset uses."""
    custom_report_evaluator_types: Sequence[Any]


def write_file(
    contents: Contents, path: StrPath, types: Types, fmt: str | None = None, **options: Unpack[WriteOptions]
) -> None:
    refuse_unknown(options, WriteOptions)
    kind, path = format_of(path, fmt), Path(path)
    if kind not in ("yaml", "json", "jsonl"):
        raise error_at(path, None, f"A dataset is written as YAML, JSON or JSON Lines: {kind} would lose its types.")
    given = None if kind == "jsonl" else options.get("schema_path", _SCHEMA_PATH)
    reference = None if given is None else Path(os.fspath(given).replace("{stem}", path.stem)).as_posix()
    writer = _Writer(contents, types)
    try:
        with atomic_write(path) as stream:
            pieces = writer.jsonl(path.stem) if kind == "jsonl" else getattr(writer, kind)(reference)
            stream.writelines(piece.encode() + b"\n" for piece in pieces)
            if reference:
                custom = [*options.get("custom_evaluator_types", ()), *writer.named]
                for_reports = [*options.get("custom_report_evaluator_types", ()), *writer.named_for_reports]
                schema = schema_text(json_schema(types, custom, for_reports))
                with atomic_write(path.parent / reference) as schema_stream:
                    schema_stream.write(schema.encode() + b"\n")
    except Misfit as misfit:
        raise misfit.at(f"{path} was not written") from None
    except OSError as error:
        raise DatasetError(f"{path} was not written: {error}") from error


def _json(data: Any) -> str:
    try:
        return _to_json(data)
    except ValueError:
        raise Misfit("JSON has no NaN or infinity. Write the dataset as YAML.") from None


class _Writer:
    def __init__(self, contents: Contents, types: Types) -> None:
        self._contents = contents
        self._inputs, self._output, self._metadata = map(ValueWriter, types)
        self.named: dict[Any, None] = {}
        self.named_for_reports: dict[Any, None] = {}

    @without_collecting()
    def yaml(self, schema: str | None) -> Iterable[str]:
        comment = [f"# yaml-language-server: $schema={schema}"] if schema else []
        return [*comment, *yaml_lines(self._head() | {"cases": list(self._cases())})]

    @without_collecting()
    def json(self, schema: str | None) -> Iterable[str]:
        link = {"$schema": schema} if schema else {}
        return [msgspec.json.format(_json(link | self._head() | {"cases": list(self._cases())}), indent=2)]

    def jsonl(self, stem: str) -> Iterator[str]:
        head, cases = self._head(), self._cases()
        first = next(cases, None)
        if first is None or head not in ({}, {"name": stem}):
            yield _json({HEADER_KEY: head})
        if first is not None:
            yield _json(first)
            yield from map(_json, cases)

    def _head(self) -> dict[str, Any]:
        contents = self._contents
        with inside("evaluators"):
            evaluators = write_evaluators(contents.evaluators, self.named)
        with inside("report_evaluators"):
            for_reports = write_evaluators(contents.report_evaluators, self.named_for_reports)
        head = {"name": to_data(contents.name), "evaluators": evaluators, "report_evaluators": for_reports}
        return {key: value for key, value in head.items() if value}

    def _cases(self) -> Iterator[dict[str, Any]]:
        for index, case in enumerate(self._contents.cases):
            yield self._case(case, index)

    def _case(self, case: AnyCase, index: int) -> dict[str, Any]:
        data: dict[str, Any] = {}
        try:
            # A case with no name of its own is named by its place, which adding a case above it would change.
            if getattr(case, key := "name") not in (None, f"Case {index + 1}"):
                data[key] = to_data(case.name)
            data[key] = self._inputs.write(getattr(case, key := "inputs"))
            if getattr(case, key := "expected_output") is not MISSING:
                data[key] = self._output.write(case.expected_output)
            if getattr(case, key := "metadata") is not None:
                data[key] = self._metadata.write(case.metadata)
            if getattr(case, key := "critical"):
                data[key] = True
            if getattr(case, key := "evaluators"):
                data[key] = write_evaluators(case.evaluators, self.named)
            if getattr(case, key := "controls"):
                data[key] = list(map(_control, case.controls))
        except Misfit as misfit:
            raise misfit.under("cases", index, key) from None
        return data


def _control(control: Control) -> dict[str, Any]:
    data = {"name": control.name, "output": control.output, "passes": control.passes, "kind": control.kind}
    return {key: to_data(value) for key, value in data.items() if value is not None or key == "output"}
