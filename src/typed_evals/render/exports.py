"""Writes a run to a file, in the format that its suffix names."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, TextIO

from typed_evals.core.atomic import atomic_write
from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.records import CaseResult, RunInfo

Run = tuple[RunInfo, Sequence[CaseResult]]

SUFFIXES = (".html", ".htm", ".csv", ".tsv", ".jsonl", ".xml", ".md", ".txt", ".yaml", ".yml")


def require_known_suffix(path: str | os.PathLike[str]) -> None:
    """Call it before a run, so that a mistyped name costs nothing. `.json` is known: it is a saved report."""
    if Path(path).suffix.lower() != ".json":
        _suffix_of(path)


def _suffix_of(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        hint = " Excel opens .csv." if suffix.startswith(".xls") else did_you_mean(suffix, SUFFIXES)
        raise SetupError(
            f"Cannot tell the format of {os.fspath(path)!r}. End its name with {', '.join(SUFFIXES)} or .json.{hint}"
        )
    return suffix


def export(
    info: RunInfo, cases: Sequence[CaseResult], path: str | os.PathLike[str], baseline: Run | None = None
) -> None:
    """The file is written whole or not at all. HTML and Markdown also show how the run compares with `baseline`."""
    suffix = _suffix_of(path)
    with atomic_write(path) as stream:
        _write(suffix, info, cases, stream, baseline)


def _write(suffix: str, info: RunInfo, cases: Sequence[CaseResult], stream: BinaryIO, baseline: Run | None) -> None:
    match suffix:
        case ".html" | ".htm":
            from typed_evals.render.page.document import write_report

            write_report(info, cases, stream, baseline)
        case ".jsonl":
            from typed_evals.render.records import write_json_lines

            write_json_lines(cases, stream)
        case ".yaml" | ".yml":
            from typed_evals.render.records import write_yaml

            write_yaml(info, cases, stream)
        case _:
            text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
            try:
                _write_text(suffix, info, cases, text, baseline)
            finally:
                text.detach()


def _write_text(suffix: str, info: RunInfo, cases: Sequence[CaseResult], stream: TextIO, baseline: Run | None) -> None:
    match suffix:
        case ".csv" | ".tsv":
            from typed_evals.render.spreadsheet import write_spreadsheet

            write_spreadsheet(cases, stream, "," if suffix == ".csv" else "\t")
        case ".xml":
            from typed_evals.render.junit import write_junit

            write_junit(info, cases, stream)
        case ".md":
            from typed_evals.render.documents import write_markdown

            write_markdown(info, cases, stream, baseline)
        case ".txt":
            from typed_evals.render.documents import write_text

            write_text(info, cases, stream)
