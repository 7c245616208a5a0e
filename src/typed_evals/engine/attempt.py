"""What one call of a task amounts to. These functions keep no state, so they also run inside an executor."""

from typing import Any

from msgspec.structs import replace

from typed_evals.core.errors import FormatError
from typed_evals.core.faults import describe_error
from typed_evals.core.isolate import isolate
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check, Mismatch, walk_checks
from typed_evals.core.scope import Recorder
from typed_evals.core.values import clip
from typed_evals.core.verdict import combine
from typed_evals.engine.cells import NOT_GRADED, Cell


def record_attempt(
    cell: Cell, recorder: Recorder, elapsed: float, output: Any, error: BaseException | None = None
) -> CaseResult:
    """An output to be graded, which is `not_run` until it is; or, with no output, the case's final result."""
    output = isolate(output)  # The task may hold on to it and change it.
    case: Any = cell.case
    values = (case.inputs, case.expected_output, case.metadata, output, elapsed)
    attempt = CaseResult(
        case.name, cell.variant, cell.repeat, "not_run", *values, critical=case.critical, stop_reason=NOT_GRADED
    )
    if not recorder.is_empty:
        attempt = replace(
            attempt,
            duration=recorder.duration(elapsed),
            prompt=recorder.prompt,
            calls=recorder.calls,
            metrics=dict(recorder.metrics),
            attributes=dict(recorder.attributes),
            spans=recorder.spans,
            may_lack_calls=recorder.may_lack_calls,
        )
        if recorder.refused:
            return replace(attempt, output=MISSING, stop_reason=recorder.refused)
    if (strays := recorder.scope.strays) is not None and strays.refused:
        # The refused call may have been this task's.
        return replace(attempt, output=MISSING, stop_reason=strays.refused)
    if isinstance(error, FormatError):
        return with_checks(attempt, [format_failure("parse", error)])
    if error is not None:
        return replace(attempt, status="error", error=describe_error(error, "task"), stop_reason=None)
    return attempt


def format_failure(name: str, error: Exception) -> Check:
    message = clip(str(error), 1000)
    mismatches = error.mismatches if isinstance(error, FormatError) else ()
    return Check(
        name, "failed", 0.0, message, kind="format", mismatches=mismatches or (Mismatch("", "format", message),)
    )


def with_checks(attempt: CaseResult, checks: list[Check]) -> CaseResult:
    status, score, kind, error = combine(checks)
    stop_reason = None
    if status == "not_run":
        stop_reason = next(each.reason for each in walk_checks(checks) if each.status == status and not each.children)
    return replace(
        attempt, status=status, score=score, checks=tuple(checks), kind=kind, error=error, stop_reason=stop_reason
    )


def without_grades(result: CaseResult, returned: Any) -> CaseResult:
    """An earlier result as it was before grading, with `returned` as what the task gave."""
    return replace(
        result,
        status="not_run",
        stop_reason=NOT_GRADED,
        output=returned,
        raw_output=MISSING,
        output_shape=None,
        parsed_shape=None,
        score=None,
        checks=(),
        kind=None,
        error=None,
    )
