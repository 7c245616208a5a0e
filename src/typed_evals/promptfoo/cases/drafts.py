"""Tests merged with `defaultTest` and their scenario, and named, but not yet expanded."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from typed_evals.core.values import preview
from typed_evals.promptfoo import keys
from typed_evals.promptfoo.cases.names import Names
from typed_evals.promptfoo.cases.sources import TestReader
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.references import read_document
from typed_evals.promptfoo.spec import Located, TestSpec
from typed_evals.promptfoo.templating import to_js_text
from typed_evals.promptfoo.validation import check_keys, expect

_OPTION_TYPES: dict[str, tuple[type, str]] = {
    **dict.fromkeys(("transform", "transformVars", "postprocess", "storeOutputAs", "prefix", "suffix"), (str, "text")),
    **dict.fromkeys(
        ("disableVarExpansion", "disableDefaultAsserts", "disableConversationVar"), (bool, "true or false")
    ),
    "repeat": (int, "a whole number"),
}


class Draft(Struct, gc=False):
    name: str
    """Made of what the test says and not of its place, so that a baseline still finds it after others are added."""
    spec: TestSpec
    is_nameless: bool = False
    """True if it says nothing to be named by, except perhaps in its lists."""


def read_layer(project: Project, data: Any, where: Where, *, gets_checks: bool) -> TestSpec:
    """One test, scenario config or `defaultTest`, on its own. With `gets_checks`, it need have none itself."""
    expect(data, dict, where, "a mapping")
    assertions = data.get("assert")
    check_keys(project, data, where, keys.TEST if assertions or gets_checks else keys.TEST_WITHOUT_CHECKS)
    spec = TestSpec(where, _variables(project, data.get("vars"), where))
    if assertions:
        inside = where / "assert"
        is_list = type(assertions) is list
        spec.assertions = (
            tuple([(each, inside / index) for index, each in enumerate(assertions)])
            if is_list
            else ((assertions, inside),)
        )
    if len(data) > ("vars" in data) + ("assert" in data):
        _read_other_keys(project, spec, data)
    return spec


def _variables(project: Project, given: Any, where: Where) -> dict[str, Any]:
    if type(given) is dict:
        if (
            "assert" in given
            and isinstance(given["assert"], list)
            and any(isinstance(each, dict) for each in given["assert"])
        ):
            project.refuse(
                where / "vars" / "assert", "`assert` is inside `vars`, where it checks nothing. Unindent it."
            )
        return given
    where /= "vars"
    merged: dict[str, Any] = {}
    for part in given if isinstance(given, list) else [given] if given else []:
        if isinstance(part, str):
            for name in project.matches(part, where):
                merged |= (
                    expect(read_document(project, name, where)[0], dict, where, "a mapping of names to values") or {}
                )
        else:
            raise where.error(f"`vars` must be a mapping of names to values, or `file://` one, not {preview(given)}.")
    return merged


def _read_other_keys(project: Project, spec: TestSpec, data: dict[str, Any]) -> None:
    where = spec.where
    spec.description = to_js_text(data.get("description")) or None
    spec.threshold = expect(data.get("threshold"), (int, float), where / "threshold", "a number")
    if not keys.TEST.known.issuperset(data):
        spec.stray = {key: value for key, value in data.items() if key not in keys.TEST.known}
    spec.provider_output = data.get("providerOutput")
    spec.metadata = expect(data.get("metadata"), dict, where / "metadata", "a mapping") or {}
    if options := expect(data.get("options"), dict, where / "options", "a mapping"):
        check_keys(project, options, where / "options", keys.TEST_OPTIONS)
        for key in _OPTION_TYPES.keys() & options.keys():
            kind, what = _OPTION_TYPES[key]
            expect(options[key], kind, where / "options" / key, what)
        spec.options = {key: value for key, value in options.items() if value is not None}
    if data.get("provider"):
        spec.provider = data["provider"], where / "provider"
    if data.get("assertScoringFunction"):
        spec.scoring_function = data["assertScoringFunction"], where / "assertScoringFunction"
    spec.only_providers, spec.only_prompts = (_labels(data.get(key), where / key) for key in ("providers", "prompts"))


def _labels(value: Any, where: Where) -> tuple[str, ...] | None:
    labels = [value] if isinstance(value, str) else expect(value, list, where, "a list of labels")
    return None if labels is None else tuple(expect(label, str, where, "a list of labels") for label in labels)


def layered(under: TestSpec, over: TestSpec, *, is_default: bool = False) -> TestSpec:
    is_dropped = is_default and over.options.get("disableDefaultAsserts")
    return TestSpec(
        over.where,
        _joined(under.variables, over.variables),
        over.assertions if is_dropped else under.assertions + over.assertions,
        over.description if is_default else over.description or under.description,
        under.threshold if over.threshold is None else over.threshold,
        over.scoring_function or under.scoring_function,
        _joined(under.options, over.options),
        _joined(under.metadata, over.metadata),
        over.provider or under.provider,
        under.provider_output if over.provider_output is None else over.provider_output,
        under.only_providers if over.only_providers is None else over.only_providers,
        under.only_prompts if over.only_prompts is None else over.only_prompts,
        over.stray or under.stray,
    )


def _joined(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | over if under and over else over or under


def read_default(project: Project, parts: Sequence[Located], where: Where) -> TestSpec:
    default = TestSpec(where)
    for data, place in parts:
        default = layered(default, read_layer(project, data or {}, place, gets_checks=True))
    return default


def read_scenarios(
    project: Project, reader: TestReader, names: Names, scenarios: Sequence[Located], *, gets_checks: bool
) -> list[Draft]:
    drafts = []
    for number, (scenario, where) in enumerate(scenarios):
        check_keys(project, expect(scenario, dict, where, "a mapping, with `config` and `tests`"), where, keys.SCENARIO)
        configs, tests = (
            [
                read_layer(project, *each, gets_checks=gets_checks)
                for each in reader.read(scenario.get(key, [{}]), where / key)
            ]
            for key in ("config", "tests")
        )
        if not ((configs and tests) or reader.skipped_generators):
            raise where.error("This scenario runs nothing: its `config` or its `tests` is empty.")
        for index, config in enumerate(configs):
            for test in tests:
                spec = layered(config, test)
                spec.metadata = {"conversationId": f"scenario {number + 1}.{index + 1}", **spec.metadata}
                words = (to_js_text(scenario.get("description")), names.of(config), names.of(test))
                drafts.append(Draft(" / ".join(filter(None, words)), spec))
    return drafts


def read_drafts(project: Project, names: Names, tests: Sequence[Located], *, gets_checks: bool) -> list[Draft]:
    specs = [read_layer(project, data, where, gets_checks=gets_checks) for data, where in tests]
    return [Draft(names.of(spec), spec) for spec in specs]
