"""`@pytest.mark.eval(dataset, ...)`: what it may say, and how it makes an item of each case."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import pytest

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.records import CaseResult, Status
from typed_evals.dataset import Dataset
from typed_evals.engine.cells import Cell
from typed_evals.engine.plan import AnyCase, Plan
from typed_evals.gate import require_pass_rate
from typed_evals.options import RunOptions, checked

CASE = "eval_case"
"""The parameter of each item that holds its `Case`. Fixtures can ask for it too."""

_RUN_OPTIONS = (
    *("name", "metadata", "max_concurrency", "repeat", "task_timeout", "evaluator_timeout"),
    *("judge", "budget", "cache", "lifecycle"),
)
_OWN_OPTIONS = ("dataset", "parse", "task_factory", "share_fixtures", "min_pass_rate")


@dataclass(eq=False)
class EvalTest:
    """One marked function."""

    plan: Plan
    """With every case, and no task yet."""
    options: RunOptions
    task_factory: bool
    share_fixtures: bool
    min_pass_rate: float | None
    inputs_parameter: str | None
    shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def repeat(self) -> int:
        return self.options.get("repeat", 1)


def read_marker(metafunc: pytest.Metafunc, mark: pytest.Mark, dataset: Dataset[Any, Any, Any]) -> EvalTest:
    given = dict(mark.kwargs)
    if len(mark.args) > 1:
        raise SetupError("The marker takes the dataset, and then only keyword arguments.")
    if sum(each.name == mark.name for each in metafunc.definition.own_markers) > 1:
        raise SetupError("It has the marker twice, and only one dataset would be run. Write a test for each.")
    for name in given.keys() - {*_RUN_OPTIONS, *_OWN_OPTIONS}:
        raise SetupError(f"The marker has no option {name!r}.{did_you_mean(name, _RUN_OPTIONS + _OWN_OPTIONS)}")
    if not dataset.cases:
        raise SetupError(f"The dataset {dataset.name!r} has no cases.")
    options: Any = {name: given[name] for name in _RUN_OPTIONS if name in given}
    checked(options)
    require_pass_rate(given.get("min_pass_rate"))
    if options.get("budget") is not None and hasattr(metafunc.config, "workerinput"):
        raise SetupError("A budget cannot be enforced across pytest-xdist's workers. Leave out `budget`, or `-n`.")
    is_factory = bool(given.get("task_factory"))
    return EvalTest(
        dataset.plan(str, given.get("parse")),
        options,
        is_factory,
        bool(given.get("share_fixtures")),
        given.get("min_pass_rate"),
        None if is_factory else _inputs_parameter(metafunc),
    )


def _inputs_parameter(metafunc: pytest.Metafunc) -> str | None:
    fixtures = metafunc.definition._fixtureinfo
    first = next(iter(fixtures.argnames), None)
    if first is None or first == "request" or first in fixtures.name2fixturedefs:
        raise SetupError(
            "Its first parameter gets each case's inputs, and fixtures come after it"
            + (f", but `{first}` is a fixture. " if first else ", but it has none. ")
            + "To return the task instead, pass `task_factory=True`."
        )
    return None if first == CASE else first


def parametrize(metafunc: pytest.Metafunc, test: EvalTest) -> None:
    if CASE not in metafunc.fixturenames:
        metafunc.fixturenames.append(CASE)
    cases = list(test.plan.cases)
    names = [CASE] if test.inputs_parameter is None else [CASE, test.inputs_parameter]
    metafunc.parametrize(
        names, [(case, case.inputs)[: len(names)] for case in cases], ids=[each.name for each in cases]
    )


@dataclass(eq=False)
class EvalItem:
    """One case of a marked function."""

    item: pytest.Function
    test: EvalTest
    case: AnyCase
    name: str
    """The node id, but with the case's name as it is written. It names the case in the report."""
    group: str
    """The node id without the case: the function with its other parameters."""
    position: int

    @classmethod
    def of(cls, item: pytest.Function, test: EvalTest, position: int) -> EvalItem:
        case: Any = item.callspec.params[CASE]
        function, _, ids = item.nodeid.rpartition(f"::{item.originalname}[")
        function, ids = f"{function}::{item.originalname}", ids.rpartition("]")[0]
        before, found, after = ids.rpartition(case.name.encode("unicode_escape").decode())
        if not found:
            return cls(item, test, case, item.nodeid, function, position)
        others = (before + after.removeprefix("-")).removesuffix("-")
        group = f"{function}[{others}]" if others else function
        return cls(item, test, case, f"{function}[{before}{case.name}{after}]", group, position)

    def results(self, status: Status, **fields: Any) -> list[CaseResult]:
        """For a case that the engine did not run."""
        attempts = range(self.test.repeat)
        return [Cell(0, 0, self.case, self.task_name, repeat).record(status, **fields) for repeat in attempts]

    @property
    def task_name(self) -> str:
        return self.group.partition("::")[2]
