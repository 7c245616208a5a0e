"""The SQLite file of the run store: its schema, and how it is opened."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from typed_evals.core.errors import StoreError

T = TypeVar("T")

DEFAULT_FOLDER = ".typed_evals"
StorePath = str | os.PathLike[str]

POSITION_BITS = 40
"""A result's id is its run's key shifted by this much, plus its position. So a run needs no index to be in order."""
_APPLICATION_ID = 0x74457661
_WAIT = 30.0

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE runs (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            run_id TEXT NOT NULL UNIQUE,
            updated_at REAL NOT NULL,
            info TEXT NOT NULL)""",
        """CREATE TABLE results (
            id INTEGER PRIMARY KEY,
            status TEXT NOT NULL,
            grading TEXT NOT NULL,
            record TEXT NOT NULL)""",
        # What a run held when it was resumed, by case, variant and repeat, since positions may then change.
        """CREATE TABLE earlier_results (
            run INTEGER NOT NULL,
            cell BLOB NOT NULL,
            grading TEXT NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (run, cell))""",
        """CREATE TABLE verdicts (
            run INTEGER NOT NULL,
            cell BLOB NOT NULL,
            evaluator TEXT NOT NULL,
            checks TEXT NOT NULL)""",
        "CREATE INDEX verdicts_by_cell ON verdicts (run, cell)",
        """CREATE TABLE marks (
            run INTEGER NOT NULL,
            cell BLOB NOT NULL,
            correct INTEGER NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (run, cell))""",
    ),
)
"""Each entry takes the schema one version up. A released entry is never edited."""


def id_range(run_key: int) -> tuple[int, int]:
    """The lowest and highest ids that a run's results can have, for `BETWEEN`."""
    return run_key << POSITION_BITS, ((run_key + 1) << POSITION_BITS) - 1


class Database:
    """One connection, for any thread. Every failure is a `StoreError`."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder = folder.resolve()
        self.path = self.folder / "runs.sqlite"
        self._lock = threading.RLock()
        if not create and not self.path.is_file():
            raise StoreError(f"There is no run store in {folder}. Run something first, or name the store's folder.")
        try:
            self._make_folder()
            self._connection = sqlite3.connect(self.path, timeout=_WAIT, isolation_level=None, check_same_thread=False)
            self.close = weakref.finalize(self, self._connection.close)
            self._migrate()
        except (OSError, sqlite3.Error, StoreError) as error:
            raise StoreError(
                f"The run store {self.path} cannot be opened: {error}. Name another folder with `store=` (--store), "
                "or go without one with `store=False` (--no-write)."
            ) from None

    def _make_folder(self) -> None:
        if not self.path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            # By name, since the user may have chosen a folder that holds other files.
            ignore = self.folder / ".gitignore"
            if not ignore.exists():
                is_ours = self.folder.name == DEFAULT_FOLDER or not any(self.folder.iterdir())
                ignore.write_text("*\n" if is_ours else "/runs.sqlite*\n/.gitignore\n", encoding="utf-8")

    def _version(self) -> int:
        asked = "SELECT * FROM pragma_user_version, pragma_application_id, (SELECT count(*) FROM sqlite_master)"
        version, application, tables = self._connection.execute(asked).fetchone()
        if tables and application != _APPLICATION_ID:
            raise StoreError("it is another program's database")
        if version > len(MIGRATIONS):
            raise StoreError(f"a newer typed-evals wrote it (version {version}), so upgrade to read it")
        return int(version)

    def _migrate(self) -> None:
        is_current = self._version() == len(MIGRATIONS)
        self._connection.execute("PRAGMA synchronous = NORMAL")
        if is_current:
            return
        self._connection.execute("PRAGMA page_size = 16384")  # Long outputs take a system call for each page.
        self._use_write_ahead_log()
        with self.transaction() as connection:
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for this lock, and processes that start together all want it.
        give_up_at = time.monotonic() + _WAIT
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise
                time.sleep(0.01)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection
            except sqlite3.Error as error:
                raise StoreError(f"The run store {self.path} failed: {error}.") from None

    def decoded(self, read: Callable[[Any], T], record: Any) -> T:
        """SQLite does not notice damage inside a record."""
        try:
            return read(record)
        except (ValueError, TypeError, LookupError) as error:
            raise StoreError(
                f"The run store {self.path} holds a damaged record: {error}. "
                "Start a new run, or name another folder with `store=` (--store)."
            ) from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def query(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.connection() as connection:
            return connection.execute(statement, parameters).fetchall()
