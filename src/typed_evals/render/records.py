"""Whole records, as JSON Lines or YAML."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import msgspec

from typed_evals.core.codec import RecordWriter
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.core.yaml_writer import yaml_lines


def write_json_lines(cases: Sequence[CaseResult], stream: BinaryIO) -> None:
    writer = RecordWriter()
    stream.writelines(writer.spelt_out(result) + b"\n" for result in cases)


def write_yaml(info: RunInfo, cases: Sequence[CaseResult], stream: BinaryIO) -> None:
    def dump(data: Any) -> None:
        stream.write("".join(f"{line}\n" for line in yaml_lines(data)).encode())

    writer = RecordWriter()
    dump({"run": msgspec.json.decode(writer.info(info))})
    stream.write(b"results:\n" if cases else b"results: []\n")
    for result in cases:
        dump([msgspec.json.decode(writer.spelt_out(result))])
