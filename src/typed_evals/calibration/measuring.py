"""Gets a judge's verdicts on labelled outputs: by running it, or from a report that it has graded."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeAlias, Unpack

from msgspec.structs import replace

from typed_evals.calibration.labels import Label, Labels, Preferences, Winner, read_labels, read_preferences, winner_of
from typed_evals.calibration.results import Calibration, Judged, JudgedPair, PairwiseCalibration
from typed_evals.core.case import Case
from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import DatasetError, SetupError, did_you_mean
from typed_evals.core.evaluator import Evaluator, EvaluatorLike, FunctionEvaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check, walk_checks
from typed_evals.dataset import Dataset
from typed_evals.engine.cells import NOT_GRADED
from typed_evals.options import GradingOptions
from typed_evals.render.wording import reason_of
from typed_evals.running import run_plan
from typed_evals.stats.grouping import label_of
from typed_evals.stats.run import ReportLike
from typed_evals.stats.scores import GRADED

PairJudge: TypeAlias = Callable[[Any, Any, Any], str | int | Awaitable[str | int]]
"""Given the inputs and two outputs, it says `"first"`, `"second"` or `"tie"`."""

_PICKS: dict[str, Winner] = {"better": "first", "worse": "second", "tie": "tie"}
_OTHER_WAY: dict[Winner, Winner] = {"first": "second", "second": "first", "tie": "tie"}


def calibrate(
    evaluator: EvaluatorLike[Any, Any, Any], labels: Labels, **options: Unpack[GradingOptions]
) -> Calibration:
    """Run a judge, or any other check, on labelled outputs. `labels` may be a file, or a `RunStore` with marks."""
    labelled = read_labels(labels)
    attempts = []
    for name, label in zip(_distinct_names(each.name for each in labelled), labelled, strict=True):
        if label.output is MISSING:
            raise DatasetError(
                f"The label {name!r} has no `output` to judge. Put it under that name or, "
                "for the outputs of a report, use `calibrate_report`."
            )
        own = {field: getattr(label, field) for field in ("inputs", "expected_output", "metadata", "output")}
        attempts.append(replace(label.result or CaseResult(name, "", 0, "not_run"), name=name, **own))
    results = _grade(attempts, [evaluator], options)
    return Calibration([_judged(result, label) for result, label in zip(results, labelled, strict=True)])


def calibrate_report(report: ReportLike, labels: Labels, *, check: str | None = None) -> Calibration:
    """Hold the verdicts in a report against labels, with no call. `check` names one check in place of them all.

    A label is about an output, so one that has an `output` counts only where the case gave that same output.
    """
    by_name: dict[str, list[CaseResult]] = defaultdict(list)
    for result in report.cases:
        by_name[result.name].append(result)
    checks = {each.name for results in by_name.values() for result in results for each in walk_checks(result.checks)}
    if check is not None and check not in checks:
        raise SetupError(f"The report has no check named {check!r}.{did_you_mean(check, checks)}")
    found = []
    for label in read_labels(labels):
        if label.name is None:
            raise DatasetError("Each label needs the `name` of its case, to be found in a report.")
        results = by_name.get(label.name, [])
        if label.output is not MISSING:
            results = [each for each in results if label_of(each.output) == label_of(label.output)]
        elif len({label_of(each.output) for each in results}) > 1:
            raise DatasetError(
                f"Case {label.name!r} has several outputs. Give its label the `output` that it is about."
            )
        absent = Judged(label.name, label, None, "the report has no such case, or it gave another output")
        found.append(_judged(results[0], label, check) if results else absent)
    return Calibration(found)


def calibrate_pairwise(
    evaluator: Evaluator[Any, Any, Any] | PairJudge, labels: Preferences, **options: Unpack[GradingOptions]
) -> PairwiseCalibration:
    """Show each labelled pair in both orders to a `PairwiseJudge`, or to a function of the inputs and two outputs."""
    from typed_evals.evaluators.preferences import PairwiseJudge

    if isinstance(evaluator, Evaluator) and not isinstance(evaluator, PairwiseJudge):
        raise SetupError("Pass a PairwiseJudge, or a function of (inputs, first, second). For others use `calibrate`.")
    pairs = read_preferences(labels)
    attempts = [
        CaseResult(name, "", 0, "not_run", pair.inputs, pair.second, pair.metadata, pair.first)
        for name, pair in zip(_distinct_names(each.name for each in pairs), pairs, strict=True)
    ]
    evaluators = [evaluator] if isinstance(evaluator, Evaluator) else _both_orders(evaluator)
    judged = []
    for result, pair in zip(_grade(attempts, evaluators, options), pairs, strict=True):
        given, swapped = (None, None) if result.error or result.status == "not_run" else _picks(result.checks)
        judged.append(JudgedPair(result.name, pair, given, swapped, _reason(result) if result.checks else ""))
    return PairwiseCalibration(judged)


def _both_orders(judge: PairJudge) -> list[Evaluator[Any, Any, Any]]:
    def asking(swapped: bool) -> Callable[[EvaluatorContext[Any, Any, Any]], Any]:
        def ask(ctx: EvaluatorContext[Any, Any, Any]) -> Any:
            shown = (ctx.expected_output, ctx.output) if swapped else (ctx.output, ctx.expected_output)
            pick = judge(ctx.inputs, *shown)
            return _awaited_winner(pick) if isinstance(pick, Awaitable) else winner_of(pick)

        return ask

    return [FunctionEvaluator(asking(False), "as given"), FunctionEvaluator(asking(True), "swapped")]


async def _awaited_winner(pick: Awaitable[object]) -> Winner:
    return winner_of(await pick)


def _picks(checks: Sequence[Check]) -> tuple[Winner, Winner]:
    if len(checks) == 2:
        return winner_of(checks[0].label), _OTHER_WAY[winner_of(checks[1].label)]
    # A PairwiseJudge calls two equal outputs a tie without asking.
    given, swapped = checks[0].details.get("orders", ("tie", "tie"))
    return _PICKS[given], _PICKS[swapped]


def _distinct_names(names: Iterable[str | None]) -> list[str]:
    """One case may have several labelled outputs."""
    given = [name or f"Label {number}" for number, name in enumerate(names, 1)]
    uses = Counter(given)
    return [name if uses[name] == 1 else f"{name} (label {number})" for number, name in enumerate(given, 1)]


def _grade(
    attempts: Sequence[CaseResult], evaluators: Sequence[EvaluatorLike[Any, Any, Any]], options: GradingOptions
) -> Sequence[CaseResult]:
    cases = [
        Case(name=each.name, inputs=each.inputs, expected_output=each.expected_output, metadata=each.metadata)
        for each in attempts
    ]
    blank: dict[str, Any] = {"repeat": 0, "checks": (), "score": None, "kind": None, "error": None}
    ungraded = {each.name: replace(each, status="not_run", stop_reason=NOT_GRADED, **blank) for each in attempts}
    plan = Dataset(name="calibration", cases=cases, evaluators=evaluators).plan({"labelled outputs": str})
    plan.recorded = lambda case, variant, repeat: ungraded[str(case.name)]
    # Stored unasked, it would take the place of the user's own run as `latest`.
    options.setdefault("store", False)
    return run_plan(plan, **options).cases


def _reason(result: CaseResult) -> str:
    said = "; ".join(check.reason for check in result.checks if check.reason)
    return reason_of(result) if result.status in ("error", "not_run") else said


def _judged(result: CaseResult, label: Label, check: str | None = None) -> Judged:
    status: str = result.status
    reason = reason_of(result) if status == "unchecked" else _reason(result)
    if check is not None:
        named = next((each for each in walk_checks(result.checks) if each.name == check), Check(check, "skipped"))
        status, reason = named.status, named.error.message if named.error else named.reason or ""
    return Judged(result.name, label, status == "passed" if status in GRADED else None, reason)
