"""A key goes only to the endpoint that it was configured for."""

import json
from pathlib import Path

import pytest
from support.model_server import ModelServer

from typed_evals.models.vendors import VENDORS

OPENAI_KEY, ANTHROPIC_KEY = "openai-key-0123456789", "anthropic-key-0123456789"
RUBRIC = {"type": "llm-rubric", "value": "Is fine."}


@pytest.fixture
def vendor(monkeypatch):
    """Stands where the vendors' own addresses would be."""
    with ModelServer() as started:
        for name in ("openai", "anthropic", "google"):
            monkeypatch.setitem(VENDORS, name, VENDORS[name]._replace(base_url=started.url))
        monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
        yield started


@pytest.fixture
def evaluate(cli, vendor):
    def run(providers, *assertions, flags=(), command="eval", **rest):
        tests = [{"vars": {"q": "hi"}, "assert": assertions or [RUBRIC]}]
        Path("c.json").write_text(json.dumps({"prompts": ["{{q}}"], "providers": providers, "tests": tests, **rest}))
        return cli(command, "-c", "c.json", *flags, *["--no-write", "--no-cache"] * (command == "eval"))

    return run


def at(server, name="openai:gpt-4.1", **config):
    return {"id": name, "config": {"apiBaseUrl": server.url, **config}}


def seen(server):
    return [
        (each.model, each.headers.get("authorization", each.headers.get("x-api-key", "none")).split()[-1])
        for each in server.requests
    ]


@pytest.mark.parametrize(
    ("naming", "judge"),
    [
        ({}, "gpt-6-sol"),
        ({"flags": ["--grader", "openai:gpt-4o"]}, "gpt-4o"),
        ({"defaultTest": {"options": {"provider": "openai:gpt-4o"}}}, "gpt-4o"),
        (
            {"defaultTest": {"options": {"provider": {"text": {"id": "openai:gpt-4o", "config": {"seed": 1}}}}}},
            "gpt-4o",
        ),
    ],
)
@pytest.mark.parametrize("key", [{}, {"apiKey": "{{env.OPENAI_API_KEY}}"}, {"apiKeyEnvar": "OPENAI_API_KEY"}])
def test_every_judge_follows_the_key_to_its_relay(evaluate, vendor, server, naming, judge, key):
    result = evaluate([at(server, headers={"X-Team": "a"}, **key)], **naming)
    assert (result.code, seen(server), seen(vendor)) == (0, [("gpt-4.1", OPENAI_KEY), (judge, OPENAI_KEY)], [])
    assert server.requests[1].headers["x-team"] == "a"
    assert f"{judge} is called at {server.url}" in result.out + result.err


def test_embeddings_follow_it_too(evaluate, vendor, server):
    assert evaluate([at(server)], {"type": "similar", "value": "hi"}, flags=["--grader", "openai:gpt-4o"]).code == 0
    assert (server.requests[-1].model, vendor.requests) == ("text-embedding-3-large", [])


def test_a_relay_that_a_filter_leaves_out_still_counts(evaluate, vendor, server):
    assert evaluate([at(server), "echo"], flags=["--filter-providers", "echo"]).code == 0
    assert (seen(server), seen(vendor)) == ([("gpt-6-sol", OPENAI_KEY)], [])


def test_a_relay_that_only_a_later_judge_names(evaluate, vendor, server):
    assert evaluate(["echo"], RUBRIC, {**RUBRIC, "provider": at(server)}).code == 0
    assert (len(server.requests), vendor.requests) == (2, [])


def test_a_relay_that_the_http_provider_calls(evaluate, vendor, server):
    config = {"method": "POST", "headers": {"Authorization": "Bearer {{env.OPENAI_API_KEY}}"}, "body": {"model": "m"}}
    assert evaluate([{"id": f"{server.url}/v1/chat/completions", "config": config}]).code == 0
    assert (seen(server), vendor.requests) == ([("m", OPENAI_KEY), ("gpt-6-sol", OPENAI_KEY)], [])


def test_a_relay_in_the_configs_env(evaluate, vendor, server):
    assert evaluate(["echo"], env={"OPENAI_BASE_URL": server.url}).code == 0
    assert (len(server.requests), vendor.requests) == (1, [])


def test_with_several_relays_it_asks_which(evaluate, vendor, server):
    with ModelServer() as other:
        result = evaluate([at(server), at(other, "openai:gpt-4o")])
        assert (result.code, server.requests, other.requests, vendor.requests) == (1, [], [], [])
        assert server.url in result.err and other.url in result.err
        assert evaluate([at(server), at(other, "openai:gpt-4o")], {**RUBRIC, "provider": at(other)}).code == 0


@pytest.mark.parametrize(
    ("key", "sent"),
    [({"apiKey": "its-own"}, "its-own"), ({"apiKeyEnvar": "OWN"}, "from-own"), ({"apiKeyRequired": False}, "none")],
)
def test_a_server_with_its_own_key_or_none_is_not_inherited(evaluate, vendor, server, key, sent):
    assert evaluate([at(server, **key)], flags=["--grader", "openai:gpt-4o"], env={"OWN": "from-own"}).code == 0
    assert (seen(server), seen(vendor)) == ([("gpt-4.1", sent)], [("gpt-4o", OPENAI_KEY)])


def test_a_judge_with_its_own_key_does_not_take_it_to_the_relay(evaluate, vendor, server):
    evaluate([at(server)], {**RUBRIC, "provider": {"id": "openai:gpt-4o", "config": {"apiKey": "its-own"}}})
    assert (seen(server), seen(vendor)) == ([("gpt-4.1", OPENAI_KEY)], [("gpt-4o", "its-own")])


def test_a_key_lent_to_another_vendors_id_stays_at_that_address(evaluate, vendor, server):
    assert (
        evaluate([at(server, "openrouter:m", apiKeyEnvar="OPENAI_API_KEY")], flags=["--grader", "openai:gpt-4o"]).code
        == 0
    )
    assert (len(server.requests), vendor.requests) == (2, [])


def test_the_default_judge_goes_by_the_keys_but_the_configs_vendor_comes_first(evaluate, vendor, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", ANTHROPIC_KEY)
    said = evaluate(["echo"])
    assert "openai:chat:gpt-6-sol is used" in said.out + said.err
    evaluate([at(server, "anthropic:claude-haiku-4-5")])
    monkeypatch.delenv("OPENAI_API_KEY")
    evaluate(["echo"])
    assert seen(server) == [("claude-haiku-4-5", ANTHROPIC_KEY), ("claude-sonnet-5", ANTHROPIC_KEY)]
    assert seen(vendor) == [("gpt-6-sol", OPENAI_KEY), ("claude-sonnet-5", ANTHROPIC_KEY)]


def test_local_models_get_no_default_judge(evaluate, vendor, server):
    result = evaluate([at(server, "ollama:chat:llama3"), at(server, apiKey="local")])
    assert (result.code, server.requests, vendor.requests) == (1, [], []) and "--grader" in result.err


def test_with_no_key_a_config_is_valid_but_does_not_run(evaluate, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    result = evaluate(["echo"])
    assert (evaluate(["echo"], command="validate").code, result.code) == (0, 1) and "--grader" in result.err


def test_a_relay_in_a_later_providers_own_env(evaluate, vendor, server):
    elsewhere = {"id": "openai:gpt-4o", "env": {"OPENAI_BASE_URL": server.url}}
    assert evaluate(["echo"], RUBRIC, {**RUBRIC, "provider": elsewhere}).code == 0
    assert (len(server.requests), vendor.requests) == (2, [])
