"""From a provider's id to the provider. Each kind is imported only when a config names it."""

from typing import Any

from typed_evals.core.encoding import digest
from typed_evals.promptfoo.exchange import Provider
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import FILE, Project, split_script
from typed_evals.promptfoo.providers.entries import ProviderEntry, read_entries
from typed_evals.promptfoo.providers.local import Echo, ExecProvider, ScriptProvider

_SCRIPT_PREFIXES = (FILE, "python:", "ruby:")


def entry_of(project: Project, reference: Any, where: Where) -> ProviderEntry:
    """The one provider that a test or an assertion names, in any spelling."""

    def read() -> ProviderEntry:
        entries = read_entries(project, reference, where)
        if len(entries) != 1:
            raise where.error(f"One provider is needed here, not {len(entries)}.")
        return entries[0]

    return project.shared(("entry", digest(reference)), read)


def build_provider(project: Project, reference: Any, where: Where) -> Provider:
    return provider_for(project, entry_of(project, reference, where))


def provider_for(project: Project, entry: ProviderEntry) -> Provider:
    return project.shared(("provider", id(entry)), lambda: (entry, _build(project, entry)))[1]


def _build(project: Project, entry: ProviderEntry) -> Provider:
    project.note_unset_env([entry.id, entry.config], entry.where)
    kind = entry.id.partition(":")[0]
    if entry.id == "echo":
        return Echo(entry)
    if kind == "exec":
        return ExecProvider(project, entry)
    if kind in ("http", "https", "webhook"):
        from typed_evals.promptfoo.providers.http import HttpProvider

        return HttpProvider(project, entry)
    prefix = next((each for each in _SCRIPT_PREFIXES if entry.id.startswith(each)), "")
    script = split_script(entry.id.removeprefix(prefix))
    if script and (prefix or ":" not in script[0]):
        return ScriptProvider(project, entry, entry.id.removeprefix(prefix))
    if prefix:
        raise entry.where.error(f"The provider {entry.id!r} is not supported: a script is Python, JavaScript or Ruby.")
    from typed_evals.promptfoo.providers.model_ids import model_provider

    return model_provider(project, entry)
