"""Checks of an agent's work that need a judge."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, get_args

from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result
from typed_evals.core.values import clip, to_text
from typed_evals.evaluators.agents.trajectory import Context, Source, tool_calls_of
from typed_evals.evaluators.agents.transcripts import ToolUse
from typed_evals.evaluators.judging.base import Judge
from typed_evals.evaluators.judging.verdicts import verdict_form
from typed_evals.evaluators.settings import require_choice, require_share, require_text

LONGEST_RESULT = 2000
"""Characters of each tool's result that the judge is shown."""


def _step(call: ToolUse) -> dict[str, Any]:
    step: dict[str, Any] = {"tool": call.name}
    if call.arguments is not MISSING:
        step["arguments"] = call.arguments
    if call.result is not MISSING:
        step["result"] = clip(to_text(call.result), LONGEST_RESULT)
    return {**step, "failed": True} if call.failed else step


@dataclass(frozen=True)
class _AgentJudge(Judge):
    needs_spans = True
    brief: ClassVar[str]

    goal: str | None = None
    """By default, what the case's inputs ask for."""
    threshold: float | None = None
    source: Source | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_share(self.threshold)
        if self.goal is not None:
            require_text("goal", self.goal)
        if self.source is not None:
            require_choice("source", self.source, get_args(Source))

    async def evaluate(self, ctx: Context) -> Result:
        steps = [_step(call) for call in tool_calls_of(ctx, self.source)]
        goal = f"The goal is this: {self.goal}" if self.goal else "The goal is whatever the input asks for."
        material = {"input": ctx.inputs, "tool_calls": steps, "output": ctx.output}
        return await self.ask(f"{self.brief}\n\n{goal}", material, verdict_form(self.threshold))


@dataclass(frozen=True)
class TaskCompletion(_AgentJudge):
    """A judge decides from the tool calls and the output whether the agent reached its goal."""

    brief: ClassVar[str] = (
        "An agent was given an input, made the listed tool calls in that order, and gave an output. "
        "The requirement is that it reached its goal, in every part. Where the goal takes an action or a look-up, "
        "trust the tool calls over the output: saying that something was done does not do it, and a call that "
        "failed did nothing. A detour on the way is no fault."
    )


@dataclass(frozen=True)
class StepEfficiency(_AgentJudge):
    """A judge decides whether each of the agent's tool calls was needed for its goal."""

    brief: ClassVar[str] = (
        "An agent was given an input, made the listed tool calls in that order, and gave an output. "
        "The requirement is that it wasted no call: each served the goal, given what the agent knew at the time. "
        "Fetching again what it already had is waste, and so is a call with no bearing on the goal. One more try "
        "after a failure is not. Leave aside whether the output is right."
    )
