"""What a test's `options` and its own `provider` do to its call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from typed_evals.promptfoo import keys
from typed_evals.promptfoo.exchange import Provider
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.providers.dispatch import entry_of, provider_for
from typed_evals.promptfoo.providers.entries import ProviderEntry
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import Template

if TYPE_CHECKING:
    from typed_evals.promptfoo.scripts import Script


class Target(Struct):
    """A provider under test, with what its entry adds to each call."""

    provider: Provider
    transform: Script | None
    delay: float


class Handling(Struct, gc=False):
    target: Target | None = None
    output: Any = None
    """Given in the test, so that no provider is called."""
    prefix: Template | None = None
    suffix: Template | None = None
    transform: Script | None = None
    store_as: str | None = None
    settings: dict[str, Any] = {}
    """The options that are for the provider."""
    variable_scripts: dict[str, Script] = {}

    @property
    def scripts(self) -> list[Script]:
        transforms = (self.transform, self.target.transform if self.target else None)
        return [*(each for each in transforms if each), *self.variable_scripts.values()]


ORDINARY = Handling()


def _transform(project: Project, source: str | None, where: Where) -> Script | None:
    if not source:
        return None
    from typed_evals.promptfoo.scripts import load_transform

    return load_transform(project, source, where)


def target_of(project: Project, entry: ProviderEntry) -> Target:
    transform = _transform(project, entry.transform, entry.where / "transform")
    return Target(provider_for(project, entry), transform, entry.delay)


def handling_of(project: Project, spec: TestSpec) -> Handling:
    """Tests that have only what their defaults give them share one."""
    scripted = {name: spec.variables[name] for name in spec.scripted}
    if spec.provider_output is not None:
        return _handling(project, spec, scripted)
    if not (spec.options or spec.provider or scripted):
        return ORDINARY
    # The spec is kept, so that these ids cannot be used again.
    key = (Handling, id(spec.options or None), id(spec.provider), *scripted.items())
    return project.shared(key, lambda: (spec, _handling(project, spec, scripted)))[1]


def _handling(project: Project, spec: TestSpec, scripted: dict[str, str]) -> Handling:
    options, where = spec.options, spec.where / "options"
    prefix, suffix = (
        project.template(options[key], where / key) if options.get(key) else None for key in ("prefix", "suffix")
    )
    settings = {key: value for key, value in options.items() if key not in keys.TEST_OPTIONS.known}
    handling = Handling(
        spec.provider and target_of(project, entry_of(project, *spec.provider)),
        spec.provider_output,
        prefix,
        suffix,
        _transform(project, options.get("transform") or options.get("postprocess"), where / "transform"),
        options.get("storeOutputAs"),
        project.with_files(project.templates.fill_env(settings), where, if_present=True),
    )
    for name, reference in scripted.items():
        from typed_evals.promptfoo.scripts import load_script

        handling.variable_scripts[name] = load_script(project, reference, spec.where / "vars" / name, "get_var")
    return handling
