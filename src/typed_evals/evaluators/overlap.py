"""How near a text is to a reference, by its characters or its words."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip
from typed_evals.evaluators import ngrams, words
from typed_evals.evaluators.js_patterns import utf16_units
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, bare_answer, text_of
from typed_evals.evaluators.results import NO_EXPECTATION, scored
from typed_evals.evaluators.settings import require_choice, require_share, texts

Style = Literal["standard", "promptfoo"]
Variant = Literal["rouge1", "rouge2", "rouge3", "rouge4", "rougeL", "rougeLsum", "rougeS"]


def _require_settings(evaluator: "EditDistance | _Overlap") -> None:
    require_choice("style", evaluator.style, get_args(Style))
    require_share(evaluator.threshold)


@dataclass(frozen=True)
class EditDistance(AnyOutputEvaluator):
    """Levenshtein distance to `reference`, by default the expected output. It scores 1 - distance / length."""

    reference: str | None = None
    _: KW_ONLY
    max_distance: float | None = None
    threshold: float | None = None
    style: Style = "standard"
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        require_number("max_distance", self.max_distance, minimum=0)
        _require_settings(self)
        if not isinstance(self.reference, str | None):
            raise SetupError(f"`reference` must be text, not {self.reference!r}. A limit is given as `max_distance=`.")

    def evaluate(self, ctx: Context) -> Result | Skip:
        from rapidfuzz.distance import Levenshtein

        if self.reference is None and ctx.expected_output is MISSING:
            return NO_EXPECTATION
        text, reference = map(text_of, (ctx.output, ctx.expected_output if self.reference is None else self.reference))
        if self.style == "promptfoo":
            text, reference = utf16_units(text), utf16_units(reference)
        # With a hint, the work grows with the distance and not with the square of the length.
        distance = Levenshtein.distance(text, reference, score_hint=32)
        result = scored(1 - distance / max(len(text), len(reference), 1), self.threshold, f"edit distance {distance}")
        if self.max_distance is not None and result.passed is not False:
            result.passed = distance <= self.max_distance
            result.reason = f"edit distance {distance}, {'within' if result.passed else 'over'} {self.max_distance:g}"
            if self.style == "promptfoo":
                result.score = None
        return result


@dataclass(frozen=True)
class _Overlap(AnyOutputEvaluator):
    reference: str | Sequence[str] | None = None
    _: KW_ONLY
    threshold: float | None = None
    style: Style = "standard"
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        _require_settings(self)
        if self.reference is not None:
            texts("reference", self.reference)

    def evaluate(self, ctx: Context) -> Result | Skip:
        given = ctx.expected_output if self.reference is None else self.reference
        if given is MISSING:
            return NO_EXPECTATION
        several = isinstance(given, list | tuple) and not isinstance(bare_answer(ctx.output), list | tuple)
        references = [text for each in (given if several else [given]) if (text := text_of(each)).strip()]  # type: ignore[attr-defined]
        if not references:
            raise EvaluatorError("The reference is empty, so there is nothing to compare with.")
        everything = [text_of(ctx.output), *references]
        if self.style == "standard" or any(map(words.is_unspaced, everything)):
            everything = list(map(words.space_out, everything))
        return scored(self._score(everything[0], everything[1:]), self.threshold)

    @abstractmethod
    def _score(self, text: str, references: Sequence[str]) -> float: ...


@dataclass(frozen=True)
class Bleu(_Overlap):
    """Sentence BLEU from 0 to 1, against one reference or several; by default the expected output."""

    def _score(self, text: str, references: Sequence[str]) -> float:
        standard = self.style == "standard"
        tokens = [words.mteval_tokens(each) if standard else each.lower().split() for each in (text, *references)]
        return ngrams.bleu(tokens[0], tokens[1:], standard=standard)


@dataclass(frozen=True)
class Gleu(_Overlap):
    """Google's sentence GLEU against the nearest reference; by default the expected output."""

    def _score(self, text: str, references: Sequence[str]) -> float:
        tokens = self._tokens(text)
        return max(ngrams.gleu(tokens, self._tokens(reference)) for reference in references)

    def _tokens(self, text: str) -> list[str]:
        if self.style == "standard":
            return words.mteval_tokens(text)
        tokens = [word.rstrip(".") for word in text.lower().split()]
        return tokens if any(tokens) else []


@dataclass(frozen=True)
class Rouge(_Overlap):
    """ROUGE F1 against the nearest reference; by default the expected output."""

    _: KW_ONLY
    variant: Variant = "rougeL"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("variant", self.variant, get_args(Variant))

    def _score(self, text: str, references: Sequence[str]) -> float:
        ours = self._sentences(text)
        return max(self._compare(ours, self._sentences(reference)) for reference in references)

    def _sentences(self, text: str) -> list[list[str]]:
        if self.style == "standard":
            return list(map(words.plain_words, text.split("\n")))
        parts = [text] if self.variant[-1].isdigit() else words.sentences(text)
        return [words.treebank_tokens(part.lower()) for part in parts]

    def _compare(self, ours: list[list[str]], theirs: list[list[str]]) -> float:
        if self.variant == "rougeLsum":
            return ngrams.rouge_l_summary(ours, theirs)
        candidate, reference = ([token for sentence in side for token in sentence] for side in (ours, theirs))
        if self.variant == "rougeL":
            return ngrams.rouge_l(candidate, reference)
        if self.variant == "rougeS":
            return ngrams.rouge_s(candidate, reference)
        return ngrams.rouge_n(candidate, reference, int(self.variant[-1]))
