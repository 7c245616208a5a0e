"""The end of a session: its report is stored and exported, and the gates decide the exit status."""

from __future__ import annotations

from pathlib import Path

import pytest

from typed_evals.core.errors import SetupError
from typed_evals.core.records import RunInfo
from typed_evals.gate import require_pass_rate
from typed_evals.pytest_plugin.ledger import VARIANT, Entry, Gates, report_of
from typed_evals.pytest_plugin.storing import LiveStore
from typed_evals.render.terminal import plain, report_lines
from typed_evals.report import EvaluationReport, as_report
from typed_evals.running import record_run
from typed_evals.store.runs import RunStore, store_folder


class Closing:
    """Building one refuses bad options, before any test has run."""

    def __init__(self, config: pytest.Config, store: LiveStore) -> None:
        option, self._folder, self._store = config.option, config.invocation_params.dir, store
        self._outputs = [self._folder / Path(path).expanduser() for path in option.evals_output]
        self._gates = Gates(option.evals_min_pass_rate, self._read_baseline(config), option.evals_strict)
        self.lines: list[str] = []
        require_pass_rate(option.evals_min_pass_rate)
        if option.evals_strict and self._gates.baseline is None:
            raise SetupError("--evals-strict needs --evals-baseline.")
        if option.evals_concurrency is not None and option.evals_concurrency < 1:
            raise SetupError(f"--evals-concurrency must be 1 or more, not {option.evals_concurrency}.")
        for path in self._outputs:
            from typed_evals.render.exports import require_known_suffix

            require_known_suffix(path)

    def _read_baseline(self, config: pytest.Config) -> EvaluationReport | None:
        if (wanted := config.option.evals_baseline) is None:
            return None
        folder = self._folder / store_folder(config.option.evals_store)
        return as_report(self._last_session(folder) if wanted == "latest" else wanted, folder)

    def _last_session(self, folder: Path) -> str:
        """The store also holds sessions that were stopped, and runs that tests or scripts made by themselves."""
        for run in RunStore(folder).runs():
            if run.finished and run.variants == (VARIANT,):
                return run.run_id
        raise SetupError(f"There is no finished pytest session in {folder} to be the baseline. Run one without it.")

    def close(self, session: pytest.Session, info: RunInfo, entries: list[Entry]) -> None:
        entries = sorted(entries, key=lambda entry: entry.position)
        report = report_of(info, [result for entry in entries for result in entry.results], self._gates.baseline)
        if not report.cases:
            self._store.discard()
            if not self._gates.is_set:
                return
        # pytest has shown each case that did not pass.
        passed = [result for result in report.cases if result.status == "passed"]
        lines = [text for text, _ in report_lines(report.info, passed, report.summary, {}, 0, {})]
        faults = self._write(report) if report.cases else []
        gates = self._gates.check(report, entries)
        lines += [*faults, *(f"{test}: {gate.message}" if test else str(gate) for test, gate in gates.items())]
        excused = self._gates.count_excused(entries)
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
