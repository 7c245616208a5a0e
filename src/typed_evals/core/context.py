"""What an evaluator sees."""

from typing import TYPE_CHECKING, Any, Generic, Self

from msgspec import Struct, structs

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.missing import MISSING, Missing
from typed_evals.core.records import NO_USAGE, InputsT_co, MetadataT_co, ModelCall, OutputT_co, ToolCall, Usage
from typed_evals.core.scope import KEEP_THE_CONTEXT

if TYPE_CHECKING:
    from typed_evals.core.span_tree import SpanTree


class EvaluatorContext(Struct, Generic[InputsT_co, OutputT_co, MetadataT_co], frozen=True):
    """One output, with its case and what was recorded while it was made."""

    name: str
    inputs: InputsT_co
    output: OutputT_co
    expected_output: OutputT_co | Missing = MISSING
    metadata: MetadataT_co | None = None
    duration: float = 0.0
    variant: str = "task"
    repeat: int = 0
    raw_output: Any = MISSING
    """What the task returned, when `parse` then changed it."""
    prompt: Any = None
    calls: tuple[ModelCall, ...] = ()
    metrics: dict[str, float] = {}
    attributes: dict[str, Any] = {}
    spans: tuple[dict[str, Any], ...] | None = None
    """The task's spans as JSON data; `None` when none were being captured."""
    may_lack_calls: bool = False
    """While the task ran, a thread with no case's context called a `Model`, so `usage` is only a lower bound."""

    @property
    def usage(self) -> Usage:
        """The task's usage. Cache hits count as they were recorded, so that the cache cannot change a verdict."""
        return sum((call.usage for call in self.calls), NO_USAGE)

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        """The tool calls in the replies that the task got through `Model`."""
        return tuple(tool_call for call in self.calls for tool_call in call.tool_calls)

    @property
    def span_tree(self) -> "SpanTree":
        """The task's spans, to query. Raises `EvaluatorError` if none were captured."""
        from typed_evals.core.span_tree import SpanTree

        return SpanTree.of(self.spans)

    def require_all_calls(self) -> None:
        """For a check that would pass on too few calls. Raises `EvaluatorError` if some may be missing."""
        if self.may_lack_calls:
            raise EvaluatorError(
                "While the task ran, `Model` was called from a thread that has no case's context, "
                f"so some of this case's calls may be uncounted. {KEEP_THE_CONTEXT}"
            )

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)
