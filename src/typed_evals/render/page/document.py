"""Puts the page together: as one file that needs nothing else, or as the shell that the viewer serves."""

import base64
import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from string import Template
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO, TypeVar

from typed_evals.core.codec import RecordWriter
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.render.page.charts import charts_of
from typed_evals.render.page.comparison import Side, comparison_of
from typed_evals.render.page.details import detail_of
from typed_evals.render.page.overview import overview_of
from typed_evals.render.page.rows import row_of
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import figures_of
from typed_evals.render.wording import run_title

T = TypeVar("T")

ASSETS = Path(__file__).with_name("assets")
STYLESHEETS = ("theme.css", "layout.css", "grid.css", "drawer.css", "plots.css")
CLOSED_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:"
"""Whatever a bug might let into the page, it can run nothing and fetch nothing."""

_BATCH = 32
"""Results in one element. A browser cannot hold the details of a large run as one string."""
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)


def viewer_shell() -> str:
    links = "\n".join(f'<link rel="stylesheet" href="assets/{name}">' for name in STYLESHEETS)
    start, end = _frame(title="typed-evals", head=links, fallback="<p>The viewer needs JavaScript.</p>")
    return f'{start}<script type="module" src="assets/main.js"></script>{end}'


def write_report(
    info: RunInfo,
    cases: Sequence[CaseResult],
    stream: BinaryIO,
    baseline: tuple[RunInfo, Sequence[CaseResult]] | None = None,
) -> None:
    """The rows and totals come before the script and the details after it, so that the grid shows while those load."""
    clean, writer, figures = Cleaner(), RecordWriter(), []
    style, script = "\n".join(map(_asset, STYLESHEETS)), _one_module("main.js", set())
    policy = f"{CLOSED_POLICY}; style-src {_hash(style)}; script-src {_hash(script)}"
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>'
    with TemporaryFile() as rows, TemporaryFile() as details:
        for batch in _batches(enumerate(cases)):
            rows.write(_element("rows", [row_of(index, result, clean) for index, result in batch], writer))
            details.write(_details("details", batch, clean, writer))
            figures += [figures_of(result) for _, result in batch]
        report = {"overview": overview_of(info, figures), "charts": charts_of(info, figures)}
        if baseline is not None:
            earlier = baseline[1]
            then = Side(baseline[0], enumerate(earlier), earlier.__getitem__)
            report["comparison"] = comparison_of(Side(info, enumerate(cases), cases.__getitem__), then)
            for batch in _batches((index, earlier[index]) for index in sorted(then.listed)):
                details.write(_details("baseline", batch, clean, writer))

        start, end = _frame(title=clean.html(run_title(info)), head=head, fallback=_fallback(report["overview"], clean))
        stream.write(start.encode() + _element("report", report, writer))
        _copy(rows, stream)
        stream.write(f'<script type="module" async>{script}</script>\n'.encode())
        _copy(details, stream)
        stream.write(end.encode())


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _frame(**parts: str) -> tuple[str, str]:
    start, end = _asset("page.html").split("$scripts")
    return Template(start).substitute(parts), end


def _one_module(name: str, taken: set[str]) -> str:
    """A module after those that it imports. They then share one scope, so their top-level names must differ."""
    if name in taken:
        return ""
    taken.add(name)
    source = _asset(name)
    return "".join(_one_module(each, taken) for each in _IMPORT.findall(source)) + _IMPORT.sub("", source) + "\n"


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _fallback(overview: dict[str, Any], clean: Cleaner) -> str:
    """What is seen where scripts may not run, as in some CI systems' previews."""
    paragraphs = [overview["headline"], *overview["notes"], "Open this file in a browser to see its cases."]
    return f"<h1>{clean.html(overview['title'])}</h1>" + "".join(f"<p>{clean.html(text)}</p>" for text in paragraphs)


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def _details(kind: str, batch: list[tuple[int, CaseResult]], clean: Cleaner, writer: RecordWriter) -> bytes:
    return _element(kind, [(index, detail_of(result, clean)) for index, result in batch], writer, start=batch[0][0])


def _element(kind: str, data: Any, writer: RecordWriter, start: int = 0) -> bytes:
    """With no `<` in it, data can neither end its element nor open a comment."""
    text = writer.json(data).replace(b"<", rb"\u003c")
    return b'<script type="application/json" data-kind="%b" data-start="%d">%b</script>\n' % (
        kind.encode(),
        start,
        text,
    )


def _copy(source: IO[bytes], stream: BinaryIO) -> None:
    source.seek(0)
    shutil.copyfileobj(source, stream)
