"""Model settings and the HTTP provider, beside the requests that real promptfoo sent for the same config."""

import json

import pytest
from support.provider_traffic import FOLDER, traffic

from typed_evals.cli.main import main

RECORDED = json.loads((FOLDER / "recorded.json").read_text("utf-8"))
# promptfoo spells out these defaults of the APIs, and we do not.
API_DEFAULTS = {
    **{"top_p": 1, "presence_penalty": 0, "frequency_penalty": 0, "best_of": 1, "random_seed": None},
    **{"stream": False, "options": {}, "generationConfig": {}, "format": {"type": "text"}, "text": {}},
}
# What we send and promptfoo does not, on purpose.
ADDED = {"responses": {"store": False}, "ollama": {"stream": False}}


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    def evaluate(arguments, env):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path_factory.mktemp("run"))
            for name, value in env.items():
                patch.setenv(name, value)
            assert main([*arguments, "--no-table"]) == 0

    return traffic(evaluate)


def plain(body):
    if not isinstance(body, dict):
        return body
    body = {key.replace("system_instruction", "systemInstruction"): plain(value) for key, value in body.items()}
    return {key: value for key, value in body.items() if (key, value) not in API_DEFAULTS.items()}


@pytest.mark.parametrize("label", RECORDED)
def test_the_same_requests_and_output(ours, label):
    theirs, added = RECORDED[label], ADDED.get(label.partition("-")[0], {})
    expected = [{**sent, "body": {**sent["body"], **added}} if added else sent for sent in theirs["sent"]]
    assert expected and list(map(plain, ours[label]["sent"])) == list(map(plain, expected))
    assert ours[label]["output"] == theirs["output"]
