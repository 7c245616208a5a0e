"""The end of a session: its report is stored and exported, and the gates decide the exit status."""

from __future__ import annotations

from pathlib import Path

import pytest

from typed_evals.core.errors import SetupError
from typed_evals.core.records import RunInfo
from typed_evals.gate import require_pass_rate
from typed_evals.pytest_plugin.baseline import baseline_finder
from typed_evals.pytest_plugin.ledger import Entry, Gates, report_of
from typed_evals.pytest_plugin.storing import LiveStore
from typed_evals.render.terminal import plain, report_lines
from typed_evals.report import EvaluationReport
from typed_evals.running import record_run
from typed_evals.store.runs import store_folder


class Closing:
    """Building one refuses bad options, before any test has run."""

    def __init__(self, config: pytest.Config, store: LiveStore) -> None:
        option, folder = config.option, config.invocation_params.dir
        self._option, self._store = option, store
        self._outputs = [folder / Path(path).expanduser() for path in option.evals_output]
        self._baseline_for = baseline_finder(option.evals_baseline, folder / store_folder(option.evals_store))
        self.lines: list[str] = []
        require_pass_rate(option.evals_min_pass_rate)
        if option.evals_strict and option.evals_baseline is None:
            raise SetupError("--evals-strict needs --evals-baseline.")
        if option.evals_concurrency is not None and option.evals_concurrency < 1:
            raise SetupError(f"--evals-concurrency must be 1 or more, not {option.evals_concurrency}.")
        for path in self._outputs:
            from typed_evals.render.exports import require_known_suffix

            require_known_suffix(path)

    def close(self, session: pytest.Session, info: RunInfo, entries: list[Entry]) -> None:
        entries = sorted(entries, key=lambda entry: entry.position)
        results = [result for entry in entries for result in entry.results]
        baseline = self._baseline_for({result.name for result in results})
        rules = Gates(self._option.evals_min_pass_rate, baseline, self._option.evals_strict)
        report = report_of(info, results, baseline)
        if not report.cases:
            self._store.discard()
            if not rules.is_set:
                return
        # pytest has shown each case that did not pass.
        passed = [result for result in report.cases if result.status == "passed"]
        lines = [text for text, _ in report_lines(report.info, passed, report.summary, {}, 0, {})]
        faults = self._write(report) if report.cases else []
        gates = rules.check(report, entries)
        lines += [*faults, *(f"{test}: {gate.message}" if test else str(gate) for test, gate in gates.items())]
        excused = rules.count_excused(entries)
        if faults or not all(gate.passed for gate in gates.values()):
            if session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif (
            info.finished and session.exitstatus == pytest.ExitCode.TESTS_FAILED and session.testsfailed == excused > 0
        ):
            session.exitstatus = pytest.ExitCode.OK
            lines.append("Every failure is a wrong answer that the gate allows, so pytest exits with 0.")
        self.lines = plain((line, "") for line in lines).splitlines()

    def _write(self, report: EvaluationReport) -> list[str]:
        """What went wrong. One file that cannot be written does not stop the others."""
        faults = []
        for target in filter(None, (self._store.folder, *self._outputs)):
            try:
                if target is self._store.folder:
                    record_run(report.info, report.cases, target)
                else:
                    report.export(target)
            except (SetupError, OSError) as error:
                faults.append(f"The report was not written to {target}: {error}")
        return faults
