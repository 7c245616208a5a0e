"""The settings of a run."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from typed_evals.core.errors import SetupError, refuse_unknown
from typed_evals.core.evaluator import require_number
from typed_evals.core.values import clip, safe_repr

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typed_evals.core.case import Case
    from typed_evals.core.lifecycle import CaseLifecycle
    from typed_evals.models.budget import Budget
    from typed_evals.models.cache import ResponseCache
    from typed_evals.models.model import Model
    from typed_evals.report import EvaluationReport


class GradingOptions(TypedDict, total=False):
    """The settings that also apply where no task is called."""

    name: str | None
    max_concurrency: int | None
    evaluator_timeout: float | None
    judge: Model | str | Callable[..., Any] | None
    budget: Budget | None
    cache: bool | str | os.PathLike[str] | ResponseCache | None
    store: bool | str | os.PathLike[str] | None
    resume: str | None
    retry_errors: bool
    baseline: EvaluationReport | str | os.PathLike[str] | None
    progress: bool | None
    metadata: Mapping[str, Any] | None


class RunOptions(GradingOptions, total=False):
    """See docs/runs.md."""

    repeat: int
    task_name: str | None
    task_timeout: float | None
    force_resume: bool
    executor: Executor | None
    stop_when_decided: bool
    seed: int | None
    lifecycle: Callable[[Case[Any, Any, Any]], CaseLifecycle[Any, Any, Any]] | None


MAX_CONCURRENCY = 8
DEFAULTS: RunOptions = {
    "repeat": 1,
    "task_timeout": 600,
    "evaluator_timeout": 900,
    "store": True,
}
_NEEDS = {"stop_when_decided": "baseline", "retry_errors": "resume", "force_resume": "resume", "resume": "store"}
_NOT_WITH_AN_EXECUTOR = {
    "budget": "A budget cannot be enforced in an executor's workers.",
    "lifecycle": "A lifecycle cannot run around a task that runs in an executor.",
}
_KINDS: dict[str, tuple[Any, str]] = {
    "name": (str, "text"),
    "task_name": (str, "text"),
    "metadata": (Mapping, "a dict"),
    "resume": (str | bool, 'the id of a run, such as `report.run_id`, or "latest"'),
    "store": (bool | str | os.PathLike, "a folder, or False"),
}


def checked(given: RunOptions) -> RunOptions:
    """The options with their defaults. Raises `SetupError` for any that cannot work."""
    refuse_unknown(given, RunOptions)
    options: Any = {**DEFAULTS, **given}
    if given.get("max_concurrency") is None:
        options["max_concurrency"] = max(MAX_CONCURRENCY, getattr(given.get("executor"), "_max_workers", 0))
    options["judge"] = options.get("judge") or os.environ.get("TYPED_EVALS_JUDGE") or None
    for name in ("max_concurrency", "repeat"):
        if type(options[name]) is not int or options[name] < 1:
            raise SetupError(f"`{name}` must be a whole number from 1 up, not {options[name]!r}.")
    for name in ("task_timeout", "evaluator_timeout"):
        require_number(name, options[name])
        if options[name] is not None and options[name] <= 0:
            raise SetupError(f"`{name}` must be above 0 seconds, or None for no deadline.")
    for name, (kind, wanted) in _KINDS.items():
        if options.get(name) is not None and not isinstance(options[name], kind):
            raise SetupError(f"`{name}` must be {wanted}, not {clip(safe_repr(options[name]), 80)}.")
    if options.get("resume") is True:
        options["resume"] = "latest"
    for name, needed in _NEEDS.items():
        if options.get(name) and not options.get(needed):
            raise SetupError(f"`{name}` needs `{needed}` as well.")
    for name, reason in _NOT_WITH_AN_EXECUTOR.items():
        if options.get("executor") is not None and options.get(name) is not None:
            raise SetupError(f"{reason} Leave out `{name}` or `executor`.")
    if options.get("budget") is not None and not hasattr(options["budget"], "prepare_run"):
        raise SetupError(f"`budget` must be a Budget, such as Budget(usd=5), not {options['budget']!r}.")
    result: RunOptions = options
    return result


def store_folder_of(options: GradingOptions) -> str | os.PathLike[str] | None:
    """`None` is the default folder."""
    store = options.get("store")
    return None if isinstance(store, bool) else store
