"""Which tools an agent called, and in what order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.core.result import Result
from typed_evals.core.verdict import reaches
from typed_evals.evaluators.agents.patterns import count_within, fits, listed, require_range
from typed_evals.evaluators.agents.trajectory import Context, ToolCheck
from typed_evals.evaluators.settings import require_choice, require_names

Order = Literal["exact", "in_order", "any_order"]


def _counted(names: Counter[str]) -> str:
    return listed([name if count == 1 else f"{name} ({count} times)" for name, count in names.items()])


@dataclass(frozen=True)
class ToolCorrectness(ToolCheck):
    """The agent called these tools, in any order. A name that is listed twice needs two calls."""

    expected_tools: Sequence[str]
    allow_extra: bool = False
    include_failed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_names("expected_tools", self.expected_tools)

    def evaluate(self, ctx: Context) -> Result:
        expected, called = Counter(self.expected_tools), Counter(c.name for c in self.calls(ctx, self.include_failed))
        faults = {"missing": expected - called, "unexpected": Counter() if self.allow_extra else called - expected}
        reason = "; ".join(f"{fault} calls: {_counted(names)}" for fault, names in faults.items() if names)
        return Result(not reason, reason=reason or None)


@dataclass(frozen=True)
class TrajectoryMatch(ToolCheck):
    """Scores the sequence of tools: 1 or 0 for `"exact"`, else the F1 of the calls that it shares with the expected."""

    expected_trajectory: Sequence[str]
    order: Order = "in_order"
    include_failed: bool = False
    threshold: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_names("expected_trajectory", self.expected_trajectory)
        require_choice("order", self.order, get_args(Order))
        require_number("threshold", self.threshold)

    def evaluate(self, ctx: Context) -> Result:
        expected, called = list(self.expected_trajectory), [c.name for c in self.calls(ctx, self.include_failed)]
        if called == expected or self.order == "exact":
            score = float(called == expected)
        else:
            score = 2 * self._shared(expected, called) / (len(expected) + len(called))
        passed = None if self.threshold is None else reaches(score, self.threshold)
        return Result(passed, score, reason=f"expected: {listed(expected)}; called: {listed(called)}")

    def _shared(self, expected: list[str], called: list[str]) -> int:
        if self.order == "any_order":
            return (Counter(expected) & Counter(called)).total()
        from rapidfuzz.distance import LCSseq

        numbers = {name: number for number, name in enumerate({*expected, *called})}
        return LCSseq.similarity([numbers[name] for name in expected], [numbers[name] for name in called])


@dataclass(frozen=True)
class ToolUsed(ToolCheck):
    """For a pattern, or each of several: tools that fit it were called at least once, or as often as the bounds say."""

    tool: str | Sequence[str]
    min_calls: int | None = None
    """1, unless `max_calls` is 0."""
    max_calls: int | None = None
    """0 forbids the tool, and then a call that failed counts too."""
    include_failed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_names("tool", self._patterns)
        if not self._patterns:
            raise SetupError("`tool` is empty. Give a tool's name, a pattern, or a list of those.")
        require_range(self._least, self.max_calls)

    @property
    def _patterns(self) -> Sequence[str]:
        return [self.tool] if isinstance(self.tool, str) else self.tool

    @property
    def _least(self) -> int:
        return int(self.max_calls != 0) if self.min_calls is None else self.min_calls

    def evaluate(self, ctx: Context) -> Result:
        calls = self.calls(ctx, self.include_failed or self.max_calls == 0)
        called = f"called: {listed([call.name for call in calls])}"
        for pattern in self._patterns:
            count = sum(fits(pattern, call.name, call.span_name) for call in calls)
            passed, wanted = count_within(count, self._least, self.max_calls)
            if not passed:
                return Result(False, reason=f"calls of {pattern}: {count}, {wanted}; {called}")
        return Result(True, reason=called)


@dataclass(frozen=True)
class ToolSequence(ToolCheck):
    """Tools that fit these patterns were called in this order: with others between them, unless `exact`."""

    steps: Sequence[str]
    exact: bool = False
    include_failed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_names("steps", self.steps)
        if not self.steps:
            raise SetupError("`steps` is empty. To require that no tool is called, use MaxToolCalls(0).")

    def evaluate(self, ctx: Context) -> Result:
        calls = self.calls(ctx, self.include_failed)
        remaining = iter(calls)
        in_order = all(any(fits(step, call.name, call.span_name) for call in remaining) for step in self.steps)
        return Result(
            in_order and not (self.exact and len(calls) != len(self.steps)),
            reason=f"expected: {listed(self.steps)}; called: {listed([call.name for call in calls])}",
        )


@dataclass(frozen=True)
class ToolPermission(ToolCheck):
    """The agent tried no tool that is denied, or that is not among the allowed. A call that failed was still tried."""

    allowed_tools: Sequence[str] | None = None
    denied_tools: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_names("allowed_tools", self.allowed_tools or ())
        require_names("denied_tools", self.denied_tools)
        if self.allowed_tools is None and not self.denied_tools:
            raise SetupError("Give `allowed_tools` or `denied_tools`: without either, every call would pass.")

    def evaluate(self, ctx: Context) -> Result:
        forbidden = Counter(call.name for call in self.calls(ctx, True) if not self._permits(call.name))
        return Result(not forbidden, reason=f"forbidden calls: {_counted(forbidden)}" if forbidden else None)

    def _permits(self, name: str) -> bool:
        allowed = self.allowed_tools is None or any(fits(pattern, name) for pattern in self.allowed_tools)
        return allowed and not any(fits(pattern, name) for pattern in self.denied_tools)
