"""Puts the page together: as one file that needs nothing else, or as the shell that the viewer serves."""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any, BinaryIO

from typed_evals.core.codec import RecordWriter
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.render.page.charts import charts_of
from typed_evals.render.page.comparison import Side, comparison_of
from typed_evals.render.page.details import detail_of
from typed_evals.render.page.overview import overview_of
from typed_evals.render.page.rows import row_of
from typed_evals.render.text import Cleaner

ASSETS = Path(__file__).with_name("assets")
STYLESHEETS = ("theme.css", "layout.css", "grid.css", "drawer.css", "plots.css")
CLOSED_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:"
"""Whatever a bug might let into the page, it can run nothing and fetch nothing."""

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
    clean, results = Cleaner(), list(cases)
    report: dict[str, Any] = {
        "overview": overview_of(info, results),
        "charts": charts_of(info, results),
        "rows": [row_of(index, result, clean) for index, result in enumerate(results)],
    }
    earlier: Mapping[int, CaseResult] = {}
    if baseline is not None:
        then = Side(baseline[0], dict(enumerate(baseline[1])))
        report["comparison"] = comparison_of(Side(info, dict(enumerate(results))), then)
        earlier = then.shown

    style, script = "\n".join(map(_asset, STYLESHEETS)), _one_module("main.js", set())
    policy = f"{CLOSED_POLICY}; style-src {_hash(style)}; script-src {_hash(script)}"
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>'
    start, end = _frame(title=clean.html(info.name), head=head, fallback=_fallback(report["overview"], clean))
    stream.write(start.encode())
    _write_lines(stream, "report", [report])
    stream.write(f'<script type="module" async>{script}</script>\n'.encode())
    _write_lines(stream, "details", (detail_of(result, clean) for result in results))
    lines = range(max(earlier, default=-1) + 1)
    _write_lines(
        stream, "baseline-details", (detail_of(earlier[each], clean) if each in earlier else 0 for each in lines)
    )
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
    return f"<h1>{clean.html(overview['name'])}</h1>" + "".join(f"<p>{clean.html(text)}</p>" for text in paragraphs)


def _write_lines(stream: BinaryIO, element_id: str, values: Iterable[Any]) -> None:
    """With no `<` in it, data can neither end its element nor open a comment."""
    writer = RecordWriter()
    stream.write(f'<script type="application/x-ndjson" id="{element_id}">'.encode())
    stream.writelines(writer.json(value).replace(b"<", rb"\u003c") + b"\n" for value in values)
    stream.write(b"</script>\n")
