"""JSON and JSON Lines, read strictly, with the line of whatever is wrong."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from typed_evals.core.errors import FormatError
from typed_evals.core.strict_json import parse_json
from typed_evals.files.source import MAX_BYTES, Keys, StrPath, decode, error_at, reading, require_size

_POSITION = re.compile(r" at line (\d+) column (\d+)$")
_GAP = re.compile(r"[\s,:]*")
_ADVICE = {
    "trailing characters": " A file with one object on each line is JSON Lines: name it .jsonl.",
    "key must be a string": " JSON has double quotes only, and no comments.",
    "expected value": " JSON has `true`, `false` and `null`, double quotes only, and no NaN or comments.",
}


def parse_json_text(text: str, source: StrPath, line: int | None = None) -> Any:
    """One JSON value; `None` if the text is blank. `line` is given when the text is one line of JSON Lines."""
    try:
        return parse_json(text) if text and not text.isspace() else None
    except FormatError as error:
        cause = str(error).removeprefix("not strict JSON: ")
    position = _POSITION.search(cause)
    cause = _POSITION.sub("", cause)
    advice = _ADVICE.get(cause, "")
    if line and cause.startswith(("EOF", "trailing characters")):
        advice = " Each line of JSON Lines is one whole object; a file that is one JSON value is named .json."
    column = f" at column {position[2]}" if position and position[2] != "0" else ""
    raise error_at(
        source, line or (int(position[1]) if position else None), f"Not valid JSON: {cause}{column}.{advice}"
    )


def file_lines(path: StrPath) -> Iterator[bytes]:
    with reading(path), Path(path).open("rb") as stream:
        yield from iter(functools.partial(stream.readline, MAX_BYTES + 1), b"")


def parse_json_lines(lines: Iterable[bytes], source: StrPath) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    for number, line in enumerate(lines, 1):
        require_size(source, len(line), number)
        if text := decode(line, source, number).strip():
            yield number, parse_json_text(text, source, number)


def _after_gap(text: str, position: int) -> int:
    return _GAP.match(text, position).end()  # type: ignore[union-attr]


def _children(text: str, start: int) -> Iterator[tuple[str | int, int]]:
    """The key and the position of each child of the value at `start`."""
    if text[start] not in "[{":
        return
    read = json.JSONDecoder().raw_decode
    index, position = 0, _after_gap(text, start + 1)
    while text[position] not in "]}":
        key: str | int = index
        if text[start] == "{":
            key, position = read(text, position)
            position = _after_gap(text, position)
        yield key, position
        index, position = index + 1, _after_gap(text, read(text, position)[1])


def line_of(text: str, keys: Keys) -> int | None:
    """In valid JSON, the line of the last of `keys` that is there."""
    position = start = _after_gap(text, 0)
    for key in keys:
        found = next((place for name, place in _children(text, position) if name == key), None)
        if found is None:
            break
        position = found
    return text.count("\n", 0, position) + 1 if position > start else None


def item_lines(text: str) -> list[int]:
    """The line on which each item of a top-level list starts."""
    lines, line, previous = [], 1, 0
    for _, position in _children(text, _after_gap(text, 0)):
        line, previous = line + text.count("\n", previous, position), position
        lines.append(line)
    return lines
