"""Finds the run to resume."""

from collections.abc import Sequence

from typed_evals.core.errors import SetupError
from typed_evals.core.records import RunInfo
from typed_evals.engine.plan import UNNAMED, Plan
from typed_evals.store.as_left import with_tasks_of
from typed_evals.store.runs import RunStore


def find_run(store: RunStore, wanted: str, now: RunInfo, plan: Plan, *, force: bool) -> RunInfo:
    """The run that `resume=` names. It must be of the same task, unless the user insists."""
    if wanted == "latest":
        alike = [run for run in store.runs() if run.dataset_name == now.dataset_name]
        alike.sort(key=lambda run: (not _changes(run, now), set(run.variants) == set(now.variants)), reverse=True)
        earlier = _with_these_cases(store, alike, now, plan) if now.dataset_name == UNNAMED else next(iter(alike), None)
        if earlier is None:
            raise SetupError(
                f"There is no run of the dataset {now.dataset_name!r} to resume in {store.database.folder}. "
                "Leave out `resume` to start one."
            )
    else:
        earlier = store.info(wanted)
    if not force and (changes := _changes(earlier, now)):
        raise SetupError(
            f"Run {earlier.run_id} cannot be resumed, as its outputs came from something else: {'; '.join(changes)}. "
            "Start a new run, or keep the old outputs all the same with `force_resume=True` (--force-resume)."
        )
    return earlier


def _with_these_cases(store: RunStore, runs: list[RunInfo], now: RunInfo, plan: Plan) -> RunInfo | None:
    """A dataset with no name is known by its cases: the same ones, else some of the same names."""
    if not isinstance(plan.cases, Sequence):
        return next((run for run in runs if run.planned is None), None)
    names = {case.name for case in plan.cases}
    same = (run for run in runs if run.cases_fingerprint == now.cases_fingerprint and not _changes(run, now))
    sharing = (run for run in runs if any(result.name in names for result in store.results(run.run_id)))
    return next(same, None) or next(sharing, None)


def _changes(earlier: RunInfo, now: RunInfo) -> list[str]:
    found = []
    if earlier.dataset_name != now.dataset_name:
        found.append(f"its dataset was {earlier.dataset_name!r}, not {now.dataset_name!r}")
    if not set(earlier.variants) <= set(now.variants):
        found.append(f"its task was {', '.join(earlier.variants)}, not {', '.join(now.variants)}")
    tasks = with_tasks_of(earlier, now).task_fingerprints
    for variant in earlier.variants:
        before, after = earlier.task_fingerprints.get(variant, {}), tasks.get(variant)
        if after is not None and before != after:
            parts = [part for part in {**after, **before} if before.get(part) != after.get(part)]
            found.append(f"in {variant}, these changed: {', '.join(parts)}")
    return found
