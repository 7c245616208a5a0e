"""What an HTTP provider needs before it may call: a token that must be fetched, and certificates."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from typed_evals.core.errors import ProviderError
from typed_evals.core.loop import in_thread
from typed_evals.core.secrets import register_secret
from typed_evals.models.hosting import Caller
from typed_evals.models.settings import Policy
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.scripts import load_script

if TYPE_CHECKING:
    import ssl

_NEEDS = {
    "bearer": ("token",),
    "basic": ("username", "password"),
    "api_key": ("keyName", "value"),
    "oauth": ("tokenUrl",),
    "file": ("path",),
}
_OAUTH_FIELDS = {
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "username": "username",
    "password": "password",
}
_RENEW_EARLY = 60


class Tokens:
    """The `token` variable of `auth: {type: oauth}` and `auth: {type: file}`, fetched again before it expires."""

    def __init__(self, project: Project, auth: Mapping[str, Any], where: Where, policy: Policy) -> None:
        self._project, self._auth, self._policy = project, auth, policy
        if auth.get("type") not in _NEEDS:
            raise where.error(f"The `type` of `auth` is one of: {', '.join(_NEEDS)}.")
        if missing := [key for key in _NEEDS[auth["type"]] if auth.get(key) is None]:
            raise where.error(f"This kind of `auth` needs `{missing[0]}`.")
        self.is_fetched = auth["type"] in ("oauth", "file")
        self.script = load_script(project, auth["path"], where, "get_auth") if auth["type"] == "file" else None
        self._token, self._expires = "", 0.0

    async def current(self, variables: Mapping[str, Any]) -> str:
        import anyio

        async with Caller.here().loop.resource(self, anyio.Lock):
            if time.time() >= self._expires - _RENEW_EARLY:
                token, self._expires = await self._fetch(variables)
                if not token or not isinstance(token, str):
                    self._expires = 0.0
                    raise ProviderError("The provider's `auth` gave no token.")
                register_secret(token)
                self._token = token
            return self._token

    async def _fetch(self, variables: Mapping[str, Any]) -> tuple[Any, float]:
        from typed_evals.models.web import fetch, read_object

        if self.script is not None:
            given = await in_thread(self.script.call_sync, {"vars": variables})
            given = given if isinstance(given, dict) else {}
            return given.get("token"), _number(given, "expiration", math.inf) / 1000
        auth = self._project.templates.render_data(dict(self._auth), variables)
        form = {"grant_type": auth.get("grantType", "client_credentials")}
        form |= {field: auth[key] for key, field in _OAUTH_FIELDS.items() if auth.get(key)}
        if scopes := auth.get("scopes"):
            form["scope"] = scopes if isinstance(scopes, str) else " ".join(scopes)
        headers = {"content-type": "application/x-www-form-urlencoded"}
        given, _ = await fetch("POST", auth["tokenUrl"], headers, urlencode(form).encode(), read_object, self._policy)
        return given.get("access_token"), time.time() + _number(given, "expires_in", 3600)


def _number(given: Mapping[str, Any], key: str, default: float) -> float:
    try:
        return float(given.get(key) or default)
    except (TypeError, ValueError):
        raise ProviderError(f"The provider's `auth` gave an `{key}` that is no number: {given[key]!r}.") from None


def tls_context(project: Project, tls: Mapping[str, Any], where: Where) -> ssl.SSLContext:
    import ssl

    import httpx

    register_secret(tls.get("passphrase"))
    paths = {key: project.path(tls[key], where / key) for key in ("caPath", "certPath", "keyPath") if tls.get(key)}
    try:
        if tls.get("rejectUnauthorized") is not False and (tls.get("ca") or "caPath" in paths):
            authorities = "\n".join(tls["ca"]) if isinstance(tls.get("ca"), list) else tls.get("ca")
            context = ssl.create_default_context(cafile=paths.get("caPath"), cadata=authorities)
        else:
            context = httpx.create_ssl_context(verify=tls.get("rejectUnauthorized") is not False)
        if "certPath" in paths:
            # With no passphrase at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(paths["certPath"], paths.get("keyPath"), tls.get("passphrase") or "")
    except OSError as error:
        raise where.error(f"These certificates cannot be used: {error}") from None
    return context
