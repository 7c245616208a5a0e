"""The HTTP provider, with which a config calls the user's own app."""

from __future__ import annotations

import re
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from typed_evals.core.errors import ProviderError, SetupError
from typed_evals.core.loop import in_thread
from typed_evals.core.scope import RunScope, current_recorder
from typed_evals.core.values import preview
from typed_evals.models.address import is_secret_name
from typed_evals.models.faults import fault_of, json_of
from typed_evals.models.traffic import Response as HttpResponse
from typed_evals.promptfoo.exchange import Provider, Request, Response, read_response
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.providers.entries import ProviderEntry
from typed_evals.promptfoo.providers.http_access import Tokens, tls_context
from typed_evals.promptfoo.providers.http_request import RequestTemplate
from typed_evals.promptfoo.providers.policy import policy_of
from typed_evals.promptfoo.scripts import Script, inline_script, is_script_reference, load_script
from typed_evals.promptfoo.templating import TemplateError
from typed_evals.promptfoo.templating.values import to_js_json
from typed_evals.promptfoo.validation import Keys, check_keys, expect

if TYPE_CHECKING:
    import ssl

_PARAMETERS = {
    "transformRequest": ("prompt", "vars", "context"),
    "transformResponse": ("json", "text", "context"),
    "validateStatus": ("status",),
    "sessionParser": ("data",),
}
_KEYS = Keys(
    frozenset(_PARAMETERS)
    | {"url", "method", "headers", "queryParams", "body", "request", "useHttps", "responseParser", "auth", "tls"}
    | {"maxRetries", "tools", "tool_choice", "tokenEstimation", "stateful", "sessionSource"},
    {"transform": "Did you mean `transformResponse`?", "params": "Did you mean `queryParams`?"},
)
_UNSUPPORTED = ("multipart", "session", "signatureAuth", "transformToolsFormat")
_TLS_KEYS = ("ca", "caPath", "certPath", "keyPath", "passphrase", "rejectUnauthorized")
_GIVEN_TO_A_GRADER = "input output outputs completion rubric criteria ideal steps maxScore".split()
_ALWAYS_DEFINED = {"sessionId": "", "evaluationId": ""}
_PATH = re.compile(r"json((?:\??\.[A-Za-z_]\w*|\[\d+\])+)")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_RETRIED = (408, 429, 502, 503, 504)
"""A 500 is the app's own crash, and its request may have had effects."""


class HttpProvider(Provider):
    """Its answers are never cached: the app is what is being tested."""

    def __init__(self, project: Project, entry: ProviderEntry) -> None:
        self._project, self.id = project, entry.id
        where = self._where = entry.where / "config"
        self._is_webhook = entry.id.startswith("webhook:")
        config = self.config = project.with_files(entry.config, where)
        if self._is_webhook:
            body = {"prompt": "{{prompt}}"}
            config = {"url": entry.id.removeprefix("webhook:"), "method": "POST", "body": body}
        self._check_keys(config)
        if not config.get("transformResponse"):
            config = {**config, "transformResponse": config.get("responseParser")}
        self._scripts = {key: self._script(key, config[key]) for key in _PARAMETERS if config.get(key)}
        # The usual transform is a path into the reply, which needs no JavaScript.
        path = _PATH.fullmatch(str(config["transformResponse"]).strip())
        self._path = [int(step) if step.isdecimal() else step for step in re.findall(r"\w+", path[1])] if path else None
        try:
            self._policy = policy_of(project, config)
            url = expect(config.get("url"), str, where / "url", "text") or entry.id
            self._template = RequestTemplate(project, config, url, where)
        except SetupError as error:
            raise (error if type(error) is not SetupError else where.error(str(error))) from None
        self._tokens = Tokens(project, config["auth"], where / "auth", self._policy) if config.get("auth") else None
        self._tls: ssl.SSLContext | None = None
        self._tools = {key: to_js_json(config[key]) for key in ("tools", "tool_choice") if key in config}
        self._accepted: dict[int, bool] = {}

    def prepare_run(self, scope: RunScope) -> None:
        scripts = [script for key, script in self._scripts.items() if not (key == "transformResponse" and self._path)]
        for script in filter(None, (*scripts, self._tokens.script if self._tokens else None)):
            script.prepare()
        if self.config.get("tls") and not self._is_webhook:
            self._tls = tls_context(self._project, self.config["tls"], self._where / "tls")
        self._require_variables()

    async def call(self, request: Request) -> Response:
        from typed_evals.models.web import fetch

        variables = {**_ALWAYS_DEFINED, **request.variables, **self._tools, "prompt": request.prompt}
        if self._tokens is not None and self._tokens.is_fetched:
            variables["token"] = await self._tokens.current(variables)
        prompt = request.prompt
        if transform := self._scripts.get("transformRequest"):
            context = {"vars": request.variables, "prompt": {"raw": request.prompt, "label": request.prompt_label}}
            if (prompt := await in_thread(transform.call_sync, prompt, variables, context)) is None:
                raise ProviderError("`transformRequest` gave no value. Code of several lines needs a `return`.")
        sent = self._template.render(variables, prompt)
        if (recorder := current_recorder.get()) and (parent := recorder.attributes.get("traceparent")):
            sent.headers["traceparent"] = parent
        if self._is_webhook:
            sent = sent._replace(content=to_js_json({"prompt": prompt, "config": self.config}).encode())
        reply, latency = await fetch(*sent, self._read, self._policy, self._tls)
        response = await self._to_response(reply)
        response.latency_ms = latency * 1000
        return response

    def __fingerprint__(self) -> object:
        sent = {key: value for key, value in self.config.items() if key not in ("auth", "tls", "maxRetries", "headers")}
        headers = {
            name: value for name, value in (self.config.get("headers") or {}).items() if not is_secret_name(name)
        }
        return [self.id, sent, headers, self._scripts]

    def _check_keys(self, config: dict[str, Any]) -> None:
        tls = expect(config.get("tls"), dict, self._where / "tls", "a mapping") or {}
        unsupported = [key for key in _UNSUPPORTED if config.get(key)] + [
            f"tls.{key}" for key in tls if key not in _TLS_KEYS
        ]
        if unsupported:
            raise self._where.error(
                f"`{unsupported[0]}` is not supported. A Python or JavaScript provider can do that job."
            )
        if not (config.get("url") or config.get("request") or "://" in self.id):
            raise self._where.error("An HTTP provider needs a `url`.")
        check_keys(self._project, config, self._where, _KEYS)

    def _script(self, key: str, source: Any) -> Script:
        where = self._where / key
        if is_script_reference(expect(source, str, where, "JavaScript, or `file://` a script")):
            return load_script(self._project, source, where, "get_transform")
        return inline_script(self._project, "javascript", source, _PARAMETERS[key], where)

    def _require_variables(self) -> None:
        """A name that no test defines is a mistake in the config, and not an error of each row."""
        known = {"prompt", "token", *_ALWAYS_DEFINED, *self._tools}
        if self not in self._project.providers.values():
            known.update(_GIVEN_TO_A_GRADER)
        for test in self._project.tests.values():
            if test.late_variables is None:
                return
            known.update(test.variables, test.late_variables)
        try:
            for template in self._template.templates.values():
                template.require(known)
        except TemplateError as error:
            raise self._where.error(str(error)) from None

    def _read(self, reply: HttpResponse) -> HttpResponse:
        status = reply.status
        if status not in self._accepted:
            validate = self._scripts.get("validateStatus")
            self._accepted[status] = bool(validate.call_sync(status)) if validate else reply.is_success
        if not self._accepted[status]:
            fault = fault_of(reply)
            # Tests may differ in the credentials that they send, so one refusal says nothing of the others.
            fault.stops, fault.may_retry = None, status in _RETRIED
            raise fault
        return reply

    async def _to_response(self, reply: HttpResponse) -> Response:
        data = json_of(reply)
        headers = {name: value for name, value in reply.headers.items() if not is_secret_name(name)}
        http = {"status": reply.status, "statusText": _PHRASES.get(reply.status, ""), "headers": headers}
        given = await self._output(reply, data, http)
        if given.get("error"):
            raise ProviderError(f"{self.id} reported an error: {preview(given['error'], 600)}")
        if given.get("output") is None:
            source = "`transformResponse`" if "transformResponse" in self._scripts else "The reply"
            raise ProviderError(f"{source} gave no output. The reply was: {preview(reply.text, 600)}")
        response = read_response(given, self.id)
        response.metadata = {"http": http, **(response.metadata or {})}
        if parser := self._scripts.get("sessionParser"):
            found = {"headers": dict(reply.headers), "body": reply.text if data is None else data}
            response.session_id = response.session_id or await in_thread(parser.call_sync, found) or None
        return response

    async def _output(self, reply: HttpResponse, data: Any, http: dict[str, Any]) -> dict[str, Any]:
        """With `output` or `error`, and whatever else a transform reports."""
        if self._is_webhook:
            return data if isinstance(data, dict) else {}
        if "transformResponse" not in self._scripts:
            return {"output": reply.text if data is None else data}
        if self._path is None or (value := _follow(self._path, data)) is None:
            context = {"response": {**http, "headers": dict(reply.headers), "data": reply.text}}
            value = await in_thread(self._scripts["transformResponse"].call_sync, data, reply.text, context)
        return (
            value if isinstance(value, dict) and not value.keys().isdisjoint(("output", "error")) else {"output": value}
        )


def _follow(path: list[str | int], data: Any) -> Any:
    for step in path:
        if type(data) is list and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            data = data.get(step) if type(data) is dict else None
    return data
