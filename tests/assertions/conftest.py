import json
from pathlib import Path

import pytest

from typed_evals import load_config

PROVIDER = "def call_api(prompt, options, context):\n    return context['test']['metadata']\n"


@pytest.fixture
def load():
    """A config with one test, whose provider gives `output` and the fields of `reply`."""

    def load_test(output, *assertions, reply=None, files=None, config=None, provider=None, **test):
        for name, text in {"reply.py": PROVIDER, **(files or {})}.items():
            Path(name).write_text(text, "utf-8")
        tests = [{"assert": list(assertions), "metadata": {"output": output, **(reply or {})}, **test}]
        providers = [{"id": "file://reply.py", "config": provider or {}}]
        data = {"prompts": ["ask"], "providers": providers, "tests": tests, **(config or {})}
        Path("promptfooconfig.json").write_text(json.dumps(data, indent=1), "utf-8")
        return load_config("promptfooconfig.json")

    return load_test


@pytest.fixture
def grade(load):
    return lambda *given, **keys: load(*given, **keys).evaluate_sync(store=False).cases[0]
