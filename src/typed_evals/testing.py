"""One-line assertions on a single output."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack

from typed_evals.core.case import Case
from typed_evals.core.errors import EvaluatorError, SetupError, refuse_unknown
from typed_evals.core.evaluator import EvaluatorLike, as_evaluator, walk_evaluators
from typed_evals.core.hosts import hosts
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.core.scope import current_recorder
from typed_evals.core.values import clip
from typed_evals.engine.plan import Plan
from typed_evals.evaluators.basic import EqualsExpected, MaxDuration
from typed_evals.options import RunOptions
from typed_evals.render.terminal import case_lines, plain
from typed_evals.render.wording import reason_of
from typed_evals.report import EvaluationReport
from typed_evals.running import run_plan, run_plan_async

if TYPE_CHECKING:
    from typed_evals.models.model import Model


class OutputOptions(TypedDict, total=False):
    """What the evaluators may know besides the output."""

    inputs: Any
    expected_output: Any
    metadata: Any
    attributes: Mapping[str, Any]
    duration: float
    name: str
    parse: Callable[[Any], Any] | None
    judge: Model | str | Callable[..., Any] | None
    cache: bool | str | os.PathLike[str] | None


class Host(Protocol):
    """A test runner that makes one report of all the assertions."""

    def adopt(self, plan: Plan, options: RunOptions, name: str | None) -> None:
        """Before the plan is run: make it a part of the runner's own run."""
        ...

    def record(self, report: EvaluationReport, raised: Exception | None) -> None: ...


def assert_output(
    output: Any, /, *evaluators: EvaluatorLike[Any, Any, Any], **options: Unpack[OutputOptions]
) -> CaseResult:
    """Grade one output. With no evaluators it must equal `expected_output`.

    Raises `AssertionError` for a wrong answer, and `EvaluatorError` if the checks could not tell.
    """
    __tracebackhide__ = True
    plan, settings, host = _prepare(output, evaluators, options)
    return _conclude(run_plan(plan, **settings), host)


async def assert_output_async(
    output: Any, /, *evaluators: EvaluatorLike[Any, Any, Any], **options: Unpack[OutputOptions]
) -> CaseResult:
    """Like `assert_output`, with async evaluators on the caller's event loop."""
    __tracebackhide__ = True
    plan, settings, host = _prepare(output, evaluators, options)
    return _conclude(await run_plan_async(plan, **settings), host)


def _prepare(output: Any, given: tuple[Any, ...], options: OutputOptions) -> tuple[Plan, RunOptions, Host | None]:
    __tracebackhide__ = True
    refuse_unknown(options, OutputOptions)
    if hasattr(output, "__await__"):
        raise SetupError("The output has not been awaited. Write `assert_output(await answer(...), ...)`.")
    if not given and "expected_output" not in options:
        raise SetupError("There is nothing to check. Pass an evaluator, or `expected_output=`.")
    flat = (each for item in given for each in (item if isinstance(item, list | tuple) else [item]))
    evaluators = [as_evaluator(each) for each in flat] or [EqualsExpected()]
    if "duration" not in options and any(isinstance(each, MaxDuration) for each in walk_evaluators(evaluators)):
        raise SetupError("MaxDuration cannot know how long the output took to make. Pass `duration=`, in seconds.")

    def hand_over(_: object) -> Any:
        if recorder := current_recorder.get():
            recorder.attributes.update(options.get("attributes", {}))
            recorder.reported_duration = options.get("duration", 0.0)
        return output

    case = Case[Any, Any, Any](
        name=options.get("name", "output"),
        inputs=options.get("inputs"),
        expected_output=options.get("expected_output", MISSING),
        metadata=options.get("metadata"),
    )
    plan = Plan("assertions", [case], {"assert_output": hand_over}, evaluators, parse=options.get("parse"))
    settings: RunOptions = {"store": False, "progress": False, "max_concurrency": 1, "task_timeout": None}
    settings["judge"], settings["cache"] = options.get("judge"), options.get("cache")
    if outer := current_recorder.get():
        # Inside a task the assertion is a part of that task's case, and no case of its own.
        settings["judge"] = settings["judge"] or outer.scope.judge
        return plan, settings, None
    host = hosts[-1]() if hosts else None
    if host is not None:
        host.adopt(plan, settings, options.get("name"))
    return plan, settings, host


def _conclude(report: EvaluationReport, host: Host | None) -> CaseResult:
    __tracebackhide__ = True
    (result,) = report.cases
    raised = None
    if result.status != "passed":
        raised = (AssertionError if result.status == "failed" else EvaluatorError)(explain([result]))
    if host is not None:
        host.record(report, raised)
    if raised is not None:
        raise raised
    return result


def explain(attempts: list[CaseResult]) -> str:
    """Why a case did not pass, scrubbed. The first line stands alone, as pytest's summary shows no more."""
    wrong = sorted((each for each in attempts if each.status != "passed"), key=lambda each: each.status != "failed")
    count = f"{len(wrong)} of {len(attempts)} attempts did not pass: " if len(attempts) > 1 else ""
    lines = [(count + clip(" ".join(reason_of(wrong[0]).split()), 300), "")]
    for attempt in wrong:
        lines += [("", ""), *case_lines(attempt, repeat=len(attempts) > 1)]
    if error := next((each.error for each in wrong if each.error), None):
        lines += [("", ""), (error.traceback, "")] if error.traceback else []
        lines += [("", ""), (f"What could not be read: {clip(error.raw, 1000)}", "")] if error.raw else []
    return plain(lines)
