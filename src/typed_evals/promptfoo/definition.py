"""A config's prompts, providers and tests as they were written, with the files that hold them read."""

from dataclasses import dataclass
from typing import Any

from typed_evals.promptfoo.cases.sources import TestReader
from typed_evals.promptfoo.config import Config
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.prompts.prompt import Prompt
from typed_evals.promptfoo.prompts.sources import read_prompts
from typed_evals.promptfoo.providers.entries import ProviderEntry, read_entries
from typed_evals.promptfoo.references import listed, read_document
from typed_evals.promptfoo.spec import Located
from typed_evals.promptfoo.validation import expect


@dataclass
class Definition:
    prompts: list[Prompt]
    entries: list[ProviderEntry]
    tests: list[Located]
    scenarios: list[Located]
    defaults: list[Located]
    reader: TestReader


def read_definition(config: Config) -> Definition:
    project, reader = config.project, TestReader(config.project)
    _add_filters(config)
    prompts = [each for value, where in config.section("prompts") for each in read_prompts(project, value, where)]
    if len(project.config_files) > 1:
        prompts = list({(prompt.label, prompt.raw): prompt for prompt in prompts}.values())
    project.entries = _entries(config)
    tests = [each for value, where in config.section("tests") if value for each in reader.read(value, where)]
    scenarios = [each for value, where in config.section("scenarios") for each in listed(project, value, where)]
    defaults = [
        read_document(project, value, where) if isinstance(value, str) else (value, where)
        for value, where in config.section("defaultTest")
    ]
    return Definition(prompts, project.entries, tests, scenarios, defaults, reader)


def _entries(config: Config) -> list[ProviderEntry]:
    entries: list[ProviderEntry] = []
    for value, where in config.section("providers"):
        earlier = [(entry.id, entry.label, entry.config) for entry in entries]
        found = read_entries(config.project, value, where)
        entries += [entry for entry in found if (entry.id, entry.label, entry.config) not in earlier]
    if chosen := config.settings.providers:
        # One that the config has keeps its settings, and with them the address that its key is meant for.
        entries = [
            each
            for name in chosen
            for each in [entry for entry in entries if name in (entry.id, entry.label)]
            or read_entries(config.project, name, Where("--providers"))
        ]
    if not entries:
        raise config.where.error("There are no `providers`. To see the prompts at no cost, use `echo`.")
    return entries


def _add_filters(config: Config) -> None:
    for filters, where in config.section("nunjucksFilters"):
        for name, reference in expect(filters, dict, where, "a mapping of names to scripts").items():
            config.project.templates.filters[name] = _Filter(config.project, reference, where / name)


class _Filter:
    def __init__(self, project: Project, reference: Any, where: Where) -> None:
        from typed_evals.promptfoo.scripts import load_script

        self._script = load_script(project, expect(reference, str, where, "the path of a script") or "", where)

    def __call__(self, *arguments: Any) -> Any:
        from typed_evals.promptfoo.templating.operators import defined

        return self._script.call_sync(*map(defined, arguments))
