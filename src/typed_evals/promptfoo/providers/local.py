"""The providers that need no network: `echo`, scripts and programs."""

import inspect
from collections.abc import Awaitable
from typing import Any

from typed_evals.core.errors import ProviderError
from typed_evals.core.scope import RunScope, current_recorder
from typed_evals.core.values import clip, preview, to_text
from typed_evals.promptfoo.commands import Command, split_command
from typed_evals.promptfoo.exchange import Provider, Request, Response, read_response
from typed_evals.promptfoo.project import Project, is_javascript
from typed_evals.promptfoo.providers.entries import ProviderEntry
from typed_evals.promptfoo.templating import to_js_json


class Echo(Provider):
    def __init__(self, entry: ProviderEntry) -> None:
        self.id, self.config = entry.id, entry.config

    def __fingerprint__(self) -> str:
        return self.id

    def call(self, request: Request) -> Response:
        return Response(request.prompt, cost=0)

    def estimate_cost(self, request: Request) -> float:
        return 0.0


class _UsersProvider(Provider):
    def __init__(self, project: Project, entry: ProviderEntry, *, loads_files: bool = False) -> None:
        self.id, self.config = entry.id, entry.config
        if loads_files:
            self.config = project.with_files(entry.config, entry.where / "config", if_present=True)
        label = {"label": entry.label} if entry.label else {}
        self._options = {"id": entry.id, **label, "config": {**self.config, "basePath": str(project.folder)}}

    def _context(self, request: Request) -> dict[str, Any]:
        recorder = current_recorder.get()
        traceparent = recorder.attributes.get("traceparent") if recorder else None
        return {
            **({"traceparent": traceparent} if traceparent else {}),
            "vars": request.variables,
            "prompt": {"raw": request.prompt_source, "label": request.prompt_label, "config": request.settings},
            "test": request.test.as_data() if request.test else {},
            "repeatIndex": recorder.repeat if recorder else 0,
        }


class ScriptProvider(_UsersProvider):
    """`call_api` in Python or Ruby; `callApi`, or a plain function, in JavaScript."""

    def __init__(self, project: Project, entry: ProviderEntry, reference: str) -> None:
        from typed_evals.promptfoo.scripts import load_script

        self._takes_options = not is_javascript(reference)
        # promptfoo hands JavaScript and programs a `file://` as it was written, so they read it themselves.
        super().__init__(project, entry, loads_files=self._takes_options)
        self._script = load_script(
            project,
            reference,
            entry.where,
            "call_api",
            python=self.config.get("pythonExecutable"),
            method=None if self._takes_options else "callApi",
            construct=() if self._takes_options else [self._options],
            timeout=project.timeout,
        )

    def __fingerprint__(self) -> Any:
        return self._script, self.config

    def prepare_run(self, scope: RunScope) -> None:
        self._script.prepare()

    def call(self, request: Request) -> Response | Awaitable[Response]:
        options = (self._options,) if self._takes_options else ()
        returned = self._script(request.prompt, *options, self._context(request))
        return self._read_later(returned) if inspect.isawaitable(returned) else self._read(returned)

    async def _read_later(self, returned: Awaitable[Any]) -> Response:
        return self._read(await returned)

    def _read(self, returned: Any) -> Response:
        if not isinstance(returned, dict):
            raise ProviderError(f'{self.id} must return an object with "output" or "error", not {preview(returned)}.')
        error = returned.get("error")
        # `str(TimeoutError())` is empty, and so is the `error` of many a success: the output tells them apart.
        if error or (error == "" and returned.get("output") in (None, "")):
            raise ProviderError(to_text(error) or f"{self.id} reported an error with no message.")
        return read_response(returned, self.id)


class ExecProvider(_UsersProvider):
    def __init__(self, project: Project, entry: ProviderEntry) -> None:
        super().__init__(project, entry)
        self._command = Command(project, split_command(entry.id.removeprefix("exec:")), entry.where, entry.env)

    def __fingerprint__(self) -> Any:
        return self._command, self.config

    def prepare_run(self, scope: RunScope) -> None:
        self._command.prepare()

    def call(self, request: Request) -> Response:
        out, err = self._command.run(request.prompt, to_js_json(self._options), to_js_json(self._context(request)))
        return Response(out, metadata={"stderr": clip(err, 4000)} if err else None)
