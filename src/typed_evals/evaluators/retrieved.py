"""How a task hands over what it retrieved, and how evaluators find it and the other parts of a case."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias

from typing_extensions import TypeVar

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import EvaluatorError, SetupError, did_you_mean
from typed_evals.core.missing import MISSING
from typed_evals.core.scope import current_recorder
from typed_evals.core.values import SCALARS, key_text, preview, shallow, to_json_data, to_text

AnswerT_co = TypeVar("AnswerT_co", default=str, covariant=True)
Context = EvaluatorContext[Any, Any, Any]

Source: TypeAlias = str | Callable[[Context], Any]
"""Where a value is: a path such as `"output.sources"`, or a function of `ctx`."""

CONTEXT_ATTRIBUTE = "retrieved_context"
_ROOTS = ("inputs", "output", "expected_output", "metadata", "attributes")
CONTEXT_FIELDS = ("retrieval_context", "retrieved_context", "context", "contexts")


@dataclass(frozen=True)
class Passage:
    """One retrieved piece of text. The checks of ranking know it by its `id`, else by its text."""

    text: str
    id: str | int | None = None


@dataclass(frozen=True)
class RagOutput(Generic[AnswerT_co]):
    """An answer, with the passages that it was made from, best first."""

    answer: AnswerT_co
    context: Sequence[Passage | str]

    def __post_init__(self) -> None:
        if isinstance(self.context, Iterator):
            object.__setattr__(self, "context", list(self.context))


def record_context(passages: Iterable[Passage | str]) -> None:
    """Inside a task: keep what was retrieved, best first, without changing what the task returns.

    A second call adds to the first. Outside a run it does nothing.
    """
    if recorder := current_recorder.get():
        added = to_json_data(as_passages(list(passages) if isinstance(passages, Iterator) else passages))
        recorder.attributes[CONTEXT_ATTRIBUTE] = [*recorder.attributes.get(CONTEXT_ATTRIBUTE, ()), *added]


def field_of(value: Any, *names: str) -> Any:
    """The first of these fields that a mapping, model or dataclass has; else `MISSING`."""
    opened = shallow(value)
    return next((opened[name] for name in names if name in opened), MISSING) if type(opened) is dict else MISSING


def require_sources(evaluator: object, *names: str) -> None:
    for name in names:
        source = getattr(evaluator, name)
        root = str(source).partition(".")[0]
        if source is not None and not callable(source) and not (isinstance(source, str) and root in _ROOTS):
            raise SetupError(
                f"`{name}` says where to find the value: a function of `ctx`, or a path that starts with one of "
                f"{', '.join(_ROOTS)}. {preview(source)} is neither.{did_you_mean(root, _ROOTS)}"
            )


def pick(source: Source, ctx: Context) -> Any:
    """A path reads data only, never an attribute of an object, so a dataset file can hold one."""
    if callable(source):
        return source(ctx)
    root, *steps = source.split(".")
    value = getattr(ctx, root)
    for step in steps if value is not MISSING else ():
        inner, value = value, field_of(value, step)
        if value is MISSING:
            raise EvaluatorError(f"There is no {source}: {preview(inner)} has no field {step!r}.")
    return value


def question_in(inputs: Any) -> Any:
    question = field_of(inputs, "question", "query")
    return inputs if question is MISSING else question


def context_in(*holders: Any) -> Any:
    """The context of the first of these that has one; else `MISSING`."""
    found = (field_of(holder, *CONTEXT_FIELDS) for holder in holders)
    return next((context for context in found if context is not MISSING and context is not None), MISSING)


def retrieved_context(ctx: Context) -> Any:
    """What the task recorded or returned, else what the case gave it; else `MISSING`."""
    if CONTEXT_ATTRIBUTE in ctx.attributes:
        return ctx.attributes[CONTEXT_ATTRIBUTE]
    return context_in(ctx.output, ctx.inputs, ctx.metadata)


def passages_of(ctx: Context, source: Source | None) -> list[Passage]:
    return as_passages(context_at(ctx, source))


def context_at(ctx: Context, source: Source | None) -> Any:
    """An empty list means that nothing was retrieved. Having nowhere to look is an error."""
    found = retrieved_context(ctx) if source is None else pick(source, ctx)
    if found is MISSING or found is None:
        raise EvaluatorError(
            "There is no retrieved context to look at. Return RagOutput(answer, context) from the task, "
            "call record_context(passages) inside it, or say where the context is with `context=`."
        )
    return found


def as_passages(context: Any) -> list[Passage]:
    return [_as_passage(item) for item in items_in(context)]


def items_in(context: Any) -> list[Any]:
    """Each retrieved item, without the score that many retrievers pair it with."""
    opened = shallow(context)
    if isinstance(opened, Iterator):
        raise EvaluatorError("The context is an iterator, which only the first check could read. Make it a list.")
    if type(opened) is str and not opened.strip():
        return []
    is_several = isinstance(opened, Collection) and not isinstance(opened, str | bytes | dict)
    return [item[0] if _is_scored(item) else item for item in (opened if is_several else [context])]


def _is_scored(item: Any) -> bool:
    return type(item) in (tuple, list) and len(item) == 2 and type(shallow(item[1])) is float


def is_identifiable(item: Any) -> bool:
    """Whether it has an id or a text by which a list of relevant documents could name it."""
    return type(shallow(item)) not in (list, dict) or _id_of(item) is not None or _text_of(item) is not None


def _as_passage(item: Any) -> Passage:
    text, name = _text_of(item), _id_of(item)
    return Passage(to_text(item if text is None else text), None if name is None else key_text(name))


def _text_of(item: Any) -> Any:
    return _part_of(item, "text", "page_content", "content")


def _id_of(item: Any) -> Any:
    name = _part_of(item, "id", "doc_id")
    return _part_of(_part_of(item, "metadata"), "id", "doc_id") if name is None else name


def _part_of(item: Any, *names: str) -> Any:
    """By key or by attribute: a retriever's documents are often of a plain class, whose `repr` says nothing."""
    if type(opened := shallow(item)) in SCALARS:
        return None
    fields = opened if type(opened) is dict else {}
    parts = (fields[name] if name in fields else getattr(item, name, None) for name in names)
    return next((part for part in parts if part is not None and not callable(part)), None)
