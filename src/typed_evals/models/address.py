"""Where a model's requests go, and with which key."""

import base64
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

from typed_evals.core.errors import SetupError
from typed_evals.core.secrets import register_secret
from typed_evals.models.vendors import ModelId, Vendor

_SECRET_NAME = re.compile(
    r"authori[sz]ation|authentic|(^|[-_])auth([-_]|$)|(?<!idempotency.)key$|token$|secret|passw|cookie|credential"
    r"|signature|^sig$",
    re.IGNORECASE,
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    """Names are in lower case."""
    base: str
    """Without credentials or query, so that it can be shown."""
    key_hint: str = ""
    """Said when the key is refused."""

    @functools.cached_property
    def identity(self) -> tuple[str, ...]:
        """Requests that share this share a rate limit, and a key that may die."""
        return (self.base, *(value for name, value in self.headers.items() if is_secret_name(name)))


@functools.lru_cache(maxsize=256)
def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def split_url(url: Any) -> SplitResult:
    """Raises `SetupError` unless it is a web address."""
    try:
        parts: SplitResult = urlsplit(url.strip())
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc
    except (ValueError, AttributeError):
        is_usable = False
    if not is_usable:
        shown = re.sub(r"[^/]*@|\?.*", "", str(url))
        raise SetupError(f"{shown!r} is no web address. One looks like 'http://localhost:8000/v1'.")
    return parts


def register_credentials(url: str) -> None:
    """Those in its query or before its host."""
    for name, value in re.findall(r"[?&]([^=&]+)=([^&{]+)", url):
        if is_secret_name(name) or name == "code":
            register_secret(value)
            register_secret(unquote(value))
    if found := re.match(r"\w+://[^/:]*:([^/]+)@", url):
        register_secret(found[1])


def origin_of(parts: SplitResult) -> str:
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def base_of(url: str) -> str:
    parts = split_url(url)
    return origin_of(parts) + parts.path.rstrip("/")


def checked_headers(headers: Mapping[str, Any], url: SplitResult) -> dict[str, str]:
    """With the URL's own credentials, if it has any. Secrets among them are registered."""
    checked = {}
    if url.username is not None:
        pair = f"{unquote(url.username)}:{unquote(url.password or '')}"
        headers = {"authorization": f"Basic {base64.b64encode(pair.encode()).decode()}", **headers}
    for name, given in headers.items():
        value = str(given).strip()
        if is_secret_name(name):
            register_secret(value)
        if not _HEADER_NAME.fullmatch(name) or _CONTROL.search(value) or not value.isascii():
            raise SetupError(f"The header {name!r} holds a line break or a character that is not ASCII.")
        checked[name.lower()] = value
    return checked


def url_from_environment(vendor: Vendor, environment: Mapping[str, str]) -> str | None:
    for name in vendor.url_variables:
        if value := environment.get(name, "").strip():
            return url_of_host(vendor, value) if name.endswith("_HOST") else value
    return None


def url_of_host(vendor: Vendor, host: str) -> str:
    url = host.rstrip("/") if "://" in host else f"https://{host.rstrip('/')}"
    return f"{url}/v1" if vendor.name in ("openai", "mistral") else url


def key_variable_of(vendor: Vendor, environment: Mapping[str, str]) -> str | None:
    return next((name for name in vendor.key_variables if environment.get(name, "").strip()), None)


def locate(model: ModelId, options: Mapping[str, Any], environment: Mapping[str, str]) -> Address:
    """A key in the environment goes only to the address that the environment gives, or else to the vendor's own."""
    vendor = model.vendor
    home = url_from_environment(vendor, environment) or vendor.base_url
    if (url := options.get("base_url", home)) is None:
        raise SetupError(f"Azure needs its resource's address. Set {vendor.url_variables[-1]}, or pass `base_url=`.")
    parts, base = split_url(url), base_of(url)
    register_credentials(url)
    key, hint, headers = options.get("api_key"), "", {}
    if key is None and (variable := key_variable_of(vendor, environment)):
        if home and base == base_of(home):
            key, hint = environment[variable], f"The key came from {variable}."
            headers = _account_headers(vendor, variable, environment)
        else:
            hint = f"No key was sent: {variable} does not go to a `base_url` unless you pass it as `api_key=`."
    if key and (key := key.strip()) and "Authorization" not in headers:
        register_secret(key)
        headers[vendor.key_header] = f"Bearer {key}" if vendor.key_header == "Authorization" else key
    version = options.get("api_version", vendor.api_version)
    if vendor.name == "anthropic":
        headers["anthropic-version"] = version
    headers = checked_headers({"content-type": "application/json", **headers, **options.get("headers", {})}, parts)
    if (
        (base == vendor.base_url or vendor.name == "azure")
        and not vendor.is_local
        and not any(map(is_secret_name, headers))
    ):
        raise SetupError(f"{vendor.name}:{model.name} needs a key. Set {vendor.key_variables[0]}, or pass `api_key=`.")
    return Address(_url(model, base, parts.query, version), headers, base, hint)


def _account_headers(vendor: Vendor, variable: str, environment: Mapping[str, str]) -> dict[str, str]:
    if variable == "ANTHROPIC_AUTH_TOKEN":
        return {"Authorization": f"Bearer {environment[variable].strip()}"}
    names = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}
    return {names[name]: environment[name] for name in names if vendor.name == "openai" and environment.get(name)}


def _url(model: ModelId, base: str, query: str, version: str) -> str:
    name = quote(model.name, safe="")
    path = model.vendor.wires[model.api].path.format(model=name, version=version)
    if model.vendor.name == "azure" and not base.endswith("/openai/v1"):
        base = base.removesuffix("/openai")
        if model.api == "responses":
            path = f"openai/v1/{path}"
        else:
            path = f"openai/deployments/{name}/{path}"
            query = urlencode({"api-version": version, **dict(parse_qsl(query))})
    return f"{base}/{path}?{query}" if query else f"{base}/{path}"
