"""The base of evaluators, and the wrappers that weigh, rename, negate and group them."""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

from msgspec.structs import replace
from typing_extensions import TypeVar

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import SetupError
from typed_evals.core.records import Check
from typed_evals.core.result import EvaluatorOutput
from typed_evals.core.verdict import describe_threshold, group_check, is_cut_short, reaches

if TYPE_CHECKING:
    from typed_evals.core.grader import Grader
    from typed_evals.core.scope import RunScope

InputsT_contra = TypeVar("InputsT_contra", default=Any, contravariant=True)
OutputT_contra = TypeVar("OutputT_contra", default=Any, contravariant=True)
MetadataT_contra = TypeVar("MetadataT_contra", default=Any, contravariant=True)
InputsT = TypeVar("InputsT", default=Any)
OutputT = TypeVar("OutputT", default=Any)
MetadataT = TypeVar("MetadataT", default=Any)


class Evaluator(ABC, Generic[InputsT_contra, OutputT_contra, MetadataT_contra]):
    """Grades one output. It keeps no state between cases; make it a dataclass to name it in a dataset file."""

    inline: bool = False
    """True if `evaluate` is quick, synchronous, calls no model and changes nothing. It then runs with no guard."""

    needs_spans: bool = False
    """True if it reads `ctx.spans`, which are captured only when some evaluator may ask."""

    time_limit: float | None = None
    """Seconds, for an evaluator that should be given up on sooner than the run's `evaluator_timeout`."""

    @abstractmethod
    def evaluate(
        self, ctx: EvaluatorContext[InputsT_contra, OutputT_contra, MetadataT_contra]
    ) -> EvaluatorOutput | Awaitable[EvaluatorOutput]:
        """Return a bool, a number, a label, a `Result`, or a mapping of names to those. May be async."""

    def get_default_evaluation_name(self) -> str:
        return str(getattr(self, "evaluation_name", None) or type(self).__name__)

    def prepare_run(self, scope: RunScope) -> None:
        """Called before the first task call. Raise `SetupError` if this evaluator could not do its work."""

    def using(
        self, *, name: str | None = None, weight: float | None = None, threshold: float | None = None
    ) -> Evaluator[InputsT_contra, OutputT_contra, MetadataT_contra]:
        """The same check under another name, with a weight in the mean, or with the score that it must reach."""
        inner: Any = self
        if threshold is not None and "threshold" in getattr(self, "__dataclass_fields__", ()):
            inner, threshold = dataclasses.replace(inner, threshold=threshold), None
        return Configured(inner, None if name is None else str(name), weight, threshold)

    def __invert__(self) -> Evaluator[InputsT_contra, OutputT_contra, MetadataT_contra]:
        return Not(self)


EvaluatorFunction: TypeAlias = Callable[
    [EvaluatorContext[InputsT, OutputT, MetadataT]], EvaluatorOutput | Awaitable[EvaluatorOutput]
]
EvaluatorLike: TypeAlias = Evaluator[InputsT, OutputT, MetadataT] | EvaluatorFunction[InputsT, OutputT, MetadataT]


@dataclass(frozen=True)
class FunctionEvaluator(Evaluator[InputsT, OutputT, MetadataT]):
    """A plain function of `ctx` as an evaluator."""

    function: EvaluatorFunction[InputsT, OutputT, MetadataT]
    evaluation_name: str | None = None

    def evaluate(
        self, ctx: EvaluatorContext[InputsT, OutputT, MetadataT]
    ) -> EvaluatorOutput | Awaitable[EvaluatorOutput]:
        return self.function(ctx)

    def get_default_evaluation_name(self) -> str:
        return self.evaluation_name or name_of(self.function)


def name_of(function: object) -> str:
    """What to call a task or a function in a report."""
    named = getattr(function, "func", function)
    return str(getattr(named, "__name__", type(named).__name__)).strip("<>")


def as_evaluator(evaluator: EvaluatorLike[InputsT, OutputT, MetadataT]) -> Evaluator[InputsT, OutputT, MetadataT]:
    """Wrap a plain function, so that it has `.using` and `~`. Works as a decorator."""
    if isinstance(evaluator, Evaluator):
        return evaluator
    if isinstance(evaluator, type):
        raise SetupError(f"{evaluator.__name__} is a class. Pass an instance: {evaluator.__name__}(...).")
    if not callable(evaluator):
        raise SetupError(f"{evaluator!r} is not an evaluator. Pass an Evaluator, or a function of `ctx`.")
    return FunctionEvaluator(evaluator)


class Composite(Evaluator[InputsT, OutputT, MetadataT]):
    """An evaluator made of others. It grades them through the grader, which guards, meters and stores each one."""

    @abstractmethod
    def parts(self) -> Sequence[Evaluator[Any, Any, Any]]: ...

    @abstractmethod
    async def grade(self, ctx: EvaluatorContext[Any, Any, Any], grader: Grader) -> Sequence[Check]: ...

    def evaluate(self, ctx: EvaluatorContext[InputsT, OutputT, MetadataT]) -> EvaluatorOutput:
        raise SetupError(f"{type(self).__name__} is made of other evaluators, so only a dataset can run it.")


def walk_evaluators(evaluators: Iterable[Evaluator[Any, Any, Any]]) -> Iterator[Evaluator[Any, Any, Any]]:
    for evaluator in evaluators:
        yield evaluator
        if isinstance(evaluator, Composite):
            yield from walk_evaluators(evaluator.parts())


@dataclass(frozen=True)
class Configured(Composite[InputsT, OutputT, MetadataT]):
    """What `Evaluator.using` returns."""

    evaluator: Evaluator[InputsT, OutputT, MetadataT]
    name: str | None = None
    weight: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        require_number("weight", self.weight, minimum=0)
        require_number("threshold", self.threshold)

    def using(
        self, *, name: str | None = None, weight: float | None = None, threshold: float | None = None
    ) -> Evaluator[InputsT, OutputT, MetadataT]:
        return self.evaluator.using(
            name=name or self.name, weight=_given(weight, self.weight), threshold=_given(threshold, self.threshold)
        )

    def get_default_evaluation_name(self) -> str:
        return self.name or self.evaluator.get_default_evaluation_name()

    def parts(self) -> Sequence[Evaluator[Any, Any, Any]]:
        return (self.evaluator,)

    async def grade(self, ctx: EvaluatorContext[Any, Any, Any], grader: Grader) -> Sequence[Check]:
        return [self._configure(check) for check in await grader.grade(self.parts(), ctx)]

    def _configure(self, check: Check) -> Check:
        if self.name:
            from_mapping = check.name != self.evaluator.get_default_evaluation_name()
            check = replace(check, name=f"{self.name}.{check.name}" if from_mapping else self.name)
        if self.weight is not None:
            check = replace(check, weight=float(self.weight))
        if self.threshold is None or check.score is None or check.status == "failed":
            return check
        if reaches(check.score, self.threshold):
            return replace(check, status="passed", kind=None)
        below = describe_threshold(check.score, self.threshold)
        return replace(check, status="failed", reason=f"{below}: {check.reason}" if check.reason else below)


@dataclass(frozen=True)
class Not(Composite[InputsT, OutputT, MetadataT]):
    """What `~evaluator` returns: a pass and a failure change places, and an error stays an error."""

    evaluator: Evaluator[InputsT, OutputT, MetadataT]

    def get_default_evaluation_name(self) -> str:
        return f"not {self.evaluator.get_default_evaluation_name()}"

    def parts(self) -> Sequence[Evaluator[Any, Any, Any]]:
        return (self.evaluator,)

    async def grade(self, ctx: EvaluatorContext[Any, Any, Any], grader: Grader) -> Sequence[Check]:
        checks = await grader.grade(self.parts(), ctx)
        name = self.get_default_evaluation_name()
        return (negate(replace(checks[0], name=name) if len(checks) == 1 else group_check(name, checks)),)


def negate(check: Check) -> Check:
    """The opposite verdict, with a score between 0 and 1 mirrored."""
    if check.error or is_cut_short(check):
        return replace(check, status="error" if check.error else "not_run", score=None, kind=None)
    score = 1 - check.score if check.score is not None and 0 <= check.score <= 1 else check.score
    if check.status == "failed":
        return replace(check, status="passed", score=score, kind=None, mismatches=())
    if check.status == "passed":
        reason = "the negated check passed" + (f": {check.reason}" if check.reason else "")
        return replace(check, status="failed", score=score, reason=reason)
    return replace(check, score=score)


@dataclass(frozen=True)
class Group(Composite[InputsT, OutputT, MetadataT]):
    """Several evaluators as one check. All must pass or, with a `threshold`, their weighted mean must reach it."""

    evaluators: Sequence[EvaluatorLike[InputsT, OutputT, MetadataT]]
    threshold: float | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        require_number("threshold", self.threshold)
        object.__setattr__(self, "evaluators", tuple(map(as_evaluator, self.evaluators)))

    def get_default_evaluation_name(self) -> str:
        return str(self.name or "Group")

    def parts(self) -> Sequence[Evaluator[Any, Any, Any]]:
        return self.evaluators  # type: ignore[return-value]

    async def grade(self, ctx: EvaluatorContext[Any, Any, Any], grader: Grader) -> Sequence[Check]:
        children = await grader.grade(self.parts(), ctx)
        return (group_check(self.get_default_evaluation_name(), children, self.threshold),)


@dataclass(frozen=True)
class RowEntry:
    """One variant's output for a case, with the checks that it has had."""

    ctx: EvaluatorContext[Any, Any, Any]
    checks: tuple[Check, ...]


class RowEvaluator(Evaluator[InputsT, OutputT, MetadataT]):
    """Grades the variants of one case against each other. It cannot be grouped or negated."""

    @abstractmethod
    def evaluate_row(self, row: Sequence[RowEntry]) -> Sequence[EvaluatorOutput] | Awaitable[Sequence[EvaluatorOutput]]:
        """One result for each entry. Variants that gave no output are not in the row."""

    def merge(self, own: Sequence[Check], others: Sequence[Check]) -> Sequence[Check]:
        """The checks of a case once this evaluator has spoken."""
        return (*others, *own)

    def evaluate(self, ctx: EvaluatorContext[InputsT, OutputT, MetadataT]) -> EvaluatorOutput:
        raise self.misplaced()

    def misplaced(self) -> SetupError:
        return SetupError(f"{type(self).__name__} compares variants, so it cannot be grouped, negated or reweighted.")


def require_number(what: str, value: object, *, minimum: float = -math.inf) -> None:
    """Refuse a setting that is neither `None` nor a finite number."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value) or value < minimum:
        bound = f" of at least {minimum:g}" if math.isfinite(minimum) else ""
        raise SetupError(f"`{what}` must be a finite number{bound}, not {value!r}.")


def _given(value: float | None, otherwise: float | None) -> float | None:
    return otherwise if value is None else value
