"""Writes outputs and results to the run store as they arrive, so that a session that is killed loses none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from typed_evals.core.errors import StoreError
from typed_evals.core.records import CaseResult, Check, RunInfo
from typed_evals.pytest_plugin.ledger import Entry, in_report
from typed_evals.store.browsing import RunReader
from typed_evals.store.journal import StoreJournal
from typed_evals.store.runs import RunStore

_PER_ITEM = 2**20
"""Positions that each item has to itself, so that the workers of pytest-xdist can write to one run."""


@dataclass(frozen=True)
class Place:
    """Where a case stands in the session's report."""

    name: str
    item: int
    within_item: int = 0


Placing = Callable[[CaseResult], tuple[Place, CaseResult] | None]
"""Gives a result's place, and the result as pytest sees it; `None` if it has no place."""


class LiveStore:
    """A store that fails stops no test: the end of the session writes the whole run again, and reports the fault."""

    def __init__(self, folder: Path | None, info: RunInfo) -> None:
        self.folder, self.info = folder, info

    @cached_property
    def _journal(self) -> StoreJournal | None:
        if self.folder is not None:
            with suppress(StoreError):
                return StoreJournal(RunStore(self.folder, create=True).database, self.info)
        return None

    def journal(self, place: Placing) -> _PartJournal | None:
        return _PartJournal(self._journal, place) if self._journal else None

    def entries(self) -> list[Entry]:
        """What every process of the session has written so far."""
        by_item: defaultdict[int, list[CaseResult]] = defaultdict(list)
        with suppress(StoreError):
            for position, result in RunReader(RunStore(self.folder), self.info.run_id).results() if self.folder else ():
                by_item[position // _PER_ITEM].append(result)
        return [Entry(item, results) for item, results in by_item.items()]

    def planned(self) -> int | None:
        """As the workers of pytest-xdist wrote it: the process that closes the session collects no tests."""
        with suppress(StoreError):
            return RunStore(self.folder).info(self.info.run_id).planned if self.folder else None
        return None

    def discard(self) -> None:
        if self.folder is not None:
            with suppress(StoreError):
                RunStore(self.folder).delete([self.info.run_id])


@dataclass(frozen=True)
class _PartJournal:
    """The engine's `Journal`, for one of the many runs that make up the session's."""

    journal: StoreJournal
    place: Placing

    def add(self, position: int, result: CaseResult) -> int:
        if (placed := self.place(result)) is None:
            return 0
        place, result = placed
        position = place.item * _PER_ITEM + place.within_item + result.repeat
        return self.journal.add(position, in_report(result, place.name))

    def add_verdict(self, attempt: CaseResult, key: str, checks: Sequence[Check]) -> None:
        """Only a resumed run reads single verdicts, and a session is never resumed."""

    def flush(self, *, wait: bool = True) -> None:
        with suppress(StoreError):
            self.journal.flush(wait=wait)
