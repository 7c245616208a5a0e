"""Turns marks on outputs into controls, and into a measure of each check."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from typed_evals.core.case import Case, Control
from typed_evals.core.encoding import canonical
from typed_evals.core.errors import SetupError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, RunInfo, walk_checks
from typed_evals.dataset import Dataset
from typed_evals.render.text import Cleaner
from typed_evals.stats.run import RunRecords
from typed_evals.store.database import StorePath
from typed_evals.store.runs import Mark, RunStore

_MOST_CHECKS = 24


def controls_from_marks(run: str | None = None, store: StorePath | None = None) -> Dataset:
    """The marked cases of this run's dataset, from all its runs, with each marked output as a control.

    By default it is the dataset that was marked last.
    Where one output was marked twice the later mark stands. Marks on an earlier wording of a case are left out.
    """
    runs = RunStore(store)
    marks = runs.marks()
    name = runs.info(run or (marks[-1].run_id if marks else "latest")).dataset_name
    oldest_first = [info.run_id for info in reversed(runs.runs()) if info.dataset_name == name]
    age = {run_id: index for index, run_id in enumerate(oldest_first)}
    marks = [mark for mark in marks if mark.run_id in age]
    if not marks:
        raise SetupError(f"No output of the dataset {name!r} is marked. Mark some in `typed-evals view` first.")
    newest = {mark.result.name: mark.result for mark in sorted(marks, key=lambda mark: age[mark.run_id])}
    controls: dict[str, dict[bytes, Control]] = {case: {} for case in newest}
    for _, result, correct in marks:
        if _question(result) == _question(newest[result.name]):
            # A control goes through `parse`, as the task's own answer did.
            output = result.output if result.raw_output is MISSING else result.raw_output
            controls[result.name][canonical(output)] = Control(output=output, passes=correct)
    cases = [
        Case(
            name=result.name,
            inputs=result.inputs,
            expected_output=result.expected_output,
            metadata=result.metadata,
            controls=list(controls[result.name].values()),
        )
        for result in newest.values()
    ]
    return Dataset(name=name, cases=cases)


def _question(result: CaseResult) -> bytes:
    return canonical([result.inputs, result.expected_output])


def mark_finder(marks: Sequence[Mark]) -> Callable[[CaseResult], bool | None]:
    """A mark is about an output, so it lapses when a resumed run puts another in its place."""
    by_cell = {(mark.result.name, mark.result.variant, mark.result.repeat): mark for mark in marks}

    def mark_on(result: CaseResult) -> bool | None:
        mark = by_cell.get((result.name, result.variant, result.repeat))
        return mark.correct if mark and canonical(mark.result.output) == canonical(result.output) else None

    return mark_on


def agreement_with(marks: Sequence[Mark], info: RunInfo) -> list[dict[str, Any]]:
    """How the verdict as a whole, and that of each check, stands against the marks."""
    if not marks:
        return []
    from typed_evals.calibration import calibrate_report

    marked, clean = RunRecords(info, [mark.result for mark in marks]), Cleaner()
    checks = (check for result in marked.cases for check in walk_checks(result.checks))
    graded = (check.name for check in checks if check.status in ("passed", "failed"))
    rows = []
    for check in (None, *(name for name, _ in Counter(graded).most_common(_MOST_CHECKS))):
        found = calibrate_report(marked, marks, check=check)
        rows.append(
            {
                "name": "All checks together" if check is None else clean.plain(check),
                "count": len(found.results) - len(found.unjudged),
                "agreement": found.agreement,
                "kappa": found.kappa,
                "falsePass": found.false_pass_rate,
                "falseFail": found.false_fail_rate,
            }
        )
    return rows
