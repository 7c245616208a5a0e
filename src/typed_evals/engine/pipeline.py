"""Takes one cell from its inputs to its result: set up, attempt, parse, grade, tear down."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import FormatError
from typed_evals.core.evaluator import RowEntry, RowEvaluator
from typed_evals.core.faults import describe_error
from typed_evals.core.isolate import isolate
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check
from typed_evals.core.scope import Recorder, current_recorder, had_stray_call
from typed_evals.engine.attempt import format_failure, record_attempt, with_checks
from typed_evals.engine.cells import Cell, Row
from typed_evals.engine.grading import CellGrader, Context, with_distinct_names

if TYPE_CHECKING:
    from typed_evals.engine.run import Run
    from typed_evals.engine.worker import Worker


class Pipeline:
    """Each step leaves its outcome on the cell, so that after a missed deadline no finished step is done again."""

    def __init__(self, run: Run, worker: Worker) -> None:
        self._run = run
        self._plan = run.plan
        self._worker = worker
        self._grader = CellGrader(run, worker)
        self.process = self._process if run.tracer is None else self._process_traced

    async def _process_traced(self, cell: Cell) -> None:
        assert self._run.tracer is not None
        with self._run.tracer.case(cell.case, cell.variant, cell.repeat) as report:
            await self._process(cell)
            if cell.result is not None:
                report(cell.result)

    async def _process(self, cell: Cell) -> None:
        if cell.result is None:
            if cell.attempt is None:
                if self._run.scope.stop_reason and not cell.overdue:
                    return  # It waited its turn, and the run stopped meanwhile.
                cell.attempt = await self._attempt(cell)
            cell.result = cell.attempt if cell.attempt.output is MISSING else await self._grade(cell, cell.attempt)
        if cell.lifecycle is not None:
            await self._tear_down(cell, cell.result)
        if cell.row is None:
            self._run.finish(cell)
        else:
            await self._join_row(cell, cell.row)

    async def _attempt(self, cell: Cell) -> CaseResult:
        run, case, guarded = self._run, cell.case, self._worker.guarded
        recorder = cell.recorder = cell.recorder or Recorder(run.scope, cell.repeat, case.name or "", cell.variant)
        token = current_recorder.set(recorder)
        started = perf_counter()
        try:
            if self._plan.lifecycle is not None and "task" not in cell.overdue:
                lifecycle = cell.lifecycle = cell.lifecycle or self._plan.lifecycle(case)
                await guarded("setup", run.task_timeout, lambda _: lifecycle.setup(), None, "setup")
            task, inputs = self._plan.variants[cell.variant], isolate(case.inputs, opaque=True)
            started = perf_counter()
            if run.tracer is None:
                output = await guarded("task", run.task_timeout, task, inputs)
            else:
                with run.tracer.task(recorder):
                    output = await guarded("task", run.task_timeout, task, inputs)
            recorder.may_lack_calls = had_stray_call(started)
            return record_attempt(cell, recorder, perf_counter() - started, output)
        except BaseException as error:
            self._worker.reraise_if_fatal(error)
            elapsed = run.task_timeout or 0.0 if cell.overdue else perf_counter() - started
            attempt = record_attempt(cell, recorder, elapsed, MISSING, error)
            # The thread of an overdue task cannot be ended, but it can be kept from spending.
            recorder.refused = recorder.refused or "the task of this case has ended"
            return attempt
        finally:
            current_recorder.reset(token)

    async def _grade(self, cell: Cell, attempt: CaseResult) -> CaseResult:
        plan, grader = self._plan, self._grader
        grader.begin(cell)
        if plan.parse is not None or type(attempt.output) is not plan.output_type.exact_class:
            attempt, refusal = await self._read_output(attempt)
            if refusal:
                return with_checks(attempt, [refusal])
        ctx = context_of(attempt)
        if cell.lifecycle is not None:
            try:
                ctx = await grader.call(cell.lifecycle.prepare_context, ctx, "prepare_context")
                attempt = replace(attempt, metrics=ctx.metrics, attributes=ctx.attributes)
            except BaseException as error:
                return with_checks(attempt, [grader.crashed("prepare_context", error)])
        own: Any = cell.case.evaluators
        evaluators = (*own, *plan.evaluators) if own else plan.evaluators
        if cell.row is not None:
            evaluators = [each for each in evaluators if not isinstance(each, RowEvaluator)]
        checks = await grader.grade(evaluators, ctx)
        return with_checks(attempt, checks if len(checks) < 2 else with_distinct_names(checks))

    async def _read_output(self, attempt: CaseResult) -> tuple[CaseResult, Check | None]:
        """Parse the output and check its type. The check is there only if one of those refused it."""
        parse, returned = self._plan.parse, attempt.output
        name, output = "parse", returned
        try:
            if parse is not None and getattr(parse, "inline", False):
                output = parse(returned)
            elif parse is not None:
                output = await self._grader.call(parse, isolate(returned), "parse")
            name, parsed = "output type", output
            output = self._plan.output_type.check(output)
        except ValueError as error:
            if name == "output type" and parse is None and isinstance(error, FormatError) and type(output) is str:
                error = FormatError(f"{error}. To read text into that type, pass `parse=`.", error.mismatches)
            return attempt, format_failure(name, error)
        except BaseException as error:
            return attempt, self._grader.crashed(name, error)
        if output is returned:
            return attempt, None
        is_first_parse = parsed is not returned and attempt.raw_output is MISSING
        return replace(attempt, output=output, raw_output=returned if is_first_parse else attempt.raw_output), None

    async def _tear_down(self, cell: Cell, result: CaseResult) -> None:
        assert cell.lifecycle is not None
        self._run.keep_attempt(cell)
        try:
            await self._worker.guarded("teardown", self._run.task_timeout, cell.lifecycle.teardown, result, "teardown")
        except BaseException as error:
            self._worker.reraise_if_fatal(error)
            described = describe_error(error, "task")
            described = replace(described, message=f"In teardown: {described.message}")
            if result.status == "failed":
                cell.result = replace(result, error=result.error or described)
            elif result.status != "not_run":
                cell.result = replace(result, status="error", score=None, error=result.error or described)
        cell.lifecycle = None

    async def _join_row(self, cell: Cell, row: Row) -> None:
        """The worker that finishes the last cell of a row grades the row."""
        self._run.keep_attempt(cell)
        with row.lock:
            row.finished.add(cell.variant)
            if len(row.finished) < len(row.cells):
                return
        results = {each: each.result for each in row.cells if each.result is not None}
        if any(result.status == "not_run" for result in results.values()):
            return  # Nothing can be called the best of a row that is not whole.
        graded = {each: result for each, result in results.items() if result.output is not MISSING}
        self._grader.begin(next(iter(graded), cell))  # Always the same cell, as it holds the judge's stored replies.
        for evaluator in row.evaluators if graded else ():
            entries = [RowEntry(context_of(result), result.checks) for result in graded.values()]
            for each, own in zip(graded, await self._grader.grade_row(evaluator, entries), strict=True):
                checks = list(evaluator.merge(own, graded[each].checks))
                graded[each] = with_checks(graded[each], with_distinct_names(checks))
        for each in row.cells:
            each.result = graded.get(each, each.result)
            self._run.finish(each)


def context_of(result: CaseResult) -> Context:
    return EvaluatorContext(
        result.name,
        result.inputs,
        result.output,
        result.expected_output,
        result.metadata,
        result.duration,
        result.variant,
        result.repeat,
        result.raw_output,
        result.prompt,
        result.calls,
        result.metrics,
        result.attributes,
        result.spans,
        result.may_lack_calls,
    )
