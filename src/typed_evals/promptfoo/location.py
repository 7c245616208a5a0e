"""Where in a project something was written. The line is worked out only when a message needs it."""

from __future__ import annotations

import functools
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from typed_evals.core.errors import DatasetError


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
    import yaml

    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return None
    try:
        node, line = _syntax_tree(path, path.stat().st_mtime_ns), None
    except (OSError, ValueError, yaml.YAMLError):
        return None
    for key in keys:
        found = []
        if isinstance(node, yaml.MappingNode):
            found = [(name, value) for name, value in node.value if name.value == key]
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            found = [(item, item) for item in node.value[key : key + 1]]
        if not found:
            break
        line, node = found[0][0].start_mark.line + 1, found[0][1]
    return line


@functools.lru_cache(maxsize=2)
def _syntax_tree(path: Path, modified: int) -> Any:
    import yaml

    return yaml.compose(path.read_text("utf-8-sig"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
