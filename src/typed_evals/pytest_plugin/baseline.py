"""The run that `--evals-baseline` names."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from typed_evals.core.errors import SetupError
from typed_evals.pytest_plugin.ledger import VARIANT
from typed_evals.report import EvaluationReport, as_report
from typed_evals.store.browsing import RunReader
from typed_evals.store.runs import RunStore

_MOST_SESSIONS = 50


def baseline_finder(wanted: str | None, folder: Path) -> Callable[[set[str]], EvaluationReport | None]:
    """Refuses at once a baseline that is not there. The result takes the names of the session's cases."""
    if wanted != "latest":
        baseline = None if wanted is None else as_report(wanted, folder)
        return lambda _: baseline
    # The store also holds sessions that were stopped, and runs that tests or scripts made by themselves.
    sessions = [run.run_id for run in RunStore(folder).runs() if run.finished and run.variants == (VARIANT,)]
    if not sessions:
        raise SetupError(f"There is no finished pytest session in {folder} to be the baseline. Run one without it.")
    return partial(_fullest, sessions[:_MOST_SESSIONS], folder)


def _fullest(newest_first: list[str], folder: Path, names: set[str]) -> EvaluationReport:
    """The last session may have been narrowed by `-k` or `--lf`, and no case that it lacks could be seen to regress."""
    store, shared = RunStore(folder), {}
    for run_id in newest_first:
        shared[run_id] = len(names.intersection(result.name for result in RunReader(store, run_id).outlines()))
        if shared[run_id] == len(names):
            break
    return as_report(max(shared, key=shared.__getitem__), folder)
