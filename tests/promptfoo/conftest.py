import json
import sys
import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def write():
    def write_file(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            textwrap.dedent(text).lstrip("\n").encode() if isinstance(text, str) else json.dumps(text).encode()
        )
        return path

    return write_file


@pytest.fixture
def config(write):
    """Writes a config on `echo` whose prompt is `{{q}}`, unless the keys say otherwise."""
    return lambda **keys: write("promptfooconfig.yaml", {"prompts": ["{{q}}"], "providers": ["echo"], **keys})


@pytest.fixture
def run(config):
    def run_config(settings=None, **keys):
        from typed_evals import load_config

        config(**keys)
        return load_config(**settings or {}).evaluate_sync(store=False)

    return run_config


@pytest.fixture
def outputs(run):
    return lambda settings=None, **keys: [case.output for case in run(settings, **keys).cases]


@pytest.fixture
def refusal(config, cli):
    """The message with which `eval` refuses a config."""

    def refuse(*flags, **keys):
        if keys:
            config(**keys)
        done = cli("eval", "--no-write", *flags)
        assert (done.code, done.out) == (1, ""), done.out
        return done.err

    return refuse


@pytest.fixture
def model(server, monkeypatch):
    """A provider entry for the scripted server, which echoes the last message."""
    monkeypatch.setenv("OPENAI_API_KEY", "mock-key-0123456789")
    return {"id": "openai:chat:gpt-4.1", "config": {"apiBaseUrl": f"{server.url}/v1"}}


@pytest.fixture(autouse=True)
def _forget_users_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if str(tmp_path) in (vars(sys.modules[name]).get("__file__") or ""):
            del sys.modules[name]
