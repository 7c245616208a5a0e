"""The strict JSON oracle, and the check for an unknown passed off as an answer."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.equality import MOST_MISMATCHES, Comparer
from typed_evals.core.errors import FormatError
from typed_evals.core.evaluator import Evaluator, require_number
from typed_evals.core.missing import MISSING
from typed_evals.core.records import Mismatch
from typed_evals.core.result import Result, Skip, describe_mismatches, result_of
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import key_text, pointer, preview, shallow
from typed_evals.evaluators.results import NO_EXPECTATION

Context = EvaluatorContext[object, object, object]


def _answer(ctx: Context, allow_fence: bool) -> Any:
    """The output as a value. Text is read as JSON, unless `parse` has just read it out of a JSON string."""
    output = ctx.output
    if type(output) not in (str, bytes):
        return output
    if isinstance(ctx.raw_output, str | bytes):
        with suppress(FormatError):
            if parse_json(ctx.raw_output, allow_fence=True) == output:
                return output
    assert isinstance(output, str | bytes)
    return parse_json(output, allow_fence=allow_fence, exact=True)


def _expectation(ctx: Context) -> Any:
    """An expected output may be written as the text of a JSON object or array, as in a spreadsheet."""
    expected = ctx.expected_output
    if type(expected) is str and expected.lstrip().startswith(("{", "[")):
        with suppress(FormatError):
            return parse_json(expected, exact=True)
    return expected


@dataclass(frozen=True, kw_only=True)
class StrictJson(Evaluator[object, object, object]):
    """The output is one JSON value and nothing else, and equals the expected output if the case has one."""

    allow_fence: bool = False
    allow_extra: bool = False
    unordered: bool = False
    tolerance: float = 0.0
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        require_number("tolerance", self.tolerance, minimum=0)

    def evaluate(self, ctx: Context) -> Result | bool:
        try:
            answer = _answer(ctx, self.allow_fence)
        except FormatError as error:
            return result_of(error.mismatches)
        if ctx.expected_output is MISSING:
            return result_of(list(_outside_json(answer, "")))
        comparer = Comparer(self.allow_extra, self.unordered, self.tolerance, from_json=True)
        if type(answer) is str and answer == ctx.expected_output:
            return True
        return result_of(comparer.differences(_expectation(ctx), answer))


def _outside_json(value: Any, path: str) -> Iterator[Mismatch]:
    """What a value that did not come as text may hold, and JSON may not."""
    opened = shallow(value)
    kind: Any = type(opened)
    if kind in (dict, list):
        for key, item in opened.items() if type(opened) is dict else enumerate(opened):
            yield from _outside_json(item, pointer(path, key))
    elif (kind is float and not math.isfinite(opened)) or kind.__repr__ is object.__repr__:
        yield Mismatch(path, "format", f"{preview(opened)} is not JSON", "a JSON value", value)


@dataclass(frozen=True, kw_only=True)
class NullVsFalse(Evaluator[object, object, object]):
    """Wherever the expected output is `null`, so is the output, and the reverse. Other differences are let through.

    The metrics count the two mistakes apart: `invented_certainty` and `needless_abstention`.
    """

    allow_fence: bool = False
    evaluation_name: str | None = None
    inline = True

    def evaluate(self, ctx: Context) -> Result | Skip | bool:
        expected = _expectation(ctx)
        if expected is MISSING:
            return NO_EXPECTATION
        try:
            answer = _answer(ctx, self.allow_fence)
        except FormatError as error:
            if type(shallow(expected)) in (dict, list):
                return result_of(error.mismatches)
            answer = ctx.output  # A plain answer in words.
        found = list(_null_mismatches(expected, answer, ""))
        unknown = [each for each in found if each.kind == "unknown"]
        invented = sum(each.expected is None for each in unknown)
        return Result(
            not found,
            reason=describe_mismatches(found) or None,
            metrics={"invented_certainty": invented, "needless_abstention": len(unknown) - invented},
            mismatches=found[:MOST_MISMATCHES],
        )


def _children(value: Any) -> dict[str, Any]:
    items = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    return {key_text(key): item for key, item in items}


def _null_mismatches(expected: Any, actual: Any, path: str) -> Iterator[Mismatch]:
    want, got = shallow(expected), shallow(actual)
    if want is None and got is MISSING:
        yield Mismatch(path, "format", "missing; expected null", None)
    elif (want is None) != (got is None):
        yield from Comparer().differences(want, got, path)
    else:
        others = _children(got) if type(got) is type(want) else {}
        for key, item in _children(want).items():
            yield from _null_mismatches(item, others.get(key, MISSING), pointer(path, key))
