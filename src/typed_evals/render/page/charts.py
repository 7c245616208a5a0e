"""The figures behind the charts of a run."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from typed_evals.comparison import Comparison, compare_variants
from typed_evals.core.records import Analysis, CaseResult, RunInfo
from typed_evals.core.values import to_json_data
from typed_evals.render.page.comparison import verdict_of_part
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import Totals
from typed_evals.stats.run import RunRecords
from typed_evals.stats.scores import check_scores
from typed_evals.stats.summary import Summary

_BINS = 10
MOST_SCORES = 24
"""Only the scores that most results have are drawn."""


def charts_of(info: RunInfo, cases: Sequence[CaseResult]) -> dict[str, Any]:
    totals, clean = Totals(info, cases), Cleaner()
    return {
        "variants": [_spend(summary, info.repeat) for summary in totals.variants.values()],
        "differences": [verdict_of_part(part, clean) for part in _against_the_first(info, cases)],
        "scores": _distributions(totals, clean),
        "analyses": [_analysis(analysis, clean) for analysis in info.analyses],
    }


def _against_the_first(info: RunInfo, cases: Sequence[CaseResult]) -> Iterable[Comparison]:
    # A sequential test's record is about the baseline, and says nothing of how the variants stand to each other.
    if len(info.variants) < 2 or info.decision is not None:
        return ()
    return compare_variants(RunRecords(info, cases)).values()


def _spend(summary: Summary, repeat: int) -> dict[str, Any]:
    return {
        "latency": summary.latency,
        "cost": summary.cost,
        "usage": summary.usage,
        "judgeUsage": summary.judge_usage,
        "flaky": len(summary.flaky) if repeat > 1 else None,
    }


def _distributions(totals: Totals, clean: Cleaner) -> list[dict[str, Any]]:
    """The variants of one score share their bins, so that their shapes can be compared."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for variant, results in totals.results.items():
        for result in results:
            for name, score in check_scores(result).items():
                if math.isfinite(score):
                    values[name][variant].append(score)
    sizes = Counter({name: sum(map(len, by_variant.values())) for name, by_variant in values.items()})
    distributions = []
    for name, _ in sizes.most_common(MOST_SCORES):
        low, high = min(0.0, *map(min, values[name].values())), max(1.0, *map(max, values[name].values()))
        series = [
            {
                "variant": clean.plain(variant),
                "mean": totals.variants[variant].scores.get(name),
                "bins": _histogram(scores, low, high),
            }
            for variant, scores in values[name].items()
        ]
        has_spread = any(score not in (0, 1) for scores in values[name].values() for score in scores)
        distributions.append(
            {"name": clean.plain(name), "low": low, "high": high, "series": series, "hasSpread": has_spread}
        )
    return distributions


def _histogram(scores: list[float], low: float, high: float) -> list[int]:
    bins = [0] * _BINS
    for score in scores:
        bins[min(int((score - low) / (high - low) * _BINS), _BINS - 1)] += 1
    return bins


def _analysis(analysis: Analysis, clean: Cleaner) -> dict[str, Any]:
    return {
        "type": analysis.type,
        "title": clean.plain(analysis.title),
        "description": analysis.description and clean.plain(analysis.description),
        "variant": analysis.variant and clean.plain(analysis.variant),
        "error": analysis.error and clean.plain(analysis.error.message),
        "data": to_json_data(analysis.data),
    }
