"""Gets each item its outcome. The first item of a test starts a batch, and those after it find theirs under way."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from typing import Any

import pytest
from msgspec.structs import replace

from typed_evals.core.errors import SetupError
from typed_evals.core.loop import EventLoop
from typed_evals.engine.plan import AnyCase
from typed_evals.options import RunOptions
from typed_evals.pytest_plugin.batch import Batch, CaseTask, Outcome
from typed_evals.pytest_plugin.experiment import Experiment
from typed_evals.pytest_plugin.fixtures import has_own_loop, needs_own_loop, why_alone
from typed_evals.pytest_plugin.lookout import HAS_WHOLE_TESTS
from typed_evals.pytest_plugin.marker import CASE, EvalItem, EvalTest
from typed_evals.pytest_plugin.storing import LiveStore

_WORTH_A_NOTE = 1.0
"""Seconds of a test's tasks, past which the report says why they did not overlap."""


class CaseRunner:
    def __init__(self, config: pytest.Config, store: LiveStore) -> None:
        self._config, self._store = config, store
        self.entries: dict[pytest.Item, EvalItem] = {}
        self.experiments: dict[str, Experiment] = {}
        self._next: dict[EvalItem, EvalItem] = {}
        self._batch: Batch | None = None
        self._ready: dict[EvalItem, Outcome] = {}
        self._alone: dict[str, str] = {}

    def collect(self, entries: list[EvalItem | None]) -> None:
        """The selected items in order, with `None` for each that is not a case."""
        self.entries = {entry.item: entry for entry in entries if entry}
        pairs = itertools.pairwise(entries)
        self._next = {one: other for one, other in pairs if one and other and one.group == other.group}

    def stand_in(self, entry: EvalItem, conclude: Callable[[Outcome], None]) -> Callable[..., Any]:
        """What pytest calls in place of the test function, with its fixtures."""
        function, is_factory = entry.item.obj, entry.test.task_factory

        def call(**fixtures: Any) -> None:
            __tracebackhide__ = True
            if (outcome := self._known(entry)) is None:
                task = function(**fixtures) if is_factory else function
                if inspect.isawaitable(made := task):
                    task = EventLoop().call(lambda: made)
                outcome = self._run(entry, task, fixtures)
            conclude(outcome)

        async def call_on_loop(**fixtures: Any) -> None:
            __tracebackhide__ = True
            if not needs_own_loop(entry.item):
                return call(**fixtures)
            if (outcome := self._known(entry)) is None:
                batch = self._begin(entry, await function(**fixtures) if is_factory else function, fixtures)
                await batch.run_async()
                outcome = batch.take(entry) or []
            conclude(outcome)

        return call_on_loop if has_own_loop(entry.item) else call

    def leave(self, following: pytest.Item | None) -> None:
        """Before fixtures are torn down: no case may outlive them."""
        entry = self.entries.get(following) if following else None
        if self._batch is not None and (entry is None or entry.group != self._batch.group):
            self._settle()

    def finish(self, *, interrupted: bool) -> dict[EvalItem, Outcome]:
        """The outcomes of cases that ran although pytest never came to their items."""
        self._settle(interrupted)
        for group, reason in self._alone.items():
            experiment = self.experiments[group]
            durations = [result.duration for result in experiment.results.values()]
            if len(durations) > 1 and sum(durations) > _WORTH_A_NOTE:
                experiment.note([f"The cases of {group} ran one at a time: {reason}."])
        return self._ready

    def experiment(self, entry: EvalItem) -> Experiment:
        if entry.group not in self.experiments:
            options, plan, task_name = entry.test.options, entry.test.plan, entry.task_name
            info = replace(
                self._store.info,
                name=options.get("name") or task_name,
                dataset_name=plan.dataset_name,
                variants=(task_name,),
                repeat=entry.test.repeat,
                metadata=dict(options.get("metadata") or {}),
            )
            self.experiments[entry.group] = Experiment(info, self._store, plan.analyse)
        return self.experiments[entry.group]

    def _known(self, entry: EvalItem) -> Outcome | None:
        if self._batch is not None and (outcome := self._batch.take(entry)):
            return outcome
        self._settle()
        return self._ready.pop(entry, None)

    def _settle(self, interrupted: bool = False) -> None:
        if self._batch is not None:
            self._ready.update(self._batch.stop(interrupted=interrupted))
            self._batch = None

    def _run(self, entry: EvalItem, task: Any, fixtures: dict[str, Any]) -> Outcome:
        batch = self._begin(entry, task, fixtures)
        # Shared fixtures last only as long as this item, so it waits for the whole batch.
        if batch.is_concurrent and not entry.test.share_fixtures:
            batch.start()
        else:
            batch.run()
        return batch.take(entry) or []

    def _begin(self, entry: EvalItem, task: Any, fixtures: dict[str, Any]) -> Batch:
        if not callable(task):
            raise SetupError(f"With `task_factory=True` the test must return the task, not {type(task).__name__}.")
        options = self._options(entry)
        entries = [entry] if options.get("max_concurrency") == 1 else self._companions(entry)
        most = self._config.getoption("maxfail") or 0
        failures_to_stop = 0 if entry.item.get_closest_marker("xfail") else most - entry.item.session.testsfailed
        call = _case_task(entry.test, task, fixtures)
        self._batch = Batch(entries, call, task, self.experiment(entry), options, failures_to_stop)
        return self._batch

    def _options(self, entry: EvalItem) -> RunOptions:
        option, given = self._config.option, entry.test.options
        options: RunOptions = {**given, "store": False, "progress": False}
        options["judge"] = option.evals_judge or given.get("judge")
        options["max_concurrency"] = option.evals_concurrency or given.get("max_concurrency", 8)
        if reason := why_alone(entry):
            self._alone[entry.group] = reason
        if reason or options["max_concurrency"] == 1:
            # With no deadline the engine stays on pytest's thread, where fixtures such as a database connection belong.
            options["max_concurrency"], options["task_timeout"] = 1, given.get("task_timeout")
        return options

    def _companions(self, first: EvalItem) -> list[EvalItem]:
        """This case, and those that pytest is sure to run next."""
        if not getattr(self._config, "workerinput", {}).get(HAS_WHOLE_TESTS, True):
            return [first]
        entries, entry = [first], first
        while following := self._next.get(entry):
            entry = following
            if entry not in self._ready and entry.item.own_markers == first.item.own_markers:
                entries.append(entry)
        return entries


def _case_task(test: EvalTest, task: Callable[..., Any], fixtures: dict[str, Any]) -> CaseTask:
    if test.task_factory:
        return lambda _, inputs: task(inputs)

    def call(case: AnyCase, inputs: Any) -> Any:
        own = {CASE: case, test.inputs_parameter: inputs}
        return task(**{name: own.get(name, value) for name, value in fixtures.items()})

    return call
