"""Nearness in meaning, by embeddings."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import Evaluator, require_number
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip
from typed_evals.core.scope import RunScope
from typed_evals.core.values import preview, to_text
from typed_evals.core.verdict import reaches
from typed_evals.evaluators.judging.judge_models import current_scope, model_named
from typed_evals.evaluators.judging.stand_ins import call_stand_in, require_one_argument
from typed_evals.evaluators.judging.tallies import is_blank
from typed_evals.evaluators.outputs import bare_answer
from typed_evals.evaluators.results import NO_EXPECTATION, blank_answer, scored
from typed_evals.evaluators.settings import require_choice
from typed_evals.models.model import Model

EMBEDDER_VARIABLE = "TYPED_EVALS_EMBEDDER"
_EXAMPLE = "openai:embedding:text-embedding-3-small"

Vector = Sequence[float]
Embedder: TypeAlias = Model | Callable[[list[str]], Any]


def _dot(first: Vector, second: Vector) -> float:
    return math.fsum(a * b for a, b in zip(first, second, strict=True))


def _cosine(first: Vector, second: Vector) -> float:
    lengths = math.hypot(*first) * math.hypot(*second)
    if not lengths:
        raise EvaluatorError("The embedding model gave a vector of zeros, which has no direction to compare.")
    return max(-1.0, min(1.0, _dot(first, second) / lengths))


@dataclass(frozen=True)
class EmbeddingSimilarity(Evaluator[object, object, object]):
    """Passes if the output is near enough in meaning to `value`, or to any one of a list of values."""

    value: str | Sequence[str] | None = None
    """By default the expected output."""
    _: KW_ONLY
    threshold: float | None = 0.75
    """The least similarity or, for `"euclidean"`, the greatest distance."""
    metric: Literal["cosine", "dot", "euclidean"] = "cosine"
    model: Embedder | str | None = None
    """A model, its id, or a function from texts to vectors. By default what `TYPED_EVALS_EMBEDDER` names."""
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        require_number("threshold", self.threshold)
        require_choice("metric", self.metric, ("cosine", "dot", "euclidean"))
        if self.metric == "cosine" and self.threshold is not None and abs(self.threshold) > 1:
            raise SetupError(f"A cosine is from -1 to 1, so `threshold` cannot be {self.threshold!r}.")
        if self.value is not None and not all(isinstance(each, str) and each.strip() for each in self._values or [""]):
            raise SetupError(f"`value` must be text, or a list of texts, and not empty: {preview(self.value)}.")

    @property
    def _values(self) -> list[Any]:
        return list(self.value) if isinstance(self.value, list | tuple) else [self.value]

    def _embedder(self, scope: RunScope | None) -> Embedder:
        chosen = os.environ.get(EMBEDDER_VARIABLE, "").strip() if self.model is None else self.model
        if chosen == "" or not (isinstance(chosen, str | Model) or callable(chosen)):
            raise SetupError(
                f"{self.get_default_evaluation_name()} needs an embedding model. Give it `model=`: a Model, a function "
                f"from texts to vectors, or an id such as {_EXAMPLE}. "
                f"Or set {EMBEDDER_VARIABLE} to an id."
            )
        return model_named(chosen, scope) if isinstance(chosen, str) else chosen

    def prepare_run(self, scope: RunScope) -> None:
        if isinstance(embedder := self._embedder(scope), Model):
            if embedder.api != "embedding":
                raise SetupError(f"{embedder.id} makes no embeddings. Name a model such as {_EXAMPLE}.")
            embedder.prepare_run(scope)
        else:
            require_one_argument(embedder, "An embedding function", "a list of texts")

    async def evaluate(self, ctx: EvaluatorContext[object, object, object]) -> Result | Skip:
        if self.value is None and ctx.expected_output is MISSING:
            return NO_EXPECTATION
        if is_blank(answer := bare_answer(ctx.output)):
            return blank_answer()
        references = [to_text(bare_answer(ctx.expected_output))] if self.value is None else self._values
        output, *others = await self._embed([to_text(answer), *references])
        if self.metric == "euclidean":
            distance = min(math.dist(output, other) for other in others)
            passed = None if self.threshold is None else reaches(self.threshold, distance)
            return Result(passed, 1 / (1 + distance), reason=f"the distance is {distance:.4g}")
        measure = _cosine if self.metric == "cosine" else _dot
        return scored(max(measure(output, other) for other in others), self.threshold)

    async def _embed(self, texts: list[str]) -> list[list[float]]:
        embedder = self._embedder(current_scope())
        given = await (embedder.embed(texts) if isinstance(embedder, Model) else call_stand_in(embedder, texts))
        vectors = [[float(number) for number in vector] for vector in given]
        sizes = {len(vector) for vector in vectors}
        is_finite = all(math.isfinite(number) for vector in vectors for number in vector)
        if len(vectors) != len(texts) or len(sizes) != 1 or 0 in sizes or not is_finite:
            raise EvaluatorError(f"The embedding model must give {len(texts)} finite vectors of one size.")
        return vectors
