"""The `trace-*` and `trajectory:*` assertions, as the agent and span evaluators."""

from typing import Any

from msgspec.structs import replace

from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.evaluators.agents.arguments import ToolCalledWith
from typed_evals.evaluators.agents.spans import MaxErrorSpans, SpanCount, SpanDuration
from typed_evals.evaluators.agents.steps import StepCount
from typed_evals.evaluators.agents.tools import ToolSequence, ToolUsed
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Kind

# promptfoo counts a call that failed, and takes any trace as the whole truth.
_AS_PROMPTFOO: dict[str, Any] = {"include_failed": True, "source": "any"}
_MATCHER = ("name", "pattern", "type")
_SELECTOR = ("pattern", "attributes")


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _tool(assertion: Assertion, matcher: dict[str, Any]) -> str:
    pattern = matcher.get("pattern") or matcher.get("name")
    if not isinstance(pattern, str):
        raise assertion.needs("a `name` or a `pattern` for each tool")
    if "tool" not in _listed(matcher.get("type", "tool")):
        raise SetupError(f"`{assertion.type}` looks at tools only. For other types, use `trajectory:step-count`.")
    return pattern


def _mode(assertion: Assertion, settings: dict[str, Any], lenient: str) -> bool:
    """Whether the mode is exact."""
    if (mode := settings.get("mode", lenient)) not in (lenient, "exact"):
        raise SetupError(f"The `mode` of `{assertion.type}` must be {lenient} or exact, not {mode!r}.")
    return bool(mode == "exact")


def _selector(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: settings[key] for key in _SELECTOR if key in settings}


def _span_count(assertion: Assertion) -> AnyEvaluator:
    settings = assertion.settings(*_SELECTOR, "min", "max")
    return SpanCount(settings.get("min"), settings.get("max"), **_selector(settings))


def _span_duration(assertion: Assertion) -> AnyEvaluator:
    settings = assertion.settings(*_SELECTOR, "max", "percentile")
    if "max" not in settings:
        raise assertion.needs("a mapping with `max`, in milliseconds,")
    require_number("max", settings["max"], minimum=0)
    return SpanDuration(settings["max"] / 1000, settings.get("percentile", 100), **_selector(settings))


def _error_spans(assertion: Assertion) -> AnyEvaluator:
    if assertion.value is None or type(assertion.value) is int:
        return MaxErrorSpans(assertion.value)
    settings = assertion.settings(*_SELECTOR, "max_count", "max_percentage")
    return MaxErrorSpans(settings.get("max_count"), settings.get("max_percentage"), **_selector(settings))


def _tool_used(assertion: Assertion) -> AnyEvaluator:
    """Negated, a list forbids each of its tools, and not just all of them together."""
    if isinstance(assertion.value, dict):
        settings = assertion.settings(*_MATCHER, "min", "max")
        used = ToolUsed(_tool(assertion, settings), settings.get("min"), settings.get("max"), **_AS_PROMPTFOO)
        return ~used if assertion.negated else used
    tools = _listed(assertion.value)
    if not (isinstance(tools, list) and tools and all(isinstance(tool, str) and tool for tool in tools)):
        raise assertion.needs("a tool's name, a list of names or a mapping")
    return ToolUsed(tools, max_calls=0 if assertion.negated else None, **_AS_PROMPTFOO)


def _tool_sequence(assertion: Assertion) -> AnyEvaluator:
    is_list = isinstance(assertion.value, list)
    settings = {"steps": assertion.value} if is_list else assertion.settings("mode", "steps")
    if not (isinstance(steps := settings.get("steps"), list) and steps):
        raise assertion.needs("a list of tools, or a mapping with such `steps`,")
    tools = [
        step if isinstance(step, str) else _tool(assertion, replace(assertion, value=step).settings(*_MATCHER))
        for step in steps
    ]
    return ToolSequence(tools, _mode(assertion, settings, "in_order"), **_AS_PROMPTFOO)


def _tool_arguments(assertion: Assertion) -> AnyEvaluator:
    settings = assertion.settings(*_MATCHER, "args", "arguments", "mode", "defaults", "ignore")
    if (arguments := settings.get("args", settings.get("arguments"))) is None:
        raise assertion.needs("a mapping with a tool's `name` and its `args`")
    exact, ignore = _mode(assertion, settings, "partial"), _listed(settings.get("ignore", []))
    return ToolCalledWith(
        _tool(assertion, settings), arguments, exact, ignore, settings.get("defaults", {}), **_AS_PROMPTFOO
    )


def _step_count(assertion: Assertion) -> AnyEvaluator:
    settings = assertion.settings(*_MATCHER, "min", "max")
    pattern = settings.get("pattern") or settings.get("name") or "*"
    types = _listed(settings.get("type", []))
    return StepCount(settings.get("min"), settings.get("max"), types, str(pattern), source="any")


def _goal_success(assertion: Assertion) -> AnyEvaluator:
    from typed_evals.evaluators.agents.judged import TaskCompletion
    from typed_evals.promptfoo.assertions.grader_models import grader_model

    goal = assertion.settings("goal").get("goal", "") if isinstance(assertion.value, dict) else assertion.text()
    return TaskCompletion(goal, assertion.threshold, source="any", model=grader_model(assertion))


KINDS: dict[str, Kind] = {
    "trace-span-count": Kind(_span_count, stand_in={"min": 1}),
    "trace-span-duration": Kind(_span_duration, stand_in={"max": 1}),
    "trace-error-spans": Kind(_error_spans, stand_in=0),
    "trajectory:tool-used": Kind(_tool_used, negates=True, stand_in="a tool"),
    "trajectory:tool-sequence": Kind(_tool_sequence, stand_in=["a tool"]),
    "trajectory:tool-args-match": Kind(_tool_arguments, stand_in={"name": "a tool", "args": {}}),
    "trajectory:step-count": Kind(_step_count, stand_in={"min": 1}),
    "trajectory:goal-success": Kind(_goal_success, reads_test=True, stand_in="a goal"),
}
