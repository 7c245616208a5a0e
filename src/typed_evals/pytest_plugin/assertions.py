"""Makes the one-line assertions of a test part of the session's report."""

from __future__ import annotations

import dataclasses
import threading

import pytest

from typed_evals.engine.plan import Plan
from typed_evals.options import RunOptions
from typed_evals.pytest_plugin.experiment import Experiment
from typed_evals.pytest_plugin.ledger import Entry
from typed_evals.pytest_plugin.storing import Place
from typed_evals.report import EvaluationReport

Raised = dict[int, tuple[BaseException, str]]
"""By id, what the current item raised for a case that did not pass, and that case's status."""


class AssertionHost:
    """The `Host` of one item."""

    def __init__(self, item: pytest.Item, entry: Entry, experiment: Experiment, raised: Raised) -> None:
        self.item, self.entry = item, entry
        self._experiment, self._raised = experiment, raised
        self._taken: set[str] = set()
        self._lock = threading.Lock()

    def adopt(self, plan: Plan, options: RunOptions, name: str | None) -> None:
        (case,) = plan.cases
        place = self._next_place(name)
        plan.cases = [dataclasses.replace(case, name=place.name)]
        plan.part_of = self._experiment.part({}, lambda result: (place, result))
        options["judge"] = self.item.config.option.evals_judge or options.get("judge")

    def record(self, report: EvaluationReport, raised: Exception | None) -> None:
        (result,) = report.cases
        self.entry.add(result.name, [result])
        self._experiment.add([result])
        self._experiment.note(report.info.notes)
        if raised is not None:
            self._raised[id(raised)] = (raised, result.status)

    def _next_place(self, name: str | None) -> Place:
        unique = self.item.nodeid if name is None else f"{self.item.nodeid}::{name}"
        with self._lock:
            if unique in self._taken:
                unique += f" ({len(self._taken) + 1})"
            self._taken.add(unique)
            return Place(unique, self.entry.position, len(self._taken))
