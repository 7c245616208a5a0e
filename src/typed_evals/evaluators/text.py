"""What an output holds and starts with, and how long it is."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from typed_evals.core.equality import differences, json_equal, json_type
from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.core.result import Result, result_of
from typed_evals.core.values import preview, shallow, to_text
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, bare_answer, text_of
from typed_evals.evaluators.results import wrong_format, wrong_meaning
from typed_evals.evaluators.settings import texts
from typed_evals.evaluators.words import count_words

_LABEL = re.compile("[!-~]*")


@dataclass(frozen=True)
class Contains(AnyOutputEvaluator):
    """Text or a model mentions `value`; a list holds it as an item; a dict holds it as a key, or all its fields."""

    value: Any
    case_sensitive: bool = True
    as_strings: bool | None = None
    """True searches all the output's text; False only its keys or items. Unset, it is an error where that matters."""
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        if isinstance(self.value, str) and not self.value:
            raise SetupError("Contains('') would pass any text. Give the text to look for.")

    def evaluate(self, ctx: Context) -> Result | bool:
        answer = bare_answer(ctx.output)
        wanted, output = shallow(self.value), shallow(answer)
        if self.as_strings or (type(wanted) is str and isinstance(output, str | bytes)):
            found = self._is_mentioned_in(answer)
        elif type(output) is bytes and type(wanted) is bytes:
            found = wanted in output
        elif type(output) is dict and type(wanted) is dict:
            return result_of(differences(wanted, {key: output[key] for key in wanted if key in output}))
        elif isinstance(output, list | dict | set | frozenset):
            found = any(json_equal(self._folded(wanted), self._folded(item)) for item in output)
            if not found and self.as_strings is None and type(wanted) is str:
                found = self._is_deeper_in(answer)
        else:
            return wrong_format(
                f"the output is {json_type(output)} ({preview(output)}), which cannot contain {preview(wanted)}"
            )
        return found or wrong_meaning(f"{preview(wanted)} is not in {preview(answer)}")

    def _is_deeper_in(self, answer: Any) -> bool:
        """A model's keys never vary, so its text is what is meant. Of a dict or a list, either may be."""
        if not isinstance(answer, Mapping | Sequence | Set):
            return self._is_mentioned_in(answer)
        parts = answer.values() if isinstance(answer, Mapping) else (item for item in answer if not _is_label(item))
        if any(map(self._is_mentioned_in, parts)):
            raise EvaluatorError(
                f"{preview(self.value)} is no key or item of the output, but is mentioned inside one. "
                "Pass `as_strings=True` to search all its text, or `as_strings=False` for keys and items alone."
            )
        return False

    def _is_mentioned_in(self, value: Any) -> bool:
        wanted, text = ("null" if each is None else text_of(each) for each in (self.value, value))
        return self._folded(wanted) in self._folded(text)

    def _folded(self, value: Any) -> Any:
        return value.lower() if not self.case_sensitive and isinstance(value, str) else value


def _is_label(item: Any) -> bool:
    """Such as a tag or an id, of which a part means nothing: `["unsafe"]` does not mention "safe"."""
    opened = shallow(item)
    return not isinstance(opened, dict | list) and _LABEL.fullmatch(to_text(opened)) is not None


@dataclass(frozen=True)
class StartsWith(AnyOutputEvaluator):
    """The text starts with `value`. White space counts."""

    value: str
    case_sensitive: bool = True
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        if not isinstance(self.value, str) or not self.value:
            raise SetupError(f"StartsWith needs text that is not empty, not {self.value!r}.")

    def evaluate(self, ctx: Context) -> Result | bool:
        text = text_of(ctx.output)
        found = text.startswith(self.value) if self.case_sensitive else text.lower().startswith(self.value.lower())
        return found or wrong_meaning(f"{preview(text)} does not start with {preview(self.value)}")


@dataclass(frozen=True)
class _ContainsSeveral(AnyOutputEvaluator):
    values: Sequence[str]
    case_sensitive: bool = True
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", texts("values", self.values))

    def _missing(self, text: str) -> list[str]:
        if self.case_sensitive:
            return [value for value in self.values if value not in text]
        lowered = text.lower()
        return [value for value in self.values if value.lower() not in lowered]


@dataclass(frozen=True)
class ContainsAll(_ContainsSeveral):
    """The text holds every one of `values`."""

    def evaluate(self, ctx: Context) -> Result | bool:
        missing = self._missing(text := text_of(ctx.output))
        return not missing or wrong_meaning(f"{preview(text)} lacks {preview(missing, 200)}")


@dataclass(frozen=True)
class ContainsAny(_ContainsSeveral):
    """The text holds at least one of `values`."""

    def evaluate(self, ctx: Context) -> Result | bool:
        missing = self._missing(text := text_of(ctx.output))
        return len(missing) < len(self.values) or wrong_meaning(f"{preview(text)} has none of {preview(missing, 200)}")


@dataclass(frozen=True)
class WordCount(AnyOutputEvaluator):
    """The text has from `min` to `max` words. In unspaced Chinese or Japanese, each character is a word."""

    min: int | None = None
    max: int | None = None
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        require_number("min", self.min, minimum=0)
        require_number("max", self.max, minimum=self.min or 0)
        if self.min is None and self.max is None:
            raise SetupError("A word count needs `min`, `max` or both.")

    def evaluate(self, ctx: Context) -> Result | bool:
        count = count_words(text_of(ctx.output))
        if self.min is not None and count < self.min:
            return wrong_format(f"{count} words, fewer than {self.min}")
        return self.max is None or count <= self.max or wrong_format(f"{count} words, more than {self.max}")
