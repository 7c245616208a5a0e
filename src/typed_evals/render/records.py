"""Whole records, as JSON Lines or YAML."""

import re
from collections.abc import Sequence
from typing import Any, BinaryIO

import msgspec

from typed_evals.core.codec import RecordWriter
from typed_evals.core.records import CaseResult, RunInfo


def write_json_lines(cases: Sequence[CaseResult], stream: BinaryIO) -> None:
    writer = RecordWriter()
    stream.writelines(writer.result(result) + b"\n" for result in cases)


def write_yaml(info: RunInfo, cases: Sequence[CaseResult], stream: BinaryIO) -> None:
    import yaml

    class Dumper(yaml.CSafeDumper):
        """Also quotes the texts, such as `1e3` and `0o7`, that only YAML 1.2 takes for numbers."""

    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+.\d][-+.\deEo]+$"), list("-+.0123456789"))

    def dump(data: Any) -> None:
        yaml.dump(data, stream, Dumper, encoding="utf-8", allow_unicode=True, sort_keys=False)

    writer = RecordWriter()
    dump({"run": msgspec.json.decode(writer.info(info))})
    stream.write(b"results:\n" if cases else b"results: []\n")
    for result in cases:
        dump([msgspec.json.decode(writer.result(result))])
