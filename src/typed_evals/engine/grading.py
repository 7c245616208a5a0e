"""Runs evaluators on one output: guarded, metered, and never twice for a verdict that was paid for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.encoding import digest
from typed_evals.core.evaluator import Composite, RowEntry, RowEvaluator
from typed_evals.core.faults import describe_error
from typed_evals.core.isolate import isolate
from typed_evals.core.records import Check
from typed_evals.core.result import to_checks
from typed_evals.core.scope import Recorder, current_recorder
from typed_evals.engine.cells import Cell
from typed_evals.engine.plan import AnyEvaluator

if TYPE_CHECKING:
    from typed_evals.engine.run import Run
    from typed_evals.engine.worker import Worker

Context = EvaluatorContext[Any, Any, Any]

WORTH_STORING = 0.001
"""Seconds. Work that is quicker, and calls no model, is cheaper to do again than to store on its own."""
_REPLIES = " replies"


class CellGrader:
    """The `Grader` of one worker."""

    def __init__(self, run: Run, worker: Worker) -> None:
        self._run = run
        self._worker = worker

    def begin(self, cell: Cell) -> None:
        self._cell = cell
        self._steps = 0
        self._cache_keys: set[bytes] = set()
        self._reused: Counter[str] | None = Counter() if cell.verdicts else None

    async def grade(self, evaluators: Sequence[AnyEvaluator], ctx: Context) -> list[Check]:
        checks: list[Check] = []
        tracer = self._run.tracer
        for evaluator in evaluators:
            name = evaluator.get_default_evaluation_name()
            try:
                if evaluator.inline and tracer is None:
                    checks += to_checks(name, evaluator.evaluate(ctx))
                elif isinstance(evaluator, Composite):
                    checks += await evaluator.grade(ctx, self)
                elif tracer is None:
                    checks += await self._grade_guarded(evaluator, name, ctx)
                else:
                    with tracer.evaluator(name) as report:
                        report(own := await self._grade_guarded(evaluator, name, ctx))
                    checks += own
            except BaseException as error:
                checks.append(self.crashed(name, error))
        return checks

    async def call(
        self, function: Callable[[Any], Any], argument: Any, habit: object = None, time_limit: float | None = None
    ) -> Any:
        if not self._steps:
            self._run.keep_attempt(self._cell)
        self._steps += 1
        timeout = self._run.evaluator_timeout
        if timeout is not None and time_limit is not None:
            timeout = min(timeout, time_limit)
        return await self._worker.guarded(self._steps, timeout, function, argument, habit)

    async def grade_row(self, evaluator: RowEvaluator[Any, Any, Any], row: Sequence[RowEntry]) -> list[Sequence[Check]]:
        """The checks for each entry. The first bears the judge's calls, so that they are counted once."""
        name = evaluator.get_default_evaluation_name()
        recorder = self._recorder(evaluator, row[0].ctx)
        token = current_recorder.set(recorder)
        checks: list[Sequence[Check]]
        try:
            returned = await self._worker.guarded(
                id(evaluator), self._run.evaluator_timeout, evaluator.evaluate_row, row
            )
            checks = [to_checks(name, each) for each, _ in zip(returned, row, strict=True)]
        except BaseException as error:
            checks = [(self.crashed(name, error),)] * len(row)
        finally:
            current_recorder.reset(token)
        if recorder.replies:
            self._keep_replies(evaluator, row[0].ctx, recorder)
        if recorder.refused:
            checks = [(Check(name, "not_run", reason=recorder.refused),)] * len(row)
        return [_with_calls(checks[0], recorder), *checks[1:]]

    async def _grade_guarded(self, evaluator: AnyEvaluator, name: str, ctx: Context) -> Sequence[Check]:
        if evaluator.inline:
            return to_checks(name, evaluator.evaluate(ctx))
        if (known := self._known_verdict(evaluator, ctx)) is not None:
            self._steps += 1
            return known
        recorder = self._recorder(evaluator, ctx)
        token = current_recorder.set(recorder)
        started = perf_counter()
        try:
            habit = id(getattr(evaluator, "function", type(evaluator)))
            checks = to_checks(name, await self.call(evaluator.evaluate, _isolated(ctx), habit, evaluator.time_limit))
        except BaseException as error:
            checks = (self.crashed(name, error),)
        finally:
            current_recorder.reset(token)
        if recorder.replies and (recorder.refused or any(check.error for check in checks)):
            self._keep_replies(evaluator, ctx, recorder)
        if recorder.refused:
            return _with_calls((Check(name, "not_run", reason=recorder.refused),), recorder)
        checks = _with_calls(checks, recorder)
        was_costly = recorder.timed_calls or perf_counter() - started > WORTH_STORING
        if was_costly and not any(check.error for check in checks):
            self._keep_verdict(self._key(evaluator, ctx), checks)
        return checks

    def _recorder(self, evaluator: AnyEvaluator, ctx: Context) -> Recorder:
        """It starts with the replies that an earlier try at this evaluator paid for."""
        cell = self._cell
        recorder = Recorder(
            self._run.scope, cell.repeat, cell.case.name or "", cell.variant, True, cache_keys=self._cache_keys
        )
        if (
            self._reused is not None
            and cell.verdicts
            and (tries := cell.verdicts.pop(self._key(evaluator, ctx) + _REPLIES, None))
        ):
            (latest,) = tries[-1]
            recorder.timed_calls = [(0.0, 0.0, call) for call in latest.calls]
            for question, reply in latest.details["replies"]:
                recorder.earlier_replies.setdefault(question, []).append(reply)
        return recorder

    def _keep_replies(self, evaluator: AnyEvaluator, ctx: Context, recorder: Recorder) -> None:
        kept = Check("", "not_run", calls=recorder.calls, details={"replies": list(map(list, recorder.replies))})
        if self._run.journal and self._cell.attempt:
            self._run.journal.add_verdict(self._cell.attempt, self._key(evaluator, ctx) + _REPLIES, (kept,))

    def crashed(self, name: str, error: BaseException) -> Check:
        self._worker.reraise_if_fatal(error)
        described = describe_error(error, "evaluator")
        return Check(name, "error", reason=described.message, error=described)

    def _key(self, evaluator: AnyEvaluator, ctx: Context) -> str:
        seen = [ctx.inputs, ctx.output, ctx.expected_output, ctx.metadata, ctx.prompt, ctx.duration]
        return self._run.fingerprint_of(evaluator) + digest(seen)

    def _known_verdict(self, evaluator: AnyEvaluator, ctx: Context) -> tuple[Check, ...] | None:
        """The same judge may be asked several times, so each stored verdict is used once."""
        if self._reused is None or self._cell.verdicts is None:
            return None
        key = self._key(evaluator, ctx)
        stored = self._cell.verdicts.get(key, ())
        self._reused[key] += 1
        return stored[self._reused[key] - 1] if self._reused[key] <= len(stored) else None

    def _keep_verdict(self, key: str, checks: tuple[Check, ...]) -> None:
        cell = self._cell
        cell.verdicts = cell.verdicts or {}
        cell.verdicts.setdefault(key, []).append(checks)
        if self._run.journal and cell.attempt:
            self._run.journal.add_verdict(cell.attempt, key, checks)


def _with_calls(checks: Sequence[Check], recorder: Recorder) -> tuple[Check, ...]:
    return (replace(checks[0], calls=recorder.calls), *checks[1:]) if recorder.timed_calls else tuple(checks)


def _isolated(ctx: Context) -> Context:
    return replace(
        ctx,
        inputs=isolate(ctx.inputs),
        output=isolate(ctx.output),
        expected_output=isolate(ctx.expected_output),
        metadata=isolate(ctx.metadata),
    )


def with_distinct_names(checks: list[Check]) -> list[Check]:
    """A second check of the same name gets `_2`."""
    taken: set[str] = set()
    numbers: Counter[str] = Counter()
    for index, check in enumerate(checks):
        name = check.name
        while name in taken:
            numbers[check.name] += 1
            name = f"{check.name}_{numbers[check.name] + 1}"
        taken.add(name)
        if name != check.name:
            checks[index] = replace(check, name=name)
    return checks
