"""The assertions about the tool calls in an output, and the skills that an agent used."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from typed_evals import evaluators
from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.result import Result
from typed_evals.evaluators.agents.patterns import count_within, fits, listed, require_range
from typed_evals.evaluators.agents.transcripts import RECORDED, ToolUse, read_transcript
from typed_evals.evaluators.json_format import find_json, read_json
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Context, Kind
from typed_evals.promptfoo.assertions.texts import items_of
from typed_evals.promptfoo.assertions.views import Viewing
from typed_evals.promptfoo.exchange import response_of, variables_of
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.scripts import is_script_reference, load_script
from typed_evals.promptfoo.templating import TemplateError


def _calls_in(value: Any) -> list[ToolUse]:
    if isinstance(value, dict) and isinstance(live_call := value.get("toolCall"), dict):
        value = live_call.get("functionCalls") or value
    if transcript := read_transcript(value):
        return transcript.calls
    items = value if isinstance(value, list) else []
    return [ToolUse(item["name"]) for item in items if isinstance(item, dict) and isinstance(item.get("name"), str)]


def _json_in(text: str) -> Iterator[Any]:
    """Calls that stand among a model's words. One in a code block is only an example."""
    with suppress(ValueError):
        yield read_json(text)
        return
    yield from find_json(re.sub(r"(?s)```.*?(?:```|\Z)", "", text))


def _with_calls(ctx: Context, calls: list[ToolUse]) -> Context:
    recorded = [{"name": call.name, "arguments": call.arguments} for call in calls]
    return ctx.replace(attributes={RECORDED: {"tool_calls": recorded, "model_requests": None}})


def _as_calls(ctx: Context) -> Context:
    values = _json_in(ctx.output) if isinstance(ctx.output, str) else [ctx.output]
    return _with_calls(ctx, [call for value in values for call in _calls_in(value)])


def _tool_call_f1(assertion: Assertion) -> AnyEvaluator:
    names = [name.strip() for name in items_of(assertion)]
    return Viewing(evaluators.ToolCallF1(names, threshold=assertion.threshold_or(1), source="transcript"), _as_calls)


@dataclass(eq=False)
class FitsProviderTools(Evaluator[Any, Any, Any]):
    """`ValidToolCalls`, with the tools of whichever provider answered."""

    project: Project
    where: Where
    needs_tools: bool
    """Whether a provider with no tools is an error even if it called none."""

    def evaluate(self, ctx: Context) -> Any:
        calls = [] if isinstance(ctx.output, str) else _calls_in(ctx.output)
        if tools := self._tools(ctx):
            return evaluators.ValidToolCalls(tools, source="transcript").evaluate(_with_calls(ctx, calls))
        if calls or self.needs_tools:
            raise EvaluatorError("The provider's config has no `tools` or `functions` to check a call against.")
        return Result(False, reason="no tool was called", kind="format")

    def _tools(self, ctx: Context) -> list[Any]:
        test = self.project.tests[ctx.name]
        own = test.provider[0] if test.provider and isinstance(test.provider[0], dict) else {}
        settings = {**self.project.providers[ctx.variant].config, **own.get("config", {}), **test.options}
        tools = [tool for key in ("tools", "functions") for tool in self._flattened(settings.get(key))]
        with suppress(TemplateError):
            tools = self.project.templates.render_data(tools, variables_of(ctx))
        return tools

    def _flattened(self, given: Any) -> Iterator[Any]:
        if is_script_reference(given):
            script = load_script(self.project, given, self.where)
            given = self.project.shared((FitsProviderTools, script), script.call_sync)
        given = self.project.with_files(given, self.where)
        if isinstance(given, list):
            for item in given:
                yield from self._flattened(item)
        elif given is not None:
            yield given


def _valid_calls(assertion: Assertion) -> AnyEvaluator:
    return FitsProviderTools(assertion.project, assertion.where, needs_tools="function" in assertion.type)


@dataclass(frozen=True)
class SkillUsed(Evaluator[Any, Any, Any]):
    """Each pattern fits a number of the skills that the provider reported in `metadata.skillCalls`."""

    patterns: tuple[str, ...]
    least: int | None
    most: int | None
    has_wildcards: bool
    inline = True

    def evaluate(self, ctx: Context) -> Result:
        calls = (response_of(ctx).metadata or {}).get("skillCalls") or ()
        used = [str(call.get("name")) for call in calls if isinstance(call, dict) and not call.get("is_error")]
        for pattern in self.patterns:
            count = sum(fits(pattern, name) for name in used) if self.has_wildcards else used.count(pattern)
            is_within, expected = count_within(count, self.least, self.most)
            if not is_within:
                return Result(False, reason=f"{count} uses of {pattern}, {expected}; used: {listed(used)}")
        return Result(True, reason=f"used: {listed(used)}")


def _skill_used(assertion: Assertion) -> AnyEvaluator:
    """Negated, it means that none of them was used."""
    least = most = None
    if isinstance(assertion.value, dict):
        settings = assertion.settings("name", "pattern", "min", "max")
        if not (pattern := settings.get("name") or settings.get("pattern")):
            raise assertion.needs("a `name` or a `pattern`")
        names, least, most = [str(pattern)], settings.get("min"), settings.get("max")
    else:
        names = items_of(assertion) if isinstance(assertion.value, list) else [assertion.text()]
    if assertion.negated and (least is not None or most):
        raise SetupError("`not-skill-used` takes no `min` or `max`. Use `skill-used` with `max`.")
    least, most = (None, 0) if assertion.negated else (1, None) if least is None and most is None else (least, most)
    require_range(least, most)
    has_wildcards = isinstance(assertion.value, dict) and not assertion.value.get("name")
    return SkillUsed(tuple(name.strip() for name in names), least, most, has_wildcards)


KINDS = {
    "tool-call-f1": Kind(_tool_call_f1, keeps_score=True),
    "skill-used": Kind(_skill_used, negates=True),
    "is-valid-openai-tools-call": Kind(_valid_calls),
    "is-valid-function-call": Kind(_valid_calls),
    "is-valid-openai-function-call": Kind(_valid_calls),
}
