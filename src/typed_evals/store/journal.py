"""Writes one run's results and verdicts to the store, in batches."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from typed_evals.core.codec import RecordWriter
from typed_evals.core.records import CaseResult, Check, RunInfo
from typed_evals.store.database import Database, id_range
from typed_evals.store.results import StoredResults

_MOST_ROWS = 256
_HEARTBEAT = 1.0


class StoreJournal:
    """The engine's `Journal`. `grading` names the evaluators, so that a resumed run can tell stale grades."""

    def __init__(self, database: Database, info: RunInfo, grading: str = "") -> None:
        self._database = database
        self._grading = grading
        self._results: deque[tuple[int, CaseResult]] = deque()
        self._verdicts: deque[tuple[CaseResult, str, Sequence[Check]]] = deque()
        self._lock = threading.Lock()
        self._written_at = 0.0
        self.run_key = self.write_info(info)
        self._first_id, self._last_id = id_range(self.run_key)

    def write_info(self, info: RunInfo) -> int:
        values = (time.time(), RecordWriter().info(info).decode(), info.run_id)
        with self._database.transaction() as connection:
            if not connection.execute("UPDATE runs SET updated_at = ?, info = ? WHERE run_id = ?", values).rowcount:
                connection.execute("INSERT INTO runs (updated_at, info, run_id) VALUES (?, ?, ?)", values)
            return int(connection.execute("SELECT key FROM runs WHERE run_id = ?", (info.run_id,)).fetchone()[0])

    def add(self, position: int, result: CaseResult) -> int:
        self._results.append((position, result))
        return len(self._results)

    def add_verdict(self, attempt: CaseResult, key: str, checks: Sequence[Check]) -> None:
        self._verdicts.append((attempt, key, checks))

    def results(self) -> Sequence[CaseResult]:
        """Read on demand, unless some could not be written and are in memory alone."""
        stored = StoredResults(self._database, self.run_key)
        if not self._results:
            return stored
        merged = {**dict(zip(stored.positions(), stored, strict=True)), **dict(self._results)}
        return [merged[position] for position in sorted(merged)]

    def flush(self, *, wait: bool = True) -> None:
        if not (self._results or self._verdicts or time.time() - self._written_at > _HEARTBEAT):
            return
        if self._lock.acquire(blocking=wait):
            try:
                self._write_pending()
            finally:
                self._lock.release()

    def _write_pending(self) -> None:
        results, verdicts = self._results.copy(), self._verdicts.copy()
        now = time.time()
        if not (results or verdicts) and now - self._written_at <= _HEARTBEAT:
            return
        writer = RecordWriter()
        rows = self._rows(dict(results).items(), writer)
        said = [
            (self.run_key, writer.cell(cell), key, writer.checks(checks).decode()) for cell, key, checks in verdicts
        ]
        with self._database.transaction() as connection:
            self._insert(connection, rows)
            if said:
                connection.executemany("INSERT INTO verdicts VALUES (?, ?, ?, ?)", said)
            if now - self._written_at > _HEARTBEAT:
                connection.execute("UPDATE runs SET updated_at = ? WHERE key = ?", (now, self.run_key))
                self._written_at = now
        for _ in results:
            self._results.popleft()
        for _ in verdicts:
            self._verdicts.popleft()

    def replace_all(self, results: Iterable[tuple[int, CaseResult]]) -> None:
        """Make these the run's only results, in one step."""
        rows = self._rows(results, RecordWriter())
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM results WHERE id BETWEEN ? AND ?", (self._first_id, self._last_id))
            self._insert(connection, rows)

    def drop_from(self, position: int) -> None:
        self._database.query("DELETE FROM results WHERE id BETWEEN ? AND ?", (self._first_id + position, self._last_id))

    def _rows(self, results: Iterable[tuple[int, CaseResult]], writer: RecordWriter) -> list[Any]:
        """Three values for each result, in one flat list."""
        values: list[Any] = []
        first, write = self._first_id, writer.result
        for position, result in results:
            values += (first + position, result.status, write(result).decode())
        return values

    def _insert(self, connection: sqlite3.Connection, values: list[Any]) -> None:
        """Many rows to a statement: `executemany` gives up the GIL for each row, and waits to get it back."""
        start = 0
        while left := (len(values) - start) // 3:
            # In powers of two, so that a few prepared statements serve every batch.
            count = min(1 << (left.bit_length() - 1), _MOST_ROWS)
            rows = "(?1, ?, ?, ?)" + ", (?1, ?, ?, ?)" * (count - 1)
            statement = f"INSERT OR REPLACE INTO results (grading, id, status, record) VALUES {rows}"
            connection.execute(statement, [self._grading, *values[start : start + 3 * count]])
            start += 3 * count
