"""Reads a run for the viewer: by position, in pieces, and while it is still being written."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import msgspec

from typed_evals.core.codec import read_info, read_result
from typed_evals.core.records import CaseResult, ErrorInfo, FailureKind, RunInfo, Status
from typed_evals.store.database import id_range
from typed_evals.store.runs import RunStore

_FIRST_PAGE, _LONGEST_PAGE, _PAGE_BYTES = 8, 256, 2**22
# A live run writes each second, but a task that holds the interpreter can delay that.
_SILENCE_OF_A_DEAD_RUN = 10.0


class RunState(NamedTuple):
    info: RunInfo
    updated_at: float

    @property
    def is_running(self) -> bool:
        has_ended = self.info.finished or self.info.interrupted or self.info.stop_reason is not None
        return not has_ended and time.time() - self.updated_at < _SILENCE_OF_A_DEAD_RUN


class _Outline(msgspec.Struct, gc=False):
    name: str
    variant: str
    status: Status
    kind: FailureKind | None = None
    error: ErrorInfo | None = None


def run_states(store: RunStore) -> list[RunState]:
    """Newest first."""
    rows = store.database.query("SELECT info, updated_at FROM runs ORDER BY key DESC")
    return [RunState(store.database.decoded(read_info, info), updated_at) for info, updated_at in rows]


class RunReader:
    def __init__(self, store: RunStore, run: str) -> None:
        self._database = store.database
        key = store.key(run)
        self._first_id, self._last_id = id_range(key)
        [(info, updated_at)] = self._database.query("SELECT info, updated_at FROM runs WHERE key = ?", (key,))
        self.state = RunState(store.database.decoded(read_info, info), updated_at)
        self.info = self.state.info

    def results(self, start: int = 0) -> Iterator[tuple[int, CaseResult]]:
        """Each result from a position on, with its own. Positions may have gaps."""
        for positions, lines in self._pages(start):
            yield from zip(positions, map(read_result, lines.split(b"\n")), strict=True)

    def result_at(self, position: int) -> CaseResult | None:
        if not 0 <= position <= self._last_id - self._first_id:
            return None
        rows = self._database.query(
            "SELECT CAST(record AS BLOB) FROM results WHERE id = ?", (self._first_id + position,)
        )
        return read_result(rows[0][0]) if rows else None

    def outlines(self) -> Sequence[CaseResult]:
        """Only the name, variant, status, kind and error of each result: enough to count them, and quick to read."""
        decoder = msgspec.json.Decoder(_Outline)
        return cast("list[CaseResult]", [each for _, lines in self._pages(0) for each in decoder.decode_lines(lines)])

    def mentioning(self, text: str) -> Iterator[tuple[int, CaseResult]]:
        """The results whose records hold this lower-case text, in a value or by chance in a field's name."""
        escaped = json.dumps(text, ensure_ascii=False)[1:-1]
        for positions, lines in self._pages(0):
            lowered = lines.decode().lower()
            if text in lowered or escaped in lowered:
                for position, record, line in zip(positions, lines.split(b"\n"), lowered.split("\n"), strict=True):
                    if text in line or escaped in line:
                        yield position, read_result(record)

    def _pages(self, start: int) -> Iterator[tuple[list[int], bytes]]:
        """Many records in one row: sqlite3 gives up the GIL for each row, and a busy thread is slow to hand it back."""
        asked = """SELECT '[' || group_concat(id - ?1) || ']', CAST(group_concat(record, char(10)) AS BLOB)
            FROM (SELECT id, record FROM results WHERE id BETWEEN ?1 + ?2 AND ?3 ORDER BY id LIMIT ?4)"""
        size = _FIRST_PAGE
        while True:
            [(listed, lines)] = self._database.query(asked, (self._first_id, start, self._last_id, size))
            if listed is None:
                return
            positions = msgspec.json.decode(listed)
            yield positions, lines
            start = positions[-1] + 1
            size = min(_PAGE_BYTES * len(positions) // len(lines) + 1, _LONGEST_PAGE)
