"""The run store as users and the viewer see it: runs, their results, and marks on outputs."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from typed_evals.core.codec import RecordWriter, read_info, read_result
from typed_evals.core.errors import StoreError, did_you_mean
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.store.database import DEFAULT_FOLDER, Database, StorePath, id_range
from typed_evals.store.results import StoredResults


class Mark(NamedTuple):
    """Someone's word on whether an output is right. It keeps the result as it was when it was marked."""

    run_id: str
    result: CaseResult
    correct: bool


class RunStore:
    """The runs in a folder: by default `TYPED_EVALS_STORE`, else `.typed_evals`.

    A run is named by its id, by a start or end of it that fits no other, or as `"latest"`.
    """

    def __init__(self, path: StorePath | None = None, *, create: bool = False) -> None:
        self.database = Database(store_folder(path), create=create)

    def runs(self) -> list[RunInfo]:
        """Newest first."""
        rows = self.database.query("SELECT info FROM runs ORDER BY key DESC")
        return [self.database.decoded(read_info, info) for (info,) in rows]

    def key(self, run: str) -> int:
        keys: dict[str, int] = dict(self.database.query("SELECT run_id, key FROM runs ORDER BY key"))
        if run in keys:
            return keys[run]
        fitting = list(keys)[-1:] if run == "latest" else [each for each in keys if _abbreviates(run, each)]
        if len(fitting) == 1:
            return keys[fitting[0]]
        problem = f"{len(fitting)} runs fit" if fitting else "There is no run"
        raise StoreError(
            f"{problem} {run!r} in {self.database.folder}.{did_you_mean(run, keys)} `typed-evals runs` lists them."
        )

    def info(self, run: str) -> RunInfo:
        rows = self.database.query("SELECT info FROM runs WHERE key = ?", (self.key(run),))
        return self.database.decoded(read_info, rows[0][0])

    def results(self, run: str) -> Sequence[CaseResult]:
        return StoredResults(self.database, self.key(run))

    def counts(self, run: str) -> Counter[str]:
        """Results by status, without reading them. Those that a killed run never wrote are not among them."""
        asked = "SELECT status, count(*) FROM results WHERE id BETWEEN ? AND ? GROUP BY status"
        return Counter(dict(self.database.query(asked, id_range(self.key(run)))))

    def mark(self, run: str, result: CaseResult, correct: bool | None) -> None:
        """`None` takes the mark away."""
        writer = RecordWriter()
        cell = (self.key(run), writer.cell(result))
        if correct is None:
            self.database.query("DELETE FROM marks WHERE run = ? AND cell = ?", cell)
        else:
            values = (*cell, correct, writer.result(result).decode())
            self.database.query("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)", values)

    def marks(self, run: str | None = None) -> list[Mark]:
        """Of one run, or of all; oldest first."""
        asked = """SELECT run_id, CAST(record AS BLOB), correct FROM marks JOIN runs ON key = run
            WHERE coalesce(run = ?, 1) ORDER BY marks.rowid"""
        rows = self.database.query(asked, (run and self.key(run),))
        return [Mark(run_id, read_result(record), bool(correct)) for run_id, record, correct in rows]

    def delete(self, runs: Iterable[str]) -> None:
        """Remove runs with all that belongs to them, and give the space back."""
        keys = [self.key(run) for run in runs]
        with self.database.transaction() as connection:
            for key in keys:
                connection.execute("DELETE FROM runs WHERE key = ?", (key,))
                connection.execute("DELETE FROM results WHERE id BETWEEN ? AND ?", id_range(key))
                for table in ("earlier_results", "verdicts", "marks"):
                    connection.execute(f"DELETE FROM {table} WHERE run = ?", (key,))
        self.database.query("VACUUM")
        self.database.query("PRAGMA wal_checkpoint(TRUNCATE)")


def store_folder(path: StorePath | None = None) -> Path:
    return Path(path or os.environ.get("TYPED_EVALS_STORE") or DEFAULT_FOLDER).expanduser()


def _abbreviates(short: str, run_id: str) -> bool:
    return bool(short) and (run_id.startswith(short) or run_id.endswith(short))
