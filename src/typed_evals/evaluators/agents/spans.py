"""Checks on the OpenTelemetry spans that a task made."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import Evaluator, require_number
from typed_evals.core.result import Result
from typed_evals.core.span_query import SpanQuery, compile_query
from typed_evals.core.span_tree import SpanNode, SpanTree
from typed_evals.core.values import preview
from typed_evals.evaluators.agents.patterns import count_within, fits, listed, require_range
from typed_evals.evaluators.agents.trajectory import Context, attribute
from typed_evals.evaluators.settings import require_count

_ERROR_WORD = re.compile("error|failed|failure|exception|timeout|abort", re.IGNORECASE)


@dataclass(frozen=True)
class SpanCheck(Evaluator[object, object, object]):
    inline = True
    needs_spans = True

    _: KW_ONLY
    evaluation_name: str | None = None

    def tree(self, ctx: Context) -> SpanTree:
        tree = SpanTree.of(ctx.spans)
        if not len(tree):
            raise EvaluatorError("The task made no spans, so there is no trace to check. Instrument it.")
        return tree


@dataclass(frozen=True)
class HasMatchingSpan(SpanCheck):
    """Some span of the task matches the query."""

    query: SpanQuery

    def __post_init__(self) -> None:
        compile_query(self.query)

    def evaluate(self, ctx: Context) -> Result:
        tree = self.tree(ctx)
        if found := tree.first(self.query):
            return Result(True, reason=f"the span {preview(found.name)} matches")
        return Result(False, reason=f"no span matches {preview(self.query, 200)}; spans: {_names(list(tree))}")


def _names(spans: Sequence[SpanNode]) -> str:
    return listed(list(dict.fromkeys(span.name for span in spans)))


@dataclass(frozen=True, kw_only=True)
class _SelectingCheck(SpanCheck):
    pattern: str = "*"
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.pattern, str):
            raise SetupError(f"`pattern` must be text, not {self.pattern!r}.")
        if not isinstance(self.attributes, Mapping):
            raise SetupError(f"`attributes` must be a mapping, not {self.attributes!r}.")

    def selected(self, ctx: Context) -> list[SpanNode]:
        spans = self.tree(ctx).find({"has_attributes": dict(self.attributes)})
        return [span for span in spans if fits(self.pattern, span.name)]


@dataclass(frozen=True)
class SpanCount(_SelectingCheck):
    """The number of spans that fit `pattern` and have `attributes` is within the bounds."""

    min_count: int | None = None
    max_count: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self.min_count, self.max_count)

    def evaluate(self, ctx: Context) -> Result:
        count = len(self.selected(ctx))
        passed, wanted = count_within(count, self.min_count, self.max_count)
        return Result(passed, reason=f"spans that fit {self.pattern}: {count}, {wanted}")


@dataclass(frozen=True)
class SpanDuration(_SelectingCheck):
    """Each selected span, or the one at this percentile by nearest rank, took at most this long."""

    seconds: float
    percentile: float = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("seconds", self.seconds, minimum=0)
        require_number("percentile", self.percentile, minimum=0)
        if self.percentile > 100:
            raise SetupError(f"`percentile` must be from 0 to 100, not {self.percentile!r}.")

    def evaluate(self, ctx: Context) -> Result:
        spans = sorted(self.selected(ctx), key=lambda span: span.duration)
        if not spans:
            raise EvaluatorError(
                f"No span fits {self.pattern}, so nothing was timed. Spans: {_names([*self.tree(ctx)])}."
            )
        span = spans[max(math.ceil(self.percentile * len(spans) / 100) - 1, 0)]
        took = span.duration.total_seconds()
        return Result(took <= self.seconds, reason=f"{span.name} took {took:.4g} s, expected at most {self.seconds:g}")


@dataclass(frozen=True)
class MaxErrorSpans(_SelectingCheck):
    """Few enough of the selected spans ended in an error: none, unless a limit is given."""

    max_count: int | None = None
    max_percentage: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("max_count", self.max_count or 0)
        require_number("max_percentage", self.max_percentage, minimum=0)

    def evaluate(self, ctx: Context) -> Result:
        spans = self.selected(ctx)
        errors = list(filter(_shows_error, spans))
        limits = [] if self.max_count is None else [float(self.max_count)]
        limits += [] if self.max_percentage is None else [self.max_percentage * len(spans) / 100]
        reason = f"{len(errors)} of {len(spans)} spans ended in an error" + (f": {_names(errors)}" if errors else "")
        return Result(len(errors) <= min(limits, default=0), reason=reason)


def _shows_error(span: SpanNode) -> bool:
    held = span.attributes
    flags = [held.get(key) for key in ("error", "exception", "failed", "failure")]
    http_status = str(attribute(span, ("http.status_code", "http.response.status_code")))
    return (
        span.status == "error"
        or any(flag is True or flag == "true" or isinstance(flag, dict | list) for flag in flags)
        or (http_status.isdecimal() and int(http_status) >= 400)
        or attribute(span, ("otel.status_code", "status.code")) == "ERROR"
        or _ERROR_WORD.search(span.status_message or "") is not None
    )
