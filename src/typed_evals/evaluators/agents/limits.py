"""How much work an agent did."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from typed_evals.core.encoding import canonical
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.result import Result
from typed_evals.core.span_tree import SpanTree
from typed_evals.evaluators.agents.arguments import arguments_of
from typed_evals.evaluators.agents.patterns import fits, listed
from typed_evals.evaluators.agents.trajectory import Context, ToolCheck, count_replies, no_trace, transcript_of
from typed_evals.evaluators.settings import require_count, require_names

LONGEST_LOOP = 25
"""Calls in one round of a loop. Looking for longer ones would take time that grows with the square of the calls."""


@dataclass(frozen=True)
class MaxToolCalls(ToolCheck):
    """The agent made at most this many tool calls."""

    max_calls: int
    include_failed: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("max_calls", self.max_calls)

    def evaluate(self, ctx: Context) -> Result:
        count = len(self.calls(ctx, self.include_failed))
        return Result(count <= self.max_calls, reason=f"tool calls: {count}, expected at most {self.max_calls}")


@dataclass(frozen=True)
class MaxModelRequests(Evaluator[object, object, object]):
    """The agent asked a model at most this many times. Retries of one request count once."""

    inline = True
    needs_spans = True

    max_requests: int
    _: KW_ONLY
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        require_count("max_requests", self.max_requests)

    def evaluate(self, ctx: Context) -> Result:
        chats = sum(span.is_foreign_chat for span in SpanTree(ctx.spans or ()))
        transcript = transcript_of(ctx)
        # The sources overlap, and each may see only a part, so the largest count is the nearest.
        counts = [
            chats + count_replies(ctx) + sum(call.failed for call in ctx.calls) or None,
            ctx.metrics.get("requests"),
            transcript and transcript.model_requests,
        ]
        known = [count for count in counts if isinstance(count, int | float)]
        if "requests" not in ctx.metrics and max(known, default=0) <= self.max_requests:
            ctx.require_all_calls()
        if not known:
            raise no_trace()
        most = max(known)
        return Result(
            most <= self.max_requests, reason=f"model requests: {most:g}, expected at most {self.max_requests}"
        )


@dataclass(frozen=True)
class NoToolLoops(ToolCheck):
    """No call, and no round of calls, comes more than `max_repeats` times in a row with the same arguments."""

    max_repeats: int = 2
    ignore: Sequence[str] = ()
    """Patterns of tools that may repeat, such as one that polls."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("max_repeats", self.max_repeats, minimum=1)
        require_names("ignore", self.ignore)

    def evaluate(self, ctx: Context) -> Result | bool:
        calls = [call for call in self.calls(ctx, True) if not any(fits(tool, call.name) for tool in self.ignore)]
        keys = [canonical([call.name, call.arguments]) for call in calls]
        for length in range(1, min(LONGEST_LOOP, len(calls) // (self.max_repeats + 1)) + 1):
            repeated = 0
            for index in range(length, len(calls)):
                repeated = repeated + 1 if keys[index] == keys[index - length] else 0
                if repeated == length * self.max_repeats:
                    loop = calls[index + 1 - length : index + 1]
                    for call in loop:
                        arguments_of(call)  # Without them, a loop looks just like work on one item after another.
                    names = listed([call.name for call in loop])
                    return Result(
                        False, reason=f"{self.max_repeats + 1} times in a row with the same arguments: {names}"
                    )
        return True
