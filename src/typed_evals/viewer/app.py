"""The viewer's routes. They read records, so no code of the user's is ever loaded."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from typed_evals.core.codec import RecordWriter
from typed_evals.core.errors import TypedEvalsError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.render.exports import Run, export
from typed_evals.render.page.charts import charts_of
from typed_evals.render.page.comparison import Side, comparison_of
from typed_evals.render.page.details import detail_of, searchable_text
from typed_evals.render.page.document import ASSETS, viewer_shell
from typed_evals.render.page.overview import identity_of, overview_of
from typed_evals.render.page.rows import row_of
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import figures_of
from typed_evals.store.browsing import RunReader, RunState, run_states
from typed_evals.store.runs import RunStore
from typed_evals.viewer.guard import OwnPageOnly
from typed_evals.viewer.marks import agreement_with, controls_from_marks, mark_finder

# Not left to `mimetypes`: on Windows that asks the registry, which often calls a script plain text.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}


class _Mark(msgspec.Struct):
    correct: bool | None


def _json(data: Any) -> Response:
    return Response(RecordWriter().json(data), media_type="application/json")


def _download(name: str, write: Callable[[Path], None]) -> Response:
    folder = TemporaryDirectory()
    path = Path(folder.name, name)
    write(path)
    return FileResponse(
        path, filename=name, media_type="application/octet-stream", background=BackgroundTask(folder.cleanup)
    )


def _pulse(state: RunState) -> dict[str, Any]:
    return {"updatedAt": state.updated_at, "running": state.is_running}


def _whole_number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "")
    if not (text.isdecimal() and len(text) <= 12):
        raise HTTPException(400, f"`{name}` must be a whole number.")
    return int(text)


class _Api:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._overviews: dict[str, tuple[float, dict[str, Any]]] = {}

    def _reader(self, request: Request) -> RunReader:
        return RunReader(self._store, request.path_params["run"])

    def _result(self, request: Request) -> CaseResult:
        result = self._reader(request).result_at(request.path_params["position"])
        if result is None:
            raise HTTPException(404, "The run has no such result.")
        return result

    def runs(self, _: Request) -> Response:
        clean = Cleaner()
        return _json([identity_of(state.info, clean) | _pulse(state) for state in run_states(self._store)])

    def pulse(self, request: Request) -> Response:
        return _json(_pulse(self._reader(request).state))

    def overview(self, request: Request) -> Response:
        reader = self._reader(request)
        counted_at, overview = self._overviews.get(reader.info.run_id, (None, {}))
        if counted_at != reader.state.updated_at or not reader.info.finished:
            overview = overview_of(reader.info, reader.outlines())
            self._overviews[reader.info.run_id] = reader.state.updated_at, overview
        return _json(overview | _pulse(reader.state))

    def rows(self, request: Request) -> Response:
        start, count, clean = _whole_number(request, "start"), _whole_number(request, "count"), Cleaner()
        reader = self._reader(request)
        results, mark_on = reader.results(start), mark_finder(self._store.marks(reader.info.run_id))
        rows, marks = [], []
        for position, result in islice(results, count):
            rows.append(row_of(position, result, clean))
            if (correct := mark_on(result)) is not None:
                marks.append((position, correct))
        return _json({"rows": rows, "marks": marks, "next": next((position for position, _ in results), None)})

    def detail(self, request: Request) -> Response:
        return _json(detail_of(self._result(request), Cleaner()))

    def search(self, request: Request) -> Response:
        text, clean = request.query_params.get("text", "").lower(), Cleaner()
        candidates = self._reader(request).mentioning(text)
        return _json([position for position, result in candidates if text in searchable_text(result, clean)])

    def charts(self, request: Request) -> Response:
        reader = self._reader(request)
        return _json(charts_of(reader.info, [figures_of(result) for _, result in reader.results()]))

    def comparison(self, request: Request) -> Response:
        readers = self._reader(request), RunReader(self._store, request.query_params.get("baseline", ""))
        now, then = (Side(reader.info, reader.results(), reader.result_at) for reader in readers)
        return _json(comparison_of(now, then))

    def marks(self, request: Request) -> Response:
        reader = self._reader(request)
        marks = self._store.marks(reader.info.run_id)
        right = sum(mark.correct for mark in marks)
        return _json({"right": right, "wrong": len(marks) - right, "agreement": agreement_with(marks, reader.info)})

    async def mark(self, request: Request) -> Response:
        try:
            correct = msgspec.json.decode(await request.body(), type=_Mark).correct
        except msgspec.DecodeError as error:
            raise HTTPException(400, f'Send {{"correct": true}}, or false, or null: {error}.') from None
        result = await run_in_threadpool(self._result, request)
        if result.output is MISSING:
            raise HTTPException(400, "This result has no output to mark.")
        await run_in_threadpool(self._store.mark, request.path_params["run"], result, correct)
        return _json({"correct": correct})

    def controls(self, request: Request) -> Response:
        dataset = controls_from_marks(request.path_params["run"], self._store.database.folder)
        return _download("controls.yaml", partial(dataset.to_file, schema_path=None))

    def report(self, request: Request) -> Response:
        def stored(run: str) -> Run:
            return self._store.info(run), self._store.results(run)

        earlier = request.query_params.get("baseline")
        baseline = stored(earlier) if earlier else None
        return _download("report.html", partial(export, *stored(request.path_params["run"]), baseline=baseline))


def _asset_route(path: Path) -> Route:
    """A route for each file, so that no path is ever made from a request."""
    media_type = _MEDIA_TYPES[path.suffix]
    return Route(f"/assets/{path.name}", lambda _: Response(path.read_bytes(), media_type=media_type))


def _explain(_: Request, error: Exception) -> Response:
    return PlainTextResponse(Cleaner().plain(str(error)), 400)


def create_app(store: RunStore) -> Starlette:
    api = _Api(store)
    of_a_run = [
        Route("/pulse", api.pulse),
        Route("/rows", api.rows),
        Route("/results/{position:int}", api.detail),
        Route("/results/{position:int}/mark", api.mark, methods=["PUT"]),
        Route("/search", api.search),
        Route("/charts", api.charts),
        Route("/comparison", api.comparison),
        Route("/marks", api.marks),
        Route("/controls.yaml", api.controls),
        Route("/report.html", api.report),
    ]
    routes = [
        Route("/", lambda _: HTMLResponse(viewer_shell())),
        *(_asset_route(path) for path in ASSETS.iterdir() if path.suffix in _MEDIA_TYPES),
        Route("/api/runs", api.runs),
        Route("/api/runs/{run}", api.overview),
        Mount("/api/runs/{run}", routes=of_a_run),
    ]
    return Starlette(
        routes=routes, middleware=[Middleware(OwnPageOnly)], exception_handlers={TypedEvalsError: _explain}
    )
