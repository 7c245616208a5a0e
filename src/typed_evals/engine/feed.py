"""Streamed cases are read on the caller's thread, a little ahead of the workers.

A slow source then holds up no event loop, and one that belongs to its thread, such as a database cursor, works.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from typed_evals.engine.cells import Cell

_AHEAD = 256


class Feed:
    def __init__(self, source: Iterator[list[Cell]]) -> None:
        self._source = source
        self._read: deque[list[Cell]] = deque()
        self._has_room = threading.Event()
        self._has_ended = False
        self._failure: Exception | None = None
        self.is_pumped = True
        """False when the only worker is the caller, which then reads for itself."""

    def pump(self, is_stopping: Callable[[], object]) -> None:
        try:
            for cells in self._source:
                self._read.append(cells)
                while len(self._read) >= _AHEAD and not is_stopping():
                    self._has_room.wait(0.02)
                    self._has_room.clear()
                if is_stopping():
                    break
        except Exception as error:
            self._failure = error
        finally:
            self._has_ended = True

    def __iter__(self) -> Iterator[list[Cell]]:
        """Never waits: an empty list says that nothing is ready yet."""
        if not self.is_pumped:
            yield from self._source
            return
        while not self._has_ended or self._read:
            if self._read:
                yield self._read.popleft()
            else:
                self._has_room.set()
                yield []
        if self._failure is not None:
            raise self._failure
