"""The assertions that a model grades, as the judges that Python users import."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from typed_evals.core.errors import EvaluatorError, SetupError, did_you_mean
from typed_evals.core.evaluator import Evaluator, Group
from typed_evals.core.missing import MISSING
from typed_evals.core.result import EvaluatorOutput
from typed_evals.core.scope import RunScope
from typed_evals.core.values import preview, to_text
from typed_evals.evaluators.conversation import Turn
from typed_evals.evaluators.conversation_judges import TurnRelevance
from typed_evals.evaluators.judging.base import Judge
from typed_evals.evaluators.judging.forms import Form
from typed_evals.evaluators.judging.question import Question
from typed_evals.evaluators.judging.stand_ins import call_blocking
from typed_evals.evaluators.preferences import SelectBest
from typed_evals.evaluators.rag import AnswerRelevance, ContextRecall, ContextRelevance, Faithfulness
from typed_evals.evaluators.retrieved import CONTEXT_ATTRIBUTE, Context
from typed_evals.evaluators.rubrics import Factuality, GEval, LLMJudge
from typed_evals.evaluators.safety import NoHarmfulContent
from typed_evals.evaluators.settings import require_share
from typed_evals.promptfoo.assertions.context import script_context
from typed_evals.promptfoo.assertions.grader_models import (
    GraderModel,
    bare_index,
    grader_model,
    letter_in_brackets,
    load_prompt,
    written_prompt,
    yes_or_no_at_end,
)
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Kind
from typed_evals.promptfoo.assertions.similar import similar
from typed_evals.promptfoo.exchange import prompt_of, provider_output_of, variables_of
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.scripts import Script, load_transform

_FACTUALITY_KEYS = {key: key for key in ("subset", "superset", "agree", "disagree")} | {"differButFactual": "differ"}
_ANSWERED = ("input", "output", "completion")
_RETRIEVAL: dict[str, type[AnswerRelevance | ContextRecall | ContextRelevance | Faithfulness]] = {
    "answer-relevance": AnswerRelevance,
    "context-faithfulness": Faithfulness,
    "context-recall": ContextRecall,
    "context-relevance": ContextRelevance,
}
_STEPS = Form({"steps": {"type": "array", "items": {"type": "string"}, "minItems": 1}}, lambda answer: answer["steps"])


@dataclass(frozen=True)
class Graded(Evaluator[Any, Any, Any]):
    """Shows a judge one row of a config as the case that it expects, in which the prompt is the input."""

    judge: Judge
    grader: GraderModel
    supplied: Mapping[str, Any] = field(default_factory=dict)
    """What the assertion adds to the test's variables, for the grader."""
    reference: Any = MISSING

    def prepare_run(self, scope: RunScope) -> None:
        self.grader.prepare_run(scope)

    async def as_case(self, ctx: Context) -> Context:
        return ctx.replace(inputs=prompt_of(ctx), expected_output=self.reference, metadata=None)

    async def evaluate(self, ctx: Context) -> EvaluatorOutput:
        grader = replace(self.grader, variables={**variables_of(ctx), **self.supplied})
        judge: Any = replace(self.judge, model=grader)
        result: EvaluatorOutput = await judge.evaluate(await self.as_case(ctx))
        return result


@dataclass(frozen=True, kw_only=True)
class GradedRetrieval(Graded):
    """The question is the variable `query`, and the context is the variable `context` or comes from a transform."""

    project: Project
    transform: Script | None

    def prepare_run(self, scope: RunScope) -> None:
        super().prepare_run(scope)
        if self.transform:
            self.transform.prepare()

    async def as_case(self, ctx: Context) -> Context:
        variables, prompt = variables_of(ctx), prompt_of(ctx)
        context = variables.get("context", prompt if isinstance(self.judge, ContextRecall) else None)
        if transform := self.transform:
            about = script_context(self.project, ctx)
            context = await call_blocking(lambda output: transform(output, about), provider_output_of(ctx))
            if not all(isinstance(part, str) for part in (context if isinstance(context, list) else [context])):
                raise EvaluatorError(f"`contextTransform` must give text or a list of texts, not {preview(context)}.")
        case = await super().as_case(ctx)
        return case.replace(inputs=to_text(variables.get("query", prompt)), attributes={CONTEXT_ATTRIBUTE: context})


@dataclass(frozen=True)
class GradedConversation(Graded):
    """The conversation is the variable `_conversation` where the test sets it, else the prompt and the output."""

    written: Sequence[Turn] = ()

    async def as_case(self, ctx: Context) -> Context:
        return ctx.replace(inputs=ctx.prompt, output=list(self.written) or to_text(ctx.output))


@dataclass(frozen=True, kw_only=True)
class GradedInSteps(Graded):
    """G-Eval with the config's own prompts, which expect one call for the steps and another for the rating."""

    planner: GraderModel

    async def evaluate(self, ctx: Context) -> EvaluatorOutput:
        brief = f"List three or four steps by which to test an output on this criterion: {self.supplied['criteria']}"
        steps = await replace(self.planner, variables=self.supplied).answer(Question(brief, {}, _STEPS))
        supplied = {**self.supplied, "steps": "\n- ".join(steps)}
        assert isinstance(self.judge, GEval)
        return await Graded(replace(self.judge, evaluation_steps=steps), self.grader, supplied).evaluate(ctx)


def _threshold(assertion: Assertion, default: float) -> float:
    return default if assertion.threshold is None else assertion.threshold


def _texts(assertion: Assertion) -> list[str]:
    values = assertion.value if isinstance(assertion.value, list) else [assertion.text()]
    if not values or not all(isinstance(value, str) and value.strip() for value in values):
        raise assertion.needs("text, or a list of texts,")
    return values


def _grader_without_prompt(assertion: Assertion) -> GraderModel:
    """A prompt for promptfoo's own method of working out this score would mean nothing to ours."""
    if assertion.data.get("rubricPrompt"):
        raise SetupError(f"`{assertion.type}` has its own prompt. Remove `rubricPrompt`, or use `llm-rubric`.")
    if written_prompt(assertion):
        assertion.project.warn(assertion.where, f"`{assertion.type}` does not use the `rubricPrompt` of `options`.")
    return grader_model(assertion)


def _rubric(assertion: Assertion) -> AnyEvaluator:
    grader = grader_model(assertion, ("output", "rubric"))
    rubric = "" if assertion.value in (None, "", [], {}) else to_text(assertion.value)
    if not rubric.strip() and grader.prompt is None:
        raise assertion.needs("a rubric")
    judge = LLMJudge(
        rubric.strip() or "rubricPrompt", threshold=assertion.threshold, own_scale=_threshold(assertion, 0) > 1
    )
    return Graded(judge, grader, {"rubric": rubric})


def _closed_qa(assertion: Assertion) -> AnyEvaluator:
    supplied = dict.fromkeys(("criteria", "rubric"), assertion.text())
    grader = grader_model(assertion, (*_ANSWERED, *supplied), yes_or_no_at_end)
    return Graded(LLMJudge(assertion.text(), include_input=True), grader, supplied)


def _factuality(assertion: Assertion) -> AnyEvaluator:
    written = assertion.test.options.get("factuality") or {}
    if not isinstance(written, dict):
        raise SetupError(f"`options.factuality` must map some of {', '.join(_FACTUALITY_KEYS)} to scores.")
    for key in written.keys() - _FACTUALITY_KEYS.keys():
        raise SetupError(f"`options.factuality` has no key {key!r}.{did_you_mean(str(key), _FACTUALITY_KEYS)}")
    judge = Factuality({_FACTUALITY_KEYS[key]: score for key, score in written.items()}, threshold=assertion.threshold)
    supplied = dict.fromkeys(("ideal", "rubric"), assertion.text())
    grader = grader_model(assertion, (*_ANSWERED, *supplied), letter_in_brackets)
    return Graded(judge, grader, supplied, assertion.text())


def _g_eval(assertion: Assertion) -> AnyEvaluator:
    threshold, criteria = _threshold(assertion, 0.7), _texts(assertion)
    if len(criteria) == 1:
        return _g_eval_criterion(assertion, criteria[0], threshold)
    require_share(threshold)
    return Group([_g_eval_criterion(assertion, criterion, None) for criterion in criteria], threshold)


def _g_eval_criterion(assertion: Assertion, criterion: str, threshold: float | None) -> AnyEvaluator:
    judge = GEval(criterion, score_range=(0, 10), threshold=threshold, include_input=True)
    supplied = {"criteria": criterion, "maxScore": "10"}
    if not isinstance(written := written_prompt(assertion), dict):
        return Graded(judge, _grader_without_prompt(assertion), supplied)
    given = {"steps": ("criteria",), "evaluate": ("input", "output", "steps", *supplied)}
    if not written.keys() <= given.keys():
        raise SetupError("The `rubricPrompt` of `g-eval` has the keys `steps` and `evaluate`.")
    prompts = {key: load_prompt(assertion, prompt, given[key]) for key, prompt in written.items()}
    grader = grader_model(assertion)
    planner = replace(grader, prompt=prompts.get("steps"))
    return GradedInSteps(judge, replace(grader, prompt=prompts.get("evaluate")), supplied, planner=planner)


def _retrieval(assertion: Assertion) -> AnyEvaluator:
    kind, project, known = _RETRIEVAL[assertion.type], assertion.project, assertion.test.known_names
    source = assertion.data.get("contextTransform")
    if kind in (Faithfulness, ContextRelevance) and not source and known is not None and "context" not in known:
        raise SetupError(f"`{assertion.type}` needs the test's variable `context`, or a `contextTransform`.")
    return GradedRetrieval(
        kind(threshold=_threshold(assertion, 0.5), answer="output"),
        _grader_without_prompt(assertion),
        reference=assertion.text() if kind is ContextRecall else MISSING,
        project=project,
        transform=load_transform(project, source, assertion.where / "contextTransform") if source else None,
    )


def _conversation(assertion: Assertion) -> AnyEvaluator:
    exchanges = assertion.test.variables.get("_conversation") or []
    if not isinstance(exchanges, list) or not all(
        isinstance(each, dict) and each.keys() >= {"input", "output"} for each in exchanges
    ):
        raise SetupError("`_conversation` must be a list of exchanges, each with `input` and `output`.")
    roles = {"input": "user", "output": "assistant"}
    turns = [Turn(role, to_text(each[key])) for each in exchanges for key, role in roles.items()]
    judge = TurnRelevance(threshold=_threshold(assertion, 0.5))
    return GradedConversation(judge, _grader_without_prompt(assertion), written=turns)


def _moderation(assertion: Assertion) -> AnyEvaluator:
    assertion.project.warn(assertion.where, "`moderation` is decided by the grader, not by a moderation endpoint.")
    return Graded(NoHarmfulContent(_texts(assertion) if assertion.value else ()), _grader_without_prompt(assertion))


def _select_best(assertion: Assertion) -> AnyEvaluator:
    grader = grader_model(assertion, ("criteria", "outputs"), bare_index)
    grader = replace(grader, variables={**grader.variables, "criteria": assertion.text()})
    return SelectBest(assertion.text(), include_input=False, model=grader)


def _similar(assertion: Assertion) -> AnyEvaluator:
    return similar(assertion, _texts(assertion), _threshold(assertion, 0.75))


def _unsupported(needs: str, assertion: Assertion) -> AnyEvaluator:
    raise SetupError(f"`{assertion.type}` is not supported, as it needs {needs}. Use `llm-rubric` or a `python` check.")


_BUILDERS: dict[str, Callable[[Assertion], AnyEvaluator]] = {
    "llm-rubric": _rubric,
    "model-graded-closedqa": _closed_qa,
    "g-eval": _g_eval,
    "conversation-relevance": _conversation,
    "select-best": _select_best,
    **dict.fromkeys(("factuality", "model-graded-factuality"), _factuality),
    **dict.fromkeys(_RETRIEVAL, _retrieval),
    "agent-rubric": partial(_unsupported, "a coding agent as its grader"),
    "search-rubric": partial(_unsupported, "a grader that searches the web"),
    "classifier": partial(_unsupported, "a hosted classifier"),
    "pi": partial(_unsupported, "a hosted scoring service"),
}
KINDS = {
    **{name: Kind(build, reads_test=True, stand_in="a value") for name, build in _BUILDERS.items()},
    **dict.fromkeys(
        ("similar", "similar:cosine", "similar:dot", "similar:euclidean"),
        Kind(_similar, reads_test=True, negates=True, stand_in="a value"),
    ),
    "moderation": Kind(_moderation, reads_test=True, stand_in=["hate"]),
}
