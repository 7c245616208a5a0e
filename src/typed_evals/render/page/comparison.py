"""A run against a baseline, as the page shows it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from typed_evals.comparison import Comparison
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.gate import FAILED, INCOMPLETE, PASSED, check_gate
from typed_evals.render.comparison import remarks, verdict_sentence
from typed_evals.render.page.overview import identity_of
from typed_evals.render.page.rows import Row, row_of
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import figures_of
from typed_evals.render.wording import default_gate_text
from typed_evals.stats.pairing import by_variant
from typed_evals.stats.run import RunRecords

MOST_LISTED = 5_000
"""Of each kind of change."""
_MOST_SCORES = 24
_GATE_STATUSES = {PASSED: "passed", FAILED: "failed", INCOMPLETE: "error"}
_PAIRED = ("regressed", "improved", "ungraded")
_UNPAIRED = ("edited", "added", "removed")


@dataclass
class ChangedCase:
    name: str
    note: str
    before: list[Row]
    after: list[Row]


class Side:
    """One of the two runs. `results` come with the ids by which the page asks for their details.

    It keeps only what pairs and counts them. `read` fetches the few that are listed.
    """

    def __init__(
        self, info: RunInfo, results: Iterable[tuple[int, CaseResult]], read: Callable[[int], CaseResult | None]
    ) -> None:
        kept = {
            result_id: replace(figures_of(result), inputs=result.inputs, expected_output=result.expected_output)
            for result_id, result in results
        }
        self.records = RunRecords(info, list(kept.values()))
        self.by_variant = by_variant(self.records.cases)
        self.listed: set[int] = set()
        self._ids = {id(result): result_id for result_id, result in kept.items()}
        self._read = read

    def named(self, variant: str | None, name: str) -> list[CaseResult]:
        return [] if variant is None else self.by_variant.get(variant, {}).get(name, [])

    def rows(self, results: Sequence[CaseResult], clean: Cleaner) -> list[Row]:
        """A result that a killed run never wrote has no id, and no row."""
        ids = [self._ids[id(result)] for result in results if id(result) in self._ids]
        self.listed.update(ids)
        return [row_of(each, whole, clean) for each in ids if (whole := self._read(each))]


def comparison_of(now: Side, then: Side) -> dict[str, Any]:
    gate, clean = check_gate(now.records, then.records), Cleaner()
    comparison = gate.comparison
    assert comparison is not None
    return {
        "baseline": identity_of(then.records.info, clean),
        "verdict": comparison.verdict,
        "gate": {"status": _GATE_STATUSES[gate.exit_code], "message": clean.plain(default_gate_text(gate))},
        "parts": [verdict_of_part(part, clean) for part in comparison.parts],
        "remarks": [clean.plain(remark) for remark in remarks(comparison)],
        "scores": list(_scores(comparison, clean))[:_MOST_SCORES],
        "groups": [_group(kind, comparison, now, then, clean) for kind in (*_PAIRED, *_UNPAIRED)],
    }


def verdict_of_part(part: Comparison, clean: Cleaner) -> dict[str, Any]:
    return {
        "variant": clean.plain(part.variant),
        "against": part.baseline_variant and clean.plain(part.baseline_variant),
        "verdict": part.verdict,
        "sentence": verdict_sentence(part),
        "change": part.pass_rate,
    }


def _scores(comparison: Comparison, clean: Cleaner) -> Iterator[dict[str, Any]]:
    """A score that only repeats the pass rate is left out."""
    for part in comparison.parts:
        for name, change in part.scores.items():
            if change != part.pass_rate:
                yield {"name": clean.plain(name), "variant": clean.plain(part.variant), "change": change}


def _group(kind: str, comparison: Comparison, now: Side, then: Side, clean: Cleaner) -> dict[str, Any]:
    found: list[tuple[bool, Comparison, str]] = []
    for part in comparison.parts:
        critical = set(part.critical_regressed)
        found += ((name in critical, part, name) for name in getattr(part, kind))
    found.sort(key=lambda each: not each[0])
    listed = []
    for is_critical, part, name in found[:MOST_LISTED]:
        if kind in _PAIRED:
            before, after = part.results_of(name)
        else:
            before = [] if kind == "added" else then.named(part.baseline_variant, name)
            after = [] if kind == "removed" else now.named(part.variant, name)
        note = ", ".join([clean.plain(part.variant)] * bool(comparison.variants) + ["critical"] * is_critical)
        listed.append(ChangedCase(clean.plain(name), note, then.rows(before, clean), now.rows(after, clean)))
    return {"kind": kind, "total": len(found), "cases": listed}
