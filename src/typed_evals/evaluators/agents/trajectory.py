"""Finds what an agent did: in its spans, in a transcript, or in the replies that it got through `Model`."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import EvaluatorError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.span_tree import SpanNode, SpanTree
from typed_evals.evaluators.agents.transcripts import (
    ToolUse,
    Transcript,
    parse_arguments,
    read_transcript,
    recorded_transcript,
)
from typed_evals.evaluators.settings import require_choice

Context = EvaluatorContext[Any, Any, Any]
Source = Literal["spans", "transcript", "model", "any"]
"""Where to look. Naming one, or `"any"`, vouches for it: spans that show no tool then mean that none was called."""

_NAME_KEYS = (
    *("gen_ai.tool.name", "tool.name", "tool_name", "tool", "function.name", "function_name", "ai.toolCall.name"),
    *("agent.tool_name", "agent.tool", "agent.toolName", "codex.mcp.tool"),
)
_ARGUMENT_KEYS = (
    *(
        prefix + suffix
        for prefix in ("gen_ai.tool.call.", "gen_ai.tool.", "tool.", "tool_", "function.", "function_", "ai.toolCall.")
        for suffix in ("arguments", "args", "input")
    ),
    *("agent.tool.args", "agent.tool.arguments", "agent.tool.input", "codex.mcp.args", "codex.mcp.arguments"),
    *("codex.mcp.input", "input.value", "args", "arguments", "input"),
)
_RESULT_KEYS = ("gen_ai.tool.call.result", "tool_response", "tool.output", "ai.toolCall.result", "output.value")
_ADVICE = {
    "spans": "instrument the agent and call `logfire.configure()`",
    "transcript": "return its messages or pass them to `record_transcript`",
    "model": "call its model through `Model`, with `tools`",
}


def attribute(span: SpanNode, keys: Sequence[str]) -> Any:
    """The first of these attributes that the span has."""
    return next((span.attributes[key] for key in keys if key in span.attributes), MISSING)


def is_agent_run(span: SpanNode) -> bool:
    return attribute(span, ("gen_ai.operation.name", "openinference.span.kind")) in ("invoke_agent", "AGENT")


def tool_use_of(span: SpanNode) -> ToolUse | None:
    """The call that a span stands for, if it is one of a tool that ran."""
    name = attribute(span, _NAME_KEYS)
    if not (isinstance(name, str) and name.strip()) or "pydantic_ai.tool.deferral.name" in span.attributes:
        return None
    if str(span.attributes.get("logfire.msg", span.name)).startswith("running output function"):
        return None
    if any(attribute(outer, _NAME_KEYS) == name for outer in span.walk_up(is_agent_run)):
        return None  # Another layer's view of the same call, such as an MCP client's.
    arguments, result = attribute(span, _ARGUMENT_KEYS), attribute(span, _RESULT_KEYS)
    call_id = span.attributes.get("gen_ai.tool.call.id")
    return ToolUse(name.strip(), parse_arguments(arguments), result, span.status == "error", call_id, span.name)


def transcript_of(ctx: Context) -> Transcript | None:
    return recorded_transcript(ctx.attributes) or read_transcript(ctx.output) or read_transcript(ctx.raw_output)


def _from_spans(ctx: Context, trusted: bool) -> list[ToolUse] | None:
    tree = SpanTree(ctx.spans or ())
    calls = [call for span in tree if (call := tool_use_of(span))]
    if calls and not trusted and (unseen := {call.name for call in ctx.tool_calls} - {call.name for call in calls}):
        raise EvaluatorError(
            f"A reply through `Model` called {', '.join(sorted(unseen))}, which no span shows, so the trace is not "
            'whole. Instrument every tool, or pass `source="spans"` or `source="model"`.'
        )
    # Spans of HTTP requests alone say nothing: the agent that made them may not be instrumented.
    return calls if calls or tree.any(is_agent_run) or (trusted and len(tree)) else None


def _from_transcript(ctx: Context, trusted: bool) -> list[ToolUse] | None:
    if recorded := recorded_transcript(ctx.attributes):
        return recorded.calls
    if (returned := transcript_of(ctx)) is None:
        return [] if trusted and type(ctx.output) is list and not ctx.output else None
    # An output may be only the last reply, or the agent's own claim of what it did. What was observed outranks it.
    is_partial = len(returned.calls) < len(ctx.tool_calls)
    is_a_claim = returned.model_requests is None and SpanTree(ctx.spans or ()).any(is_agent_run)
    return None if (is_partial or is_a_claim) and not trusted else returned.calls


def _from_model(ctx: Context, trusted: bool) -> list[ToolUse] | None:
    calls = [ToolUse(call.name, call.arguments, id=call.id) for call in ctx.tool_calls]
    # A reply that was offered no tools may be a side step, such as routing, of an agent that nothing observed.
    could_call = count_replies(ctx) if trusted else any(call.had_tools for call in ctx.calls)
    return calls if calls or could_call else None


def count_replies(ctx: Context) -> int:
    """Embeddings have no finish reason, and neither has the usage that a script reports of its own calls."""
    return sum(call.finish_reason is not None for call in ctx.calls)


_READERS: dict[str, Callable[[Context, bool], list[ToolUse] | None]] = {
    "spans": _from_spans,
    "transcript": _from_transcript,
    "model": _from_model,
}


def tool_calls_of(ctx: EvaluatorContext[Any, Any, Any], source: Source | None = None) -> list[ToolUse]:
    """The agent's tool calls in order, from the first source that shows any.

    Raises `EvaluatorError` if no source saw the agent at work, since that is not the same as no calls.
    """
    sources = list(_READERS) if source is None or source == "any" else [source]
    was_seen = False
    for name in sources:
        if calls := _READERS[name](ctx, source is not None):
            return calls
        was_seen = was_seen or calls is not None
    if not was_seen:
        raise no_trace(sources)
    return []


def no_trace(sources: Sequence[str] = tuple(_ADVICE)) -> EvaluatorError:
    advice = ", or ".join(_ADVICE[name] for name in sources)
    return EvaluatorError(f"There is no trace of what the agent did. To give one, {advice}.")


@dataclass(frozen=True)
class ToolCheck(Evaluator[object, object, object]):
    """The base of the checks that read an agent's tool calls."""

    inline = True
    needs_spans = True

    _: KW_ONLY
    source: Source | None = None
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        if self.source is not None:
            require_choice("source", self.source, get_args(Source))

    def calls(self, ctx: Context, include_failed: bool) -> list[ToolUse]:
        return [call for call in tool_calls_of(ctx, self.source) if include_failed or not call.failed]
