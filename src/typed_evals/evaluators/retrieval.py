"""Checks of a ranking against the documents that are known to be relevant. They need no judge."""

import contextlib
import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from typed_evals.core.errors import EvaluatorError, FormatError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import key_text, preview, shallow
from typed_evals.evaluators.results import scored
from typed_evals.evaluators.retrieved import (
    CONTEXT_ATTRIBUTE,
    Context,
    Passage,
    Source,
    as_passages,
    context_at,
    context_in,
    field_of,
    is_identifiable,
    items_in,
    pick,
    require_sources,
)
from typed_evals.evaluators.settings import require_count, require_share


@dataclass(frozen=True)
class _Ranking(Evaluator[object, object, object]):
    k: int | None = None
    """How many of the first results count; by default all."""
    _: KW_ONLY
    threshold: float | None = None
    context: Source | None = None
    """By default the retrieved context, or the output if it is a list."""
    relevant: Source | None = None
    """Ids, or a mapping of ids to gains. By default the metadata's `relevant`, else the expected output."""
    evaluation_name: str | None = None

    title: ClassVar[str]

    def __post_init__(self) -> None:
        if self.k is not None:
            require_count("k", self.k, minimum=1)
        require_share(self.threshold)
        require_sources(self, "context", "relevant")

    def get_default_evaluation_name(self) -> str:
        return self.evaluation_name or (f"{self.title}@{self.k}" if self.k else self.title)

    @abstractmethod
    def measure(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        """From the gain of each result in its order, and those of all the relevant documents, highest first."""

    def evaluate(self, ctx: Context) -> Result | Skip:
        results = self._ranked(ctx)[: self.k]
        unfound = self._gains(ctx)
        if not unfound:
            return Skip("the case names no relevant document")
        ideal = sorted(unfound.values(), reverse=True)
        # Removed as it is found, so that a document which comes twice counts once.
        gains = [unfound.pop(_name(each), 0.0) or unfound.pop(each.text, 0.0) for each in results]
        missed = f"; missed {preview(list(unfound), 200)}" if unfound else ""
        reason = f"{len(ideal) - len(unfound)} of {len(ideal)} relevant documents are among {len(results)}{missed}"
        return scored(self.measure(gains, ideal), self.threshold, reason)

    def _ranked(self, ctx: Context) -> list[Passage]:
        is_ranking = type(shallow(ctx.output)) is list and CONTEXT_ATTRIBUTE not in ctx.attributes
        found = context_at(ctx, self.context or ("output" if is_ranking else None))
        if isinstance(found, set | frozenset) or not all(map(is_identifiable, items_in(found))):
            raise EvaluatorError(
                f"{preview(found)} is no ranking. Give a list, best first, of ids, texts, or passages with an `id`."
            )
        return as_passages(found)

    def _gains(self, ctx: Context) -> dict[str, float]:
        known = pick(self.relevant, ctx) if self.relevant else _known_relevant(ctx)
        if known is MISSING or known is None:
            return {}
        if isinstance(known, str) and known.lstrip().startswith(("[", "{")):
            # A table's cell holds a list as JSON text.
            with contextlib.suppress(FormatError):
                known = parse_json(known)
        if isinstance(known, Mapping):
            if not all(type(gain) in (int, float, bool) and 0 <= gain < math.inf for gain in known.values()):
                raise EvaluatorError(f"The gain of each document must be a number of at least 0: {preview(known)}.")
            return {key_text(name): float(gain) for name, gain in known.items() if gain}
        return dict.fromkeys(map(_name, as_passages(known)), 1.0)


def _name(document: Passage) -> str:
    return document.text if document.id is None else str(document.id)


def _known_relevant(ctx: Context) -> Any:
    for known in (field_of(ctx.metadata, "relevant"), context_in(ctx.expected_output)):
        if known is not MISSING:
            return known
    if ctx.expected_output is MISSING or isinstance(shallow(ctx.expected_output), list | dict | Set):
        return ctx.expected_output
    raise EvaluatorError(
        f"The expected output {preview(ctx.expected_output)} is no list of documents. "
        "List their ids under `relevant` in the case's metadata, or say where they are with `relevant=`."
    )


@dataclass(frozen=True)
class RecallAtK(_Ranking):
    """The share of the relevant documents that are among the first `k` results."""

    title = "recall"

    def measure(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return sum(gain > 0 for gain in gains) / len(ideal)


@dataclass(frozen=True)
class PrecisionAtK(_Ranking):
    """The share of the first `k` places that hold a relevant document."""

    title = "precision"

    def measure(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return sum(gain > 0 for gain in gains) / (self.k or len(gains) or 1)


@dataclass(frozen=True)
class MRR(_Ranking):
    """One over the rank of the first relevant result, or 0. The mean over a dataset is the mean reciprocal rank."""

    title = "MRR"

    def measure(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return next((1 / rank for rank, gain in enumerate(gains, 1) if gain), 0.0)


@dataclass(frozen=True)
class NDCG(_Ranking):
    """Discounted cumulative gain, as a share of that of the best possible ranking. Gains are linear."""

    title = "nDCG"

    def measure(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return _discounted(gains) / _discounted(ideal[: self.k])


def _discounted(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
