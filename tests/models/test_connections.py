import asyncio
import gzip
import json
import multiprocessing
import pickle
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import certifi
import httpx
import pytest
from support.model_server import ModelServer, Reply

from typed_evals import Case, Dataset, Model, ProviderError, SetupError
from typed_evals.evaluators import EqualsExpected

ANSWER = {"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}]}


def test_one_model_serves_every_way_of_calling(server, run):
    model = server.model()

    async def awaits(text):
        return (await model.complete(text)).text

    async def blocks_its_loop(text):
        return model.complete_sync(text).text

    tasks = [
        awaits,
        blocks_its_loop,
        lambda text: model.complete_sync(text).text,
        lambda text: asyncio.run(awaits(text)),
    ]

    def requests_of_each():
        return [[case.usage.requests for case in run(task, 2).cases if case.status == "passed"] for task in tasks]

    async def inside_a_loop():
        return requests_of_each(), await awaits("q"), await blocks_its_loop("q")

    assert requests_of_each() == [[1, 1]] * 4
    assert [asyncio.run(inside_a_loop()) for _ in range(2)] == [([[1, 1]] * 4, "q", "q")] * 2


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_on_the_callers_loop(server, backend):
    pytest.importorskip(backend)
    import anyio

    server.script(Reply(status=500))
    dataset = Dataset(cases=[Case(inputs="q", expected_output="q")], evaluators=[EqualsExpected()])
    report = anyio.run(lambda: dataset.evaluate(server.model().task(), store=False), backend=backend)
    assert report.summary.passed == 1
    assert anyio.run(server.model().complete, "q", backend=backend).text == "q"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_in_another_process(server, run, method):
    model = server.model()
    model.complete_sync("opens connections here first")
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as executor:
        report = run(pickle.loads(pickle.dumps(model.task())), 2, executor=executor, task_timeout=60)
    assert [(case.status, case.usage.input_tokens) for case in report.cases] == [("passed", 10)] * 2


def test_a_transport_of_the_users(run):
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=ANSWER))
    model = Model("openai:chat:x", base_url="http://127.0.0.1:1", transport=transport)
    assert [run(model.task()).cases[0].output for _ in range(2)] == ["a", "a"]


def test_proxy_variables(server, run, monkeypatch):
    with ModelServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert run(server.model().task(), 3).summary.passed == 3
        monkeypatch.setenv("NO_PROXY", "example.test, 127.0.0.1")
        assert run(server.model().task()).summary.passed == 1
    assert ([each.path for each in proxy.requests], len(server.requests)) == ([f"{server.url}/chat/completions"] * 3, 1)


@pytest.mark.parametrize("through_proxy", [False, True])
def test_a_compressed_reply(server, run, monkeypatch, through_proxy):
    if through_proxy:
        monkeypatch.setenv("HTTP_PROXY", server.url)
    server.script(Reply(body=gzip.compress(json.dumps(ANSWER).encode()), headers={"Content-Encoding": "gzip"}))
    assert run(server.model().task()).cases[0].output == "a"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
def test_a_certificate_is_trusted_only_when_a_variable_names_it(secure, run, monkeypatch, tmp_path, variable):
    (case,) = run(secure.model().task()).cases
    assert "could not be trusted" in case.error.message and case.usage.requests == 1 and not secure.requests
    monkeypatch.setenv(variable, str(tmp_path / "cert.pem"))
    assert run(secure.model().task(), 3).summary.passed == 3


@pytest.mark.parametrize(
    ("host", "is_listed", "status"),
    [("IP:127.0.0.1", True, "passed"), ("IP:127.0.0.1", False, "error"), ("DNS:other.test", True, "error")],
)
def test_https_as_it_goes_to_a_vendor(certified, run, monkeypatch, host, is_listed, status):
    """With no variable set, on the native transport. The authority is the last of the usual roots."""
    with certified(host, by_authority=True) as server:
        Path("roots.pem").write_bytes(
            Path(certifi.where()).read_bytes() + Path("authority.pem").read_bytes() * is_listed
        )
        monkeypatch.setattr(certifi, "where", lambda: "roots.pem")
        monkeypatch.setitem(sys.modules, "typed_evals.models.httpx_transports", None)
        cases = run(server.model().task(), 12).cases
    assert {case.status for case in cases} == {status}
    if status == "error":
        assert not server.requests and all("could not be trusted" in case.error.message for case in cases)


def test_a_plain_call_does_not_load_httpx(server):
    call = f"Model('ollama:chat:x', base_url={server.url!r}).complete_sync('q')"
    code = f"import sys; from typed_evals import Model; {call}; assert 'httpx' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("through_proxy", [False, True])
def test_awkward_headers_and_addresses(server, monkeypatch, through_proxy):
    if through_proxy:
        monkeypatch.setenv("HTTP_PROXY", server.url)
    server.script(Reply(headers={"X-Region": "Zürich"}))
    assert server.model(base_url=f"{server.url}/é b/v1").complete_sync("q").text == "q"
    assert server.requests[0].path.endswith("/%C3%A9%20b/v1/chat/completions")
    server.script(Reply(status=307, headers={"Location": "http://[broken"}))
    with pytest.raises(ProviderError, match="redirects to"):
        server.model().complete_sync("q")


def test_a_proxy_that_cannot_be_used_is_named(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "ftp://127.0.0.1:1")
    with pytest.raises(SetupError, match="proxy that the environment names"):
        server.model().complete_sync("q")


def test_a_missing_certificate_file_is_named(secure, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "nowhere.pem")
    with pytest.raises(SetupError, match=r"SSL_CERT_FILE names nowhere\.pem"):
        secure.model().complete_sync("q")


def test_setting_up_is_no_part_of_a_duration(server, run, monkeypatch):
    from typed_evals.models import endpoint

    open_transport, model = endpoint.open_transport, server.model()
    monkeypatch.setattr(endpoint, "open_transport", lambda *given: time.sleep(1) or open_transport(*given))
    report = run(lambda text: model.complete_sync(text).text, 8)
    assert report.summary.passed == 8 and all(case.duration < 0.9 for case in report.cases)


SLOW_TO_LEAVE = """
import asyncio.selector_events, os, sys, threading, time
from typed_evals import Model

loop_class = asyncio.selector_events.BaseSelectorEventLoop
wake = loop_class._write_to_self

def wake_and_linger(loop):
    wake(loop)
    if isinstance(threading.current_thread(), threading._DummyThread):
        time.sleep(0.1)

class SlowShutdown:
    def __del__(self, sleep=time.sleep):
        sleep(0.15)

loop_class._write_to_self, sys.modules["slow"] = wake_and_linger, SlowShutdown()
assert Model("openai:chat:gpt-4.1", base_url=sys.argv[1]).complete_sync("q").usage.cost
assert "logfire" not in sys.modules and "PYDANTIC_DISABLE_PLUGINS" not in os.environ
"""


def test_a_process_that_made_one_call_loads_no_plugin_and_ends_cleanly(server, monkeypatch):
    monkeypatch.delenv("PYDANTIC_DISABLE_PLUGINS", raising=False)
    ended = subprocess.run([sys.executable, "-c", SLOW_TO_LEAVE, server.url], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
