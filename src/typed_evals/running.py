"""Runs a plan from sync or async code, and turns Ctrl-C or a cancellation into a partial report."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable
from typing import Any, Unpack

from typed_evals.core.loop import EventLoop
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.engine.plan import Plan
from typed_evals.options import RunOptions
from typed_evals.render.progress import in_notebook
from typed_evals.report import EvaluationReport
from typed_evals.session import Session
from typed_evals.store.database import StorePath
from typed_evals.store.journal import StoreJournal
from typed_evals.store.runs import RunStore

_last: EvaluationReport | None = None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `report` holds what had finished."""

    report: EvaluationReport


class _InterruptedExit(Interrupted, SystemExit):
    """Uncaught, it ends a script with the code 130 and no traceback."""

    def __init__(self) -> None:
        SystemExit.__init__(self, 130)


def last_report() -> EvaluationReport | None:
    """The partial report of the last run that was ended by Ctrl-C, a cancellation or a bad streamed case."""
    return _last


def run_plan(plan: Plan, **options: Unpack[RunOptions]) -> EvaluationReport:
    session = Session(plan, options)
    if tasks := _tasks_of_blocked_loop():
        # On Ctrl-C `asyncio.run` raises nothing: it cancels its main task, which is blocked in this call.
        session.run.is_cancelled = lambda: any(task.cancelling() for task in tasks)
    report = _see_through(session, may_use_caller=True)
    if not report.info.interrupted:
        return report
    if plan.part_of is None:
        _show_partial(report, options)
    interrupted = Interrupted() if in_notebook() else _InterruptedExit()
    interrupted.report = report
    raise interrupted


async def run_plan_async(plan: Plan, **options: Unpack[RunOptions]) -> EvaluationReport:
    """Async tasks and evaluators run on the caller's loop."""
    import anyio.from_thread
    import anyio.to_thread

    sessions: list[Session] = []
    outcome: list[EvaluationReport | Exception] = []
    finished, is_cancelled = anyio.Event(), False

    def see_through(loop: EventLoop) -> EvaluationReport:
        sessions.append(Session(plan, options, loop))
        if is_cancelled:
            sessions[0].run.interrupt()
        report = _see_through(sessions[0], may_use_caller=False)
        if report.info.interrupted and plan.part_of is None:
            _show_partial(report, options)
        return report

    async def drive() -> None:
        # Shielded, so that a cancellation drains the calls in flight and stores them.
        with anyio.CancelScope(shield=True):
            async with anyio.from_thread.BlockingPortal() as portal:
                try:
                    limiter = anyio.CapacityLimiter(1)
                    outcome.append(await anyio.to_thread.run_sync(see_through, EventLoop(portal), limiter=limiter))
                except Exception as error:
                    outcome.append(error)
                await portal.stop(cancel_remaining=True)
        finished.set()

    async with anyio.create_task_group() as group:
        group.start_soon(drive)
        try:
            await finished.wait()
        except BaseException:
            is_cancelled = True
            for session in sessions:
                session.run.interrupt()
            raise
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _tasks_of_blocked_loop() -> list[Any]:
    if (asyncio := sys.modules.get("asyncio")) is None or threading.current_thread() is not threading.main_thread():
        return []
    try:
        return [task for task in asyncio.all_tasks() if not task.cancelling()]
    except RuntimeError:  # No loop is running.
        return []


def _see_through(session: Session, *, may_use_caller: bool) -> EvaluationReport:
    run = session.run
    report = session.see_through(may_use_caller=may_use_caller)
    if run.failure is not None:
        _remember(report)
        if report.cases:
            run.failure.add_note(f"The results so far are run {report.run_id}: typed_evals.last_report() has them.")
        raise run.failure
    return report


def _remember(report: EvaluationReport) -> None:
    global _last
    _last = report


def _show_partial(report: EvaluationReport, options: RunOptions) -> None:
    _remember(report)
    report.print(file=sys.stderr)
    if options.get("store", True):
        print(f'To go on from here, run it again with resume="{report.run_id}" (--resume).', file=sys.stderr)
    if in_notebook():
        print("typed_evals.last_report() returns this report.", file=sys.stderr)


def record_run(info: RunInfo, results: Iterable[CaseResult], store: StorePath | None = None) -> None:
    """Store a run that was put together elsewhere, such as from pytest's workers."""
    StoreJournal(RunStore(store, create=True).database, info).replace_all(enumerate(results))
