"""What tasks and evaluators did to their own data during a run, such as filling a log, is no edit by the user.

So a run notes how it left them, for a resume in the same process. Files are another matter, since the user can edit
them while the run goes on.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from typed_evals.core.fingerprint import fingerprint_in_memory
from typed_evals.core.records import RunInfo
from typed_evals.engine.plan import Plan

Parts = dict[str, str]


class _Left(NamedTuple):
    tasks: dict[str, tuple[Parts | None, Parts | None]]
    """By variant, before the run and after it."""
    graders: Parts | None
    grading: str


_by_run: dict[str, _Left] = {}


def note_as_left(info: RunInfo, plan: Plan, judge: Any, grading: str) -> None:
    tasks = {
        name: (info.task_fingerprints.get(name), fingerprint_in_memory(task)) for name, task in plan.variants.items()
    }
    _by_run[info.run_id] = _Left(tasks, _graders(plan, judge), grading)


def with_tasks_of(earlier: RunInfo, now: RunInfo) -> RunInfo:
    """`now`, in which a task that is just as the earlier run left it has the fingerprint that it had then."""
    left = _by_run[earlier.run_id].tasks if earlier.run_id in _by_run else {}
    tasks = dict(now.task_fingerprints)
    for name, then in earlier.task_fingerprints.items():
        if name in tasks and left.get(name) == (then, tasks[name]):
            tasks[name] = then
    return replace(now, task_fingerprints=tasks)


def unchanged_grading(run_id: str, plan: Plan, judge: Any) -> str | None:
    """The run's grading fingerprint, if all that grades is just as the run left it."""
    left = _by_run.get(run_id)
    return left.grading if left and left.graders and left.graders == _graders(plan, judge) else None


def _graders(plan: Plan, judge: Any) -> Parts | None:
    """`None` where it would take a second pass over an evaluator for each case."""
    if plan.evaluator_fingerprints or (
        isinstance(plan.cases, Sequence) and any(case.evaluators for case in plan.cases)
    ):
        return None
    return fingerprint_in_memory([plan.evaluators, plan.parse, plan.output_type.annotation, plan.lifecycle, judge])
