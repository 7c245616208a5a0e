"""The units of work of a plan, and the queue from which workers pull them."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from typed_evals.core.case import Case
from typed_evals.core.evaluator import RowEvaluator
from typed_evals.core.lifecycle import CaseLifecycle
from typed_evals.core.records import CaseResult, Check
from typed_evals.core.scope import Recorder
from typed_evals.engine.plan import AnyCase, Plan

NOT_GRADED = "the run stopped before this output was graded"


class Cell(Struct, eq=False):
    """One case, variant and repeat, and how far it has come. Another worker can take it up from there."""

    position: int
    rank: int
    case: AnyCase
    variant: str
    repeat: int
    row: Row | None = None
    attempt: CaseResult | None = None
    """The task's output, not yet graded."""
    result: CaseResult | None = None
    verdicts: dict[str, list[tuple[Check, ...]]] | None = None
    """What slow evaluators have already said of this output."""
    overdue: frozenset[object] = frozenset()
    """The steps that missed their deadline."""
    recorder: Recorder | None = None
    lifecycle: CaseLifecycle[Any, Any, Any] | None = None
    is_kept: bool = False
    """Whether the journal has the attempt."""

    def take_up(self, earlier: CaseResult | None) -> None:
        """Go on from an output that is yet to be graded, or keep a final result."""
        if earlier is not None:
            case: Any = self.case
            own = {"inputs": case.inputs, "expected_output": case.expected_output, "metadata": case.metadata}
            own["inputs_digest"] = None
            self.attempt = replace(earlier, **own, name=case.name, variant=self.variant, critical=case.critical)
            self.result = None if earlier.stop_reason == NOT_GRADED else self.attempt

    def record(self, status: Any, **fields: Any) -> CaseResult:
        """A result that holds the case's own values."""
        case: Any = self.case
        values = (case.inputs, case.expected_output, case.metadata)
        return CaseResult(case.name, self.variant, self.repeat, status, *values, critical=case.critical, **fields)


class Row(Struct, eq=False):
    """The cells of one case and repeat, when some evaluator compares their variants."""

    evaluators: list[RowEvaluator[Any, Any, Any]]
    cells: list[Cell] = field(default_factory=list)
    finished: set[str] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)


def cells_by_case(plan: Plan, repeat: int, order: Sequence[int] | None = None) -> Iterator[list[Cell]]:
    cases: Any = plan.cases
    numbered = enumerate(cases) if order is None else ((index, cases[index]) for index in order)
    slots = [(variant, number) for variant in plan.variants for number in range(repeat)]
    shared_rows = [each for each in plan.evaluators if isinstance(each, RowEvaluator)]
    applies, width = plan.applies, len(slots)
    for rank, (index, case) in enumerate(numbered):
        cells = []
        for position, (variant, number) in enumerate(slots, index * width):
            if applies is None or applies(case, variant):
                cells.append(Cell(position, rank, case, variant, number))
        if shared_rows or case.evaluators:
            _join_rows(cells, [*(each for each in case.evaluators if isinstance(each, RowEvaluator)), *shared_rows])
        if plan.recorded is not None:
            for cell in cells:
                cell.take_up(plan.recorded(case, cell.variant, cell.repeat))
        if cells:
            yield cells


def _join_rows(cells: list[Cell], evaluators: list[RowEvaluator[Any, Any, Any]]) -> None:
    rows: dict[int, Row] = {}
    for cell in cells if evaluators else ():
        cell.row = rows.setdefault(cell.repeat, Row(evaluators))
        cell.row.cells.append(cell)


LATER = Cell(-1, -1, Case(inputs=None), "", 0)
"""Stands for a cell that its source does not have yet."""


class CellQueue:
    """Reads ahead in short batches: a lock taken for every cell would make the worker threads queue up behind it."""

    def __init__(self, source: Iterator[list[Cell]]) -> None:
        self.ready: deque[Cell] = deque()
        self.failure: Exception | None = None
        """What the source raised. The cells before that are still handed out."""
        self._source = source
        self._lock = threading.Lock()

    def take(self) -> Cell | None:
        """`None` once there are no more."""
        while True:
            try:
                return self.ready.popleft()
            except IndexError:
                with self._lock:
                    has_more = bool(self.ready) or self._refill()
                    if not self.ready:
                        return LATER if has_more else None

    def _refill(self) -> bool:
        """False once the source has ended. It gives an empty list when it has nothing ready."""
        until = perf_counter() + 0.001
        try:
            for cells in self._source:
                self.ready.extend(cells)
                if not cells or perf_counter() > until:
                    return True
        except Exception as error:
            self.failure = error
        return False
