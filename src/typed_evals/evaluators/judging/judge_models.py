"""Whatever answers a judge's questions: a `Model`, or any callable."""

from __future__ import annotations

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from typed_evals.core.encoding import digest
from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.scope import RunScope, current_recorder
from typed_evals.core.values import to_text
from typed_evals.evaluators.judging.forms import Unreadable
from typed_evals.evaluators.judging.question import Messages, Question
from typed_evals.evaluators.judging.replies import find_answer, finished_text
from typed_evals.evaluators.judging.stand_ins import call_stand_in, require_one_argument
from typed_evals.models.completion import Completion
from typed_evals.models.model import Model

T = TypeVar("T")

JUDGE_VARIABLE = "TYPED_EVALS_JUDGE"


class JudgeModel(ABC):
    """Puts a question, and reads the answer strictly."""

    @abstractmethod
    async def send(self, messages: Messages, question: Question[Any]) -> Completion: ...

    def prepare_run(self, scope: RunScope) -> None:  # noqa: B027
        """Raise `SetupError` if no call could be made."""

    def write(self, question: Question[Any]) -> Messages:
        return question.messages()

    def find(self, said: str, question: Question[Any]) -> dict[str, Any]:
        return find_answer(said, question.form.fields, question.material.values())

    def read(self, reply: Completion, question: Question[T]) -> T:
        return question.form.read(self.find(finished_text(reply), question))

    async def complete(self, model: Model, messages: Messages, question: Question[Any], *, enforce: bool) -> Completion:
        """Ask a `Model`, keeping unreadable replies out of the cache. `enforce` sends the schema where it is taken."""

        def can_read(reply: Completion) -> bool:
            try:
                self.read(reply, question)
            except Unreadable:
                return False
            return True

        if not enforce:
            return await model.complete(messages, accept=can_read)
        return await model.complete(messages, accept=can_read, schema=question.form.schema, optional=["schema"])

    async def answer(self, question: Question[T]) -> T:
        """A judge that asks several questions may be stopped between them, so its recorder keeps each reply."""
        messages, recorder = self.write(question), current_recorder.get()
        if recorder is None:
            return (await self._ask(messages, question))[0]
        key = digest(messages)
        if earlier := recorder.earlier_replies.get(key):
            said = earlier.pop(0)
            answer = self.read(Completion(said), question)
        else:
            answer, said = await self._ask(messages, question)
        recorder.replies.append((key, said))
        return answer

    async def _ask(self, messages: Messages, question: Question[T]) -> tuple[T, str]:
        """An unreadable reply is asked for once more. A second one raises `EvaluatorError`, which keeps it."""
        try:
            reply = await self.send(messages, question)
            return self.read(reply, question), reply.text
        except Unreadable as problem:
            messages = _with_reminder(
                messages, f"An earlier reply to this {problem}. Be brief. {question.form.wording}"
            )
        reply = await self.send(messages, question)
        try:
            return self.read(reply, question), reply.text
        except Unreadable as problem:
            advice = " Raise the judge's `max_tokens`." if reply.truncated else ""
            raise EvaluatorError(f"The judge's reply {problem}. It was asked twice.{advice}", raw=reply.text) from None


def _with_reminder(messages: Messages, reminder: str) -> Messages:
    """The bad reply is not sent back: it may be empty, which some APIs refuse, or have taken up an injected order."""
    *earlier, last = messages
    if last["role"] == "user" and isinstance(last["content"], str):
        return [*earlier, {**last, "content": f"{last['content']}\n\n{reminder}"}]
    return [*messages, {"role": "user", "content": reminder}]


JudgeLike: TypeAlias = Model | JudgeModel | Callable[[str], Any] | str
"""A model, its id, or a function from the prompt to the reply: text, or the answer as a dict."""


@dataclass(frozen=True)
class _HostedJudge(JudgeModel):
    model: Model

    def prepare_run(self, scope: RunScope) -> None:
        if self.model.api == "embedding":
            raise SetupError(f"{self.model.id} makes embeddings, so it cannot be a judge. Name a chat model.")
        self.model.prepare_run(scope)

    async def send(self, messages: Messages, question: Question[Any]) -> Completion:
        return await self.complete(self.model, messages, question, enforce=True)


@dataclass(frozen=True)
class _FunctionJudge(JudgeModel):
    function: Callable[[str], Any]

    def prepare_run(self, scope: RunScope) -> None:
        require_one_argument(self.function, "A judge", "the prompt")
        if scope.budget is not None:
            scope.notes["judge function"] = "Of a judge that is a function, the budget sees only calls through a Model."

    async def send(self, messages: Messages, question: Question[Any]) -> Completion:
        reply = await call_stand_in(self.function, "\n\n".join(message["content"] for message in messages))
        return reply if isinstance(reply, Completion) else Completion(to_text(reply))


def choose_judge(own: JudgeLike | None, settings: Mapping[str, Any], scope: RunScope | None, user: str) -> JudgeModel:
    """The evaluator's model, else the run's judge, else the one that the environment names. There is no default."""
    chosen = own if own is not None else scope and scope.judge
    if chosen is None and not (chosen := os.environ.get(JUDGE_VARIABLE, "").strip()):
        raise SetupError(
            f"{user} needs a judge, and none is named. Give it `model=`, give the run `judge=`, "
            f"or set {JUDGE_VARIABLE} to a model id such as openai:chat:gpt-4.1."
        )
    if isinstance(chosen, str):
        chosen = model_named(chosen, scope)
    if isinstance(chosen, JudgeModel):
        return chosen
    if isinstance(chosen, Model):
        key = ("judge", chosen, repr(settings))
        model = _shared(scope, key, functools.partial(chosen.with_options, **settings)) if settings else chosen
        return _HostedJudge(model)
    if isinstance(chosen, type) or not callable(chosen):
        raise SetupError(
            f"The judge of {user} must be a Model, a model id, or a function from the prompt to the reply, "
            f"not {type(chosen).__name__}."
        )
    return _FunctionJudge(chosen)


def model_named(model_id: str, scope: RunScope | None) -> Model:
    return _shared(scope, ("model", model_id), lambda: Model(model_id))


def _shared(scope: RunScope | None, key: Hashable, create: Callable[[], Model]) -> Model:
    return scope.shared(key, create) if scope else create()


def current_scope() -> RunScope | None:
    recorder = current_recorder.get()
    return recorder.scope if recorder else None
