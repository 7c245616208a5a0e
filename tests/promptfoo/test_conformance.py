"""The suites whose results were recorded from promptfoo, and those where its result misleads."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[3] / "shared" / "promptfoo"
SUITES = sorted(config.parent for config in FOLDER.glob("*/*/promptfooconfig.yaml"))


@pytest.mark.parametrize("suite", SUITES, ids=[f"{suite.parent.name}/{suite.name}" for suite in SUITES])
def test_suite(suite):
    tool = shlex.join([sys.executable, "-m", "typed_evals"])
    done = subprocess.run(
        [sys.executable, "-B", FOLDER / "check", "--tool", tool, suite], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "suites: 1 passed, 0 failed\n"), done.stdout + done.stderr
