import logging
from pathlib import Path

import pytest
from support.model_server import ModelServer, Reply

from typed_evals import Model, SetupError

CANARY = "CANARY-123"


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize(
    "given",
    [
        lambda url, key: {"base_url": url, "api_key": key},
        lambda url, key: {"base_url": url, "headers": {"X-Relay-Token": key}},
        lambda url, key: {"base_url": f"{url}?key={key}"},
        lambda url, key: {"base_url": url.replace("//", f"//me:{key}@")},
    ],
)
def test_a_key_that_the_server_echoes_reaches_no_sink(server, run, capsys, caplog, monkeypatch, status, given):
    monkeypatch.setattr("typed_evals.core.secrets._in_use", set())
    caplog.set_level(logging.DEBUG)
    server.respond = Reply(f"{'x' * 575} {CANARY}", status=status)
    model = Model("openai:chat:gpt-4.1", **given(server.url, CANARY))
    report = run(model.task(), 2, cache=True, store=True, max_concurrency=1)
    report.print()
    report.save("report.json")
    report.export("report.junit.xml")
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    errors = [(case.error, case.stop_reason) for case in report.cases]
    shown = repr((capsys.readouterr(), caplog.text, model, model.task(), report.info, errors))
    assert b"[scrubbed]" in written and b"CANARY" not in written and "CANARY" not in shown


def test_the_environments_key_goes_to_the_environments_address_alone(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f" {CANARY}\n")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    Model("openai:gpt-4.1").complete_sync("q")
    Model("openai:gpt-4.1", base_url=f"{server.url}/v1/").complete_sync("q")
    assert [request.headers["authorization"] for request in server.requests] == [f"Bearer {CANARY}"] * 2
    with ModelServer(Reply(status=401)) as other, pytest.raises(Exception, match="No key was sent"):
        Model("openai:gpt-4.1", base_url=other.url).complete_sync("q")
    assert "authorization" not in other.requests[0].headers


def test_a_redirect_is_followed_only_within_the_origin(server, run):
    with ModelServer() as other:
        moved = (
            Reply(status=307, headers={"Location": f"{url}/new/chat/completions?pass=CANARY"})
            for url in ("", other.url)
        )
        server.script(next(moved), None, next(moved))
        report = run(server.model().task(), 2, max_concurrency=1)
    assert [case.status for case in report.cases] == ["passed", "error"]
    assert "redirects to" in report.cases[1].error.message and not other.requests
    assert "CANARY" not in report.cases[1].error.message


def test_a_missing_key_is_refused_before_the_first_call(run):
    with pytest.raises(SetupError, match="Set ANTHROPIC_API_KEY"):
        run(Model("anthropic:claude-sonnet-5").task())


def test_a_key_cannot_add_a_header(server):
    with pytest.raises(SetupError, match="line break") as raised:
        server.model(api_key=f"{CANARY}\r\nX-Other: 1").complete_sync("q")
    assert CANARY not in str(raised.value) and not server.requests


def test_a_key_is_scrubbed_as_an_address_spells_it(server, run):
    server.respond = Reply(status=400, body="no route for /v1?key=CANARY%2F1%2B2%3D")
    model = Model("openai:chat:gpt-4.1", base_url=server.url, api_key="CANARY/1+2=")
    assert "key=[scrubbed]" in run(model.task()).cases[0].error.message
