"""The results of a stored run, read on demand."""

from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import overload

from typed_evals.core.codec import read_result
from typed_evals.core.records import CaseResult
from typed_evals.store.database import Database, id_range

_PAGE, _PAGE_BYTES = 256, 4_000_000


class StoredResults(Sequence[CaseResult]):
    """In dataset order. Which results there are is fixed at the first look, even if the run goes on."""

    def __init__(self, database: Database, run_key: int) -> None:
        self._database = database
        self._range = id_range(run_key)

    @cached_property
    def _ids(self) -> Sequence[int]:
        with self._database.connection() as connection:
            rows = connection.execute("SELECT id FROM results WHERE id BETWEEN ? AND ? ORDER BY id", self._range)
            return array("q", (found for (found,) in rows))

    def positions(self) -> Iterator[int]:
        return (each - self._range[0] for each in self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int) -> CaseResult: ...
    @overload
    def __getitem__(self, index: slice) -> list[CaseResult]: ...
    def __getitem__(self, index: int | slice) -> CaseResult | list[CaseResult]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self._database.decoded(read_result, self._records([self._ids[index]])[0])

    def __iter__(self) -> Iterator[CaseResult]:
        start, count = 0, 8
        while start < len(self):
            records = self._records(self._ids[start : start + count])
            yield from (self._database.decoded(read_result, record) for record in records)
            start, count = start + count, min(_PAGE_BYTES * count // (sum(map(len, records)) + 1) + 1, _PAGE)

    def _records(self, ascending: Sequence[int]) -> list[bytes]:
        asked = "SELECT id, CAST(record AS BLOB) FROM results WHERE id BETWEEN ? AND ?"
        records = dict(self._database.query(asked, (ascending[0], ascending[-1])))
        return [records[each] for each in ascending if each in records]
