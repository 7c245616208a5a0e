"""How the checks of text read an output, a reference and their own settings."""

import re
from collections.abc import AsyncIterator, Awaitable, Collection, Iterator, Sequence
from typing import Any, TypeAlias

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import EvaluatorError, SetupError, did_you_mean
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.result import Result
from typed_evals.core.values import SCALARS, shallow, to_text
from typed_evals.core.verdict import describe_threshold, reaches
from typed_evals.evaluators.retrieved import RagOutput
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


def readable(value: Any) -> Any:
    """Refuses what would be read as its `repr`, in which a search for anything bad would come up empty."""
    if type(value) in SCALARS:
        return value
    name = type(value).__name__
    if isinstance(value, Iterator | AsyncIterator | Awaitable):
        raise EvaluatorError(
            f"The output is a {name} that nothing has read. Join the stream, or await it, in the task."
        )
    if type(value).__repr__ is object.__repr__ and shallow(value) is value:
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


def texts(what: str, given: str | Sequence[str]) -> tuple[str, ...]:
    """One text or several, of which none is empty."""
    items = (given,) if isinstance(given, str) else tuple(given) if isinstance(given, Collection) else ()
    if not items or not all(isinstance(item, str) and item for item in items):
        raise SetupError(f"`{what}` must be text that is not empty, or a list of such texts, not {given!r}.")
    return items


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise SetupError(f"`{what}` must be one of {listed}, not {value!r}.{did_you_mean(str(value), choices)}")


def scored(score: float, threshold: float | None, note: str | None = None, **details: Any) -> Result:
    """With no threshold, a score alone."""
    if threshold is None:
        return Result(score=score, reason=note, details=details)
    reason = describe_threshold(score, threshold)
    return Result(reaches(score, threshold), score, reason=f"{reason}: {note}" if note else reason, details=details)


def wrong_format(reason: str) -> Result:
    return Result(False, reason=reason, kind="format")


def wrong_meaning(reason: str) -> Result:
    return Result(False, reason=reason, kind="meaning")
