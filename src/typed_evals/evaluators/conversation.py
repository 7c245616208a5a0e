"""Multi-turn cases: reading their turns, and a task that plays a script."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import name_of
from typed_evals.core.missing import MISSING
from typed_evals.core.scope import RunScope, current_recorder
from typed_evals.core.values import preview, shallow, to_text
from typed_evals.evaluators.judging.question import Messages
from typed_evals.evaluators.judging.stand_ins import call_blocking
from typed_evals.evaluators.outputs import answer_in
from typed_evals.evaluators.retrieved import CONTEXT_ATTRIBUTE, Context, Passage, as_passages, context_in, field_of
from typed_evals.models.model import Model

_ROLES = ("system", "user", "assistant", "tool")
_SYNONYMS = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_FUNCTION_PARTS = ("function_call", "function_response", "functionCall", "functionResponse")


@dataclass(frozen=True)
class Turn:
    """One message. Wherever a turn is read, `{"role": ..., "content": ...}` will do too."""

    role: str
    content: str
    context: Sequence[Passage] | None = None
    """What was retrieved for this reply."""
    scripted: bool = False
    """True for a reply that the case supplied. It is history, and is not graded."""

    @property
    def is_graded(self) -> bool:
        return self.role == "assistant" and not self.scripted


def _role_named(name: str) -> str:
    return _SYNONYMS.get(name.lower(), name.lower())


def _as_turn(message: Any) -> Turn | None:
    if type(message) in (tuple, list) and len(message) == 2 and _role_named(str(message[0])) in _ROLES:
        message = {"role": message[0], "content": message[1]}
    role, content = shallow(field_of(message, "role", "type")), shallow(field_of(message, "content", "parts"))
    tool_calls = field_of(message, "tool_calls")
    if not isinstance(role, str) or (content is MISSING and not tool_calls):
        return None
    parts = content if type(content) is list else [] if content is None or content is MISSING else [to_text(content)]
    text = "\n".join(filter(None, (part if isinstance(part, str) else field_of(part, "text") for part in parts)))
    traffic = tool_calls or [part for part in parts if _is_tool_part(part)]
    if traffic and not text:
        return Turn("tool", to_text(traffic))
    context = context_in(message)
    passages = None if context is MISSING else as_passages(context)
    return Turn(_role_named(role), text, passages, field_of(message, "scripted") is True)


def _is_tool_part(part: Any) -> bool:
    """Anthropic and Gemini put a tool's call in a message of the assistant's, and its result in one of the user's."""
    is_function = any(field_of(part, key) for key in _FUNCTION_PARTS)
    return is_function or "tool" in str(field_of(part, "type"))


def as_turns(value: Any, *, role_of_text: str | None = None) -> list[Turn] | None:
    inner = field_of(value, "turns", "messages")
    messages = shallow(value if inner is MISSING else inner)
    if type(messages) is not list or not messages:
        return None
    turns = [
        Turn(role_of_text, each) if role_of_text and isinstance(each, str) else _as_turn(each) for each in messages
    ]
    return None if None in turns else [turn for turn in turns if turn]


def _script_in(inputs: Any) -> list[Turn] | None:
    turns = as_turns([inputs] if isinstance(inputs, str) else inputs, role_of_text="user")
    return turns and [replace(turn, scripted=turn.role == "assistant") for turn in turns]


def turns_of(ctx: Context) -> list[Turn]:
    """The output if it is a whole conversation; else the messages in the inputs, answered by the output."""
    turns = as_turns(ctx.output)
    if turns and not any(turn.role == "assistant" for turn in turns):
        _require_known_roles(turns)
    if turns and any(turn.role == "user" for turn in turns):
        return turns
    script = _script_in(ctx.inputs) or [Turn("user", to_text(ctx.inputs))]
    if turns is None and type(shallow(ctx.output)) is not list:
        return [*script, _reply(ctx.output, ctx.attributes)]
    replies, places = turns or as_turns(ctx.output, role_of_text="assistant") or [], _unanswered(script)
    if len(replies) == len(places) and all(reply.is_graded for reply in replies):
        for place, reply in reversed(list(zip(places, replies, strict=True))):
            script.insert(place + 1, reply)
        return script
    if turns is None and len(shallow(ctx.output)):
        raise EvaluatorError(
            f"The output {preview(ctx.output)} is no list of turns, each with role and content, "
            f"nor one reply for each of the user's {len(places)} messages."
        )
    return [*script, *replies]


def _require_known_roles(turns: Sequence[Turn]) -> None:
    """Replies under another name would otherwise be failed as absent."""
    if unknown := [turn.role for turn in turns if turn.role not in _ROLES]:
        raise EvaluatorError(f"The role {preview(unknown[0])} is none of {', '.join(_ROLES)}.")


def _unanswered(script: Sequence[Turn]) -> list[int]:
    """The places of the user's messages that the script leaves to the assistant."""
    following = enumerate(zip(script, [*script[1:], None], strict=True))
    return [place for place, (turn, after) in following if turn.role == "user" and not (after and after.scripted)]


def _reply(returned: Any, attributes: dict[str, Any]) -> Turn:
    context = attributes.get(CONTEXT_ATTRIBUTE, context_in(returned))
    said = answer_in(returned)
    if (message := _as_turn(said)) and message.role == "assistant":
        said = message.content
    text = "" if said is None else to_text(said)
    return Turn("assistant", text, None if context is MISSING else as_passages(context))


def as_messages(turns: Sequence[Turn]) -> Messages:
    return [{"role": turn.role, "content": turn.content} for turn in turns]


@dataclass(frozen=True)
class Conversing:
    """What `converse` returns."""

    chat: Model | Callable[[Messages], Any]

    @property
    def __name__(self) -> str:
        return self.chat.id if isinstance(self.chat, Model) else name_of(self.chat)

    def prepare_run(self, scope: RunScope) -> None:
        if isinstance(self.chat, Model):
            self.chat.prepare_run(scope)

    async def __call__(self, inputs: object) -> list[Turn]:
        script = _script_in(inputs)
        if script is None or script[-1].role != "user":
            raise SetupError(f"The inputs must be a list of messages that ends with the user's, not {preview(inputs)}.")
        chat = self.chat.complete if isinstance(self.chat, Model) else self.chat
        recorder = current_recorder.get()
        attributes = recorder.attributes if recorder else {}
        turns: list[Turn] = []
        unanswered = set(_unanswered(script))
        for place, turn in enumerate(script):
            turns.append(turn)
            if place in unanswered:
                turns.append(_reply(await call_blocking(chat, as_messages(turns)), attributes))
                attributes.pop(CONTEXT_ATTRIBUTE, None)
        return turns


def converse(chat: Model | Callable[[Messages], Any]) -> Conversing:
    """A task whose inputs are the user's messages, and whose output is the whole conversation.

    `chat` is a model, or a function, sync or async, from the messages so far to the next reply.
    """
    return Conversing(chat)
