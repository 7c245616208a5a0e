"""What the engine runs: cases x variants x repeats. Every front end translates into one of these."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from typed_evals.core.case import Case
from typed_evals.core.declared import DeclaredType
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.lifecycle import CaseLifecycle
from typed_evals.core.records import Analysis, CaseResult, RunInfo
from typed_evals.core.tracer import Tracer
from typed_evals.engine.journal import Journal

UNNAMED = "dataset"
AnyCase = Case[Any, Any, Any]
AnyEvaluator = Evaluator[Any, Any, Any]


class Whole(Protocol):
    """A run that a front end puts together from several plans."""

    info: RunInfo
    shared: dict[Hashable, Any]
    """What `RunScope.shared` holds, so that one budget covers every part."""

    @property
    def journal(self) -> Journal | None:
        """Where this part's outputs and results go as they arrive."""
        ...

    def tracer(self, needs_spans: bool) -> Tracer | None:
        """Its `run` block is open already."""
        ...


@dataclass
class Plan:
    dataset_name: str
    cases: Iterable[AnyCase]
    """Each has a unique name, and only `Evaluator` objects. Anything but a sequence is streamed."""
    variants: Mapping[str, Callable[[Any], Any]]
    """Tasks by name, sync or async. One with `prepare_run(scope)` has it called before the first task call."""
    evaluators: Sequence[AnyEvaluator] = ()
    """For every case, after its own."""
    output_type: DeclaredType = field(default_factory=DeclaredType)
    parse: Callable[[Any], Any] | None = None
    applies: Callable[[AnyCase, str], bool] | None = None
    """Whether a case is run with a variant; by default all are."""
    recorded: Callable[[AnyCase, str, int], CaseResult | None] | None = None
    """For a case, variant and repeat: an attempt to grade, or a final result, in place of calling the task."""
    lifecycle: Callable[[AnyCase], CaseLifecycle[Any, Any, Any]] | None = None
    analyse: Callable[[RunInfo, Sequence[CaseResult]], Sequence[Analysis]] | None = None
    on_result: Callable[[CaseResult], None] | None = None
    """Called with each result as it comes, on a worker. It must be quick."""
    evaluator_fingerprints: dict[str, str] | None = None
    """For a front end that can tell more cheaply than by walking every evaluator whether any has changed."""
    notes: Sequence[str] = ()
    decision: dict[str, Any] | None = None
    """For recorded outputs of a run that was stopped by its evidence, which must be compared by the same test."""
    part_of: Whole | None = None


class Steering(Protocol):
    """Chooses the order of the cases, and ends the run when it has seen enough. Calls never overlap."""

    def order(self, cases: Sequence[AnyCase]) -> Sequence[int]:
        """The indexes of all the cases, in the order to run them. A case's place in it is its rank."""
        ...

    def may_start(self, rank: int) -> bool:
        """False holds the workers back until more results have been observed."""
        ...

    def observe(self, rank: int, result: CaseResult) -> str | None:
        """Called once for each result, in the order in which they finish. Returns a reason to stop, or `None`."""
        ...

    def state(self) -> dict[str, Any]:
        """JSON data, kept as `RunInfo.decision`."""
        ...
