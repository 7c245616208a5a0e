"""Keeps pytest's list of failures quick when thousands of cases fail.

For each failure, pytest looks through every set-up and tear-down report for output to print: minutes, on 10,000 cases.
"""

from collections.abc import Generator
from typing import Any

import pytest

_SETUPS_AND_TEARDOWNS = ""


class QuickSummary:
    """pytest prints its failures between these two hooks, and sees only the reports that have such output."""

    @pytest.hookimpl(specname="pytest_terminal_summary", wrapper=True, tryfirst=True)
    def pytest_before_failures(self, terminalreporter: Any) -> Generator[None, None, None]:
        self._reports = terminalreporter.stats.get(_SETUPS_AND_TEARDOWNS, [])
        terminalreporter.stats[_SETUPS_AND_TEARDOWNS] = [
            report for report in self._reports if any("teardown" in title for title, _ in report.sections)
        ]
        return (yield)

    @pytest.hookimpl(specname="pytest_terminal_summary", tryfirst=True)
    def pytest_after_failures(self, terminalreporter: Any) -> None:
        terminalreporter.stats[_SETUPS_AND_TEARDOWNS] = self._reports
