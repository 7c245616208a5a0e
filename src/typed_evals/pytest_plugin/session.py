"""The hooks of a session that has evals in it. They are registered when the first one is met."""

from __future__ import annotations

import functools
import time
from collections.abc import Generator
from datetime import UTC, datetime
from typing import Any

import pytest
from msgspec.structs import replace

from typed_evals.core.codec import RecordWriter
from typed_evals.core.errors import SetupError
from typed_evals.core.faults import describe_error
from typed_evals.core.records import Analysis, CaseResult, RunInfo
from typed_evals.dataset import Dataset
from typed_evals.engine.identity import git_commit
from typed_evals.pytest_plugin.assertions import AssertionHost, Raised
from typed_evals.pytest_plugin.batch import Outcome
from typed_evals.pytest_plugin.closing import Closing
from typed_evals.pytest_plugin.experiment import Experiment
from typed_evals.pytest_plugin.ledger import VARIANT, Entry
from typed_evals.pytest_plugin.lookout import WORKER_OUTPUT
from typed_evals.pytest_plugin.marker import CASE, EvalItem, EvalTest, parametrize, read_marker
from typed_evals.pytest_plugin.quick_summary import QuickSummary
from typed_evals.pytest_plugin.runner import CaseRunner
from typed_evals.pytest_plugin.storing import LiveStore
from typed_evals.store.runs import store_folder
from typed_evals.testing import explain

_NO_VERDICT = "\n\nThe dataset's evaluators grade what the test returns. An `assert` can only fail a case."


class WrongAnswer(pytest.fail.Exception, AssertionError):  # type: ignore[misc,name-defined,unused-ignore]
    """Shown with no traceback, and accepted by `xfail(raises=AssertionError)`."""

    __module__ = "builtins"  # As pytest's own, so that its summary has room for the reason.


class EvalSession:
    def __init__(self, config: pytest.Config, run_id: str, started: float) -> None:
        self._config, self._started = config, started
        self._is_worker = hasattr(config, "workerinput")
        started_at = datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds")
        self._info = RunInfo(run_id, VARIANT, config.rootpath.name or VARIANT, (VARIANT,), started_at)
        folder = config.invocation_params.dir / store_folder(config.option.evals_store)
        self._store = LiveStore(None if config.option.evals_no_store else folder, self._info)
        try:
            self._closing = None if self._is_worker else Closing(config, self._store)
        except (SetupError, OSError) as error:
            raise pytest.UsageError(str(error)) from None
        self._tests: dict[tuple[object, str], EvalTest] = {}
        self._runner = CaseRunner(config, self._store)
        self._assertions = Experiment(replace(self._info, variants=("assert_output",)), self._store)
        self._ledger: dict[str, Entry] = {}
        self._positions: dict[pytest.Item, int] = {}
        self._notes: dict[str, None] = {}
        self.lost_a_worker = False
        self._raised: Raised = {}
        self._reported: set[str] = set()
        """The items, or parents of subtests, that pytest has reported as not passing."""
        self._host: AssertionHost | None = None
        config.pluginmanager.register(QuickSummary())

    # Collection.

    def add_test(self, metafunc: pytest.Metafunc, mark: pytest.Mark, dataset: Dataset[Any, Any, Any]) -> None:
        definition = metafunc.definition
        try:
            test = self._tests[definition.parent, definition.name] = read_marker(metafunc, mark, dataset)
        except SetupError as error:
            raise pytest.Collector.CollectError(f"{definition.nodeid} is marked `eval`. {error}") from None
        parametrize(metafunc, test)

    def _test_of(self, item: pytest.Item) -> EvalTest | None:
        return self._tests.get((item.parent, item.originalname)) if isinstance(item, pytest.Function) else None

    def pytest_itemcollected(self, item: pytest.Function) -> None:
        # pytest escapes an id that is not ASCII, and `-k` would then miss the case by its own name.
        if self._test_of(item):
            item.extra_keyword_matches.add(item.callspec.params[CASE].name)  # type: ignore[attr-defined]

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._runner.collect(list(map(self._as_case, session.items)))
        planned = sum(entry.test.repeat for entry in self._runner.entries.values())
        self._store.info = replace(self._info, planned=planned or None)

    def _as_case(self, item: Any) -> EvalItem | None:
        return EvalItem.of(item, test, self._position(item)) if (test := self._test_of(item)) else None

    def _position(self, item: pytest.Item) -> int:
        """The same on every worker of pytest-xdist."""
        self._positions = self._positions or {each: index for index, each in enumerate(item.session.items)}
        return self._positions.setdefault(item, len(self._positions))

    # Running.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if (entry := self._runner.entries.get(item)) is None:
            return (yield)
        function = entry.item.obj
        entry.item.obj = self._runner.stand_in(entry, functools.partial(self._conclude, entry))
        try:
            return (yield)
        finally:
            entry.item.obj = function

    def _conclude(self, entry: EvalItem, outcome: Outcome) -> None:
        if isinstance(outcome, BaseException) and not isinstance(outcome, SetupError):
            raise outcome
        results = self._crashed(entry, outcome) if isinstance(outcome, SetupError) else outcome or self._unrun(entry)
        self._record(entry, results)
        if statuses := {result.status for result in results} - {"passed"}:
            message = explain(results) + (_NO_VERDICT if statuses == {"unchecked"} else "")
            kind: Any = WrongAnswer if "failed" in statuses else pytest.fail.Exception
            failure = kind(message, pytrace=False)
            self._raised[id(failure)] = (failure, "failed" if "failed" in statuses else "error")
            raise failure

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        error = call.excinfo.value if call.excinfo else None
        _, status = self._raised.get(id(error), (None, None))
        self._raised.clear()
        if call.excinfo and status and isinstance(error, pytest.fail.Exception):
            # It is shown with no traceback, but pytest would spend most of a case's time on filtering one.
            call.excinfo.traceback = call.excinfo.traceback[-1:]
        report = yield
        if not report.passed:
            self._reported.add(item.nodeid)
        entry = self._runner.entries.get(item)
        if entry is not None and error is not None and status is None and call.when != "teardown":
            status = "error"
            self._record(entry, self._crashed(entry, error) if report.failed else [])
        elif item.nodeid not in self._reported and (kept := self._ledger.get(item.nodeid)):
            self._drop_caught(kept)
        if call.when == "call" and report.failed and status is not None:
            self._ledger[item.nodeid].is_wrong_answer = status == "failed"
            # pytest and its JUnit file call a failure an error only outside the call phase.
            report.when = "call" if status == "failed" else "setup"
        return report

    def _drop_caught(self, kept: Entry) -> None:
        """A test that catches a failure, as with `pytest.raises`, meant it to happen."""
        passed = [result for result in kept.results if result.status == "passed"]
        if len(passed) < len(kept.results):
            kept.results = passed
            self._notes["Assertions that did not pass, but that their test caught, are left out."] = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._ledger.pop(item.nodeid, None)  # The item is being run again.
        # One that another plugin made after collection would otherwise be called as a plain test, and pass ungraded.
        if item not in self._runner.entries and (entry := self._as_case(item)):
            self._runner.entries[item] = entry

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        self._runner.leave(nextitem)

    def _entry(self, item: pytest.Item) -> Entry:
        return self._ledger.setdefault(item.nodeid, Entry(self._position(item)))

    def _record(self, entry: EvalItem, results: list[CaseResult]) -> None:
        kept = self._entry(entry.item)
        if results:
            kept.group, kept.min_pass_rate = entry.group, entry.test.min_pass_rate
            kept.add(entry.name, results)
            self._runner.experiment(entry).add(results)

    def _crashed(self, entry: EvalItem, error: BaseException) -> list[CaseResult]:
        return entry.results("error", error=describe_error(error, "task"))

    def _unrun(self, entry: EvalItem) -> list[CaseResult]:
        return entry.results("not_run", stop_reason="pytest stopped first")

    def host(self, item: pytest.Item) -> AssertionHost:
        entry = self._entry(item)
        if self._host is None or self._host.entry is not entry:
            self._host = AssertionHost(item, entry, self._assertions, self._raised)
        return self._host

    # The end.

    def add_worker(self, output: dict[str, Any]) -> None:
        for nodeid, data in output["entries"].items():
            self._ledger[nodeid] = Entry.from_data(data)
        self._notes.update(dict.fromkeys(output["notes"]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        option = self._config.option
        if option.collectonly or option.setuponly or (session.testsfailed and not self._ledger and exitstatus != 1):
            return
        stop_reason = self._stop_reason(session, exitstatus)
        analyses = self._end_tests(interrupted=exitstatus == pytest.ExitCode.INTERRUPTED)
        if self._closing is None:
            writer = RecordWriter()
            entries = {nodeid: entry.to_data(writer) for nodeid, entry in self._ledger.items()}
            self._config.workeroutput[WORKER_OUTPUT] = {"entries": entries, "notes": list(self._notes)}  # type: ignore[attr-defined]
            return
        info = replace(
            self._info,
            duration=time.time() - self._started,
            finished=stop_reason is None,
            planned=self._store.planned() if stop_reason and not self._runner.entries else None,
            stop_reason=stop_reason,
            git_commit=git_commit(),
            judge=option.evals_judge,
            notes=tuple(self._notes),
            analyses=tuple(analyses),
        )
        # A worker that died has handed nothing over, but what it had finished is in the store.
        stored = self._store.entries() if self.lost_a_worker else []
        by_position = {entry.position: entry for entry in (*stored, *self._ledger.values())}
        self._closing.close(session, info, list(by_position.values()))

    def _stop_reason(self, session: pytest.Session, exitstatus: int) -> str | None:
        if self.lost_a_worker:
            return "a worker of pytest-xdist died"
        if stopped := session.shouldfail or session.shouldstop:
            return str(stopped)
        return "interrupted" if exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR) else None

    def _end_tests(self, *, interrupted: bool) -> list[Analysis]:
        """Record the cases that pytest never came to, some of which have been paid for."""
        ready = self._runner.finish(interrupted=interrupted)
        for entry in self._runner.entries.values():
            if entry.item.nodeid in self._ledger:
                continue
            if isinstance(outcome := ready.get(entry), list):
                self._record(entry, outcome)
            elif not self._is_worker:  # Another worker may have run it.
                self._record(entry, self._unrun(entry))
        analyses: list[Analysis] = []
        for experiment in (*self._runner.experiments.values(), self._assertions):
            analyses += experiment.end(has_every_case=not self._is_worker)
            self._notes.update(experiment.notes)
        return analyses

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._closing is not None and self._closing.lines:
            terminalreporter.section("typed-evals")
            for line in self._closing.lines:
                terminalreporter.write_line(line)
