"""How checks find the answer in an output, and read it as text."""

import re
from collections.abc import AsyncIterator, Awaitable, Iterator
from typing import Any, TypeAlias

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import EvaluatorError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.values import SCALARS, shallow, to_text
from typed_evals.evaluators.retrieved import CONTEXT_FIELDS, RagOutput, field_of
from typed_evals.models.completion import Completion

Context: TypeAlias = EvaluatorContext[object, object, object]
AnyOutputEvaluator: TypeAlias = Evaluator[object, object, object]

_ESCAPE = re.compile(r'\\(["\\nrt])')
_UNESCAPED = {'"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}


def bare_answer(output: Any) -> Any:
    """Without what only accompanies it: the passages of a `RagOutput`, or the provider's data in a `Completion`."""
    if isinstance(output, Completion):
        return output.text or output.refusal or ""
    return readable(output.answer if isinstance(output, RagOutput) else output)


def answer_in(output: Any) -> Any:
    """`bare_answer`, for checks of RAG: to them, anything with an answer and a context is a `RagOutput`."""
    answer = field_of(output, "answer")
    return bare_answer(output if answer is MISSING or field_of(output, *CONTEXT_FIELDS) is MISSING else answer)


def readable(value: Any) -> Any:
    """Refuses what would be read as its `repr`, in which a search for anything bad would come up empty."""
    kind: Any = type(value)
    if kind in SCALARS:
        return value
    name = kind.__name__
    if isinstance(value, Iterator | AsyncIterator | Awaitable):
        raise EvaluatorError(
            f"The output is a {name} that nothing has read. Join the stream, or await it, in the task."
        )
    if kind.__repr__ is object.__repr__ and shallow(value) is value:
        raise EvaluatorError(f"The output is a {name}, which shows no text. Return text or data, or pass `parse=`.")
    return value


def text_of(value: Any) -> str:
    """What a value says. In the JSON of a structure escapes are undone, as they would hide quotes and join words."""
    if type(value) is str:
        return value
    answer = bare_answer(value)
    if isinstance(shallow(answer), dict | list | set | frozenset):
        return _ESCAPE.sub(lambda found: _UNESCAPED[found[1]], to_text(answer))
    return _as_text(answer)


def written_text(ctx: Context) -> str:
    """What the task wrote, before `parse` made something of it. A structure is valid JSON here."""
    return ctx.raw_output if type(ctx.raw_output) is str else _as_text(bare_answer(ctx.output))


def _as_text(value: Any) -> str:
    """No answer is empty text, not the word `null`."""
    return "" if value is None else value.decode("utf-8", "replace") if isinstance(value, bytes) else to_text(value)
