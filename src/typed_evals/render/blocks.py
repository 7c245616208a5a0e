"""Short documents that read the same in a terminal and in Markdown. All their text is taken to be the user's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from typed_evals.render.terminal import aligned
from typed_evals.render.text import Cleaner

# A comment on a pull request holds about 65,000 characters.
_MOST_ROWS, _LONGEST_CELL, _LONGEST_PARAGRAPH = 20, 160, 2000
_LIST_OR_RULE = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= ))")


class Heading(NamedTuple):
    text: str
    level: int = 3


class Paragraph(NamedTuple):
    text: str


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


Block = Heading | Paragraph | Table


def limited_table(headings: Sequence[str], rows: Iterable[Sequence[object]], count: int) -> Iterator[Block]:
    """The first of `count` rows, and how many are left out. Nothing if there are none."""
    if count:
        yield Table(headings, list(islice(rows, _MOST_ROWS)))
    if count > _MOST_ROWS:
        yield Paragraph(f"And {count - _MOST_ROWS:,} more.")


def as_text(blocks: Iterable[Block]) -> str:
    clean = Cleaner()
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Table):
            rows = [[clean.line(cell, _LONGEST_CELL) for cell in row] for row in (block.headings, *block.rows)]
            lines += ["", *aligned(rows), ""]
        else:
            lines.append(clean.line(block.text, _LONGEST_PARAGRAPH))
    return "\n".join(lines).strip().replace("\n\n\n", "\n\n")


def as_markdown(blocks: Iterable[Block]) -> str:
    clean = Cleaner()
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            rows = (block.headings, ["---"] * len(block.headings), *block.rows)
            cells = ([clean.markdown(cell, _LONGEST_CELL) for cell in row] for row in rows)
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
        elif isinstance(block, Heading):
            parts.append(f"{'#' * block.level} {clean.markdown(block.text, _LONGEST_CELL)}")
        else:
            parts.append(_LIST_OR_RULE.sub(r"\1\\\2", clean.markdown(block.text, _LONGEST_PARAGRAPH)))
    return "\n\n".join(parts) + "\n"
