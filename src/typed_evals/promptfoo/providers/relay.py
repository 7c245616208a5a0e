"""Which model grades, and where it is reached. A key goes only to the endpoint that it was configured for."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from typed_evals.core.errors import DatasetError
from typed_evals.core.scope import RunScope
from typed_evals.models.address import base_of
from typed_evals.models.vendors import VENDORS, Vendor, vendor_of
from typed_evals.promptfoo.exchange import Provider, Request, Response
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.providers.connections import Connection, connection_of, vendor_key
from typed_evals.promptfoo.providers.entries import ProviderEntry, read_entries
from typed_evals.promptfoo.templating.values import to_js_json

if TYPE_CHECKING:
    from typed_evals.promptfoo.providers.model_ids import ModelProvider

_DEFAULTS = {
    "text": {"openai": "chat:gpt-6-sol", "anthropic": "messages:claude-sonnet-5", "google": "gemini-3.8-flash"},
    "embedding": {"openai": "embedding:text-embedding-3-large", "google": "embedding:gemini-embedding-001"},
}
_HOW_TO_NAME = {
    "text": "Name one with `--grader`, or as `defaultTest.options.provider`.",
    "embedding": "Name one as the assertion's `provider`, or as `defaultTest.options.provider.embedding`.",
}
_PURPOSES = frozenset({"text", "embedding", "moderation", "classification"})
_OPENAI_PATHS = ("/chat/completions", "/responses", "/completions", "/embeddings")


class Relays:
    """The addresses to which one project sends keys, and the judges that follow them."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._seen = [found for entry in project.entries if (found := _connection_in(entry))]
        self._followers: list[tuple[ModelProvider, Where]] = []

    @classmethod
    def of(cls, project: Project) -> Relays:
        return project.shared("relays", lambda: cls(project))

    def notice(self, provider: ModelProvider) -> None:
        """A test's own provider or another judge may name a relay after earlier judges were settled."""
        if self._has_own_url(provider.connection) and provider.connection not in self._seen:
            self._seen.append(provider.connection)
            for judge, where in self._followers:
                self._settle(judge, where)

    def adopt(self, judge: ModelProvider, where: Where) -> None:
        """Send the judge to its vendor's relay, unless it has an address or a key of its own."""
        own = judge.connection
        if not self._has_own_url(own) and own.sends(vendor_key(own.vendor, self._project.env)):
            self._followers.append((judge, where))
            self._settle(judge, where)

    def _has_own_url(self, connection: Connection) -> bool:
        """From its config, or from its own `env`."""
        return connection.has_own_url or connection.url != connection_of(connection.vendor, {}, self._project.env).url

    def _settle(self, judge: ModelProvider, where: Where) -> None:
        vendor = judge.connection.vendor
        relays = {each.url: each for each in self._seen if self._is_relay_of(each, vendor)}
        if len(relays) > 1 or any(each.vendor.wires is not vendor.wires for each in relays.values()):
            raise where.error(
                f"This config sends {vendor.key_variables[0]} to {' and '.join(base_of(url or '') for url in relays)}."
                f" Which address should the judge {judge.id} use? Give it an `apiBaseUrl` of its own."
            )
        for relay in relays.values():
            note = f"The judge {judge.id} is called at {base_of(relay.url or '')}, where this config sends its key."
            if note not in self._project.notes:
                self._project.notes.append(note)
            judge.connection = replace(
                judge.connection, url=relay.url, headers={**relay.headers, **judge.connection.headers}
            )

    def _is_relay_of(self, seen: Connection, vendor: Vendor) -> bool:
        key = vendor_key(vendor, self._project.env)
        # Another vendor's variable may hold the same key, for an address of its own.
        is_others = seen.vendor.name != vendor.name and seen.key_variable in seen.vendor.key_variables
        return seen.sends(key) and not is_others and seen.url not in (None, vendor.base_url)


def _connection_in(entry: ProviderEntry) -> Connection | None:
    """Also for an HTTP provider that calls a model's API by hand."""
    config = entry.config if isinstance(entry.config.get("headers") or {}, dict) else {}
    if vendor := vendor_of(entry.id):
        return connection_of(vendor, config, entry.env)
    url = str(config.get("url", entry.id)).partition("?")[0]
    keys = {name: value for name, value in (config.get("headers") or {}).items() if "{{" not in str(value)}
    for name, endings in (("openai", _OPENAI_PATHS), ("anthropic", ("/v1/messages",))):
        if ending := next((ending for ending in endings if url.endswith(ending)), None):
            by_hand = {"apiBaseUrl": url.removesuffix(ending), "apiKeyRequired": False, "headers": keys}
            return connection_of(VENDORS[name], by_hand, entry.env)
    return None


class _NoJudge(Provider):
    """Stands in until the run begins, since a config must be valid on a machine that has no keys."""

    def __init__(self, error: DatasetError) -> None:
        self.id, self.config, self._error = "no judge", {}, error

    def prepare_run(self, scope: RunScope) -> None:
        raise self._error

    def call(self, request: Request) -> Response:
        raise self._error


def grader_for(project: Project, reference: Any, where: Where, purpose: str = "text") -> Provider:
    """The provider that `reference` names for this purpose, `"text"` or `"embedding"`; with none, the default."""
    if isinstance(reference, dict) and "id" not in reference and not _PURPOSES.isdisjoint(reference):
        reference = reference.get(purpose)
    key = ("grader", purpose, to_js_json(reference))
    return project.shared(
        key, lambda: _named(project, reference, where, purpose) if reference else _default(project, where, purpose)
    )


def _named(project: Project, reference: Any, where: Where, purpose: str) -> Provider:
    from typed_evals.promptfoo.providers.dispatch import build_provider
    from typed_evals.promptfoo.providers.model_ids import model_provider

    entries = read_entries(project, reference, where)
    if len(entries) != 1:
        raise where.error("A grader is one provider.")
    entry = next((each for each in project.entries if each.label and each.label == reference), entries[0])
    if vendor_of(entry.id) is None:
        return build_provider(project, reference, where)
    judge = model_provider(project, entry)
    if (judge.model_id.api == "embedding") != (purpose == "embedding"):
        return grader_for(project, None, where, purpose)
    Relays.of(project).adopt(judge, where)
    return judge


def _default(project: Project, where: Where, purpose: str) -> Provider:
    from typed_evals.promptfoo.providers.model_ids import model_provider

    if purpose not in _DEFAULTS:
        raise where.error(f"There is no default model for {purpose}. Name one as the assertion's `provider`.")
    defaults, env, cure = _DEFAULTS[purpose], project.env, _HOW_TO_NAME[purpose]
    job = "judge" if purpose == "text" else "embedding model"
    tested = [
        connection_of(vendor, entry.config, entry.env) if (vendor := vendor_of(entry.id)) else None
        for entry in project.entries
    ]
    keyed = [each.vendor.name for each in tested if each and each.sends(vendor_key(each.vendor, env))]
    name = next((name for name in (*keyed, *defaults) if name in defaults and vendor_key(VENDORS[name], env)), None)
    # A variable such as OPENAI_BASE_URL may send the judge to the very server that gave the answers.
    url = name and connection_of(VENDORS[name], {}, env).url
    stays_there = all(each and each.url == url and not each.has_own_url for each in tested)
    if not stays_there and all(each and _is_local_model(each, project) for each in tested):
        return _NoJudge(
            where.error(f"No {job} is named, and local models' answers are not sent to a vendor unasked. {cure}")
        )
    if name is None:
        variables = ", ".join(VENDORS[name].key_variables[0] for name in defaults)
        return _NoJudge(where.error(f"No {job} is named, and none of {variables} is set. {cure}"))
    judge = model_provider(project, ProviderEntry(f"{name}:{defaults[name]}", where, env=env))
    project.notes.append(f"No {job} is named, so {judge.id} is used, with {judge.connection.key_variable}. {cure}")
    Relays.of(project).adopt(judge, where)
    return judge


def _is_local_model(connection: Connection, project: Project) -> bool:
    """A relay on this machine that is given a vendor's key is no local model."""
    is_relay = not connection.vendor.is_local and connection.sends(vendor_key(connection.vendor, project.env))
    return connection.vendor.name in ("ollama", "localai") or (connection.is_local and not is_relay)
