"""Projects in the styles that people publish, beside what real promptfoo gave for the same files."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support.promptfoo_projects import FOLDER, PROJECTS, outcome

# promptfoo runs these without the setting. We refuse them, and say why.
REFUSED = {"camel-case-settings": "Did you mean `max_tokens`?"}
LEAST_NODE = {"node-provider": 18, "script-that-reads-files": 18, "javascript-forms": 20}
# Node cannot compile enums and the like by itself. The tsx that comes with promptfoo can.
NEED_TSX = ("typescript-files", "typescript-monorepo")


def evaluate(arguments, env):
    return subprocess.run([sys.executable, "-m", "typed_evals", *arguments], env={**os.environ, **env}).returncode


def node_version():
    return int(subprocess.check_output(["node", "--version"])[1:].split(b".")[0]) if shutil.which("node") else 0


def recorded(name):
    found = json.loads((FOLDER / "recorded" / f"{name}.json").read_text("utf-8"))
    assert found["rows"]
    return found


@pytest.mark.parametrize("name", [name for name in PROJECTS if name not in REFUSED])
def test_the_same_rows_totals_and_exit_code(name, tmp_path, shared):
    if name in LEAST_NODE and node_version() < LEAST_NODE[name]:
        pytest.skip(f"needs Node {LEAST_NODE[name]}")
    if name in NEED_TSX and not shutil.which("promptfoo"):
        pytest.skip("needs promptfoo on PATH, for its tsx")
    assert outcome(name, tmp_path, evaluate) == recorded(name)


@pytest.mark.parametrize("name", REFUSED)
def test_a_setting_that_promptfoo_loses_is_refused(name, tmp_path, shared, capfd):
    assert (recorded(name)["exit_code"], outcome(name, tmp_path, evaluate)["exit_code"]) == (0, 1)
    assert REFUSED[name] in capfd.readouterr().err
