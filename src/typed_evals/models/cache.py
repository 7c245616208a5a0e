"""Replies kept on disk, so that a request which has not changed is not paid for twice."""

from __future__ import annotations

import hashlib
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from typed_evals.core.errors import SetupError
from typed_evals.core.scope import RunScope
from typed_evals.models.address import Address, is_secret_name

if TYPE_CHECKING:
    import sqlite3

_DAY = 86_400
_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, kept_at REAL, latency REAL, cost REAL, body BLOB);
CREATE INDEX IF NOT EXISTS replies_by_age ON replies (kept_at);
"""


@dataclass(frozen=True)
class ResponseCache:
    """Pass one as `cache=`. `cache=True` is the same as `ResponseCache()`, and a folder as `ResponseCache(folder)`."""

    folder: str | os.PathLike[str] = Path(".typed_evals", "cache")
    days: float = 14
    """How long a reply is used."""

    def __post_init__(self) -> None:
        if type(self.days) not in (int, float) or not self.days > 0:
            raise SetupError(f"A cache's `days` must be a number above 0, not {self.days!r}.")

    @property
    def path(self) -> Path:
        return Path(self.folder, "replies.sqlite")

    def clear(self) -> None:
        for ending in ("", "-wal", "-shm"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)


class Entry(NamedTuple):
    latency: float
    cost: float | None
    body: bytes


def request_key(address: Address, body: bytes, repeat: int, optional: Iterable[str]) -> bytes:
    """API keys are left out, as they change no answer. What was optional counts, as it may not have been sent."""
    headers = sorted(item for item in address.headers.items() if not is_secret_name(item[0]))
    return hashlib.sha256(repr((address.url, headers, repeat, sorted(set(optional)))).encode() + body).digest()


class OpenCache:
    """One run's connection. If the file cannot be used, the run goes on without it and says so."""

    def __init__(self, cache: ResponseCache, scope: RunScope) -> None:
        self._cache, self._notes = cache, scope.notes
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._is_over = False
        scope.loop.on_close(self._close)

    @classmethod
    def of(cls, scope: RunScope) -> OpenCache | None:
        given = scope.cache
        if given is None or given is False:
            return None
        if given is True or isinstance(given, str | os.PathLike):
            return scope.shared("cache", lambda: cls(ResponseCache() if given is True else ResponseCache(given), scope))
        if not isinstance(given, ResponseCache):
            raise SetupError(f"`cache` is True, a folder or a `ResponseCache`, not {given!r}.")
        return scope.shared("cache", lambda: cls(given, scope))

    def get(self, key: bytes) -> Entry | None:
        query = "SELECT latency, cost, body FROM replies WHERE key = ? AND kept_at > ?"
        row = self._execute(query, key, time.time() - self._cache.days * _DAY)
        return Entry(*row) if row else None

    def put(self, key: bytes, entry: Entry) -> None:
        self._execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?)", key, time.time(), *entry)

    def _execute(self, statement: str, *values: Any) -> Any:
        import sqlite3

        with self._lock:
            if self._is_over:
                return None
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, values).fetchone()
            except (sqlite3.Error, OSError) as error:
                self._is_over = True
                self._notes["cache"] = f"The cache {self._cache.path} could not be used: {error}. It is safe to delete."
                return None

    def _connect(self) -> sqlite3.Connection:
        import sqlite3

        folder = self._cache.path.parent
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            (folder / ".gitignore").write_bytes(b"*\n")
        connection = sqlite3.connect(self._cache.path, isolation_level=None, check_same_thread=False)
        try:
            connection.executescript(_SET_UP)
            connection.execute("DELETE FROM replies WHERE kept_at < ?", (time.time() - self._cache.days * _DAY,))
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    async def _close(self) -> None:
        with self._lock:
            self._is_over = True
            if self._connection is not None:
                self._connection.close()
