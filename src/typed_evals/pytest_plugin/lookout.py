"""The hooks that every session has. They only wait for a sign that evals are in use."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

import pytest

from typed_evals.core.hosts import hosts
from typed_evals.core.run_id import new_run_id

if TYPE_CHECKING:
    from typed_evals.pytest_plugin.session import EvalSession
    from typed_evals.testing import Host

WORKER_OUTPUT = "typed_evals"
HAS_WHOLE_TESTS = "typed_evals_has_whole_tests"
_RUN = "typed_evals_run"

_OPTIONS: dict[str, dict[str, Any]] = {
    "min-pass-rate": {"type": float, "metavar": "RATE", "help": "allow wrong answers while this share of cases passes"},
    "baseline": {
        "metavar": "RUN",
        "help": "allow wrong answers unless the run is worse than this report or stored run",
    },
    "strict": {"action": "store_true", "help": "with a baseline, fail on any case that regressed"},
    "output": {"action": "append", "default": [], "metavar": "FILE", "help": "write the report, by the file's suffix"},
    "store": {"metavar": "FOLDER", "help": "where runs are kept (default: .typed_evals)"},
    "no-store": {"action": "store_true", "help": "do not keep this run"},
    "judge": {"metavar": "MODEL", "help": "the judge for evaluators that name none"},
    "concurrency": {"type": int, "metavar": "N", "help": "cases in flight; 1 keeps tasks on pytest's own thread"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("typed-evals")
    for name, settings in _OPTIONS.items():
        group.addoption(f"--evals-{name}", **settings)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "eval(dataset, **options): run each case of a typed-evals dataset as a test")
    lookout = _Lookout(config)
    config.pluginmanager.register(lookout, "typed-evals-lookout")
    hosts.append(lookout.host)
    config.add_cleanup(lambda: hosts.remove(lookout.host))
    option = config.option
    settings = (option.evals_min_pass_rate, option.evals_baseline, option.evals_concurrency)
    if option.evals_output or option.evals_strict or any(each is not None for each in settings):
        lookout.evals()


def _mark_and_dataset(test: pytest.Item) -> tuple[pytest.Mark, Any] | None:
    # Other projects have an `eval` marker of their own, and no dataset can exist before its module is imported.
    if (module := sys.modules.get("typed_evals.dataset")) and (mark := test.get_closest_marker("eval")):
        dataset = mark.args[0] if mark.args else mark.kwargs.get("dataset")
        if isinstance(dataset, module.Dataset):
            return mark, dataset
    return None


class _Lookout:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._run: tuple[str, float] = getattr(config, "workerinput", {}).get(_RUN) or (new_run_id(), time.time())
        self._evals: EvalSession | None = None
        self._item: pytest.Item | None = None

    def evals(self) -> EvalSession:
        if self._evals is None:
            from typed_evals.pytest_plugin.session import EvalSession

            self._evals = EvalSession(self._config, *self._run)
            self._config.pluginmanager.register(self._evals, "typed-evals-session")
        return self._evals

    def host(self) -> Host | None:
        return self.evals().host(self._item) if self._item else None

    # Last, so that the cases of each combination of other parameters follow one another.
    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if marked := _mark_and_dataset(metafunc.definition):
            self.evals().add_test(metafunc, *marked)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._item = item
        if not hasattr(item, "callspec") and _mark_and_dataset(item):
            advice = "`eval` needs a test that pytest can parametrize. Move it out of its unittest.TestCase."
            pytest.fail(advice, pytrace=False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_RUN] = self._run
        node.workerinput[HAS_WHOLE_TESTS] = self._config.getoption("dist") in ("loadfile", "loadscope", "each")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", None)
        if output and WORKER_OUTPUT in output:
            self.evals().add_worker(output[WORKER_OUTPUT])
        if output is None:
            self.evals().lost_a_worker = True
