"""Finds the run to resume, and decides what of it still holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from typed_evals.core.codec import RecordWriter, read_checks, read_result
from typed_evals.core.errors import SetupError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, RunInfo, walk_checks
from typed_evals.core.restoring import INEXACT, Restorer, shape_of
from typed_evals.engine.attempt import without_grades
from typed_evals.engine.cells import Cell
from typed_evals.engine.plan import UNNAMED, Plan
from typed_evals.store.database import id_range
from typed_evals.store.runs import RunStore


def find_run(store: RunStore, wanted: str, now: RunInfo, plan: Plan, *, force: bool) -> RunInfo:
    """The run that `resume=` names. It must be of the same task, unless the user insists."""
    if wanted == "latest":
        alike = [run for run in store.runs() if run.dataset_name == now.dataset_name]
        alike.sort(key=lambda run: (not _changes(run, now), set(run.variants) == set(now.variants)), reverse=True)
        earlier = _with_these_cases(store, alike, now, plan) if now.dataset_name == UNNAMED else next(iter(alike), None)
        if earlier is None:
            raise SetupError(
                f"There is no run of the dataset {now.dataset_name!r} to resume in {store.database.folder}. "
                "Leave out `resume` to start one."
            )
    else:
        earlier = store.info(wanted)
    if not force and (changes := _changes(earlier, now)):
        raise SetupError(
            f"Run {earlier.run_id} cannot be resumed, as its outputs came from something else: {'; '.join(changes)}. "
            "Start a new run, or keep the old outputs all the same with `force_resume=True` (--force-resume)."
        )
    return earlier


def _with_these_cases(store: RunStore, runs: list[RunInfo], now: RunInfo, plan: Plan) -> RunInfo | None:
    """A dataset with no name is known by its cases: the same ones, else some of the same names."""
    if not isinstance(plan.cases, Sequence):
        return next((run for run in runs if run.planned is None), None)
    names = {case.name for case in plan.cases}
    same = (run for run in runs if run.cases_fingerprint == now.cases_fingerprint and not _changes(run, now))
    sharing = (run for run in runs if any(result.name in names for result in store.results(run.run_id)))
    return next(same, None) or next(sharing, None)


def _changes(earlier: RunInfo, now: RunInfo) -> list[str]:
    found = []
    if earlier.dataset_name != now.dataset_name:
        found.append(f"its dataset was {earlier.dataset_name!r}, not {now.dataset_name!r}")
    if not set(earlier.variants) <= set(now.variants):
        found.append(f"its task was {', '.join(earlier.variants)}, not {', '.join(now.variants)}")
    for variant in earlier.variants:
        before, after = earlier.task_fingerprints.get(variant, {}), now.task_fingerprints.get(variant)
        if after is not None and before != after:
            parts = [part for part in {**after, **before} if before.get(part) != after.get(part)]
            found.append(f"in {variant}, these changed: {', '.join(parts)}")
    return found


class Resumption:
    """Fills cells with what an earlier run of them left: a result, an output to grade again, or nothing."""

    def __init__(self, store: RunStore, run_id: str, plan: Plan, grading: str, *, retry_errors: bool) -> None:
        self._database, self._run_key = store.database, store.key(run_id)
        self._plan, self._grading, self._retry_errors = plan, grading, retry_errors
        self._writer = RecordWriter()
        self._restorer = Restorer(plan.output_type.annotation)
        self._errors_kept = self._made_again = 0
        self.next_position = 0
        with self._database.transaction() as connection:
            asked = "SELECT grading, record FROM results WHERE id BETWEEN ? AND ?"
            rows = self._worth_keeping(connection.execute(asked, id_range(self._run_key)))
            connection.executemany("INSERT OR REPLACE INTO earlier_results VALUES (?, ?, ?, ?)", rows)

    def _worth_keeping(self, rows: Iterable[tuple[str, str]]) -> Iterator[tuple[Any, ...]]:
        for grading, record in rows:
            result = read_result(record.encode())
            if result.status != "not_run" or result.output is not MISSING:
                yield self._run_key, self._writer.cell(result), grading, record

    def fill(self, source: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
        for cells in source:
            earlier = {cell: found for cell in cells if (found := self._earlier(cell))}
            final = {cell for cell, (result, grading) in earlier.items() if self._is_final(cell, result, grading)}
            for cell, (result, _) in earlier.items():
                # The variants of a row are graded against each other, so they stand or fall together.
                if final.issuperset(cell.row.cells if cell.row else (cell,)):
                    cell.row = None
                    self._errors_kept += result.status == "error"
                    cell.take_up(self._with_live_output(result))
                else:
                    self._grade_again(cell, result)
            self.next_position = cells[-1].position + 1 if cells else self.next_position
            yield cells

    def notes(self) -> Iterator[str]:
        if self._errors_kept:
            yield f"Errors kept from before: {self._errors_kept:,}. `retry_errors=True` (--retry-errors) retries them."
        if self._made_again:
            yield f"Outputs that were made again, since they could not be stored exactly: {self._made_again:,}."

    def _earlier(self, cell: Cell) -> tuple[CaseResult, str] | None:
        asked = "SELECT CAST(record AS BLOB), grading FROM earlier_results WHERE run = ? AND cell = ?"
        for record, grading in self._database.query(asked, (self._run_key, self._writer.cell(cell.record("not_run")))):
            result = read_result(record)
            if self._is_of_this_case(result, cell):
                return result, grading
        return None

    def _is_of_this_case(self, result: CaseResult, cell: Cell) -> bool:
        case, writer = cell.case, self._writer
        graded_before = [each for each in (result.output, result.raw_output) if each is not MISSING]
        if cell.attempt is not None and not any(writer.is_same(each, cell.attempt.output) for each in graded_before):
            return False  # Recorded outputs are being graded, and this one is new.
        stored = (result.expected_output, result.metadata)
        return writer.has_inputs(result, case.inputs) and all(
            # An edit may not show in what was stored of an arbitrary object. `_is_final` has such a case graded again.
            writer.is_same(then, now) or shape_of(now) == INEXACT
            for then, now in zip(stored, (case.expected_output, case.metadata), strict=True)
        )

    def _is_final(self, cell: Cell, result: CaseResult, grading: str) -> bool:
        if result.status == "not_run" or (self._retry_errors and result.error is not None):
            return False
        if any(check.status == "not_run" for check in walk_checks(result.checks)):
            return False
        # The evaluators of streamed cases are not known in advance, so `grading` does not cover them.
        is_covered = not cell.case.evaluators or isinstance(self._plan.cases, Sequence)
        is_exact = INEXACT not in (shape_of(cell.case.expected_output), shape_of(cell.case.metadata))
        return result.output is MISSING or (grading == self._grading and is_covered and is_exact)

    def _with_live_output(self, result: CaseResult) -> CaseResult:
        output = self._restorer.restore(result, parsed=True)
        noted_in = "output_shape" if result.raw_output is MISSING else "parsed_shape"
        return result if output is MISSING else replace(result, output=output, **{noted_in: None})

    def _grade_again(self, cell: Cell, result: CaseResult) -> None:
        if result.output is MISSING:
            cell.take_up(None if self._retry_errors and result.error else result)
        elif (returned := self._restorer.restore(result)) is not MISSING:
            cell.take_up(without_grades(result, returned))
            cell.verdicts = {}
            asked = "SELECT evaluator, checks FROM verdicts WHERE run = ? AND cell = ? ORDER BY rowid"
            for evaluator, checks in self._database.query(asked, (self._run_key, self._writer.cell(result))):
                cell.verdicts.setdefault(evaluator, []).append(read_checks(checks))
        else:
            self._made_again += cell.attempt is None
