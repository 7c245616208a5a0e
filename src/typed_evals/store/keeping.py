"""One run's place in the store, from before its first call to its end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from typed_evals.core.errors import StoreError
from typed_evals.core.records import RunInfo
from typed_evals.engine.cells import Cell
from typed_evals.engine.plan import Plan
from typed_evals.store.journal import StoreJournal
from typed_evals.store.runs import RunStore

if TYPE_CHECKING:
    from typed_evals.store.resuming import Resumption


class KeptRun:
    def __init__(self, store: RunStore, plan: Plan, info: RunInfo, grading: str) -> None:
        self._store, self._plan, self._run_id, self.grading = store, plan, info.run_id, grading
        self._resumption: Resumption | None = None
        self.journal = StoreJournal(store.database, info, grading)

    def resume(self, cells: Iterator[list[Cell]], *, retry_errors: bool) -> Iterator[list[Cell]]:
        """The cells, with what the store has of them."""
        from typed_evals.store.resuming import Resumption

        self._resumption = Resumption(self._store, self._run_id, self._plan, self.grading, retry_errors=retry_errors)
        if not isinstance(self._plan.cases, Sequence):
            return self._resumption.fill(cells)
        # Cases may have moved or gone, and the run must be whole in its new order even if it is killed again.
        filled = list(self._resumption.fill(cells))
        self.journal.replace_all((cell.position, cell.attempt) for each in filled for cell in each if cell.attempt)
        return iter(filled)

    def end(self, info: RunInfo) -> RunInfo:
        """Store how the run ended. Returns that, with what there is to say about the store."""
        if self._resumption is not None:
            info = replace(info, notes=tuple(dict.fromkeys((*info.notes, *self._resumption.notes()))))
        try:
            if self._resumption is not None and info.finished:
                self.journal.drop_from(self._resumption.next_position)
            self.journal.write_info(info)
        except StoreError as error:
            if not any(str(error) in note for note in info.notes):
                return replace(info, notes=(*info.notes, str(error)))
        return info

    def close(self) -> None:
        self._store.database.close()
