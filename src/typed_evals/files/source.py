"""What every reader starts from: a file's format, its text, and errors that say where."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from typed_evals.core.errors import DatasetError, did_you_mean

StrPath: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["yaml", "json", "jsonl", "csv", "tsv", "xlsx"]
Keys: TypeAlias = tuple[str | int, ...]

MAX_BYTES = 256 * 2**20
"""The most that is read in one piece: a whole file, or one line of JSON Lines."""

_FORMATS: dict[str, Format] = {name: name for name in get_args(Format)}
_FORMATS |= {"yml": "yaml", "ndjson": "jsonl", "tab": "tsv", "xlsm": "xlsx"}


class Spelling(str):
    """A value as it was written, such as an unquoted `007`. `value` is what it means where no type says otherwise."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> Self:
        spelling = cls(text)
        spelling.value = value
        return spelling


class Misfit(Exception):
    """Something is wrong at `keys` in some data. Whoever knows the file turns it into a `DatasetError`."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.message = message
        self.keys: Keys = keys

    def under(self, *keys: str | int) -> "Misfit":
        self.keys = (*keys, *self.keys)
        return self

    def at(self, source: StrPath, line: int | None = None) -> DatasetError:
        return error_at(source, line, f"{field_path(self.keys)}: {self.message}" if self.keys else self.message)


@contextmanager
def inside(key: str | int) -> Iterator[None]:
    """Places any `Misfit` that is raised in the block under `key`."""
    try:
        yield
    except Misfit as misfit:
        misfit.under(key)
        raise


def field_path(keys: Sequence[str | int]) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")


def error_at(source: StrPath, line: int | None, message: str) -> DatasetError:
    return DatasetError(f"{source}:{line}: {message}" if line else f"{source}: {message}")


def format_of(path: StrPath, fmt: str | None = None) -> Format:
    """`fmt` if it is given, else the format that the suffix names."""
    name = (fmt or Path(path).suffix).strip().lstrip(".").lower()
    if name not in _FORMATS:
        problem = f"{name!r} is not a known format.{did_you_mean(name, _FORMATS)}" if name else "It has no suffix."
        raise error_at(path, None, f"{problem} Use one of {', '.join(get_args(Format))} as the suffix, or as `fmt`.")
    return _FORMATS[name]


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    """Turns the system's refusal to read a file into an error that names it."""
    try:
        yield
    except OSError as error:
        raise error_at(path, None, f"The file cannot be read: {error.strerror or error}.") from error


@contextmanager
def without_collecting() -> Iterator[None]:
    """Loading makes many objects and little garbage, and the collector would walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def require_size(source: StrPath, size: int, line: int | None = None) -> None:
    if size > MAX_BYTES:
        advice = "Split it, or keep the cases as JSON Lines, one on each line."
        raise error_at(source, line, f"It is larger than the limit of {MAX_BYTES // 2**20} MB. {advice}")


def decode(data: bytes, source: StrPath, line: int = 1) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line += data.count(b"\n", 0, error.start)
        advice = 'Save the file with the UTF-8 encoding (in a spreadsheet, as "CSV UTF-8").'
        raise error_at(source, line, f"The text is not UTF-8. {advice}") from None


def file_text(path: StrPath) -> str:
    with reading(path):
        require_size(path, Path(path).stat().st_size)
        return decode(Path(path).read_bytes(), path)
