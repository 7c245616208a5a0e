"""Tests of the tests: known good and bad answers, and mutants of the expected output, go through the evaluators."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TextIO

from typed_evals.core.case import Control
from typed_evals.core.errors import FormatError, refuse_unknown
from typed_evals.core.evaluator import RowEvaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.mutants import mutants_of
from typed_evals.core.records import CaseResult
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import clip, preview, to_json_data, to_text
from typed_evals.engine.plan import AnyCase, Plan
from typed_evals.engine.recorded import recorded_plan, to_grade
from typed_evals.options import GradingOptions
from typed_evals.render.terminal import Line, case_lines, plain, show
from typed_evals.running import run_plan

_MOST_SHOWN = 20


@dataclass(frozen=True)
class ControlOutcome:
    """A control or a mutant, and how it was graded."""

    case: str
    name: str
    """For a mutant, the change that made it."""
    control: Control
    result: CaseResult

    @property
    def ok(self) -> bool:
        """An answer that the evaluators could not grade was not judged rightly."""
        status = "passed" if self.control.passes else "failed"
        return self.result.status == status and self.control.kind in (None, self.result.kind)

    def __str__(self) -> str:
        should = "pass" if self.control.passes else f"fail ({self.control.kind})" if self.control.kind else "fail"
        was = self.result.status + (f" ({self.result.kind})" if self.result.kind else "")
        return f"{self.case}, {self.name}: {preview(self.control.output)} should {should}; its status is {was}"


@dataclass(frozen=True)
class ControlsResult:
    controls: Sequence[ControlOutcome]
    mutants: Sequence[ControlOutcome]
    uncovered: Sequence[str]
    """The cases that lack a good control, a bad one, or both."""

    @property
    def ok(self) -> bool:
        """Whether every control was judged as it should be. Mutants and uncovered cases are only advice."""
        return not self.misjudged

    def __bool__(self) -> bool:
        return self.ok

    @property
    def misjudged(self) -> list[ControlOutcome]:
        return [each for each in self.controls if not each.ok]

    @property
    def survivors(self) -> list[ControlOutcome]:
        """The mutants that the evaluators let through."""
        return [each for each in self.mutants if each.result.status in ("passed", "unchecked")]

    def assert_ok(self) -> None:
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))

    def print(self, file: TextIO | None = None) -> None:
        show(self._lines(), file)

    def __str__(self) -> str:
        return plain(self._lines())

    def __repr__(self) -> str:
        return f"ControlsResult(ok={self.ok}, misjudged={len(self.misjudged)}, survivors={len(self.survivors)})"

    def _repr_html_(self) -> str:
        from typed_evals.render.notebook import controls_html

        return controls_html(self)

    def _lines(self) -> Iterator[Line]:
        misjudged, survivors = self.misjudged, self.survivors
        right = len(self.controls) - len(misjudged)
        yield f"Controls: {right} of {len(self.controls)} judged rightly", "bold red" if misjudged else "bold green"
        for outcome in misjudged[:_MOST_SHOWN]:
            yield f"  {outcome}", "red"
            yield from (
                ("  " + text, style)
                for text, style in case_lines(outcome.result, include_input=False, include_output=False)[1:]
            )
        if self.mutants:
            caught = sum(each.ok for each in self.mutants)
            ungraded = len(self.mutants) - caught - len(survivors)
            rest = f", {ungraded} could not be graded" if ungraded else ""
            yield f"Mutants: {caught} of {len(self.mutants)} caught, {len(survivors)} let through{rest}", "bold"
        for outcome in survivors[:_MOST_SHOWN]:
            yield f"  {outcome.case}, {outcome.name}: {preview(outcome.control.output, 120)}", "yellow"
        if self.uncovered:
            yield f"Cases that lack a good or a bad control: {clip(', '.join(self.uncovered), 400)}", "yellow"


def check_controls(plan: Plan, with_mutants: bool, options: GradingOptions) -> ControlsResult:
    refuse_unknown(options, GradingOptions)
    cases = [dataclasses.replace(case, evaluators=_for_one_answer(case.evaluators)) for case in plan.cases]
    answers = {case.name: [*case.controls, *(_mutants(plan, case) if with_mutants else ())] for case in cases}
    # Each case's answers are graded as its variants, so that evaluators see the case as it is.
    slots = {str(number): number for number in range(max(map(len, answers.values()), default=0))}
    grading = recorded_plan(
        plan,
        slots,
        lambda case, slot, _: to_grade(answers[case.name][slots[slot]].output),
        cases=cases,
        evaluators=_for_one_answer(plan.evaluators),
        applies=lambda case, slot: slots[slot] < len(answers[case.name]),
        analyse=None,
    )
    unstored: GradingOptions = {"store": False, **options}
    own = {case.name: len(case.controls) for case in cases}
    controls: list[ControlOutcome] = []
    mutants: list[ControlOutcome] = []
    for result in run_plan(grading, **unstored).cases:
        number = slots[result.variant]
        control = answers[result.name][number]
        outcome = ControlOutcome(result.name, control.name or f"control {number + 1}", control, result)
        (controls if number < own[result.name] else mutants).append(outcome)
    uncovered = [case.name or "" for case in cases if len({control.passes for control in case.controls}) < 2]
    return ControlsResult(controls, mutants, uncovered)


def _for_one_answer(evaluators: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(each for each in evaluators if not isinstance(each, RowEvaluator))


def _mutants(plan: Plan, case: AnyCase) -> Iterator[Control]:
    """As text where the task gives text, and otherwise as values: the wrong form alone would get them caught."""
    if case.expected_output is MISSING:
        return
    expected = to_json_data(case.expected_output)
    samples = [control.output for control in case.controls if control.passes] or [expected]
    as_text = plan.parse is not None or type(samples[0]) is str
    if type(expected) is str and expected.startswith(("{", "[")):
        with suppress(FormatError):
            expected = parse_json(expected)
    for mutant in mutants_of(expected):
        answer = to_text(mutant.answer) if as_text else mutant.answer
        if not (as_text or mutant.is_text or plan.output_type.admits(answer)):
            answer = json.dumps(answer)
        yield Control(output=answer, passes=False, name=mutant.change + (mutant.path and f" at {mutant.path}"))
