"""The outcome of a run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, TextIO, Unpack

from msgspec.structs import replace

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.records import Analysis, CaseResult, InputsT_co, MetadataT_co, OutputT_co, RunInfo
from typed_evals.files.reports import read_report, write_report
from typed_evals.stats.summary import Summary

if TYPE_CHECKING:
    from typed_evals.comparison import CompareOptions, Comparison
    from typed_evals.gate import GateResult
    from typed_evals.render.terminal import Line, Shown
    from typed_evals.stats.averages import Averages

PathLike = str | os.PathLike[str]


class EvaluationReport(Generic[InputsT_co, OutputT_co, MetadataT_co]):
    """The results of a run, in dataset order: by case, then variant, then repeat."""

    def __init__(
        self,
        info: RunInfo,
        cases: Sequence[CaseResult[InputsT_co, OutputT_co, MetadataT_co]],
        *,
        baseline: EvaluationReport | None = None,
    ) -> None:
        self.info = info
        self.cases = cases
        self.baseline = baseline
        """The report that the run was given to be gated against."""

    @classmethod
    def load(cls, path: PathLike) -> EvaluationReport:
        """A saved report. Its values are plain data: none of the user's code is needed or run."""
        return cls(*read_report(path))

    @classmethod
    def from_store(cls, run: str = "latest", store: PathLike | None = None) -> EvaluationReport:
        """A stored run, whose results are read on demand."""
        from typed_evals.store.runs import RunStore

        runs = RunStore(store)
        info = runs.info(run)
        return cls(info, runs.results(info.run_id))

    @property
    def run_id(self) -> str:
        return self.info.run_id

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def variants(self) -> tuple[str, ...]:
        return self.info.variants

    @property
    def metadata(self) -> dict[str, Any]:
        return self.info.metadata

    @property
    def analyses(self) -> tuple[Analysis, ...]:
        return self.info.analyses

    @cached_property
    def summary(self) -> Summary:
        return Summary.of_run(self.info, self.cases)

    def case(
        self, name: str, variant: str | None = None, repeat: int = 0
    ) -> CaseResult[InputsT_co, OutputT_co, MetadataT_co]:
        if variant is None and len(self.variants) > 1:
            raise SetupError(f"This report has several variants. Name one of {', '.join(self.variants)}.")
        for case in self.cases:
            if case.name == name and case.repeat == repeat and variant in (None, case.variant):
                return case
        raise SetupError(f"There is no result for {name!r}.{did_you_mean(name, (case.name for case in self.cases))}")

    def variant(self, name: str) -> EvaluationReport[InputsT_co, OutputT_co, MetadataT_co]:
        """The report of one variant alone."""
        if name not in self.variants:
            raise SetupError(f"There is no variant {name!r}. This report has: {', '.join(self.variants)}.")
        cases = [case for case in self.cases if case.variant == name]
        is_short = self.info.planned is not None and len(self.cases) < self.info.planned
        info = replace(
            self.info,
            name=name,
            variants=(name,),
            planned=(self.info.planned or 0) // len(self.variants) if is_short else len(cases),
            task_fingerprints={name: self.info.task_fingerprints.get(name, {})},
            analyses=tuple(each for each in self.analyses if each.variant in (None, name)),
        )
        return EvaluationReport(info, cases, baseline=self.baseline)

    @property
    def failures(self) -> list[CaseResult[InputsT_co, OutputT_co, MetadataT_co]]:
        """The wrong answers and the errors."""
        return [case for case in self.cases if case.status in ("failed", "error")]

    def averages(self) -> Averages | None:
        from typed_evals.stats.averages import averages

        return averages(self.cases)

    def render(
        self, *, limit: int | None = 20, baseline: EvaluationReport | PathLike | None = None, **shown: Unpack[Shown]
    ) -> str:
        """What `print` shows, as plain text."""
        from typed_evals.render.terminal import plain

        return plain(self._lines(limit, baseline, shown))

    def print(
        self,
        *,
        limit: int | None = 20,
        baseline: EvaluationReport | PathLike | None = None,
        file: TextIO | None = None,
        **shown: Unpack[Shown],
    ) -> None:
        """The counts, then the first `limit` results that did not pass, then the gate if there is a baseline."""
        from typed_evals.render.terminal import show

        show(self._lines(limit, baseline, shown), file)

    def _lines(self, limit: int | None, baseline: EvaluationReport | PathLike | None, shown: Shown) -> list[Line]:
        from typed_evals.render.terminal import report_lines

        by_variant = {name: self.variant(name).summary for name in self.variants} if len(self.variants) > 1 else {}
        lines = report_lines(self.info, self.cases, self.summary, by_variant, limit, shown)
        if baseline is not None or self.baseline is not None:
            gate = self.gate if baseline is None else self.check_gate(baseline)
            lines += [("", ""), (str(gate), "green" if gate.passed else "red")]
        return lines

    def save(self, path: PathLike) -> None:
        """Write the whole report, atomically, for `load`."""
        write_report(path, self.info, self.cases, self.summary)

    def export(self, path: PathLike) -> None:
        """Write it for people and other tools, in the format that the suffix names."""
        if os.fspath(path).strip().lower().endswith(".json"):
            return self.save(path)
        from typed_evals.render.exports import export

        export(self.info, self.cases, path, (self.baseline.info, self.baseline.cases) if self.baseline else None)

    @cached_property
    def gate(self) -> GateResult:
        """Whether the run passes: against its baseline if it has one, else by every case passing."""
        return self.check_gate()

    def check_gate(
        self,
        baseline: EvaluationReport | PathLike | None = None,
        *,
        min_pass_rate: float | None = None,
        strict: bool = False,
        **options: Unpack[CompareOptions],
    ) -> GateResult:
        """The gate is `min_pass_rate`, the baseline, or both; with neither, every case must pass.

        With `strict`, any regressed case fails it.
        """
        from typed_evals.gate import check_gate

        against = self.baseline if baseline is None else as_report(baseline)
        return check_gate(self, against, min_pass_rate=min_pass_rate, strict=strict, **options)

    @property
    def exit_code(self) -> int:
        return self.gate.exit_code

    def assert_passed(
        self,
        min_pass_rate: float | None = None,
        *,
        baseline: EvaluationReport | PathLike | None = None,
        strict: bool = False,
    ) -> None:
        """Raise `AssertionError` unless every case was graded and `check_gate` passes."""
        __tracebackhide__ = True
        gate = self.check_gate(baseline, min_pass_rate=min_pass_rate, strict=strict)
        if not gate.passed:
            raise AssertionError(f"{gate}\n\n{EvaluationReport(self.info, self.cases).render()}")

    def compare(self, baseline: EvaluationReport | PathLike, **options: Unpack[CompareOptions]) -> Comparison:
        """Is this run better or worse than the baseline, case by case?"""
        from typed_evals.comparison import compare

        return compare(self, as_report(baseline), **options)

    def compare_variants(self, against: str | None = None, **options: Unpack[CompareOptions]) -> dict[str, Comparison]:
        """Each variant against one of them, by default the first, corrected for the number of comparisons."""
        from typed_evals.comparison import compare_variants

        return compare_variants(self, against, **options)

    def to_logfire(self) -> None:
        """Send the report to the Logfire project that the program has configured."""
        from typed_evals.tracing.replay import to_logfire

        to_logfire(self.info, self.cases)

    def to_pandas(self, per: Literal["result", "check"] = "result") -> Any:
        from typed_evals.render.frames import to_pandas

        return to_pandas(self.info, self.cases, per)

    def to_polars(self, per: Literal["result", "check"] = "result") -> Any:
        from typed_evals.render.frames import to_polars

        return to_polars(self.info, self.cases, per)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"EvaluationReport(run_id={self.run_id!r}, summary={self.summary!r})"

    def _repr_html_(self) -> str:
        from typed_evals.render.notebook import report_html

        return report_html(self.info, self.cases, None if self.baseline is None else self.gate)


def as_report(source: EvaluationReport | PathLike, store: PathLike | None = None) -> EvaluationReport:
    """A report, the path of a saved one, or the id of a stored run."""
    if isinstance(source, EvaluationReport):
        return source
    if not isinstance(source, str | os.PathLike):
        raise SetupError(f"Expected a report, its file or a run's id, not {type(source).__name__}.")
    is_run_id = isinstance(source, str) and source.replace("-", "").isalnum() and not os.path.isfile(source)  # noqa: PTH113
    return EvaluationReport.from_store(str(source), store) if is_run_id else EvaluationReport.load(source)
