"""Lays a config out as columns and cases, and refuses whatever could not be run as it was written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.promptfoo.cases import drafts as drafting
from typed_evals.promptfoo.cases.drafts import Draft
from typed_evals.promptfoo.cases.expansion import Test, expand, tests_of
from typed_evals.promptfoo.cases.names import Names
from typed_evals.promptfoo.cases.selection import pattern_of, refers_to, select
from typed_evals.promptfoo.column import BeforeEach, Column, Shared, make_column
from typed_evals.promptfoo.config import Config
from typed_evals.promptfoo.definition import Definition
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.memory import CONVERSATION, Memory
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.prompts.prompt import Prompt
from typed_evals.promptfoo.prompts.sources import read_prompts
from typed_evals.promptfoo.providers.dispatch import provider_for
from typed_evals.promptfoo.providers.entries import ProviderEntry
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import TemplateError


@dataclass
class Layout:
    columns: list[Column]
    tests: list[Test]
    repeat: int
    shared: Shared


def lay_out(config: Config, definition: Definition, *, has_hooks: bool, before_each: BeforeEach | None) -> Layout:
    """With `has_hooks`, a hook that has not been run yet may add tests and variables."""
    project, settings, names = config.project, config.settings, Names()
    drafts = _drafts(config, definition, names)
    if not (drafts or has_hooks or definition.reader.skipped_generators):
        raise config.section("tests")[0][1].error(
            "There are no tests. Add some, or remove `tests` to run `defaultTest` alone."
        )
    drafts = select(drafts, settings, _by_earlier_results(config))
    tests, repeat = tests_of(project, names, drafts, settings.repeat or 1, is_open=has_hooks or bool(before_each))
    limit = (settings.max_eval_time_ms or 0) / 1000 or None
    shared = Shared(project, {test.name: test for test in tests}, (settings.delay or 0) / 1000, limit, before_each)
    columns = _columns(config, definition.prompts or _default_prompt(config, tests), shared)
    project.providers = {column.name: column.target.provider for column in columns}
    project.labels = {column.name: column.entry.name for column in columns}
    project.tests = {test.name: test.spec for test in tests}
    for column in columns:
        _require_variables(column)
        _note_unset_env(project, column)
    if any(test.handling.store_as for test in tests) or any(any(map(each.converses, each.tests)) for each in columns):
        shared.memory = Memory()
    return Layout(columns, tests, repeat, shared)


def _drafts(config: Config, definition: Definition, names: Names) -> Sequence[Draft]:
    project, settings = config.project, config.settings
    default = drafting.read_default(project, definition.defaults, config.where)
    options = {"provider": settings.grader, "prefix": settings.prompt_prefix, "suffix": settings.prompt_suffix}
    flags = TestSpec(config.where, settings.var, options={key: value for key, value in options.items() if value})
    default = drafting.layered(default, flags)
    gets_checks = bool(default.assertions)
    drafts = drafting.read_drafts(project, names, definition.tests, gets_checks=gets_checks)
    drafts += drafting.read_scenarios(project, definition.reader, names, definition.scenarios, gets_checks=gets_checks)
    if not drafts and "tests" not in config.sections and not definition.reader.skipped_generators:
        drafts = [Draft("defaultTest", TestSpec(definition.defaults[0][1] if definition.defaults else config.where))]
    project.raise_mistakes()
    is_empty = default == TestSpec(config.where)
    for draft in drafts:
        draft.name, draft.is_nameless = names.unique(draft.name or "test"), not draft.name
        if not is_empty:
            draft.spec = drafting.layered(default, draft.spec, is_default=True)
    return drafts


def _by_earlier_results(config: Config) -> Callable[[Draft], bool] | None:
    settings = config.settings
    if not settings.looks_back:
        return None
    from typed_evals.promptfoo.cases.earlier import EarlierResults

    earlier, names = EarlierResults(settings), Names()
    return lambda draft: any(map(earlier.holds, expand(config.project, names, draft)))


def _pairs(config: Config, prompts: Sequence[Prompt]) -> Iterator[tuple[str, Prompt, ProviderEntry]]:
    """The name, prompt and provider of each column that is wanted. No filter changes a name."""
    names = Names()
    wants_provider = pattern_of("--filter-providers", config.settings.filter_providers or "").search
    wants_prompt = pattern_of("--filter-prompts", config.settings.filter_prompts or "").search
    for entry in config.project.entries:
        name = provider_name = names.unique(entry.name)
        for number, prompt in enumerate(prompts, 1):
            if len(prompts) > 1:
                name = names.unique(f"{provider_name} / {prompt.name or f'prompt {number}'}")
            is_wanted = any(map(wants_provider, (entry.id, entry.name))) and any(map(wants_prompt, _labels(prompt)))
            if is_wanted and _allows(entry.prompts, _labels(prompt)):
                yield name, prompt, entry


def _columns(config: Config, prompts: Sequence[Prompt], shared: Shared) -> list[Column]:
    tests = list(shared.tests.values())
    _require_labels(prompts, config.project.entries, tests)
    some_choose = any(test.spec.only_prompts is not None or test.spec.only_providers is not None for test in tests)
    columns = []
    for name, prompt, entry in _pairs(config, prompts):
        own = [test for test in tests if _is_run_with(test.spec, prompt, entry)] if some_choose else tests
        columns.append(make_column(name, prompt, entry, shared, own))
    if not columns or (tests and not any(column.tests for column in columns)):
        raise SetupError("The filters leave no prompt and provider to run the tests with.")
    if some_choose and not (config.settings.filter_prompts or config.settings.filter_providers):
        run = {test.name for column in columns for test in column.tests}
        for test in (test for test in tests if test.name not in run):
            config.project.warn(
                test.spec.where, f"{test.name!r} is not run: no column has its `prompts` and `providers`."
            )
    return columns


def _is_run_with(spec: TestSpec, prompt: Prompt, entry: ProviderEntry) -> bool:
    return _allows(spec.only_prompts, _labels(prompt)) and _allows(spec.only_providers, (entry.id, entry.name))


def _default_prompt(config: Config, tests: Sequence[Test]) -> list[Prompt]:
    """With no `prompts`, the variable `prompt` is the prompt. An app that takes only variables needs none."""
    project = config.project
    is_needed = any("prompt" in test.spec.variables for test in tests) or any(
        hasattr(provider_for(project, entry), "model") for entry in project.entries
    )
    return read_prompts(project, "{{prompt}}" if is_needed else "{{prompt | default('')}}", Where("`{{prompt}}`"))


def _labels(prompt: Prompt) -> tuple[str, ...]:
    return (prompt.label, prompt.id) if prompt.id else (prompt.label,)


def _allows(references: Sequence[str] | None, labels: Sequence[str]) -> bool:
    return references is None or any(refers_to(reference, labels) for reference in references)


def _require_labels(prompts: Sequence[Prompt], entries: Sequence[ProviderEntry], tests: Sequence[Test]) -> None:
    """A label that matches nothing would drop its tests without a word."""
    known = {
        "prompts": [label for prompt in prompts for label in _labels(prompt)],
        "providers": [label for entry in entries for label in (entry.id, entry.name)],
    }
    uses = {("prompts", label): entry.where for entry in entries for label in entry.prompts or ()}
    for spec in (test.spec for test in tests if test.spec.only_prompts or test.spec.only_providers):
        uses |= {("prompts", label): spec.where for label in spec.only_prompts or ()}
        uses |= {("providers", label): spec.where for label in spec.only_providers or ()}
    for (key, label), where in uses.items():
        if not refers_to(label, known[key]):
            raise (where / key).error(f"None of the {key} has the label {label!r}.{did_you_mean(label, known[key])}")


def _note_unset_env(project: Project, column: Column) -> None:
    """Only where every call needs it: a tag may guard it, and a test may have an `env` of its own."""
    prompt = column.prompt
    if prompt.form and "{%" not in prompt.raw and "{#" not in prompt.raw and prompt.reads("env"):
        specs = (test.spec for test in column.tests if test.handling.output is None)
        if any(spec.known_names is not None and "env" not in spec.known_names for spec in specs):
            project.note_unset_env(project.templates.fill_env(prompt.raw), prompt.where)


def _require_variables(column: Column) -> None:
    templates = column.prompt.form.templates if column.prompt.form else ()
    required = frozenset[str]().union(*(template.required for template in templates)) - {CONVERSATION}
    for test in column.tests:
        handling, spec = test.handling, test.spec
        is_plain = required <= spec.variables.keys() and not (handling.prefix or handling.suffix)
        if is_plain or handling.output is not None:
            continue
        known = None if spec.known_names is None else {CONVERSATION, *spec.variables, *(spec.late_variables or ())}
        try:
            for template in filter(None, (*templates, handling.prefix, handling.suffix)):
                template.require(known)
        except TemplateError as error:
            raise (spec.where / "vars").error(f"{error} The prompt at {column.prompt.where} needs it.") from None
