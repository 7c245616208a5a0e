"""What the tests of a session found, as one report with its gates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from typed_evals.core.codec import RecordWriter, read_result
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.gate import GateResult, check_gate
from typed_evals.report import EvaluationReport

VARIANT = "pytest"


def in_report(result: CaseResult, name: str) -> CaseResult:
    return replace(result, name=name, variant=VARIANT)


@dataclass
class Entry:
    """The results of one item."""

    position: int
    results: list[CaseResult] = field(default_factory=list)
    is_wrong_answer: bool = False
    """The item failed, and for no other reason than a wrong answer. Only such a failure is left to a gate."""
    group: str = ""
    min_pass_rate: float | None = None

    def add(self, name: str, results: Iterable[CaseResult]) -> None:
        self.results += (in_report(result, name) for result in results)

    def to_data(self, writer: RecordWriter) -> dict[str, Any]:
        return {**vars(self), "results": [writer.result(result) for result in self.results]}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Entry:
        return cls(**{**data, "results": [read_result(written) for written in data["results"]]})


@dataclass(frozen=True)
class Gates:
    """The session's own gate, as the command line set it."""

    min_pass_rate: float | None
    baseline: EvaluationReport | None
    strict: bool

    @property
    def is_set(self) -> bool:
        return self.min_pass_rate is not None or self.baseline is not None

    def check(self, report: EvaluationReport, entries: Sequence[Entry]) -> dict[str, GateResult]:
        """By test, the gates of markers; then the session's, under no name."""
        by_test: defaultdict[tuple[str, float], list[CaseResult]] = defaultdict(list)
        for entry in entries:
            if entry.min_pass_rate is not None:
                by_test[entry.group, entry.min_pass_rate] += entry.results
        gates = {
            group: check_gate(report_of(replace(report.info, planned=None), results), min_pass_rate=minimum)
            for (group, minimum), results in by_test.items()
        }
        if self.is_set:
            gates[""] = check_gate(report, self.baseline, min_pass_rate=self.min_pass_rate, strict=self.strict)
        return gates

    def count_excused(self, entries: Sequence[Entry]) -> int:
        return sum(entry.is_wrong_answer and (self.is_set or entry.min_pass_rate is not None) for entry in entries)


def report_of(info: RunInfo, results: list[CaseResult], baseline: EvaluationReport | None = None) -> EvaluationReport:
    repeat = 1 + max((result.repeat for result in results), default=0)
    planned = max(info.planned or 0, len(results))
    return EvaluationReport(replace(info, planned=planned, repeat=repeat), results, baseline=baseline)
