"""The assertions that the user's own code decides: a script, or a webhook."""

import re
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

from typed_evals.core.errors import EvaluatorError, ProviderError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.result import Result
from typed_evals.core.scope import RunScope
from typed_evals.core.values import preview
from typed_evals.promptfoo.assertions.context import script_context
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Context, Kind
from typed_evals.promptfoo.assertions.outcomes import COUNTS_AS
from typed_evals.promptfoo.assertions.script_results import read_result
from typed_evals.promptfoo.exchange import prompt_of, variables_of
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.scripts import Script, inline_script, is_script_reference, load_script
from typed_evals.promptfoo.scripts.loading import code_of
from typed_evals.promptfoo.scripts.script import to_wire

_READS_TRACE = re.compile(r"context\W+(?:get\W+)?trace\b")
_MAY_READ_CONTEXT = re.compile(r"context|arguments|locals|function|,[^()]*\)\s*=>|\.\.\.")


@dataclass(eq=False)
class ScriptCheck(Evaluator[Any, Any, Any]):
    function: Script
    project: Project
    config: Any
    threshold: float | None
    negated: bool
    loads_early: bool
    """False for code that a test's variables were written into: if they break it, that concerns one test."""

    def __post_init__(self) -> None:
        source = self.function.source
        code = code_of(self.project, source)
        self.needs_spans = "trace" in code and _READS_TRACE.search(code) is not None
        # Building the context takes longer than most inline checks do.
        self._needs_context = source.body is None or _MAY_READ_CONTEXT.search(code) is not None

    def prepare_run(self, scope: RunScope) -> None:
        if self.loads_early:
            self.function.prepare()
        self.time_limit = self.function.engine_limit

    def evaluate(self, ctx: Context) -> Any:
        context = script_context(self.project, ctx, self.config) if self._needs_context else None
        returned = self.function(ctx.output, context)
        return self._read_later(returned) if isinstance(returned, Awaitable) else self._read(returned)

    async def _read_later(self, returned: Awaitable[Any]) -> Result | bool:
        return self._read(await returned)

    def _read(self, returned: Any) -> Result | bool:
        result = read_result(returned, self.threshold, self.function.name)
        if isinstance(result, bool):
            return result != self.negated or Result(False, reason=f"{self.function.name} gave {preview(result)}")
        if self.negated:
            result.passed = not result.passed
            result.details = {**result.details, COUNTS_AS: float(result.passed)}
        return result


def _script(assertion: Assertion) -> AnyEvaluator:
    project, value, where = assertion.project, assertion.value, assertion.where
    language: Any = assertion.type
    if is_script_reference(value):
        script = load_script(project, value, where, "get_assert")
    else:
        script = inline_script(project, language, assertion.text(), ("output", "context"), where)
    loads_early = value == assertion.data.get("value") or script.source.body is None
    config = assertion.data.get("config")
    return ScriptCheck(script, project, config, assertion.threshold, assertion.negated, loads_early)


@dataclass(frozen=True)
class Webhook(Evaluator[Any, Any, Any]):
    url: str
    threshold: float | None

    async def evaluate(self, ctx: Context) -> Result | bool:
        from typed_evals.models.settings import Policy
        from typed_evals.models.web import fetch, read_object

        body = to_wire({"output": ctx.output, "context": {"prompt": prompt_of(ctx), "vars": variables_of(ctx)}})
        headers, policy = {"content-type": "application/json"}, Policy(retries=2, timeout=60, deadline=180)
        try:
            reply, _ = await fetch("POST", self.url, headers, body.encode(), read_object, policy)
        except ProviderError as error:
            raise EvaluatorError(f"The webhook failed: {error}") from None
        result = read_result(reply, self.threshold, "The webhook")
        if isinstance(result, Result) and not 0 <= (result.score or 0) <= 1:
            raise EvaluatorError(f"The webhook's score must be from 0 to 1, not {result.score:g}.")
        return result


def _webhook(assertion: Assertion) -> AnyEvaluator:
    if not assertion.text().lower().startswith(("http://", "https://")):
        raise assertion.needs("an http or https address")
    return Webhook(assertion.text(), assertion.threshold)


KINDS = {
    **dict.fromkeys(("python", "javascript", "ruby"), Kind(_script, negates=True, runs_value=True)),
    "webhook": Kind(_webhook),
}
