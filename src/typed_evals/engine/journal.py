"""What the engine needs of a run store."""

from collections.abc import Sequence
from typing import Protocol

from typed_evals.core.records import CaseResult, Check


class Journal(Protocol):
    """Any thread may call it. Nothing but `flush` touches the disk."""

    def add(self, position: int, result: CaseResult) -> int:
        """Keep a result, in place of an earlier one at that position. Returns how many wait to be written."""
        ...

    def add_verdict(self, attempt: CaseResult, key: str, checks: Sequence[Check]) -> None: ...

    def flush(self, *, wait: bool = True) -> None:
        """Write what was added. Raises `StoreError`, and keeps it, if it cannot."""
        ...
