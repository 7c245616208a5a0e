"""Runs a DeepEval metric as an evaluator. DeepEval is imported only when one is run."""

import copy
import importlib.util
import inspect
import numbers
import os
from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from types import SimpleNamespace
from typing import Any

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip
from typed_evals.core.scope import RunScope
from typed_evals.core.values import preview, to_json_data, to_text
from typed_evals.core.verdict import describe_threshold, reaches
from typed_evals.evaluators.agents.trajectory import tool_calls_of
from typed_evals.evaluators.conversation import turns_of
from typed_evals.evaluators.outputs import answer_in
from typed_evals.evaluators.retrieved import Context, as_passages, field_of, retrieved_context

_OUTCOME = ("success", "reason", "error")


@dataclass(frozen=True)
class DeepEvalMetric(Evaluator[object, object, object]):
    """A `BaseMetric` or `BaseConversationalMetric`, built in or your own. Each case is measured by a fresh copy."""

    metric: Any
    _: KW_ONLY
    test_case: Callable[[Context], Any] | None = None
    """Builds what the metric is given, where the default `LLMTestCase` will not do."""
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.metric, type) or not (_has(self.metric, "measure") or _has(self.metric, "a_measure")):
            raise SetupError(f"DeepEvalMetric needs an instance with `measure` or `a_measure`, not {self.metric!r}.")

    def get_default_evaluation_name(self) -> str:
        name = getattr(self.metric, "__name__", None)
        return self.evaluation_name or (name if name not in (None, "Base Metric") else type(self.metric).__name__)

    def __fingerprint__(self) -> object:
        """A library's object is otherwise known by its class alone, and a changed threshold would go unnoticed."""
        parts: dict[int, Any] = {}
        _copy_state(self.metric, parts)
        return [[(type(part), vars(part)) for part in parts.values()], self.test_case, self.evaluation_name]

    def prepare_run(self, scope: RunScope) -> None:
        if scope.budget is not None:
            scope.notes["deepeval"] = "The budget cannot see the calls that a DeepEval metric makes to its own model."

    def evaluate(self, ctx: Context) -> Result | Skip | Awaitable[Result | Skip]:
        # DeepEval reports each measurement to its makers, and this library sends nothing that was not asked for.
        os.environ.setdefault("DEEPEVAL_TELEMETRY_OPT_OUT", "1")
        metric = _copy_state(self.metric, {})
        vars(metric).update(dict.fromkeys(_OUTCOME))
        is_conversational = any(base.__name__ == "BaseConversationalMetric" for base in type(metric).__mro__)
        case = (self.test_case or (_conversation_case if is_conversational else _single_case))(ctx)
        # `measure` is preferred because many an `a_measure` only calls it, and would block the loop.
        if not _has(metric, "measure"):
            return _result_of_awaited(metric, _quietly(metric.a_measure, case))
        metric.async_mode = False
        try:
            returned = _quietly(metric.measure, case)
        except NotImplementedError:
            # The base class makes `measure` abstract, so an async metric has to define one.
            if not _has(metric, "a_measure"):
                raise
            returned = _quietly(metric.a_measure, case)
        return _result_of_awaited(metric, returned) if inspect.isawaitable(returned) else _result(metric, returned)


def _has(metric: Any, method: str) -> bool:
    found = getattr(metric, method, None)
    return callable(found) and not getattr(inspect.unwrap(found), "__isabstractmethod__", False)


def _quietly(measure: Callable[..., Any], case: Any) -> Any:
    has_spinner = "_show_indicator" in inspect.signature(measure).parameters
    return measure(case, _show_indicator=False) if has_spinner else measure(case)


async def _result_of_awaited(metric: Any, pending: Awaitable[Any]) -> Result | Skip:
    return _result(metric, await pending)


def _result(metric: Any, returned: Any) -> Result | Skip:
    if getattr(metric, "error", None):
        raise EvaluatorError(f"The metric reported an error: {metric.error}")
    reason, threshold = getattr(metric, "reason", None), getattr(metric, "threshold", None)
    if getattr(metric, "skipped", False):
        return Skip(reason or "the metric skipped this case")
    if (isinstance(returned, numbers.Real) and not isinstance(returned, bool)) or getattr(
        metric, "score", None
    ) is None:
        metric.score = returned
    if metric.score is None:
        raise EvaluatorError("The metric neither set nor returned a score.")
    # The base class's `is_successful` assumes that higher is better, and would overwrite what `measure` decided.
    decide = getattr(type(metric), "is_successful", None)
    passed = getattr(metric, "success", None)
    if decide is not None and decide.__module__ != "deepeval.metrics.base_metric":
        passed = metric.is_successful()
    if passed is None and threshold is not None:
        passed = reaches(metric.score, threshold)
        reason = reason or describe_threshold(metric.score, threshold)
    return Result(passed, metric.score, reason=reason)


def _copy_state(value: Any, copies: dict[int, Any]) -> Any:
    """Copies the metric, its containers and the metrics and decision nodes in it. Models and clients are shared."""
    if id(value) in copies:
        return copies[id(value)]
    if type(value) in (list, tuple, set):
        return type(value)(_copy_state(item, copies) for item in value)
    if type(value) is dict:
        return {_copy_state(key, copies): _copy_state(item, copies) for key, item in value.items()}
    if isinstance(value, dict | list | set):
        return copy.deepcopy(value)
    is_part = not copies or any(base.__module__.startswith("deepeval.metrics.") for base in type(value).__mro__)
    if not is_part or isinstance(value, Enum):
        return value
    made = copies[id(value)] = copy.copy(value)
    vars(made).update({name: _copy_state(item, copies) for name, item in vars(value).items()})
    return made


def _make(kind: str, **fields: Any) -> Any:
    """One of DeepEval's records. Where it is not installed, a metric of the same shape gets a plain object."""
    if importlib.util.find_spec("deepeval") is None:
        return SimpleNamespace(**fields)
    return getattr(importlib.import_module("deepeval.test_case"), kind)(**fields)


def _texts(context: Any) -> list[str] | None:
    return None if context is MISSING or context is None else [passage.text for passage in as_passages(context)]


def _metadata(ctx: Context) -> dict[str, Any] | None:
    data = to_json_data(ctx.metadata)
    return data if isinstance(data, dict) else None


def _single_case(ctx: Context) -> Any:
    metadata = _metadata(ctx) or {}
    expected_tools = metadata.get("expected_tools")
    return _make(
        "LLMTestCase",
        name=ctx.name,
        input=to_text(ctx.inputs),
        actual_output=to_text(answer_in(ctx.output)),
        expected_output=None if ctx.expected_output is MISSING else to_text(answer_in(ctx.expected_output)),
        context=_texts(metadata.get("context", field_of(ctx.inputs, "context"))),
        retrieval_context=_texts(retrieved_context(ctx)),
        tools_called=_tools_called(ctx),
        expected_tools=None if expected_tools is None else list(map(_expected_tool, expected_tools)),
        completion_time=ctx.duration,
        token_cost=ctx.usage.cost,
        metadata=metadata or None,
    )


def _tools_called(ctx: Context) -> list[Any] | None:
    try:
        calls = tool_calls_of(ctx)
    except EvaluatorError:
        return None  # A metric that needs them then says so.
    return [
        _make(
            "ToolCall",
            name=call.name,
            input_parameters=call.arguments if isinstance(call.arguments, dict) else None,
            output=None if call.result is MISSING else call.result,
        )
        for call in calls
    ]


def _expected_tool(tool: Any) -> Any:
    if not isinstance(tool, str | dict):
        raise EvaluatorError(f"Each of `expected_tools` is a name or the fields of a ToolCall, not {preview(tool)}.")
    return _make("ToolCall", **({"name": tool} if isinstance(tool, str) else tool))


def _conversation_case(ctx: Context) -> Any:
    metadata = _metadata(ctx) or {}
    turns = [
        _make("Turn", role=turn.role, content=turn.content, retrieval_context=_texts(turn.context))
        for turn in turns_of(ctx)
        if turn.role in ("user", "assistant")
    ]
    described = {key: metadata[key] for key in ("chatbot_role", "scenario", "expected_outcome") if key in metadata}
    return _make("ConversationalTestCase", name=ctx.name, turns=turns, metadata=metadata or None, **described)
