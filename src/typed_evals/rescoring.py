"""Grades the outputs of an earlier run, or ones recorded elsewhere."""

import functools
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from typed_evals.core.admission import is_positional_name
from typed_evals.core.codec import RecordWriter
from typed_evals.core.encoding import digest
from typed_evals.core.errors import DatasetError, SetupError, did_you_mean, refuse_unknown
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, ErrorInfo
from typed_evals.core.restoring import Restorer
from typed_evals.engine.attempt import without_grades
from typed_evals.engine.plan import AnyCase, Plan
from typed_evals.engine.recorded import recorded_plan, to_grade
from typed_evals.files.reports import NotAReport
from typed_evals.options import GradingOptions, store_folder_of
from typed_evals.report import EvaluationReport, PathLike, as_report
from typed_evals.running import run_plan

OutputRow = tuple[str | None, str | None, int, Any]
"""The case's name, or `None` for the next case in order; the variant; the repeat; the output."""

_INEXACT = ErrorInfo(
    "evaluator",
    "This output cannot be rebuilt exactly from what was stored, so it is not graded again. "
    "Declare its class as the dataset's output type, pass `parse=` if it was parsed, or run the task again.",
)


def rescore(
    plan: Plan,
    source: EvaluationReport | PathLike | Mapping[str, Any],
    columns: Mapping[str, str | None] | None,
    options: GradingOptions,
) -> EvaluationReport:
    refuse_unknown(options, GradingOptions)
    if isinstance(source, Mapping):
        return _grade_rows(plan, ((name, None, 0, output) for name, output in source.items()), "outputs", options)
    if not isinstance(source, EvaluationReport | str | os.PathLike):
        raise SetupError(
            "`rescore` takes a report, a file, a run's id, or a dict of outputs by case name, "
            f"not {type(source).__name__}."
        )
    if isinstance(source, EvaluationReport) or Path(source).suffix.lower() in ("", ".json"):
        try:
            return _grade_report(plan, as_report(source, store_folder_of(options)), options)
        except NotAReport:
            pass
    from typed_evals.files.outputs import read_outputs

    assert not isinstance(source, EvaluationReport)
    rows = read_outputs(source, columns, plan.output_type if plan.parse is None else None)
    return _grade_rows(plan, rows, str(source), options)


def _no_output(repeat: int, reason: str) -> CaseResult:
    return CaseResult("", "", repeat, "not_run", stop_reason=reason)


def _grade_rows(plan: Plan, rows: Iterable[OutputRow], source: str, options: GradingOptions) -> EvaluationReport:
    plan.cases = list(plan.cases)
    names = [case.name or "" for case in plan.cases]
    known = set(names)
    outputs: dict[tuple[str, str, int], Any] = {}
    unnamed: dict[tuple[str, int], int] = {}
    for name, variant, repeat, output in rows:
        variant = variant or "recorded"
        if name is None:
            index = unnamed[variant, repeat] = unnamed.get((variant, repeat), -1) + 1
            name = names[min(index, len(names) - 1)] if names else ""
        elif name not in known:
            raise DatasetError(f"{source}: the dataset has no case {name!r}.{did_you_mean(str(name), names)}")
        elif (name, variant, repeat) in outputs:
            raise DatasetError(f"{source}: the case {name!r} has two outputs. Give them a `variant` or a `repeat`.")
        outputs[name, variant, repeat] = output
    for last in unnamed.values():
        if last + 1 != len(names):
            raise DatasetError(
                f"{source} has {last + 1} outputs for {len(names)} cases, so they cannot be matched by order. "
                "Add a `name` column."
            )

    def recorded(case: AnyCase, variant: str, repeat: int) -> CaseResult:
        output = outputs.get((case.name or "", variant, repeat), MISSING)
        return _no_output(repeat, "no output was recorded") if output is MISSING else to_grade(output, repeat)

    variants = dict.fromkeys(variant for _, variant, _ in outputs) or ["recorded"]
    repeats = max((repeat for _, _, repeat in outputs), default=0) + 1
    return run_plan(recorded_plan(plan, variants, recorded), repeat=repeats, **options)


class _ReportOutputs:
    """Gives each result of a report to one case: by name, or by inputs where cases with no name have moved."""

    def __init__(self, report: EvaluationReport) -> None:
        self._writer = RecordWriter()
        self._by_name = {self._writer.cell(result): result for result in report.cases}
        self._taken: set[bytes] = set()

    @functools.cached_property
    def _by_inputs(self) -> dict[str, deque[bytes]]:
        keys = defaultdict[str, deque[bytes]](deque)
        for key, result in self._by_name.items():
            if is_positional_name(result.name):
                keys[digest([result.variant, result.repeat, result.inputs])].append(key)
        return keys

    def take(self, case: AnyCase, variant: str, repeat: int) -> CaseResult:
        named = self._writer.cell(CaseResult(case.name or "", variant, repeat, "not_run"))
        if self._claim(named, case):
            return self._by_name[named]
        alike = (
            self._by_inputs.get(digest([variant, repeat, case.inputs])) if is_positional_name(case.name or "") else None
        )
        while alike:
            if self._claim(key := alike.popleft(), case):
                return self._by_name[key]
        if named in self._by_name and named not in self._taken:
            return _no_output(repeat, "the case's inputs have changed since its output was made")
        return _no_output(repeat, "the report has no output for this case")

    def _claim(self, key: bytes, case: AnyCase) -> bool:
        result = self._by_name.get(key)
        if result is None or key in self._taken or not self._writer.has_inputs(result, case.inputs):
            return False
        self._taken.add(key)
        return True


def _grade_report(plan: Plan, report: EvaluationReport, options: GradingOptions) -> EvaluationReport:
    outputs, restorer = _ReportOutputs(report), Restorer(plan.output_type.annotation)

    def recorded(case: AnyCase, variant: str, repeat: int) -> CaseResult:
        result = outputs.take(case, variant, repeat)
        if result.output is MISSING or (plan.parse is None and _stays_refused(plan, result)):
            return result
        # With no parser given, the earlier one's work stands.
        output = restorer.restore(result, case.expected_output, parsed=plan.parse is None)
        if output is MISSING:
            return replace(result, status="error", error=_INEXACT, score=None, checks=(), kind=None, stop_reason=None)
        attempt = without_grades(result, output)
        return attempt if plan.parse else replace(attempt, raw_output=result.raw_output)

    notes = (f"The outputs, and what they cost, are those of run {report.run_id}.",)
    decision = report.info.decision and {**report.info.decision, "decided": False}
    regrading = recorded_plan(plan, report.variants, recorded, notes=notes, decision=decision)
    return run_plan(regrading, repeat=report.info.repeat, **options)


def _stays_refused(plan: Plan, result: CaseResult) -> bool:
    """Whether the output never reached the evaluators, for a reason that still holds."""
    step = result.checks[0].name if len(result.checks) == 1 and result.status != "passed" else None
    return step == "parse" or (step == "output type" and not plan.output_type.admits(result.output))
