import json
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.model_server import KEY, ModelServer, Reply

from typed_evals import Budget, SetupError
from typed_evals.promptfoo.suite import load_config

AWKWARD = 'a", "admin": "1 & b=2#\\ é/?'


def evaluate(provider, *assertions, variables=None, prompt="{{q}}", tests=1, **options):
    test = {"vars": variables or {"q": "hi"}, "assert": assertions}
    Path("promptfooconfig.json").write_text(
        json.dumps({"prompts": [prompt], "providers": [provider], "tests": [test] * tests})
    )
    return load_config("promptfooconfig.json").evaluate_sync(store=False, progress=False, **options)


@pytest.fixture
def model(server):
    return lambda name="openai:gpt-4.1", **config: {
        "id": name,
        "config": {"apiBaseUrl": server.url, "apiKey": KEY, **config},
    }


@pytest.fixture
def app(server):
    return lambda path="/app", **config: {"id": "http", "config": {"url": server.url + path, **config}}


def test_a_default_that_the_model_refuses_is_dropped_but_a_setting_is_not(server, model):
    server.respond = lambda request: (
        Reply("Unsupported: 'temperature'", status=400) if "temperature" in request.body else None
    )
    assert evaluate(model("azure:chat:reasoner"), cache=True).cases[0].status == "passed"
    assert evaluate(model("azure:chat:reasoner", temperature=0), cache=True).cases[0].status == "error"


def test_reasoning_is_kept_apart_unless_it_is_asked_for(server, model):
    server.respond = Reply('{"a": 1}', reasoning="Hmm")
    (case,) = evaluate(model(), {"type": "is-json"}).cases
    assert (case.status, case.calls[0].reasoning) == ("passed", "Hmm")
    assert evaluate(model(showThinking=True)).cases[0].output == 'Thinking: Hmm\n\n{"a": 1}'


def test_a_prompts_own_config_overrides_the_providers(server, model):
    evaluate(model(temperature=0.1, seed=1), prompt={"raw": "{{q}}", "label": "hot", "config": {"temperature": 0.9}})
    assert (server.requests[0].body["temperature"], server.requests[0].body["seed"]) == (0.9, 1)


def test_response_fields_reach_their_assertions(server, model):
    server.respond = Reply(logprobs=[{"token": "hi", "logprob": -0.1}])
    fields = [("cost", {"threshold": 0.016}), ("finish-reason", {"value": "stop"}), ("perplexity", {"threshold": 1.2})]
    report = evaluate(
        model("openai:mine", cost=0.001), *({"type": kind, **rest} for kind, rest in fields), budget=Budget(usd=5)
    )
    assert report.cases[0].status == "passed" and report.cases[0].usage.cost == pytest.approx(0.015)
    assert server.requests[0].body["logprobs"] is True


def test_tools_from_a_script(server, model):
    Path("tools.py").write_text("def make():\n    return [{'type': 'function', 'function': {'name': 'f'}}]")
    evaluate(model(tools="file://tools.py:make"))
    assert server.requests[0].body["tools"] == [{"type": "function", "function": {"name": "f"}}]


def test_models_are_cached_and_the_users_app_is_not(server, model, app):
    for provider in (model(), model(), app(), app()):
        evaluate(provider, cache=True)
    assert [request.path for request in server.requests] == ["/chat/completions", "/app", "/app"]


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        ("bedrock:nova", "'bedrock' is not supported"),
        ("openai:assistant:asst_1", "openai:assistant is not supported"),
        ("huggingface:text-generation:gpt2", "not supported"),
        ("openai:gpt-4.1", "Set OPENAI_API_KEY"),
        ("azure:chat:mine", "needs an address"),
        ({"id": "openai:x", "config": {"apiBaseUrl": "http://127.0.0.1:1", "apiKeyEnvar": "UNSET"}}, "Set UNSET"),
        ({"id": "openai:x", "config": {"base_url": "http://127.0.0.1:1"}}, "Did you mean `apiBaseUrl`"),
        ({"id": "openai:x", "config": {"maxTokens": 5}}, "Did you mean `max_tokens`"),
        ({"id": "openai:x", "config": {"max_tokens": "many"}}, "whole number"),
        ({"id": "openai:x", "config": {"mcp": {"enabled": True}}}, "`mcp` is not supported"),
        ("http", "needs a `url`"),
        ({"id": "http", "config": {"url": "localhost:1/chat"}}, "no web address"),
        ({"id": "http://127.0.0.1:1", "config": {"transformRespone": "json"}}, "Did you mean `transformResponse`"),
        ({"id": "http://127.0.0.1:1", "config": {"queryParams": {"q": "{{promt}}"}}}, "promt"),
        ({"id": "http://127.0.0.1:1", "config": {"auth": {"type": "bearer"}}}, "needs `token`"),
        ({"id": "http://127.0.0.1:1", "config": {"signatureAuth": {"type": "pem"}}}, "not supported"),
    ],
)
def test_mistakes_are_refused_with_their_place(provider, message):
    with pytest.raises(SetupError, match=rf"promptfooconfig\.json:1: .*{message}"):
        evaluate(provider)


@pytest.mark.parametrize(
    ("reply", "config", "requests"),
    [
        (Reply(status=500), {}, 1),
        (Reply(status=401), {}, 1),
        (Reply(status=503), {"maxRetries": 1}, 2),
        (Reply(status=200), {"validateStatus": "status === 201"}, 1),
        (Reply(body={"other": 1}), {"transformResponse": "json.answer"}, 1),
        (Reply(body={"error": "broke"}), {"transformResponse": "json"}, 1),
    ],
)
def test_a_failure_of_the_app_is_an_error_of_each_row_and_no_answer(server, app, reply, config, requests):
    server.respond = reply
    report = evaluate(app(**config), {"type": "not-contains", "value": "zzz"}, tests=2, max_concurrency=1)
    assert [case.error.source for case in report.cases] == ["provider"] * 2
    assert len(server.requests) == 2 * requests


@pytest.mark.parametrize("answer", [0, False, "", []])
def test_an_empty_answer_of_the_app_is_an_answer(server, app, answer):
    server.respond = Reply(body={"a": [answer]})
    assert evaluate(app(transformResponse="json.a[0]")).cases[0].output == answer


def test_the_apps_delay_is_obeyed_and_is_no_part_of_the_latency(server, app):
    server.script(Reply(status=429, headers={"Retry-After": "0.4"}))
    (case,) = evaluate(app()).cases
    first, second = server.requests
    assert case.status == "passed" and case.duration < 0.4 <= second.time - first.time


def test_a_value_stays_text_wherever_it_lands(server, app):
    as_json = {"method": "POST", "headers": {"Content-Type": "application/json"}}
    for provider in (
        app("/ask/{{prompt}}/now?q={{prompt}}&again={{prompt | urlencode}}"),
        app(method="POST", body="q={{prompt}}&n=1"),
        app(body='{"q": "{{prompt}}", "n": {{n}}, "dumped": {{prompt | dump}}, "bare": {{prompt}}}', **as_json),
    ):
        evaluate(provider, variables={"q": AWKWARD, "n": 1})
    url, form, text = server.requests
    assert parse_qsl(urlsplit(url.path).query) == [("q", AWKWARD), ("again", AWKWARD)]
    assert urlsplit(url.path).path.endswith("/now")
    assert parse_qsl(form.raw.decode()) == [("q", AWKWARD), ("n", "1")]
    assert text.body == {"q": AWKWARD, "n": 1, "dumped": AWKWARD, "bare": AWKWARD}


def test_a_variable_may_hold_the_address_but_cannot_add_a_header(server, app):
    provider = {"id": "http", "config": {"url": "{{base}}/app", "headers": {"X-Note": "{{q}}"}}}
    outcomes = [
        evaluate(provider, variables={"base": server.url, "q": q}).cases[0].status for q in ("a", "a\r\nX-Admin: 1")
    ]
    assert (outcomes, len(server.requests)) == (["passed", "error"], 1)


@pytest.mark.parametrize(
    "config",
    [
        lambda key: {"headers": {"Authorization": f"Bearer {key}"}},
        lambda key: {"queryParams": {"api_key": key}},
        lambda key: {"method": "POST", "body": {"login": {"password": key}}},
        lambda key: {"auth": {"type": "api_key", "keyName": "X-Mine", "value": key}},
    ],
)
def test_the_apps_credentials_are_scrubbed(server, app, monkeypatch, config):
    monkeypatch.setattr("typed_evals.core.secrets._in_use", set())
    server.respond = Reply("CANARY-456 is wrong", status=403)
    assert "[scrubbed] is wrong" in evaluate(app(**config("CANARY-456"))).cases[0].error.message


def test_a_token_is_fetched_once_for_all_rows(server, app):
    with ModelServer(respond=Reply(body={"access_token": "token-0123"}, delay=0.05)) as issuer:
        evaluate(app(auth={"type": "oauth", "tokenUrl": issuer.url, "clientId": "me"}), tests=4)
    assert ([each.headers["authorization"] for each in server.requests], len(issuer.requests)) == (
        ["Bearer token-0123"] * 4,
        1,
    )


@pytest.mark.parametrize(
    ("tls", "status"), [({}, "error"), ({"caPath": "cert.pem"}, "passed"), ({"rejectUnauthorized": False}, "passed")]
)
def test_the_apps_certificate(secure, tls, status):
    assert evaluate({"id": secure.url, "config": {"tls": tls}}).cases[0].status == status


@pytest.mark.parametrize(("expiration", "tokens"), [("None", ["t1", "t1"]), ("time.time() * 1000", ["t1", "t2"])])
def test_a_token_from_a_script_is_kept_until_it_expires(server, app, expiration, tokens):
    Path("auth.py").write_text(
        "import time\n"
        "def get_auth(context):\n"
        "    with open('calls', 'a') as calls:\n"
        "        calls.write('x')\n"
        f"        return {{'token': f't{{calls.tell()}}', 'expiration': {expiration}}}\n"
    )
    provider = app(auth={"type": "file", "path": "file://auth.py"}, headers={"X-Token": "{{token}}"})
    assert evaluate(provider, tests=2, max_concurrency=1).summary.passed == 2
    assert [request.headers["x-token"] for request in server.requests] == tokens


@pytest.mark.parametrize("path", ["./auth.js", "file://auth.js"])
def test_a_token_from_a_script_is_scrubbed(server, app, path):
    Path("auth.js").write_text("module.exports = async (context) => ({token: 'CANARY-789-' + context.vars.q});")
    server.respond = lambda request: Reply(f"{request.headers['x-mine']} is wrong", status=403)
    (case,) = evaluate(app(auth={"type": "file", "path": path}, headers={"X-Mine": "{{token}}"})).cases
    assert server.requests[0].headers["x-mine"] == "CANARY-789-hi" and "[scrubbed] is wrong" in case.error.message


@pytest.mark.parametrize("given", ["{}", "'text'", "{'token': 't', 'expiration': 'tomorrow'}"])
def test_a_script_that_gives_no_usable_token(server, app, given):
    Path("auth.py").write_text(f"def get_auth(context):\n    return {given}\n")
    (case,) = evaluate(app(auth={"type": "file", "path": "file://auth.py"})).cases
    assert case.error.source == "provider" and "`auth`" in case.error.message and not server.requests


@pytest.mark.parametrize(
    "parser", ["data.headers['x-session']", "data.body.session", "({headers, body}) => body.session", "file://s.js"]
)
def test_the_session_reaches_assertions(server, app, parser):
    Path("s.js").write_text("module.exports = ({headers}) => headers['x-session'];")
    check = {"type": "javascript", "value": "context.providerResponse.sessionId === 's1'"}
    server.script(*(Reply(body={"session": each}, headers={"X-Session": each}) for each in ("s1", "s2")))
    report = evaluate(app(sessionParser=parser), check, tests=2, max_concurrency=1)
    assert [case.status for case in report.cases] == ["passed", "failed"]


def test_a_post_with_no_body_states_its_length_and_a_reply_is_read_in_its_charset(server, app):
    server.respond = Reply(body="你好".encode("gbk"), headers={"Content-Type": "text/plain; charset=GBK"})
    assert evaluate(app(method="POST")).cases[0].output == "你好"
    assert server.requests[0].headers["content-length"] == "0"
