"""An assertion's `value`: as written, rendered from the test's variables, read from a file, or made by a script."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.evaluator import Composite, walk_evaluators
from typed_evals.core.grader import Grader
from typed_evals.core.records import Check
from typed_evals.core.scope import RunScope
from typed_evals.core.values import preview
from typed_evals.promptfoo.assertions.context import script_context
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Context
from typed_evals.promptfoo.assertions.wrappers import call_script
from typed_evals.promptfoo.exchange import variables_of
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project, is_file_reference, split_script
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import Template

if TYPE_CHECKING:
    from typed_evals.promptfoo.scripts import Script


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _texts(item)


class Value:
    """One that has a template or a file in it."""

    def __init__(self, project: Project, written: Any, where: Where) -> None:
        self._project, self._written, self._where = project, written, where
        self._templates: list[Template] = [project.template(text, where) for text in _texts(written) if "{" in text]
        self.names = {name for template in self._templates for name in template.names}
        """The variables that it depends on."""
        self._is_one_template = isinstance(written, str) and not is_file_reference(written) and bool(self._templates)
        for item in written if isinstance(written, list) else [written]:
            if is_file_reference(item) and "{" not in item and not split_script(item):
                loaded = project.read_data(item, where)
                self.names.update(project.templates.referred_to(loaded) if isinstance(loaded, str) else ())

    def __fingerprint__(self) -> Any:
        return self._written

    def require(self, test: TestSpec) -> None:
        for template in self._templates:
            template.require(test.known_names)

    def resolve(self, variables: Mapping[str, Any]) -> Any:
        if self._is_one_template:
            return self._templates[0].render(variables)
        if isinstance(self._written, list):
            return [self._resolve(item, variables) for item in self._written]
        return self._resolve(self._written, variables)

    def _resolve(self, written: Any, variables: Mapping[str, Any]) -> Any:
        value = self._project.templates.render_data(written, variables)
        # Only what the config itself calls a file is read, so that a test's data cannot name one.
        if not is_file_reference(written) or split_script(value):
            return value
        loaded = self._project.read_data(value, self._where)
        return self._project.templates.fill_references(loaded, variables) if isinstance(loaded, str) else loaded


def is_late(names: set[str] | frozenset[str], test: TestSpec) -> bool:
    """Whether any of these variables gets its value only when the test runs."""
    return bool(names) if test.late_variables is None else not test.late_variables.isdisjoint(names)


@dataclass(eq=False)
class BuiltLate(Composite[Any, Any, Any]):
    """An evaluator that is built for each output, once its value is known."""

    build: Callable[[Any], AnyEvaluator]
    value: "Value | Script"
    project: Project
    config: Any
    stand_in: AnyEvaluator | None
    """One like it, through which the run finds what it needs before the first call."""

    def parts(self) -> Sequence[AnyEvaluator]:
        return () if self.stand_in is None else (self.stand_in,)

    def prepare_run(self, scope: RunScope) -> None:
        self._scope = scope
        if not isinstance(self.value, Value):
            self.value.prepare()

    def for_attempt(self, ctx: Context) -> AnyEvaluator:
        if isinstance(self.value, Value):
            return self._prepared(self.value.resolve(variables_of(ctx)))
        return self._from_script(self.value, self.value.call_sync(ctx.output, self._about(ctx)))

    async def grade(self, ctx: Context, grader: Grader) -> Sequence[Check]:
        if isinstance(self.value, Value):
            return await grader.grade((self.for_attempt(ctx),), ctx)
        returned = await call_script(grader, self.value, ctx.output, self._about(ctx))
        return await grader.grade((self._from_script(self.value, returned),), ctx)

    def _about(self, ctx: Context) -> dict[str, Any]:
        return script_context(self.project, ctx, self.config)

    def _from_script(self, script: "Script", returned: Any) -> AnyEvaluator:
        if returned is None or isinstance(returned, bool) or (isinstance(returned, dict) and "pass" in returned):
            advice = "Return the value to compare with, or make the assertion's type `python` or `javascript`."
            raise EvaluatorError(f"{script.name} returned {preview(returned)}. {advice}")
        return self._prepared(returned)

    def _prepared(self, value: Any) -> AnyEvaluator:
        built = self.build(value)
        for evaluator in walk_evaluators((built,)):
            evaluator.prepare_run(self._scope)
        return built
