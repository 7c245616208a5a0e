"""The request that an HTTP provider's config describes."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode

from typed_evals.core.errors import FormatError
from typed_evals.core.secrets import register_secret
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import encodable
from typed_evals.models.address import is_secret_name, register_credentials, split_url
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.providers.http_templates import embedded, fill_form, fill_json, fill_url
from typed_evals.promptfoo.templating import Template
from typed_evals.promptfoo.templating.template import map_text
from typed_evals.promptfoo.templating.values import to_js_json, to_js_text
from typed_evals.promptfoo.validation import expect

_REQUEST_LINE = re.compile(r"(\S+) +(.+?)(?: +HTTP/[\d.]+)?\s*")
_FORM = "application/x-www-form-urlencoded"


class Rendered(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    content: bytes


class RequestTemplate:
    def __init__(self, project: Project, config: Mapping[str, Any], url: str, where: Where) -> None:
        self._project, self._where = project, where
        self.templates: dict[str, Template] = {}
        if config.get("request"):
            config = {**config, **_read_raw(config, url, where / "request")}
            url = config["url"]
        if "{" not in url:
            split_url(url)
        register_credentials(url)
        self._url = self._compile(url)
        self._method = self._compile(to_js_text(config.get("method") or "GET"))
        headers = expect(config.get("headers"), dict, where / "headers", "a mapping") or {}
        query = expect(config.get("queryParams"), dict, where / "queryParams", "a mapping") or {}
        self._headers = {name.lower(): self._compile(to_js_text(value)) for name, value in headers.items()}
        self._query = {name: self._compile(to_js_text(value)) for name, value in query.items()}
        self._auth = expect(config.get("auth"), dict, where / "auth", "a mapping") or {}
        self._body = expect(config.get("body"), (dict, list, str), where / "body", "a mapping, a list or text")
        declared = self._headers["content-type"].source.lower() if "content-type" in self._headers else None
        self._kind = declared or (_FORM if isinstance(self._body, str) else "application/json")
        if isinstance(self._body, dict | list) and "json" not in self._kind and _FORM not in self._kind:
            raise (where / "body").error(f"Under the content type {self._kind}, the body must be text.")
        if isinstance(self._body, str) and "json" in self._kind:
            with suppress(FormatError):
                self._body = data if isinstance(data := parse_json(self._body), dict | list) else self._body
        if self._body and self._method.source.upper() == "GET":
            project.warn(where / "body", "A GET request has no body, so `body` is not sent. Set `method: POST`.")
        map_text(self._body, self._compile)
        _register_secrets([headers, query, self._body, self._auth, {"key": self._auth.get("value")}])

    def _compile(self, source: str) -> Template:
        return self.templates.setdefault(source, self._project.template(source, self._where))

    def render(self, variables: dict[str, Any], prompt: Any) -> Rendered:
        """`prompt` is what `transformRequest` made of it, which only the body sees."""
        method, url = self._method.render(variables).upper(), fill_url(self._url, variables).strip()
        headers = {name: template.render(variables) for name, template in self._headers.items()}
        query = {name: template.render(variables) for name, template in self._query.items()}
        if self._auth:
            self._authorise(self._project.templates.render_data(self._auth, variables), variables, headers, query)
        if query:
            url += ("&" if "?" in url else "?") + urlencode(query, errors="replace")
        has_body = method not in ("GET", "HEAD") and (self._body is not None or isinstance(prompt, dict))
        if not has_body:
            return Rendered(method, url, headers, b"")
        headers.setdefault("content-type", self._kind)
        return Rendered(method, url, headers, encodable(self._content(variables, prompt)).encode())

    def _content(self, variables: dict[str, Any], prompt: Any) -> str:
        is_json, is_fields = "json" in self._kind, isinstance(prompt, dict)
        if not (is_json and is_fields) and prompt is not variables["prompt"]:
            variables = {**variables, "prompt": prompt}
        if isinstance(self._body, str) and not (is_json and is_fields):
            template = self.templates[self._body]
            if is_json:
                return fill_json(template, variables)
            return fill_form(template, variables) if _FORM in self._kind else template.render(variables)
        if not is_json:
            return urlencode(self._project.templates.render_data(self._body, variables), doseq=True, errors="replace")
        body = map_text(self._body, lambda text: embedded(self.templates[text].render(variables)))
        return to_js_json({**(body if isinstance(body, dict) else {}), **prompt} if is_fields else body)

    @staticmethod
    def _authorise(
        auth: dict[str, Any], variables: Mapping[str, Any], headers: dict[str, str], query: dict[str, str]
    ) -> None:
        kind = auth.get("type")
        if kind in ("bearer", "oauth"):
            headers["authorization"] = f"Bearer {auth['token'] if kind == 'bearer' else variables['token']}"
        elif kind == "basic":
            pair = f"{auth['username']}:{auth['password']}".encode()
            headers["authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        elif kind == "api_key" and auth.get("placement") == "query":
            query[auth["keyName"]] = auth["value"]
        elif kind == "api_key":
            headers[auth["keyName"].lower()] = auth["value"]


def _read_raw(config: Mapping[str, Any], url: str, where: Where) -> dict[str, Any]:
    """A request written out as HTTP. It is split before it is filled, so that no value can add a header."""
    text = expect(config["request"], str, where, "the text of an HTTP request").strip().replace("\r\n", "\n")
    head, _, body = text.partition("\n\n")
    first, *lines = head.split("\n")
    headers = {name.strip().lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    found = _REQUEST_LINE.fullmatch(first)
    if not found or not all(":" in line for line in lines) or not ("host" in headers or "://" in found[2]):
        raise where.error(
            "A request has a line like `POST /chat HTTP/1.1`, headers with `Host`, a blank line and a body."
        )
    scheme, host = "https" if url.startswith("https") or config.get("useHttps") else "http", headers.pop("host", "")
    for name in ("content-length", "accept-encoding", "connection"):
        headers.pop(name, None)
    if body:
        headers.setdefault("content-type", "text/plain;charset=UTF-8")
    target = found[2] if found[2].startswith(("http://", "https://")) else f"{scheme}://{host}{found[2]}"
    return {"method": found[1], "url": target, "headers": headers, "body": body.strip() or None, "queryParams": None}


def _register_secrets(data: Any) -> None:
    """Those that the config spells out. What a test's variables put in their place is that test's data."""
    for name, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        if isinstance(value, str) and is_secret_name(str(name)) and "{{" not in value:
            register_secret(value)
        _register_secrets(value)
