"""What the top of the page says of a run."""

from collections.abc import Sequence
from typing import Any

from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import Totals
from typed_evals.render.wording import headline, notes_of, run_title, verdict_of
from typed_evals.stats.summary import Summary


def identity_of(info: RunInfo, clean: Cleaner) -> dict[str, Any]:
    return {
        "id": info.run_id,
        "name": clean.plain(info.name),
        "dataset": clean.plain(info.dataset_name),
        "startedAt": info.started_at,
        "duration": info.duration,
        "finished": info.finished,
        "commit": info.git_commit,
    }


def counts_of(summary: Summary) -> dict[str, Any]:
    return {
        "total": summary.total,
        "passed": summary.passed,
        "failed": summary.failed,
        "error": summary.errors,
        "unchecked": summary.unchecked,
        "not_run": summary.not_run,
        "rate": summary.pass_rate,
        "range": summary.pass_rate_range,
        "interval": summary.interval if summary.graded else None,
        "kinds": summary.failures_by_kind,
    }


def overview_of(info: RunInfo, cases: Sequence[CaseResult]) -> dict[str, Any]:
    """It reads only the name, variant, status, kind and error of each result."""
    totals, clean = Totals(info, cases), Cleaner()
    return {
        **identity_of(info, clean),
        "title": clean.plain(run_title(info)),
        "repeat": info.repeat,
        "judge": info.judge,
        "metadata": {clean.plain(key): clean.plain(value, 200) for key, value in info.metadata.items()},
        "notes": [clean.plain(note) for note in notes_of(info)],
        "verdict": verdict_of(info, totals.overall),
        "headline": headline(totals.overall),
        "written": len(cases),
        "counts": counts_of(totals.overall),
        "variants": [{"name": clean.plain(name), **counts_of(summary)} for name, summary in totals.variants.items()],
    }
