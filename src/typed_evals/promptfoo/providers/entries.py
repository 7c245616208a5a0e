"""Providers as a config names them, in all their spellings."""

from typing import Any

from msgspec import Struct

from typed_evals.promptfoo import keys
from typed_evals.promptfoo.environment import read_env, register_secrets
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.references import listed
from typed_evals.promptfoo.templating import Templates, to_js_text
from typed_evals.promptfoo.validation import check_keys, expect


class ProviderEntry(Struct):
    id: str
    where: Where
    label: str | None = None
    config: dict[str, Any] = {}
    """With `{{env.X}}` filled in. Its `file://` values are not loaded."""
    env: dict[str, str] = {}
    """The project's environment, then the provider's own `env`."""
    transform: str | None = None
    prompts: list[str] | None = None
    """The labels of the prompts that it is run with; by default, all."""
    delay: float = 0.0
    """Seconds to wait after each call."""

    @property
    def name(self) -> str:
        return self.label or self.id


def read_entries(project: Project, value: Any, where: Where) -> list[ProviderEntry]:
    """From an id, an object, `file://` a YAML or JSON file of those, or a list of any of them."""
    return [_entry(project, data, place) for data, place in listed(project, value, where)]


def _entry(project: Project, data: Any, where: Where) -> ProviderEntry:
    if isinstance(expect(data, (str, dict), where, "an id, or a mapping with an `id`"), str):
        data = {"id": data}
    elif "id" not in data and len(data) == 1 and keys.PROVIDER.known.isdisjoint(data):
        ((name, options),) = data.items()
        where /= name
        options = expect(options, dict, where, "a mapping, with `config`") or {}
        data = {"label": options.get("id"), **options, "id": name}
    check_keys(project, data, where, keys.PROVIDER)
    if not expect(data.get("id"), str, where / "id", "text"):
        raise where.error("This provider has no `id`, such as `openai:gpt-4.1` or `file://provider.py`.")
    env, templates = project.env, project.templates
    if own := read_env(project, data.get("env"), where / "env"):
        register_secrets(own)
        env = env | own
        templates = Templates(env, project.folder)
    config = data.get("config")
    if isinstance(config, str):
        config = project.with_files(config, where / "config")
    prompts = expect(data.get("prompts"), (list, str), where / "prompts", "a list of labels")
    return ProviderEntry(
        templates.fill_env(data["id"]).strip(),
        where,
        templates.fill_env(to_js_text(data.get("label"))) or None,
        templates.fill_env(expect(config, dict, where / "config", "a mapping") or {}),
        env,
        expect(data.get("transform"), str, where / "transform", "JavaScript, or `file://` a script"),
        [prompts] if isinstance(prompts, str) else prompts and list(map(to_js_text, prompts)),
        (expect(data.get("delay"), (int, float), where / "delay", "a number of milliseconds") or 0) / 1000,
    )
