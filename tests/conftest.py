import os
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from support.model_server import ModelServer

ROOT = Path(__file__).parent.parent
_FROM_THE_MACHINE = re.compile(
    r"(OPENAI|ANTHROPIC|GOOGLE|GEMINI|AZURE|OLLAMA|LOGFIRE|OTEL|PROMPTFOO)_.*|.*_API_KEY|(HTTPS?|ALL|NO)_PROXY"
    r"|TYPED_EVALS_(JUDGE|EMBEDDER|STORE)",
    re.IGNORECASE,
)

# For the whole process, since DeepEval reads it again at exit.
os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = "1"
# A job that a script starts in the background ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _apart_from_the_machine(tmp_path, monkeypatch):
    """A folder of its own, and no key or proxy with which a test could reach a vendor."""
    monkeypatch.chdir(tmp_path)
    for name in filter(_FROM_THE_MACHINE.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the public data sets are not in ../shared")
    return folder


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


@pytest.fixture
def cli(capsys):
    from typed_evals.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        captured = capsys.readouterr()
        return SimpleNamespace(code=code, out=captured.out, err=captured.err)

    return run
