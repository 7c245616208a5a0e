import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

from typed_evals.report import EvaluationReport

PRELUDE = """
import asyncio, threading, time
import pytest
from typed_evals import Budget, Case, Dataset, Model, ProviderError, assert_output, assert_output_async, strict_json
from typed_evals.evaluators import *

def letters(names, **settings):
    cases = [Case(name=name, inputs=name, expected_output=name.upper()) for name in names]
    return Dataset(name="letters", cases=cases, evaluators=[EqualsExpected()], **settings)

def log(line):
    with open("log.txt", "a", encoding="utf-8") as file:
        file.write(f"{line}\\n")
"""


class Suite:
    """A user's test folder, run by a real pytest with none of the machine's other plugins."""

    def __init__(self, capsys):
        self._capsys = capsys
        Path("pytest.ini").write_text("[pytest]\n")

    def write(self, source, prelude=PRELUDE):
        Path("test_user.py").write_text(prelude + textwrap.dedent(source), encoding="utf-8")

    def run(self, *arguments):
        outcomes = {}

        class Listener:
            def pytest_runtest_logreport(self, report):
                if report.when == "call" or not report.passed:
                    outcome = "error" if report.failed and report.when != "call" else report.outcome
                    outcomes[report.nodeid.partition("::")[2]] = outcome

        self._capsys.readouterr()
        try:
            code = pytest.main(self._arguments(arguments), plugins=[Listener()])
        finally:
            sys.modules.pop("test_user", None)
        captured = self._capsys.readouterr()
        return SimpleNamespace(code=code, out=captured.out + captured.err, outcomes=outcomes)

    def spawn(self, *arguments):
        command = [sys.executable, "-m", "pytest", *self._arguments(arguments)]
        environment = {**os.environ, "PYTHONUTF8": "1"}
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", env=environment
        )

    def run_apart(self, *arguments):
        process = self.spawn(*arguments)
        out, _ = process.communicate(timeout=120)
        return SimpleNamespace(code=process.returncode, out=out)

    def _arguments(self, arguments):
        # That plugin ends each session with full garbage collections, which would be most of these tests' time.
        plugins = ["-p", "typed_evals.pytest_plugin", "-p", "no:unraisableexception"]
        return [*plugins, "--import-mode=importlib", "--assert=plain", *arguments]

    @property
    def log(self):
        path = Path("log.txt")
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []

    @property
    def report(self):
        return EvaluationReport.from_store()

    @property
    def statuses(self):
        return {case.name.partition("::")[2]: case.status for case in self.report.cases}


@pytest.fixture
def suite(capsys, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return Suite(capsys)
