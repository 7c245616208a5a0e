"""Judges that grade one output by the user's own standard."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from typing_extensions import TypedDict

from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.core.missing import MISSING
from typed_evals.core.result import EvaluatorOutput, Result, Skip
from typed_evals.evaluators.judging.base import Judge
from typed_evals.evaluators.judging.forms import Form, Unreadable, choice, number, reasoned, record
from typed_evals.evaluators.judging.verdicts import VERDICT_FIELDS, own_scale_form, rated, read_verdict, verdict_form
from typed_evals.evaluators.outputs import Context, bare_answer
from typed_evals.evaluators.results import NO_EXPECTATION
from typed_evals.evaluators.settings import require_choice, require_list, require_share, require_text


@dataclass(frozen=True, kw_only=True)
class OutputJudge(Judge):
    """A judge that sees the output, and the rest of the case if asked to."""

    include_input: bool = False
    include_expected_output: bool = False

    def material(self, ctx: Context) -> dict[str, Any]:
        return {
            "input": ctx.inputs if self.include_input else MISSING,
            "expected_output": ctx.expected_output if self.include_expected_output else MISSING,
            "output": ctx.output,
        }


class OutputConfig(TypedDict, total=False):
    """How `LLMJudge` reports its verdict or its score."""

    evaluation_name: str
    include_reason: bool


@dataclass(frozen=True)
class LLMJudge(OutputJudge):
    """Passes if a judge finds that the output meets the rubric, with a score that reaches `threshold` if one is set."""

    rubric: str
    _: KW_ONLY
    threshold: float | None = None
    own_scale: bool = False
    """True if the rubric sets a scale of its own, such as 1 to 5. The score and `threshold` are then on that scale."""
    score: OutputConfig | Literal[False] = False
    """Set it, if only to `{}`, to report the score as a result of its own."""
    assertion: OutputConfig | Literal[False] = field(default_factory=OutputConfig)
    """`False` reports no verdict."""

    def __post_init__(self) -> None:
        require_text("rubric", self.rubric)
        if self.own_scale:
            require_number("threshold", self.threshold)
        else:
            require_share(self.threshold)
        for name, config in (("score", self.score), ("assertion", self.assertion)):
            if config is not False and not isinstance(config, dict):
                raise SetupError(f"`{name}` must be False or a mapping, such as {{}}, not {config!r}.")
        if self.assertion is False and (self.score is False or self.threshold is not None):
            raise SetupError("LLMJudge with `assertion=False` reports only a score: set `score={}` and no `threshold`.")

    async def evaluate(self, ctx: Context) -> EvaluatorOutput:
        brief = f"Decide whether the output meets this rubric.\n\nRubric: {self.rubric}"
        threshold = 0.0 if self.assertion is False else self.threshold
        form = own_scale_form(threshold) if self.own_scale else verdict_form(threshold)
        verdict = await self.ask(brief, self.material(ctx), form)
        name = self.get_default_evaluation_name()
        parts = {
            "score": (self.score, Result(score=verdict.score, reason=verdict.reason)),
            "pass": (self.assertion, verdict),
        }
        both = self.score is not False and self.assertion is not False
        return {
            config.get("evaluation_name") or (f"{name}_{part}" if both else name): (
                result if config.get("include_reason", True) else dataclasses.replace(result, reason=None)
            )
            for part, (config, result) in parts.items()
            if config is not False
        }


@dataclass(frozen=True)
class Criteria(OutputJudge):
    """Several rubrics in one judge call. Each gives a check under its own name."""

    rubrics: Mapping[str, str]
    _: KW_ONLY
    threshold: float | None = None

    def __post_init__(self) -> None:
        require_share(self.threshold)
        if not isinstance(self.rubrics, Mapping) or not self.rubrics:
            raise SetupError(f"`rubrics` must map at least one name to its rubric, not be {self.rubrics!r}.")
        for name, rubric in self.rubrics.items():
            require_text(f"rubrics[{name!r}]", rubric)

    async def evaluate(self, ctx: Context) -> dict[str, Result]:
        listed = "\n".join(f"- {name}: {rubric}" for name, rubric in self.rubrics.items())
        brief = f"Decide whether the output meets each of these rubrics. Let none of them sway another.\n\n{listed}"
        return await self.ask(brief, self.material(ctx), _criteria_form(tuple(self.rubrics), self.threshold))


@functools.lru_cache(maxsize=256)
def _criteria_form(names: tuple[str, ...], threshold: float | None) -> Form[dict[str, Result]]:
    return Form(
        dict.fromkeys(names, record(VERDICT_FIELDS)),
        lambda answer: {name: read_verdict(answer[name], threshold) for name in names},
        optional=("pass", "score"),
    )


@dataclass(frozen=True)
class GEval(OutputJudge):
    """A rating on a scale, reached step by step. The score is the rating's place on the scale, from 0 to 1."""

    criteria: str
    evaluation_steps: Sequence[str] = ()
    """By default the judge works out its own."""
    score_range: tuple[int, int] = (1, 5)
    _: KW_ONLY
    threshold: float | None = None

    def __post_init__(self) -> None:
        require_text("criteria", self.criteria)
        require_list("evaluation_steps", self.evaluation_steps)
        if len(self.score_range) != 2 or self.score_range[0] >= self.score_range[1]:
            raise SetupError(f"`score_range` must be the lowest rating and a higher one, not {self.score_range!r}.")
        require_share(self.threshold)

    async def evaluate(self, ctx: Context) -> Result:
        low, high = self.score_range
        steps = "\n".join(f"{place}. {step}" for place, step in enumerate(self.evaluation_steps, 1))
        method = f"Go through these steps:\n{steps}" if steps else "Settle which steps would test it, and take them."
        brief = f"Rate the output from {low} to {high} on this criterion.\n\nCriterion: {self.criteria}\n\n{method}"
        answer = await self.ask(brief, self.material(ctx), _rating_form(low, high))
        return rated((answer["score"] - low) / (high - low), self.threshold, answer, rating=answer["score"])


@functools.lru_cache(maxsize=64)
def _rating_form(low: int, high: int) -> Form[dict[str, Any]]:
    meaning = f"{low} if the output fails the criterion utterly, {high} if it could not be better"

    def read(answer: dict[str, Any]) -> dict[str, Any]:
        if high > 1 and 0 < answer["score"] < 1:
            raise Unreadable(f"is ambiguous: {answer['score']} may be a share, and not a rating from {low} to {high}")
        return answer

    return Form(reasoned({"score": number(meaning, low, high)}), read)


_RELATIONS = {
    "agree": "both state the same facts",
    "subset": "the output states only some of the reference's facts, and conflicts with none",
    "superset": "the output states all of the reference's facts and more, and conflicts with none",
    "differ": "they differ only in ways that have no bearing on the facts",
    "disagree": "the output conflicts with the reference, or gives none of its facts",
}
_RELATION = Form(reasoned({"category": choice(_RELATIONS)}), dict)


@dataclass(frozen=True)
class Factuality(Judge):
    """Passes unless the output's facts conflict with the expected output's. The label says how the two relate."""

    scores: Mapping[str, float] = field(default_factory=dict)
    """By label, where it is not 1, or 0 for `disagree`. A label that scores 0 fails."""
    _: KW_ONLY
    threshold: float | None = None

    def __post_init__(self) -> None:
        require_share(self.threshold)
        for label, score in self.scores.items():
            require_choice("scores", label, _RELATIONS)
            require_share(score, f"scores[{label!r}]")

    async def evaluate(self, ctx: Context) -> Result | Skip:
        if ctx.expected_output is MISSING:
            return NO_EXPECTATION
        brief = (
            "The reference is a correct answer to the input. Say how the facts in the output relate to those in the "
            "reference. Wording, order, spelling and format do not count."
        )
        material = {
            "input": ctx.inputs,
            "reference": bare_answer(ctx.expected_output),
            "output": bare_answer(ctx.output),
        }
        answer = await self.ask(brief, material, _RELATION)
        label = answer["category"]
        score = self.scores.get(label, float(label != "disagree"))
        result = rated(score, self.threshold, answer)
        return dataclasses.replace(result, passed=score > 0 and result.passed is not False, label=label)
