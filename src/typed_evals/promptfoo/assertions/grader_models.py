"""A config's grader as the model of a judge, with the config's own grading prompt if it has one."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from typed_evals.core.errors import EvaluatorError, FormatError, ProviderError, SetupError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import Usage
from typed_evals.core.scope import RunScope
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import to_json_data, to_text
from typed_evals.evaluators.judging.forms import Unreadable
from typed_evals.evaluators.judging.judge_models import JudgeModel
from typed_evals.evaluators.judging.question import Messages, Question
from typed_evals.evaluators.judging.stand_ins import call_blocking, call_stand_in
from typed_evals.models.completion import Completion
from typed_evals.models.model import Model
from typed_evals.promptfoo.assertions.kind import Assertion
from typed_evals.promptfoo.exchange import Provider, Request
from typed_evals.promptfoo.project import is_file_reference, split_script
from typed_evals.promptfoo.providers.relay import grader_for
from typed_evals.promptfoo.scripts import load_script
from typed_evals.promptfoo.templating import Templates
from typed_evals.promptfoo.templating.template import map_text

Dialect = Callable[[str], dict[str, Any] | None]
"""Reads a reply that is in the plain form which promptfoo's own prompts ask for; `None` if it is not."""

_FACTUALITY_LETTERS = dict(zip("ABCDE", ("subset", "superset", "agree", "disagree", "differ"), strict=True))


def yes_or_no_at_end(said: str) -> dict[str, Any] | None:
    verdicts = re.findall(r"(?m)(?<!\S)([YN])[ \t\r]*$", said)
    is_clear = len(set(verdicts)) == 1 and said.split()[-1] in ("Y", "N")
    return {"pass": verdicts[0] == "Y", "reason": said.strip()} if is_clear else None


def letter_in_brackets(said: str) -> dict[str, Any] | None:
    letters = set(re.findall(r"(?:\A\s*|\()([A-E])(?:\)|\s*\Z)", said))
    return {"category": letters.pop(), "reason": said.strip()} if len(letters) == 1 else None


def bare_index(said: str) -> dict[str, Any] | None:
    found = re.fullmatch(r"\s*([0-9]{1,6})\.?\s*", said)
    return {"best": int(found[1])} if found else None


@dataclass(frozen=True)
class GraderModel(JudgeModel):
    provider: Provider
    templates: Templates
    prompt: Any = None
    """The config's `rubricPrompt`: a template, or a list of messages that are templates."""
    variables: Mapping[str, Any] = field(default_factory=dict)
    """For that prompt, and for a grader that is a script or an HTTP call."""
    dialect: Dialect | None = None

    @property
    def _model(self) -> Model | None:
        return getattr(self.provider, "model", None)

    def prepare_run(self, scope: RunScope) -> None:
        self.provider.prepare_run(scope)

    def _variables(self, question: Question[Any]) -> dict[str, Any]:
        shown = {name: to_json_data(value) for name, value in question.material.items() if value is not MISSING}
        if outputs := [value for name, value in shown.items() if name.startswith("output_")]:
            shown["outputs"] = outputs
        elif {"input", "output"} <= shown.keys():
            shown["completion"] = shown["output"]
        return {**self.variables, **shown}

    def write(self, question: Question[Any]) -> Messages:
        if self.prompt is None:
            return question.messages()
        rendered = self.templates.render_data(self.prompt, self._variables(question))
        return rendered if isinstance(rendered, list) else [{"role": "user", "content": rendered}]

    def find(self, said: str, question: Question[Any]) -> dict[str, Any]:
        try:
            answer = super().find(said, question)
        except Unreadable:
            if self.dialect is None or "{" in said or (plain := self.dialect(said)) is None:
                raise
            answer = plain
        if isinstance(letter := answer.get("category"), str):
            answer["category"] = _FACTUALITY_LETTERS.get(letter.strip().upper(), letter)
        return answer

    async def send(self, messages: Messages, question: Question[Any]) -> Completion:
        if (model := self._model) is None:
            is_plain = len(messages) == 1 and isinstance(self.prompt, str)
            prompt = messages[0]["content"] if is_plain else json.dumps(messages, ensure_ascii=False)
            reply: Completion = await call_stand_in(self._call, Request(prompt, self._variables(question)))
            return reply
        # The config's own prompt asks for a form of its own, which our schema would overrule.
        return await self.complete(model, messages, question, enforce=self.prompt is None)

    async def _call(self, request: Request) -> Completion:
        try:
            response = await call_blocking(self.provider.call, request)
        except ProviderError as error:
            raise EvaluatorError(f"The grader {self.provider.id} failed: {error}") from error
        tokens = response.token_usage or {}
        return Completion(
            "" if response.output is None else to_text(response.output),
            finish_reason=response.finish_reason,
            usage=Usage(1, tokens.get("prompt"), tokens.get("completion"), cost=response.cost),
            model=self.provider.id,
        )


def provider_of(assertion: Assertion, purpose: str = "text") -> Provider:
    reference = assertion.data.get("provider") or assertion.test.options.get("provider")
    return grader_for(assertion.project, reference, assertion.where, purpose)


def written_prompt(assertion: Assertion) -> Any:
    return assertion.data.get("rubricPrompt") or assertion.test.options.get("rubricPrompt") or None


def load_prompt(assertion: Assertion, written: Any, given: Collection[str]) -> Any:
    """Checked now, so that a misspelt variable costs no call. `given` names those that the assertion supplies."""
    project, where = assertion.project, assertion.where
    if is_file_reference(written):
        written = _read_prompt(assertion, written)
    if isinstance(written, str) and written.lstrip().startswith("["):
        with suppress(FormatError):
            written = parse_json(written)
    if isinstance(written, list) and all(isinstance(part, str) for part in written):
        written = "\n".join(written)
    is_chat = isinstance(written, list) and all(isinstance(m, dict) and {"role", "content"} <= set(m) for m in written)
    if not written or not (is_chat or isinstance(written, str)):
        raise SetupError("`rubricPrompt` must be text, or a list of messages that each have `role` and `content`.")
    known = assertion.test.known_names
    names = None if known is None else {*given, *assertion.test.variables, *(assertion.test.late_variables or ())}
    map_text(written, lambda text: project.template(text, where).require(names))
    return written


def _read_prompt(assertion: Assertion, reference: str) -> Any:
    project, where = assertion.project, assertion.where
    if not split_script(reference):
        return project.read_data(reference, where)
    script = load_script(project, reference, where)
    return project.shared(("rubricPrompt", reference), script.call_sync) if project.runs_code else reference


def grader_model(assertion: Assertion, given: Collection[str] = (), dialect: Dialect | None = None) -> GraderModel:
    """With `given`, the names that a `rubricPrompt` may use beside the test's variables, such a prompt is obeyed."""
    written = written_prompt(assertion) if given else None
    prompt = None if written is None else load_prompt(assertion, written, given)
    return GraderModel(provider_of(assertion), assertion.project.templates, prompt, assertion.test.variables, dialect)
