"""Decides what of a resumed run still holds."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, walk_checks
from typed_evals.core.restoring import INEXACT, Restorer, shape_of
from typed_evals.engine.attempt import without_grades
from typed_evals.engine.cells import Cell
from typed_evals.engine.plan import Plan
from typed_evals.store.earlier import EarlierResults
from typed_evals.store.runs import RunStore


class Resumption:
    """Fills cells with what an earlier run of them left: a result, an output to grade again, or nothing."""

    def __init__(self, store: RunStore, run_id: str, plan: Plan, grading: str, *, retry_errors: bool) -> None:
        self._earlier = EarlierResults(store, run_id)
        self._plan, self._grading, self._retry_errors = plan, grading, retry_errors
        self._restorer = Restorer(plan.output_type.annotation)
        self._errors_kept = self._made_again = 0
        self.next_position = 0

    def fill(self, source: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
        known = None
        if isinstance(self._plan.cases, Sequence):
            source = list(source)
            known = self._earlier.by_name_or_content([cell for cells in source for cell in cells])
        for cells in source:
            found = self._earlier.by_name(cells) if known is None else known
            earlier = {cell: found[cell] for cell in cells if cell in found}
            final = {cell for cell, (result, grading) in earlier.items() if self._is_final(cell, result, grading)}
            for cell, (result, _) in earlier.items():
                # The variants of a row are graded against each other, so they stand or fall together.
                if final.issuperset(cell.row.cells if cell.row else (cell,)):
                    cell.row = None
                    self._errors_kept += result.status == "error"
                    cell.take_up(self._with_live_output(cell, result))
                else:
                    self._grade_again(cell, result)
            self.next_position = cells[-1].position + 1 if cells else self.next_position
            yield cells

    def notes(self) -> Iterator[str]:
        if self._errors_kept:
            yield f"Errors kept from before: {self._errors_kept:,}. `retry_errors=True` (--retry-errors) retries them."
        if self._made_again:
            yield f"Outputs that were made again, since they could not be stored exactly: {self._made_again:,}."

    def _is_final(self, cell: Cell, result: CaseResult, grading: str) -> bool:
        if result.status == "not_run" or (self._retry_errors and result.error is not None):
            return False
        if any(check.status == "not_run" for check in walk_checks(result.checks)):
            return False
        # The evaluators of streamed cases are not known in advance, so `grading` does not cover them.
        is_covered = not cell.case.evaluators or isinstance(self._plan.cases, Sequence)
        is_exact = INEXACT not in (shape_of(cell.case.expected_output), shape_of(cell.case.metadata))
        return result.output is MISSING or (grading == self._grading and is_covered and is_exact)

    def _with_live_output(self, cell: Cell, result: CaseResult) -> CaseResult:
        output = self._restorer.restore(result, cell.case.expected_output, parsed=True)
        noted_in = "output_shape" if result.raw_output is MISSING else "parsed_shape"
        return result if output is MISSING else replace(result, output=output, **{noted_in: None})

    def _grade_again(self, cell: Cell, result: CaseResult) -> None:
        if result.output is MISSING:
            cell.take_up(None if self._retry_errors and result.error else result)
        elif (returned := self._restorer.restore(result, cell.case.expected_output)) is not MISSING:
            cell.take_up(without_grades(result, returned))
            cell.verdicts = self._earlier.verdicts(result)
        else:
            self._made_again += cell.attempt is None
