"""A judge that answers typed questions."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from typed_evals.core.adapters import adapter_for, type_name
from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import SetupError
from typed_evals.core.result import EvaluationReason, Skip
from typed_evals.evaluators.judging.forms import Form, Schema, reasoned, record
from typed_evals.evaluators.judging.verdicts import reason_of
from typed_evals.evaluators.rubrics import OutputJudge
from typed_evals.evaluators.settings import require_text

Answers = dict[str, EvaluationReason | Skip]

_ANSWER_TYPES = ("boolean", "integer", "number", "string", "null")
_CONSTRAINTS = ("type", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "description")


@dataclass(frozen=True)
class StructuredJudge(OutputJudge):
    """Typed questions in one judge call. A bool answer is a verdict, a number a score, and text a label."""

    questions: str | Mapping[str, str] | type[Any]
    """One question; yes-or-no questions by name; or a model, dataclass or `TypedDict` with a question in each field."""
    output_type: Any = bool
    """The type of the answer to a single question."""

    def __post_init__(self) -> None:
        if self.output_type is not bool and not isinstance(self.questions, str):
            raise SetupError("`output_type` is for a single question. Give each field of a model its own type.")
        self._asked()

    def _asked(self) -> tuple[str, Form[Answers]]:
        questions: Any = self.questions
        if isinstance(self.questions, type):
            return _ask_fields(questions)
        if not isinstance(questions, Mapping):
            questions = {self.get_default_evaluation_name(): questions}
        for question in questions.values() or [None]:
            require_text("questions", question)
        # Equal `Literal`s may differ in order, so the spelling is part of the key.
        return _ask_each(tuple(questions.items()), self.output_type, repr(self.output_type))

    async def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Answers:
        brief, form = self._asked()
        return await self.ask(brief, self.material(ctx), form)


@functools.lru_cache(maxsize=256)
def _ask_each(questions: tuple[tuple[str, str], ...], annotation: Any, _spelling: str) -> tuple[str, Form[Answers]]:
    whole = {"type": "boolean"} if annotation is bool else adapter_for(annotation).json_schema()
    schema = _answer_schema(whole, whole, f"`output_type` {type_name(annotation)}")
    return _ask("", {name: {**schema, "description": question} for name, question in questions})


@functools.lru_cache(maxsize=256)
def _ask_fields(kind: type) -> tuple[str, Form[Answers]]:
    whole = adapter_for(kind).json_schema(by_alias=False)
    if not whole.get("properties"):
        raise SetupError(f"{kind.__name__} has no fields to ask about. Pass a model, a dataclass or a TypedDict.")
    fields = {
        name: _answer_schema(part, whole, f"{kind.__name__}.{name}") for name, part in whole["properties"].items()
    }
    return _ask(whole.get("description", ""), fields)


def _answer_schema(part: Schema, whole: Schema, what: str) -> Schema:
    if "$ref" in part:
        part = {**whole["$defs"][part["$ref"].rpartition("/")[2]], **part}
    if "const" in part:
        part = {**part, "enum": [part["const"]]}
    schema = {key: part[key] for key in _CONSTRAINTS if key in part}
    if "anyOf" in part:
        return {**schema, "anyOf": [_answer_schema(option, whole, what) for option in part["anyOf"]]}
    if part.get("type") not in _ANSWER_TYPES and "enum" not in part:
        raise SetupError(f"{what} cannot be reported. An answer is a bool, a number, text, a Literal or an Enum.")
    return schema


def _ask(subject: str, fields: Mapping[str, Schema]) -> tuple[str, Form[Answers]]:
    listed = "\n".join(f"- {name}: {field.get('description', name)}" for name, field in fields.items())
    request = "Answer each of these about the output. For a statement, answer whether it holds."
    form = Form(
        {name: record(reasoned({"answer": field})) for name, field in fields.items()},
        lambda answer: {name: _measure(answer[name]) for name in fields},
    )
    return "\n\n".join(filter(None, (subject, request, listed))), form


def _measure(part: dict[str, Any]) -> EvaluationReason | Skip:
    if part["answer"] is None:
        return Skip(reason_of(part) or "the judge found that the question does not apply")
    return EvaluationReason(part["answer"], reason_of(part))
