"""What a text starts with and holds, and how long it is."""

from collections.abc import Sequence
from dataclasses import dataclass

from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.core.result import Result
from typed_evals.core.values import preview
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, text_of, texts, wrong_format, wrong_meaning
from typed_evals.evaluators.words import count_words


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
