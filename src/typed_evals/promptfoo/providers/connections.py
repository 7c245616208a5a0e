"""The address and key of a model provider, as promptfoo finds them in its config and the environment."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from typed_evals.models.address import is_secret_name, key_variable_of, url_from_environment, url_of_host
from typed_evals.models.settings import ModelOptions
from typed_evals.models.vendors import Vendor
from typed_evals.promptfoo.templating import to_js_text


@dataclass(frozen=True)
class Connection:
    vendor: Vendor
    url: str | None
    has_own_url: bool
    key: str = field(repr=False)
    key_variable: str | None
    """Where the key is looked for; `None` if the config gives it, or says that there is none."""
    headers: Mapping[str, str] = field(repr=False)

    @property
    def is_direct(self) -> bool:
        return self.url == self.vendor.base_url

    @property
    def is_local(self) -> bool:
        """On this machine or its private network."""
        try:
            host = urlsplit(self.url or "").hostname or ""
            is_private_name = "." not in host or host.endswith((".local", ".localhost", ".internal", ".lan"))
            return (is_private_name and ":" not in host) or ipaddress.ip_address(host).is_private
        except ValueError:
            return False

    def sends(self, key: str) -> bool:
        return bool(key) and (key == self.key or any(key in value.split() for value in self.headers.values()))

    def missing(self) -> str | None:
        """What must be set before it can be called."""
        if self.url is None:
            return "an address. Set `apiHost` or `apiBaseUrl` in its config, or AZURE_API_HOST"
        is_named = self.key_variable not in (None, *self.vendor.key_variables)
        is_required = (self.is_direct and not self.vendor.is_local) or self.vendor.name == "azure" or is_named
        if is_required and not self.key and not any(map(is_secret_name, self.headers)):
            return f"a key. Set {self.key_variable or self.vendor.key_variables[0]}, or `apiKey` in its config"
        return None

    def options(self) -> ModelOptions:
        if self.key_variable == "ANTHROPIC_AUTH_TOKEN":
            headers = {"Authorization": f"Bearer {self.key}", **self.headers}
            return {"base_url": self.url, "api_key": "", "headers": headers}
        return {"base_url": self.url, "api_key": self.key, "headers": self.headers}


def vendor_key(vendor: Vendor, env: Mapping[str, str]) -> str:
    return env.get(key_variable_of(vendor, env) or "", "").strip()


def connection_of(vendor: Vendor, config: Mapping[str, Any], env: Mapping[str, str]) -> Connection:
    own_url = url_of_host(vendor, str(config["apiHost"])) if config.get("apiHost") else config.get("apiBaseUrl")
    url = own_url or url_from_environment(vendor, env) or vendor.base_url
    if url and vendor.name == "azure":
        url = url_of_host(vendor, str(url))
    key, variable = to_js_text(config.get("apiKey")), None
    is_keyless = own_url and (config.get("apiKeyRequired") is False or config.get("useDefaultApiKey") is False)
    if not key and (config.get("apiKeyEnvar") or not is_keyless):
        variable = str(config.get("apiKeyEnvar") or key_variable_of(vendor, env) or vendor.key_variables[0])
        key = env.get(variable, "")
        variable = variable if key or config.get("apiKeyRequired") is not False else None
    headers = {str(name): to_js_text(value) for name, value in (config.get("headers") or {}).items()}
    if vendor.name == "openai" and (organization := config.get("organization") or env.get("OPENAI_ORGANIZATION")):
        headers = {"OpenAI-Organization": str(organization), **headers}
    if vendor.name == "anthropic" and (features := config.get("beta")):
        headers = {"anthropic-beta": to_js_text(features), **headers}
    return Connection(vendor, url and str(url).strip().rstrip("/"), bool(own_url), key.strip(), variable, headers)
