"""Extension hooks: `beforeAll`, `beforeEach`, `afterEach` and `afterAll`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import Composite, RowEvaluator, walk_evaluators
from typed_evals.core.grader import Grader
from typed_evals.core.lifecycle import CaseLifecycle
from typed_evals.core.loop import in_thread
from typed_evals.core.records import CaseResult, Check
from typed_evals.core.scope import Recorder, RunScope
from typed_evals.engine.plan import AnyCase, AnyEvaluator, Plan
from typed_evals.promptfoo.assertions import compile_test
from typed_evals.promptfoo.cases.drafts import read_layer
from typed_evals.promptfoo.cases.expansion import Test
from typed_evals.promptfoo.cases.handling import handling_of
from typed_evals.promptfoo.cases.variables import loaded
from typed_evals.promptfoo.config import Config
from typed_evals.promptfoo.definition import Definition
from typed_evals.promptfoo.exchange import variables_of
from typed_evals.promptfoo.layout import Layout
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project, split_script
from typed_evals.promptfoo.prompts.prompt import Prompt
from typed_evals.promptfoo.prompts.sources import read_prompts
from typed_evals.promptfoo.results import Results, describe_result
from typed_evals.promptfoo.scripts import Script, load_script
from typed_evals.promptfoo.spec import Located
from typed_evals.promptfoo.totals import Totals
from typed_evals.promptfoo.validation import expect

_NAMES = ("beforeAll", "beforeEach", "afterEach", "afterAll")
_CHANGED_CHECKS = "checks_from_hook"


class Hooks:
    """A function named after a hook gets `(context, {hookName})`. Any other gets `(hook_name, context)` for all."""

    def __init__(self, config: Config) -> None:
        self._config, self._project = config, config.project
        self._scripts: list[tuple[str | None, Script]] = []
        for value, where in config.section("extensions"):
            for index, reference in enumerate(value if isinstance(value, list) else [value]):
                script = split_script(expect(reference, str, where, "a list of `file://script:function`") or "")
                if script is None:
                    raise (where / index).error(f"An extension is `file://script:function`, not {reference!r}.")
                function = load_script(
                    self._project, reference, where / index, "extension_hook", timeout=self._project.timeout
                )
                self._scripts.append((script[1] if script[1] in _NAMES else None, function))

    def __fingerprint__(self) -> Any:
        return self._scripts

    def has(self, name: str) -> bool:
        return any(own in (name, None) for own, _ in self._scripts)

    def _run(self, name: str, context: dict[str, Any]) -> dict[str, Any]:
        """The context as the hooks returned it, or else as they changed it."""
        for own, script in self._scripts:
            if own in (name, None):
                arguments = (context, {"hookName": name}) if own else (name, context)
                returned, changed = script.call_changing(*arguments)
                is_context = isinstance(returned, dict) and context.keys() & returned.keys()
                context = context | (returned if is_context else changed[0 if own else 1])
        return context

    def _run_once(self, name: str, context: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._run(name, context)
        except Exception as error:
            raise SetupError(f"The hook {name} failed: {type(error).__name__}: {error}") from error

    def _suite(self, definition: Definition) -> dict[str, Any]:
        default = {"assert": [], **(definition.defaults[-1][0] if definition.defaults else {})}
        return {
            "description": self._config.name,
            "providers": [{"id": each.id, "label": each.label, "config": each.config} for each in definition.entries],
            "prompts": [{"raw": each.raw, "label": each.label} for each in definition.prompts],
            "tests": [test for test, _ in definition.tests],
            "scenarios": [scenario for scenario, _ in definition.scenarios],
            "defaultTest": default,
        }

    def before_all(self, definition: Definition) -> Definition:
        for _, script in self._scripts:
            script.prepare()
        before = self._suite(definition)
        suite, where = self._run_once("beforeAll", {"suite": before})["suite"], Where("The hook beforeAll")
        known: dict[Any, list[Prompt]] = {(each.raw, each.label): [each] for each in definition.prompts}
        prompts = [
            each
            for data in suite.get("prompts") or ()
            for each in (isinstance(data, dict) and known.get((data.get("raw"), data.get("label"))))
            or read_prompts(self._project, [data], where)
        ]
        default = suite.get("defaultTest")
        return dataclasses.replace(
            definition,
            prompts=prompts,
            tests=_placed(suite.get("tests"), definition.tests, where),
            scenarios=_placed(suite.get("scenarios"), definition.scenarios, where),
            defaults=definition.defaults
            if default == before["defaultTest"]
            else [*definition.defaults[:-1], (default, where)],
        )

    def before_each(self, test: Test, recorder: Recorder) -> Test:
        before = test.spec.as_data()
        after = self._run("beforeEach", {"test": before})["test"]
        if after == before:
            return test
        changed = read_layer(self._project, after, test.spec.where, gets_checks=True)
        own, where = test.spec.variables, test.spec.where / "vars"
        new = {name: value for name, value in changed.variables.items() if name not in own or own[name] != value}
        variables = changed.variables | loaded(self._project, new, where, frozenset())
        spec = replace(test.spec, variables=variables, options=changed.options, metadata=changed.metadata)
        if checks := {key: after.get(key) for key in ("assert", "threshold") if after.get(key) != before.get(key)}:
            recorder.attributes[_CHANGED_CHECKS] = {"assert": before["assert"], "threshold": spec.threshold} | checks
        if changed.metadata != test.spec.metadata:
            recorder.attributes["metadata"] = changed.metadata
        handling = test.handling if spec.options == test.spec.options else handling_of(self._project, spec)
        return replace(test, spec=spec, handling=handling)

    def after_each(self, layout: Layout, result: CaseResult) -> None:
        column = next(each for each in layout.columns if each.name == result.variant)
        test = layout.shared.tests[result.name].spec.as_data() | {"vars": variables_of(result)}
        row = describe_result(result, column, test, Totals().add(result))
        after = self._run("afterEach", {"test": test, "result": row})["result"]
        for name, value in (after.get("namedScores") or {}).items():
            if type(value) in (int, float) and value != row["namedScores"].get(name):
                result.metrics[name] = value
        if after.get("metadata") != row["metadata"] and isinstance(after.get("metadata"), dict):
            result.attributes["metadata"] = after["metadata"]

    def after_all(self, definition: Definition, results: Results | None, run_id: str | None) -> None:
        """With no `results`, the run could not start. The hook still gets to undo what `beforeAll` did."""
        if self.has("afterAll"):
            context: dict[str, Any] = {"suite": self._suite(definition), "results": [], "prompts": [], "evalId": run_id}
            if results:
                context |= {"results": list(results.rows()), "prompts": results.prompts(), "config": results.config()}
            self._run_once("afterAll", context)


def _placed(items: Any, before: Sequence[Located], where: Where) -> list[Located]:
    """What a hook left as it was keeps its place in its file."""
    items = expect(items, list, where, "a list") or []
    return [
        before[index] if index < len(before) and item == before[index][0] else (item, where)
        for index, item in enumerate(items)
    ]


@dataclasses.dataclass
class _AfterEach:
    """As a plan's `lifecycle`."""

    hooks: Hooks
    layout: Layout

    def __fingerprint__(self) -> Any:
        return self.hooks

    def __call__(self, case: AnyCase) -> CaseLifecycle[Any, Any, Any]:
        return _Teardown(case, self)


class _Teardown(CaseLifecycle[Any, Any, Any]):
    def __init__(self, case: AnyCase, owner: _AfterEach) -> None:
        super().__init__(case)
        self._owner = owner

    async def teardown(self, result: CaseResult | None) -> None:
        if result is not None and result.status != "not_run":
            await in_thread(self._owner.hooks.after_each, self._owner.layout, result)


@dataclasses.dataclass
class _ChangeableChecks(Composite[Any, Any, Any]):
    """A test's checks, or those that `beforeEach` put in their place."""

    project: Project
    evaluators: Sequence[AnyEvaluator]

    def parts(self) -> Sequence[AnyEvaluator]:
        return self.evaluators

    def prepare_run(self, scope: RunScope) -> None:
        self._scope = scope

    async def grade(self, ctx: EvaluatorContext[Any, Any, Any], grader: Grader) -> Sequence[Check]:
        changed = ctx.attributes.get(_CHANGED_CHECKS)
        return await grader.grade(await grader.call(self._compile, ctx) if changed else self.evaluators, ctx)

    def _compile(self, ctx: EvaluatorContext[Any, Any, Any]) -> Sequence[AnyEvaluator]:
        spec = self.project.tests[ctx.name]
        changed = read_layer(self.project, ctx.attributes[_CHANGED_CHECKS], spec.where, gets_checks=True)
        compiled = compile_test(self.project, replace(spec, assertions=changed.assertions, threshold=changed.threshold))
        self.project.raise_mistakes()
        for evaluator in walk_evaluators(compiled):
            evaluator.prepare_run(self._scope)
        return [each for each in compiled if not isinstance(each, RowEvaluator)]


def add_to_plan(hooks: Hooks, plan: Plan, layout: Layout) -> None:
    if hooks.has("afterEach"):
        plan.lifecycle = _AfterEach(hooks, layout)
    if hooks.has("beforeEach"):
        plan.cases = [_with_changeable_checks(layout.shared.project, case) for case in plan.cases]


def _with_changeable_checks(project: Project, case: AnyCase) -> AnyCase:
    evaluators: Sequence[Any] = case.evaluators
    checks = _ChangeableChecks(project, [each for each in evaluators if not isinstance(each, RowEvaluator)])
    return dataclasses.replace(
        case, evaluators=(checks, *(each for each in evaluators if isinstance(each, RowEvaluator)))
    )
