"""Counts an agent's steps by their type, as promptfoo names them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from typed_evals.core.result import Result
from typed_evals.core.span_tree import MODEL_SCOPE, SpanNode, SpanTree
from typed_evals.evaluators.agents.patterns import count_within, fits, require_range
from typed_evals.evaluators.agents.trajectory import Context, ToolCheck, attribute, tool_use_of
from typed_evals.evaluators.agents.transcripts import ToolUse
from typed_evals.evaluators.settings import require_choice, require_names

StepType = Literal["tool", "command", "search", "reasoning", "message", "span"]
_Step = tuple[StepType, list[str | None]]
"""A type, and the names that a pattern may fit."""

_SHELL_TOOLS = ("exec_command", "local_shell", "shell")
_SEARCH_WORD = re.compile(r"(?:^|[\s._:/-])(?:search|find|lookup|retrieve|retrieval)(?:$|[\s._:/-])", re.IGNORECASE)


@dataclass(frozen=True)
class StepCount(ToolCheck):
    """The number of steps of these types that fit `pattern` is within the bounds.

    Each span is a step. Tool calls come from the other sources if there are no spans, or tools are
    counted and no span is one.
    """

    min_count: int | None = None
    max_count: int | None = None
    types: Sequence[StepType] = ()
    pattern: str = "*"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self.min_count, self.max_count)
        require_names("types", self.types)
        for step_type in self.types:
            require_choice("types", step_type, get_args(StepType))

    def evaluate(self, ctx: Context) -> Result:
        spans = [span for span in SpanTree(ctx.spans or ()) if span.scope != MODEL_SCOPE]
        steps = list(map(_span_step, spans))
        if not spans or ("tool" in self.types and not any(map(tool_use_of, spans))):
            steps += map(_tool_step, self.calls(ctx, include_failed=True))
        count = sum((not self.types or kind in self.types) and fits(self.pattern, *names) for kind, names in steps)
        passed, wanted = count_within(count, self.min_count, self.max_count)
        return Result(passed, reason=f"steps: {count}, {wanted}")


def _command_step(command: str, *names: str | None) -> _Step:
    return "command", [command.strip(), *command.split()[:1], *names]


def _tool_step(call: ToolUse) -> _Step:
    if call.name.lower() in _SHELL_TOOLS and isinstance(call.arguments, dict):
        for key, separator in (("cmd", " "), ("command", " "), ("commands", "; ")):
            if command := call.arguments.get(key):
                line = separator.join(map(str, command)) if isinstance(command, list) else str(command)
                return _command_step(line, call.name, call.span_name)
    return "tool", [call.name, call.span_name]


def _span_step(span: SpanNode) -> _Step:
    if call := tool_use_of(span):
        return _tool_step(call)
    verb, _, rest = span.name.partition(" ")
    command = attribute(span, ("codex.command", "command", "command.name", "command_name"))
    if isinstance(command, str) or (verb == "exec" and (command := rest)):
        return _command_step(command, span.name)
    query_keys = ["codex.search.query", "search.query", "search_query"] + ["query"] * bool(
        _SEARCH_WORD.search(span.name)
    )
    query = attribute(span, query_keys)
    if isinstance(query, str) or (verb == "search" and (query := rest.strip('"'))):
        return "search", [query, span.name]
    item_type = span.attributes.get("codex.item.type")
    if item_type == "reasoning" or verb.partition("_")[0].lower() == "reasoning":
        return "reasoning", ["reasoning", span.name]
    if item_type == "agent_message" or span.name in ("agent response", "send input"):
        return "message", ["message", span.name]
    return "span", [span.name]
