"""A real server with a model too small to answer well: the wire, the usage and the kinds of outcome are checked."""

import importlib
import math
import os
from pathlib import Path

import pytest

from typed_evals import Budget, Model, ProviderError, strict_json
from typed_evals.evaluators import LLMJudge

pytestmark = pytest.mark.real_model
EXAMPLES = Path(__file__).parent.parent.parent / "examples"
APIS = ["openai:chat", "openai:responses", "anthropic:messages"]


@pytest.fixture
def real():
    if not (url := os.environ.get("TYPED_EVALS_REAL_MODEL")):
        pytest.skip("TYPED_EVALS_REAL_MODEL names no server")

    def model(api, **settings):
        base_url = url.removesuffix("/v1") if api.startswith("anthropic") else url
        return Model(f"{api}:small", base_url=base_url, **settings)

    return model


@pytest.mark.parametrize("api", APIS)
def test_the_access_roles_dataset(real, api, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    roles = importlib.import_module("access_roles")
    model = real(api, max_tokens=24, temperature=0)
    task = model.task(system=roles.SYSTEM_PROMPT, schema=roles.Access)
    report = roles.dataset.evaluate_sync(task, parse=strict_json(roles.Access), store=False)
    assert report.summary.passed + report.summary.failed == 3
    for case in report.cases:
        assert case.usage.requests == 1 and 0 < case.usage.output_tokens <= 24
        assert 50 < case.usage.input_tokens < 200 and case.calls[0].latency > 0


@pytest.mark.parametrize("api", APIS)
def test_a_judge_gives_a_verdict_or_an_error_that_keeps_its_reply(real, run, api):
    judge = LLMJudge(rubric="It is short.", model=real(api, max_tokens=24, temperature=0))
    (case,) = run(str, 1, [judge]).cases
    assert case.judge_usage.output_tokens > 0 and case.usage.requests == 0
    if case.status == "error":
        assert (case.error.source, case.judge_usage.requests) == ("evaluator", 2) and case.error.raw
    else:
        assert case.status in ("passed", "failed") and case.checks[0].score is not None


def test_a_schema_is_enforced(real):
    schema = {"type": "object", "properties": {"ok": {"const": "yes"}}}
    done = real("openai:chat", max_tokens=30, temperature=0).complete_sync("Hello.", schema=schema)
    assert strict_json()(done.text) == {"ok": "yes"}


@pytest.mark.parametrize("api", APIS)
def test_a_cut_answer_is_flagged(real, api):
    done = real(api, max_tokens=3, temperature=0).complete_sync("Tell me a long story about a lighthouse.")
    assert done.text and (done.truncated, done.usage.output_tokens) == (True, 3)


def test_a_token_budget_holds_with_a_real_tokenizer(real, run):
    report = run(real("openai:chat", max_tokens=4).task(), 20, budget=Budget(tokens=200))
    assert 100 < sum(case.usage.total_tokens or 0 for case in report.cases) <= 200 and report.summary.not_run


def test_embeddings(real):
    first, other, again = real("openai:embedding").embed_sync(["A cat sleeps.", "Tax law, 1998.", "A cat sleeps."])
    assert len(first) > 100 and math.dist(first, again) < math.dist(first, other) / 10


def test_a_prompt_that_is_too_long_is_a_provider_error(real):
    with pytest.raises(ProviderError, match="context") as raised:
        real("openai:chat").complete_sync("word " * 9000)
    assert raised.value.status == 400
