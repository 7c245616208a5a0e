"""Where in a project something was written. The line is worked out only when a message needs it."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from typed_evals.core.errors import DatasetError
from typed_evals.files.source import file_text


class Where(Struct, frozen=True, gc=False):
    """A file and a path of keys in it: `where / "assert" / 0`. With a `line`, as in a CSV file, keys add nothing."""

    source: Path | str
    """A file, or words such as `--tests`."""
    keys: tuple[str | int, ...] = ()
    line: int | None = None

    def __truediv__(self, key: str | int) -> Where:
        return Where(self.source, (*self.keys, key), self.line)

    def __str__(self) -> str:
        if isinstance(self.source, str):
            return self.source
        line = self.line or _line_of(self.source, self.keys)
        return f"{shown_path(self.source)}:{line}" if line else shown_path(self.source)

    def error(self, message: str) -> DatasetError:
        return DatasetError(f"{self}: {message}")

    def __fingerprint__(self) -> None:
        """Moving a thing does not change it."""


def shown_path(path: Path) -> str:
    with suppress(ValueError):  # On another drive.
        return min(os.path.relpath(path), str(path), key=len)
    return str(path)


def _line_of(path: Path, keys: tuple[str | int, ...]) -> int | None:
    """The line of the last of the keys that the file has."""
    from typed_evals.files import json_reader, yaml_reader

    reader = {".yaml": yaml_reader, ".yml": yaml_reader, ".json": json_reader}.get(path.suffix.lower())
    with suppress(Exception):  # The file may have changed since it was read, and the message matters more.
        return reader.line_of(file_text(path), keys) if reader and keys else None
    return None
