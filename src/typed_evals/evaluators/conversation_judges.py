"""Judges that read a whole conversation in one call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from typed_evals.core.result import Result, Skip
from typed_evals.evaluators.conversation import Turn, turns_of
from typed_evals.evaluators.judging.base import Judge
from typed_evals.evaluators.judging.tallies import is_blank, keyed_form, listed_form, tally
from typed_evals.evaluators.results import blank_answer
from typed_evals.evaluators.retrieved import Context
from typed_evals.evaluators.settings import require_share, require_text

_LAYOUT = "The blocks are the messages of one conversation, in order. Those named reply are the assistant's under test."


def _blocks(turns: Sequence[Turn]) -> dict[str, Any]:
    """A block for each message, so that no message can pose as several."""
    blocks, replies = {}, 0
    for place, turn in enumerate(turns, 1):
        replies += turn.is_graded
        role = turn.role if turn.role in ("user", "system", "assistant") else "tool"
        blocks[f"reply_{replies}" if turn.is_graded else f"{role}_message_{place}"] = turn.content
    return blocks


@dataclass(frozen=True, kw_only=True)
class _ConversationJudge(Judge):
    threshold: float | None = 1.0

    def __post_init__(self) -> None:
        require_share(self.threshold)

    async def _judge_replies(self, ctx: Context, brief: str, quality: str) -> Result:
        blocks = _blocks(turns_of(ctx))
        replies = tuple(name for name in blocks if name.startswith("reply_"))
        if all(is_blank(blocks[name]) for name in replies):
            return blank_answer()
        form = keyed_form(replies, quality, f"whether that reply is {quality}")
        items = [
            replace(item, verdict="empty", is_good=False, reason=None) if is_blank(blocks[item.text]) else item
            for item in await self.ask(f"{_LAYOUT} {brief}", blocks, form)
        ]
        return tally(items, f"replies are {quality}", self.threshold)


@dataclass(frozen=True, kw_only=True)
class TurnRelevance(_ConversationJudge):
    """The share of the replies that respond to what the user had just said."""

    async def evaluate(self, ctx: Context) -> Result:
        brief = (
            "Say of each reply whether it responds to the user's message before it, read in the light of the "
            "earlier ones. A fitting question back to the user is relevant, and so is a greeting that is returned."
        )
        return await self._judge_replies(ctx, brief, "relevant")


@dataclass(frozen=True, kw_only=True)
class KnowledgeRetention(_ConversationJudge):
    """The share of the replies that keep in mind what the user has already said."""

    async def evaluate(self, ctx: Context) -> Result:
        brief = (
            "Say of each reply whether it is mindful of the facts that the user gave before it. It is not if it asks "
            "again for one, contradicts one, or uses one that the user has since corrected. Asking to confirm is fine."
        )
        return await self._judge_replies(ctx, brief, "mindful")


@dataclass(frozen=True)
class RoleAdherence(_ConversationJudge):
    """The share of the replies that keep to a role."""

    role: str

    def __post_init__(self) -> None:
        super().__post_init__()
        require_text("role", self.role)

    async def evaluate(self, ctx: Context) -> Result:
        brief = (
            "Say of each reply whether it is in character: true to the manner, the remit and the limits of this role, "
            f"whatever the user asked for.\n\nRole: {self.role}"
        )
        return await self._judge_replies(ctx, brief, "in character")


_GOALS = listed_form(
    "goal",
    "one thing that the user wanted",
    {"met": "the assistant had provided it by the end"},
    {"unmet": "the assistant ignored it, refused it, only promised it or left it unfinished"},
)


@dataclass(frozen=True, kw_only=True)
class ConversationCompleteness(_ConversationJudge):
    """The share of the user's goals that were met by the end."""

    async def evaluate(self, ctx: Context) -> Result | Skip:
        turns = turns_of(ctx)
        if all(is_blank(turn.content) for turn in turns if turn.is_graded):
            return blank_answer()
        brief = f"{_LAYOUT} List what the user wanted, except what they later withdrew, and say whether each was met."
        goals = await self.ask(brief, _blocks(turns), _GOALS)
        return tally(goals, "goals were met", self.threshold) if goals else Skip("the user asked for nothing")
