"""What an item's fixtures allow: running beside other cases, and running away from their event loop."""

import inspect
from collections.abc import Iterator
from typing import Any

import pytest

from typed_evals.pytest_plugin.marker import CASE, EvalItem


def _definitions(item: pytest.Function) -> Iterator[pytest.FixtureDef[Any]]:
    """The fixtures that have code, which the arguments of `parametrize` do not."""
    for definitions in item._fixtureinfo.name2fixturedefs.values():
        yield from (each for each in definitions if each.func.__name__ != "get_direct_param_fixture_func")


def why_alone(entry: EvalItem) -> str | None:
    """Why this case cannot run on the fixtures of another; `None` if it can."""
    item, arguments = entry.item, entry.item._fixtureinfo.argnames
    if hasattr(item.function, "patchings"):
        return "`mock.patch` is not safe across threads"
    if item.config.getoption("forked", False) or item.get_closest_marker("forked"):
        return "each has a process of its own"
    if entry.test.task_factory and CASE in arguments:
        return f"the factory asks for `{CASE}`"
    for fixture in _definitions(item):
        if {CASE, entry.test.inputs_parameter} & set(fixture.argnames):
            return f"the fixture `{fixture.argname}` depends on the case"
    if entry.test.share_fixtures:
        return None
    own = (each.argname for each in _definitions(item) if each.scope == "function" and each.argname != "anyio_backend")
    name = next(own, "request" if "request" in arguments else None)
    return name and f"each needs its own `{name}`. Widen that fixture's scope, or pass `share_fixtures=True`"


def has_own_loop(item: pytest.Function) -> bool:
    """Whether another plugin will run this item as a coroutine."""
    is_claimed = "anyio_backend" in item.funcargs or hasattr(item, "_loop_scope") or item.get_closest_marker("trio")
    return bool(is_claimed) and inspect.iscoroutinefunction(item.function)


def needs_own_loop(item: pytest.Function) -> bool:
    """Whether the task must run on that loop, because its fixtures live there or the test chose its kind."""
    functions = (inspect.unwrap(each.func) for each in _definitions(item))
    return not hasattr(item, "_loop_scope") or any(
        inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in functions
    )
