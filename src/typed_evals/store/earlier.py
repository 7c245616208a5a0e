"""What the earlier sittings of a run left in the store, matched to today's cells."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from typed_evals.core.admission import is_positional_name
from typed_evals.core.codec import RecordWriter, read_checks, read_result
from typed_evals.core.encoding import digest
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check
from typed_evals.core.restoring import INEXACT, shape_of
from typed_evals.engine.cells import Cell
from typed_evals.store.database import id_range
from typed_evals.store.runs import RunStore


class Earlier(NamedTuple):
    result: CaseResult
    grading: str
    """Names the evaluators that graded it."""


class EarlierResults:
    """Making one sets the run's results aside, so that the resumed run can write over them."""

    def __init__(self, store: RunStore, run_id: str) -> None:
        self._database, self._run_key = store.database, store.key(run_id)
        self._writer = RecordWriter()
        with self._database.transaction() as connection:
            asked = "SELECT grading, CAST(record AS BLOB) FROM results WHERE id BETWEEN ? AND ?"
            rows = self._worth_keeping(connection.execute(asked, id_range(self._run_key)))
            connection.executemany("INSERT OR REPLACE INTO earlier_results VALUES (?, ?, ?, ?)", rows)

    def _worth_keeping(self, rows: Iterable[tuple[str, bytes]]) -> Iterator[tuple[Any, ...]]:
        for grading, record in rows:
            result = self._database.decoded(read_result, record)
            if result.status != "not_run" or result.output is not MISSING:
                yield self._run_key, self._writer.cell(result), grading, record.decode()

    def by_name(self, cells: Iterable[Cell]) -> dict[Cell, Earlier]:
        asked = "SELECT CAST(record AS BLOB), grading FROM earlier_results WHERE run = ? AND cell = ?"
        found = {}
        for cell in cells:
            key = self._writer.cell(cell.record("not_run"))
            for record, grading in self._database.query(asked, (self._run_key, key)):
                if self._is_of_this_case(result := read_result(record), cell):
                    found[cell] = Earlier(result, grading)
        return found

    def by_name_or_content(self, cells: Sequence[Cell]) -> dict[Cell, Earlier]:
        """A case that was given no name gets another when a case before it is added or removed."""
        found = self.by_name(cells)
        unmatched = [cell for cell in cells if cell not in found and is_positional_name(cell.case.name or "")]
        unclaimed = self._unclaimed(found.values()) if unmatched else {}
        moves = {}
        for cell in unmatched if unclaimed else ():
            alike = unclaimed.get(_content(cell.record("not_run")))
            if alike and self._is_of_this_case(alike[0], cell):
                result = alike.popleft()
                # With no grading it is graded again, since a check may read the name.
                found[cell] = Earlier(replace(result, name=cell.case.name), "")
                moves[self._writer.cell(result)] = self._writer.cell(found[cell].result)
        if moves:
            self._move_verdicts(moves)
        return found

    def _move_verdicts(self, moves: dict[bytes, bytes]) -> None:
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT cell, rowid FROM verdicts WHERE run = ?", (self._run_key,)).fetchall()
            changes = [(moves[cell], row) for cell, row in rows if cell in moves]
            connection.executemany("UPDATE verdicts SET cell = ? WHERE rowid = ?", changes)

    def _unclaimed(self, claimed: Iterable[Earlier]) -> dict[str, deque[CaseResult]]:
        """By content, the newest first."""
        taken = {self._writer.cell(each.result) for each in claimed}
        asked = "SELECT cell, CAST(record AS BLOB) FROM earlier_results WHERE run = ? ORDER BY rowid DESC"
        unclaimed: dict[str, deque[CaseResult]] = defaultdict(deque)
        for key, record in self._database.query(asked, (self._run_key,)):
            if key not in taken and is_positional_name((result := read_result(record)).name):
                unclaimed[_content(result)].append(result)
        return unclaimed

    def _is_of_this_case(self, result: CaseResult, cell: Cell) -> bool:
        case, writer = cell.case, self._writer
        graded_before = [each for each in (result.output, result.raw_output) if each is not MISSING]
        if cell.attempt is not None and not any(writer.is_same(each, cell.attempt.output) for each in graded_before):
            return False  # Recorded outputs are being graded, and this one is new.
        stored = (result.expected_output, result.metadata)
        return writer.has_inputs(result, case.inputs) and all(
            # An edit may not show in what was stored of an arbitrary object, so such a case is always graded again.
            writer.is_same(then, now) or shape_of(now) == INEXACT
            for then, now in zip(stored, (case.expected_output, case.metadata), strict=True)
        )

    def verdicts(self, result: CaseResult) -> dict[str, list[tuple[Check, ...]]]:
        """What slow evaluators said of it."""
        asked = "SELECT evaluator, checks FROM verdicts WHERE run = ? AND cell = ? ORDER BY rowid"
        said: dict[str, list[tuple[Check, ...]]] = {}
        for evaluator, checks in self._database.query(asked, (self._run_key, self._writer.cell(result))):
            said.setdefault(evaluator, []).append(read_checks(checks))
        return said


def _content(result: CaseResult) -> str:
    return digest([result.variant, result.repeat, result.inputs, result.expected_output, result.metadata])
