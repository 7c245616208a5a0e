"""The package as users get it: from a built wheel or a git URL, used outside the checkout, in an ASCII locale."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv", "--quiet"]
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

pytest.importorskip("uv")


def wheel():
    subprocess.run([*UV, "build", "--out-dir", "dist", ROOT], check=True)
    return next(Path("dist").glob("*.whl"))


def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git clone")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_package_works(source):
    subprocess.run([*UV, "venv", "--python", sys.executable, "venv"], check=True)
    subprocess.run([*UV, "pip", "install", "--python", "venv", source()], check=True)
    programs = Path("venv", "Scripts" if os.name == "nt" else "bin").resolve()
    environment = {**os.environ, **ASCII_LOCALE}

    def run(program, *arguments):
        subprocess.run([programs / program, *arguments], env=environment, check=True)

    run("python", shutil.copy(ROOT / "examples" / "access_roles.py", "."))
    run("typed-evals", "init")
    run("typed-evals", "eval", "-o", "report.html", "results.json")
    command = [programs / "typed-evals", "view", "--port", "0", "--no-open"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            address = re.search(r"http://[\w.:/]+\w", viewer.stdout.readline())[0]
            assert "<html" in httpx.get(address, trust_env=False).text
        finally:
            viewer.kill()
