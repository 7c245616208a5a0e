"""Any check, on each reply of a conversation."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from msgspec import structs

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import Composite, Evaluator, EvaluatorLike, as_evaluator
from typed_evals.core.grader import Grader
from typed_evals.core.missing import MISSING
from typed_evals.core.records import Check
from typed_evals.core.values import shallow, to_json_data
from typed_evals.core.verdict import group_check
from typed_evals.evaluators.conversation import Turn, as_messages, as_turns, turns_of
from typed_evals.evaluators.retrieved import CONTEXT_ATTRIBUTE, Context, context_in
from typed_evals.evaluators.settings import require_share


@dataclass(frozen=True)
class EachTurn(Composite[object, object, object]):
    """Runs an evaluator on each reply, with the user's message before it as the inputs.

    Every reply must pass or, with a `threshold`, their mean score must reach it.
    """

    evaluator: EvaluatorLike[Any, Any, Any]
    _: KW_ONLY
    replies: Sequence[int] | None = None
    """Which replies, as indexes: `[-1]` is the last. By default all."""
    with_history: bool = False
    """True to give it all the messages before the reply as the inputs."""
    threshold: float | None = None
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        require_share(self.threshold)
        indexes = self.replies
        if indexes is not None and not (isinstance(indexes, Sequence) and {type(each) for each in indexes} == {int}):
            raise SetupError(f"`replies` must be a list of indexes, such as [0, -1], not {indexes!r}.")
        object.__setattr__(self, "evaluator", as_evaluator(self.evaluator))

    def get_default_evaluation_name(self) -> str:
        return self.evaluation_name or f"each turn: {self.parts()[0].get_default_evaluation_name()}"

    def parts(self) -> Sequence[Evaluator[Any, Any, Any]]:
        return (as_evaluator(self.evaluator),)

    async def grade(self, ctx: Context, grader: Grader) -> Sequence[Check]:
        turns, name = turns_of(ctx), self.get_default_evaluation_name()
        places = [place for place, turn in enumerate(turns) if turn.is_graded]
        wanted = range(len(places)) if self.replies is None else self.replies
        if not places or not all(-len(places) <= index < len(places) for index in wanted):
            return (Check(name, "failed", 0.0, f"the conversation has only {len(places)} replies", kind="format"),)
        expected = _expected_replies(ctx.expected_output, len(places))
        children = []
        for index in wanted:
            seen = self._context(ctx, turns[: places[index] + 1]).replace(expected_output=expected[index])
            for check in await grader.grade(self.parts(), seen):
                children.append(structs.replace(check, name=f"reply {index % len(places) + 1}: {check.name}"))
        return (group_check(name, children, self.threshold),)

    def _context(self, ctx: Context, turns: Sequence[Turn]) -> Context:
        *before, reply = turns
        asked = next((turn.content for turn in reversed(before) if turn.role == "user"), "")
        context = context_in(ctx.inputs) if reply.context is None else to_json_data(reply.context)
        return ctx.replace(
            inputs=as_messages(before) if self.with_history else asked,
            output=reply.content,
            raw_output=MISSING,
            attributes=ctx.attributes if context is MISSING else {**ctx.attributes, CONTEXT_ATTRIBUTE: context},
        )


def _expected_replies(expected: Any, count: int) -> list[Any]:
    """A list has an entry for each reply, `None` where any will do. Anything else is expected of the last reply."""
    if turns := as_turns(expected):
        expected = [turn.content for turn in turns if turn.is_graded]
    if type(shallow(expected)) is not list:
        return [*[MISSING] * (count - 1), expected]
    if len(expected) != count:
        raise EvaluatorError(f"The expected output lists {len(expected)} replies, and the conversation has {count}.")
    return [MISSING if each is None else each for each in expected]
