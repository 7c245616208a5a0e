"""The report file: versioned JSON, with one result on each line so that it diffs cleanly."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from typed_evals.core.atomic import atomic_write
from typed_evals.core.codec import RecordWriter, read_info, read_result
from typed_evals.core.errors import DatasetError
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.files.source import without_collecting
from typed_evals.stats.summary import Summary

FORMAT = "typed-evals-report"
VERSION = 1
_TOTALS = ("total", "passed", "failed", "errors", "unchecked", "not_run", "pass_rate")


class _Envelope(msgspec.Struct):
    format: Any = None
    version: Any = None
    run: msgspec.Raw = msgspec.Raw(b"null")
    cases: list[msgspec.Raw] = []


class NotAReport(DatasetError):
    """The file is something else."""


def write_report(path: str | os.PathLike[str], info: RunInfo, cases: Iterable[CaseResult], summary: Summary) -> None:
    """The totals are written for other tools to read. Loading computes them again from the results."""
    writer = RecordWriter()
    totals = msgspec.json.encode({name: getattr(summary, name) for name in _TOTALS})
    with atomic_write(path) as file:
        file.write(b'{"format":"%b","version":%d,\n' % (FORMAT.encode(), VERSION))
        file.write(b'"run":%b,\n"summary":%b,\n"cases":[' % (writer.info(info), totals))
        separator, write, encode = b"\n", file.write, writer.result
        for case in cases:
            write(separator + encode(case))
            separator = b",\n"
        file.write(b"\n]}\n")


@without_collecting()
def read_report(path: str | os.PathLike[str]) -> tuple[RunInfo, list[CaseResult]]:
    envelope = _read_envelope(Path(path))
    cases: list[CaseResult] = []
    place = "the run"
    try:
        info = read_info(envelope.run)
        place = ""
        cases.extend(map(read_result, envelope.cases))
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise DatasetError(f"{path}: {place or f'result {len(cases) + 1}'} is damaged: {error}") from None
    _refuse_duplicates(path, cases)
    return info, cases


def _read_envelope(path: Path) -> _Envelope:
    try:
        # As text, a file with one emoji in it would take four times the memory.
        envelope = msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=_Envelope)
    except OSError as error:
        raise DatasetError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        advice = "Reports are written by `report.save`, and must stay in UTF-8."
        raise NotAReport(f"{path} is not a whole report: {error}. {advice}") from None
    if envelope.format != FORMAT:
        raise NotAReport(f"{path} is not a typed-evals report. Reports are written by `report.save` or `--save`.")
    if type(envelope.version) is not int or not 1 <= envelope.version <= VERSION:
        raise DatasetError(
            f"{path} has format version {envelope.version!r}, and this release reads up to {VERSION}. "
            "Upgrade to a newer typed-evals to open it."
        )
    return envelope


def _refuse_duplicates(path: str | os.PathLike[str], cases: list[CaseResult]) -> None:
    seen = set()
    for number, case in enumerate(cases, 1):
        seen.add((case.name, case.variant, case.repeat))
        if len(seen) < number:
            raise DatasetError(f"{path}: result {number} is a duplicate of the case {case.name!r}. Remove one of them.")
