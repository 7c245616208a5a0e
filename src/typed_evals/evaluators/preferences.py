"""Judges that compare outputs with each other."""

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import RowEntry, RowEvaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip
from typed_evals.core.scope import RunScope
from typed_evals.core.values import to_text
from typed_evals.evaluators.judging.base import Judge
from typed_evals.evaluators.judging.forms import Form, choice, number, reasoned
from typed_evals.evaluators.judging.verdicts import reason_of
from typed_evals.evaluators.outputs import readable
from typed_evals.evaluators.results import NO_EXPECTATION
from typed_evals.evaluators.settings import require_choice, require_text

_WINNERS = {"first": "the first is better", "second": "the second is better", "tie": "neither is better"}
_PREFERENCE = Form(reasoned({"winner": choice(_WINNERS)}), dict)
_SCORE_OF_FIRST = {"first": 1.0, "tie": 0.5, "second": 0.0}
_OUTCOMES = {1.0: "better", 0.5: "tie", 0.0: "worse"}
_NO_FAVOUR = "The order in which they are shown means nothing."


@dataclass(frozen=True)
class _Comparing(Judge):
    criteria: str
    _: KW_ONLY
    include_input: bool = True

    def __post_init__(self) -> None:
        require_text("criteria", self.criteria)

    def _input(self, ctx: EvaluatorContext[object, object, object]) -> dict[str, Any]:
        return {"input": ctx.inputs if self.include_input else MISSING}

    async def _compare(self, ctx: EvaluatorContext[object, object, object], rival: object) -> Result:
        """Judges favour one position, so each output is shown first once."""
        if to_text(readable(ctx.output)) == to_text(rival):
            return Result(True, 0.5, "tie", "the two outputs are the same")
        brief = f"Decide which of two outputs meets these criteria better. {_NO_FAVOUR}\n\nCriteria: {self.criteria}"
        ahead, behind = [
            await self.ask(brief, {**self._input(ctx), "first": first, "second": second}, _PREFERENCE)
            for first, second in ((ctx.output, rival), (rival, ctx.output))
        ]
        scores = _SCORE_OF_FIRST[ahead["winner"]], 1 - _SCORE_OF_FIRST[behind["winner"]]
        outcomes = [_OUTCOMES[score] for score in scores]
        reason = "\n".join(
            f"shown {place}, {outcome}: {reason_of(answer) or 'no reason given'}"
            for place, outcome, answer in zip(("first", "second"), outcomes, (ahead, behind), strict=True)
        )
        passed = True if min(scores) > 0 else False if max(scores) == 0 else None
        label = outcomes[0] if outcomes[0] == outcomes[1] else "disagreement"
        return Result(passed, sum(scores) / 2, label, reason, details={"orders": outcomes})


@dataclass(frozen=True)
class PairwiseJudge(_Comparing):
    """Compares the output with the expected output, in both orders.

    It passes if neither order finds the output worse, and fails if both do. If only one does, there is no verdict.
    """

    async def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Result | Skip:
        if ctx.expected_output is MISSING:
            return NO_EXPECTATION
        return await self._compare(ctx, ctx.expected_output)


@dataclass(frozen=True)
class _AcrossVariants(_Comparing, RowEvaluator[object, object, object]):
    def prepare_run(self, scope: RunScope) -> None:
        if len(scope.variants) < 2:
            raise SetupError(
                f"{self.get_default_evaluation_name()} compares variants, and this run has only one. "
                'Give it several prompts, models or tasks, as in evaluate({"old": f, "new": g}).'
            )
        super().prepare_run(scope)


@dataclass(frozen=True)
class PairwiseVariants(_AcrossVariants):
    """`PairwiseJudge` for each variant of a run against the variant named `baseline`."""

    baseline: str

    def prepare_run(self, scope: RunScope) -> None:
        require_choice("baseline", self.baseline, scope.variants)
        super().prepare_run(scope)

    async def evaluate_row(self, row: Sequence[RowEntry]) -> list[Result | Skip]:
        outputs = {entry.ctx.variant: entry.ctx.output for entry in row}
        if self.baseline not in outputs:
            raise EvaluatorError(f"The baseline {self.baseline!r} gave no output; these did: {', '.join(outputs)}.")
        return [
            Skip("this is the baseline")
            if entry.ctx.variant == self.baseline
            else await self._compare(entry.ctx, outputs[self.baseline])
            for entry in row
        ]


@dataclass(frozen=True)
class SelectBest(_AcrossVariants):
    """Passes the variant whose output a judge finds best, and fails the others."""

    async def evaluate_row(self, row: Sequence[RowEntry]) -> list[Result]:
        if len(row) < 2:
            raise EvaluatorError(f"Choosing the best needs the outputs of at least two variants, and got {len(row)}.")
        brief = f"Choose the one output that meets these criteria best. {_NO_FAVOUR}\n\nCriteria: {self.criteria}"
        outputs = {f"output_{place}": entry.ctx.output for place, entry in enumerate(row)}
        answer = await self.ask(brief, {**self._input(row[0].ctx), **outputs}, _choice_form(len(row)))
        best = row[int(answer["best"])]
        reason = ": ".join(filter(None, (f"{best.ctx.variant} was chosen", reason_of(answer))))
        return [Result(entry is best, reason=reason) for entry in row]


@functools.lru_cache(maxsize=64)
def _choice_form(count: int) -> Form[dict[str, Any]]:
    return Form(reasoned({"best": number("the number in the tag of the best output", 0, count - 1, whole=True)}), dict)
