"""Whatever answers a judge's questions: a `Model`, or any callable."""

from __future__ import annotations

import inspect
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeAlias, TypeVar

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import name_of
from typed_evals.core.records import ModelCall, Usage
from typed_evals.core.scope import RunScope, current_recorder
from typed_evals.core.values import to_text
from typed_evals.evaluators.judging.forms import Unreadable
from typed_evals.evaluators.judging.question import Messages, Question
from typed_evals.evaluators.judging.replies import find_answer, finished_text
from typed_evals.models.completion import Completion
from typed_evals.models.model import Model

T = TypeVar("T")

JUDGE_VARIABLE = "TYPED_EVALS_JUDGE"


class JudgeModel(ABC):
    """Puts a question, and reads the answer strictly."""

    @abstractmethod
    async def send(self, messages: Messages, question: Question[Any], settings: Mapping[str, Any]) -> Completion: ...

    def prepare_run(self, scope: RunScope) -> None:  # noqa: B027
        """Raise `SetupError` if no call could be made."""

    def write(self, question: Question[Any]) -> Messages:
        return question.messages()

    def find(self, said: str, question: Question[Any]) -> dict[str, Any]:
        return find_answer(said, question.form.fields, question.material.values())

    def read(self, reply: Completion, question: Question[T]) -> T:
        return question.form.read(self.find(finished_text(reply), question))

    def can_read(self, reply: Completion, question: Question[Any]) -> bool:
        try:
            self.read(reply, question)
        except Unreadable:
            return False
        return True

    async def answer(self, question: Question[T], settings: Mapping[str, Any]) -> T:
        """An unreadable reply is asked for once more. A second one raises `EvaluatorError`, which keeps it."""
        messages = self.write(question)
        try:
            return self.read(await self.send(messages, question, settings), question)
        except Unreadable as problem:
            messages = _with_reminder(
                messages, f"An earlier reply to this {problem}. Be brief. {question.form.wording}"
            )
        reply = await self.send(messages, question, settings)
        try:
            return self.read(reply, question)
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
        self.model.prepare_run(scope)

    async def send(self, messages: Messages, question: Question[Any], settings: Mapping[str, Any]) -> Completion:
        return await self.model.complete(
            messages, schema=question.form.schema, accept=lambda reply: self.can_read(reply, question), **settings
        )


@dataclass(frozen=True)
class _FunctionJudge(JudgeModel):
    function: Callable[[str], Any]

    async def send(self, messages: Messages, question: Question[Any], settings: Mapping[str, Any]) -> Completion:
        reply = await call_stand_in(self.function, "\n\n".join(message["content"] for message in messages))
        return reply if isinstance(reply, Completion) else Completion(to_text(reply))


async def call_blocking(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call code that may be sync or async, without holding up the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(argument)
    import anyio.to_thread

    # The workers bound the threads already, and anyio's own limit of 40 would cap the concurrency.
    limiter = anyio.CapacityLimiter(math.inf)
    returned = await anyio.to_thread.run_sync(function, argument, abandon_on_cancel=True, limiter=limiter)
    return await returned if inspect.isawaitable(returned) else returned


async def call_stand_in(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call a function that takes a model's place, and count the call unless it went through a `Model`, which did."""
    recorder, started = current_recorder.get(), perf_counter()
    counted = len(recorder.timed_calls) if recorder else 0
    returned = await call_blocking(function, argument)
    if recorder and len(recorder.timed_calls) == counted:
        ended = perf_counter()
        recorder.add_call(ModelCall(name_of(function), Usage(requests=1, unpriced=1), ended - started), started, ended)
    return returned


def choose_judge(own: JudgeLike | None, scope: RunScope | None, user: str) -> JudgeModel:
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
        return _HostedJudge(chosen)
    if isinstance(chosen, type) or not callable(chosen):
        raise SetupError(
            f"The judge of {user} must be a Model, a model id, or a function from the prompt to the reply, "
            f"not {type(chosen).__name__}."
        )
    return _FunctionJudge(chosen)


def model_named(model_id: str, scope: RunScope | None) -> Model:
    return scope.shared(("model", model_id), lambda: Model(model_id)) if scope else Model(model_id)


def current_scope() -> RunScope | None:
    recorder = current_recorder.get()
    return recorder.scope if recorder else None
