"""Judges of retrieval-augmented answers, and of summaries."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip
from typed_evals.evaluators.judging.base import Judge
from typed_evals.evaluators.judging.forms import Form, listing, text
from typed_evals.evaluators.judging.tallies import (
    as_details,
    describe_tally,
    is_blank,
    keyed_form,
    listed_form,
    numbered,
    share,
    tally,
)
from typed_evals.evaluators.outputs import answer_in, bare_answer
from typed_evals.evaluators.results import NO_EXPECTATION, blank_answer, scored
from typed_evals.evaluators.retrieved import Context, Source, passages_of, pick, question_in, require_sources
from typed_evals.evaluators.settings import require_list, require_share

_CLAIM = "one factual claim, worded so that it can be understood alone"
_SUPPORTED = {"supported": "the passages state it, or it plainly follows from them"}
_CONTRADICTED = {"contradicted": "the passages say otherwise"}
_NOT_SUPPORTED = {**_CONTRADICTED, "unsupported": "the passages do not settle it, even if you know it to be true"}
_SPLIT = (
    "Split the {} into its separate factual claims, leaving none out. "
    "Greetings and admissions of not knowing are no claims."
)


@dataclass(frozen=True, kw_only=True)
class _RagJudge(Judge):
    threshold: float | None = 1.0
    question: Source | None = None
    """By default the `question` or `query` field of the inputs, else all of them."""
    answer: Source | None = None
    """By default the answer of a `RagOutput`, else the whole output."""
    context: Source | None = None
    """By default what the task recorded, else the `context` field of the output, the inputs or the metadata."""
    reference: Source | None = None
    """By default the expected output."""

    def __post_init__(self) -> None:
        require_share(self.threshold)
        require_sources(self, "question", "answer", "context", "reference")

    def _question(self, ctx: Context) -> Any:
        return pick(self.question, ctx) if self.question else question_in(ctx.inputs)

    def _answer(self, ctx: Context) -> Any:
        return pick(self.answer, ctx) if self.answer else answer_in(ctx.output)

    def _reference(self, ctx: Context) -> Any:
        return pick(self.reference, ctx) if self.reference else answer_in(ctx.expected_output)

    def _passages(self, ctx: Context) -> dict[str, str]:
        return numbered("passage", [passage.text for passage in passages_of(ctx, self.context)])

    def _nothing_retrieved(self) -> Result:
        return scored(0.0, self.threshold, "nothing was retrieved")


_CLAIMS = listed_form("claim", _CLAIM, _SUPPORTED, _NOT_SUPPORTED)


@dataclass(frozen=True, kw_only=True)
class Faithfulness(_RagJudge):
    """The share of the answer's claims that the retrieved context supports."""

    async def evaluate(self, ctx: Context) -> Result | Skip:
        passages, answer = self._passages(ctx), self._answer(ctx)
        if is_blank(answer):
            return blank_answer()
        brief = f"{_SPLIT.format('answer')} Check each against the passages alone. With no passages, none is supported."
        claims = await self.ask(brief, {"question": self._question(ctx), **passages, "answer": answer}, _CLAIMS)
        return tally(claims, "claims are supported", self.threshold) if claims else Skip("the answer claims nothing")


_INVENTIONS = listed_form(
    "claim",
    _CLAIM,
    {**_SUPPORTED, "common knowledge": "the passages do not settle it, but no informed reader would doubt it"},
    {**_CONTRADICTED, "invented": "it is neither in the passages nor common knowledge"},
)


@dataclass(frozen=True, kw_only=True)
class NoHallucination(_RagJudge):
    """The share of the answer's claims that are neither contradicted nor invented. Common knowledge is allowed."""

    async def evaluate(self, ctx: Context) -> Result:
        passages, answer = self._passages(ctx), self._answer(ctx)
        if is_blank(answer):
            return blank_answer()
        brief = f"{_SPLIT.format('answer')} Take the passages as true, and say where each claim comes from."
        claims = await self.ask(brief, {"question": self._question(ctx), **passages, "answer": answer}, _INVENTIONS)
        if not claims:
            return scored(1.0, self.threshold, "the answer claims nothing")
        return tally(claims, "claims have a basis", self.threshold)


_STATEMENTS = listed_form(
    "statement",
    "one statement, shortened to its point",
    {"relevant": "it helps to answer the question"},
    {"irrelevant": "it is beside the point, or evades the question"},
    at_least=1,
)


@dataclass(frozen=True, kw_only=True)
class AnswerRelevance(_RagJudge):
    """The share of the answer's statements that address the question, whether or not they are true."""

    threshold: float | None = 0.7

    async def evaluate(self, ctx: Context) -> Result:
        if is_blank(answer := self._answer(ctx)):
            return blank_answer()
        brief = (
            "Split the answer into its statements, leaving out only greetings, and say whether each addresses the "
            "question. Whether it is true does not matter. An answer that says nothing else counts as one statement."
        )
        statements = await self.ask(brief, {"question": self._question(ctx), "answer": answer}, _STATEMENTS)
        return tally(statements, "statements are relevant", self.threshold)


@dataclass(frozen=True, kw_only=True)
class ContextRelevance(_RagJudge):
    """The share of the statements in the retrieved context that bear on the question."""

    threshold: float | None = 0.5

    async def evaluate(self, ctx: Context) -> Result:
        if not (passages := self._passages(ctx)):
            return self._nothing_retrieved()
        brief = "Split all the passages into their statements, and say whether each helps to answer the question."
        statements = await self.ask(brief, {"question": self._question(ctx), **passages}, _STATEMENTS)
        return tally(statements, "statements are relevant", self.threshold)


_REFERENCE_CLAIMS = listed_form("claim", _CLAIM, _SUPPORTED, _NOT_SUPPORTED, at_least=1)


@dataclass(frozen=True, kw_only=True)
class ContextRecall(_RagJudge):
    """The share of the expected answer's claims that the retrieved context supports."""

    async def evaluate(self, ctx: Context) -> Result | Skip:
        passages, reference = self._passages(ctx), self._reference(ctx)
        if reference is MISSING:
            return NO_EXPECTATION
        if not passages:
            return self._nothing_retrieved()
        brief = f"{_SPLIT.format('reference')} Check each against the passages alone."
        material = {"question": self._question(ctx), **passages, "reference": reference}
        return tally(await self.ask(brief, material, _REFERENCE_CLAIMS), "claims were retrieved", self.threshold)


@dataclass(frozen=True, kw_only=True)
class ContextPrecision(_RagJudge):
    """Average precision: 1 when every useful passage is ranked above every useless one."""

    threshold: float | None = 0.7

    async def evaluate(self, ctx: Context) -> Result:
        if not (passages := self._passages(ctx)):
            return self._nothing_retrieved()
        brief = (
            "Say of each passage, taken alone, whether it is useful for answering the question. "
            "If there is a reference, it is the right answer, and a useful passage supports some part of it."
        )
        material = {"question": self._question(ctx), "reference": self._reference(ctx), **passages}
        items = await self.ask(brief, material, keyed_form(tuple(passages), "useful", "whether the passage is useful"))
        ranks = [rank for rank, item in enumerate(items, 1) if item.is_good]
        precision = fmean(found / rank for found, rank in enumerate(ranks, 1)) if ranks else 0.0
        return tally(items, "passages are useful", self.threshold, precision)


_KEY_POINTS = Form(
    {"points": listing("the most important first", {"point": text("one point, in a sentence")}, at_least=1)},
    lambda answer: [each["point"] for each in answer["points"]],
)


@dataclass(frozen=True, kw_only=True)
class SummaryQuality(Judge):
    """Passes a summary that adds nothing to its source, and covers a `threshold` share of the key points.

    The score is the lower of two shares: the claims that are supported, and the key points that are covered.
    """

    threshold: float | None = 0.7
    key_points: Sequence[str] = ()
    """By default the judge lists them, before it has seen the summary."""
    source: Source = "inputs"
    summary: Source = "output"

    def __post_init__(self) -> None:
        require_share(self.threshold)
        require_sources(self, "source", "summary")
        require_list("key_points", self.key_points)

    async def evaluate(self, ctx: Context) -> Result:
        source, summary = pick(self.source, ctx), bare_answer(pick(self.summary, ctx))
        if is_blank(summary):
            return blank_answer()
        brief = "List the points, at most seven, that any good summary of the source must convey."
        points = numbered("point", self.key_points or await self.ask(brief, {"source": source}, _KEY_POINTS))
        form = keyed_form(tuple(points), "covered", "whether the summary conveys the point, in any words")
        brief = "Say of each point whether a reader of the summary alone would learn it."
        covered = await self.ask(brief, {**points, "summary": summary}, form)
        covered = [dataclasses.replace(item, text=points[item.text]) for item in covered]
        brief = f"{_SPLIT.format('summary')} Check each against the passage alone."
        claims = await self.ask(brief, {"passage": source, "summary": summary}, _CLAIMS)
        faithful = share(claims) if claims else 1.0
        reason = f"{describe_tally(claims, 'claims are supported')}. {describe_tally(covered, 'points are covered')}"
        details = {"claims": as_details(claims), "key_points": as_details(covered)}
        result = scored(min(faithful, share(covered)), self.threshold, reason, **details)
        return dataclasses.replace(result, passed=result.passed and faithful == 1)
