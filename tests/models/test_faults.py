import asyncio
import socket
import threading
import time
from contextlib import suppress
from email.utils import formatdate

import pytest
from support.model_server import ModelServer, Reply

from typed_evals import Model, ProviderError, TypedEvalsError
from typed_evals.evaluators import LLMJudge


def error(status, **fields):
    return Reply(status=status, body={"error": {"message": "scripted", **fields}})


def statuses(report):
    return [case.status for case in report.cases]


@pytest.mark.parametrize(
    "fault",
    [
        *(Reply(status=status) for status in (408, 409, 429, 500, 503, 529)),
        Reply(status=400, headers={"x-should-retry": "true"}),
        Reply(drop=True),
        Reply(body="<html><h1>Gateway</h1></html>"),
        Reply(body=b""),
        Reply(body=b"\xff\xfe"),
        Reply(body=[1]),
        Reply(body={"choices": None}),
        Reply(body={"choices": [{"message": {}}]}),
        Reply(body={"choices": [{"message": {"content": 7}, "finish_reason": "stop"}]}),
        Reply("half", finish_reason="error"),
        error(200, code=502),
    ],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_a_provider_error(server, run, fault):
    server.script(fault)
    (case,) = run(server.model().task()).cases
    assert (case.status, case.usage.requests) == ("passed", 2)
    server.respond = fault
    (case,) = run(server.model(retries=2).task()).cases
    assert (case.status, case.error.source, case.usage.requests, len(server.requests)) == ("error", "provider", 3, 5)


@pytest.mark.parametrize(
    "fault",
    [
        Reply(status=400),
        Reply(status=404),
        Reply(status=500, headers={"x-should-retry": "false"}),
        error(403, message="Your input was flagged by moderation"),
        error(200, code=400),
    ],
)
def test_a_fault_of_one_request_is_not_retried_and_stops_nothing(server, run, fault):
    server.script(fault)
    assert statuses(run(server.model().task(), 2, max_concurrency=1)) == ["error", "passed"]
    assert len(server.requests) == 2


def test_no_retries_means_one_request(server):
    server.respond = Reply(status=429)
    with pytest.raises(ProviderError, match="answered 429") as raised:
        server.model(retries=0).complete_sync("q")
    assert (raised.value.status, len(server.requests)) == (429, 1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Reply(status=401), "key was refused"),
        (error(400, details=[{"reason": "API_KEY_INVALID"}]), "key was refused"),
        (error(403, message="This key has no permission to use the model"), "access was refused"),
        (error(429, type="insufficient_quota"), "quota is spent"),
        (error(429, code="project_spend_limit_exceeded"), "quota is spent"),
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), "quota is spent"),
        (error(429, details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "quota is spent"),
        (error(200, code=402), "quota is spent"),
        (Reply(status=429, headers={"Retry-After": "3600"}), "pause of 3600 s"),
    ],
)
def test_a_dead_endpoint_is_not_called_again_and_results_are_kept(server, run, fault, cause):
    server.script(None, fault)
    model = server.model()
    report = run(model.task(), 4, max_concurrency=1)
    assert (statuses(report), len(server.requests)) == (["passed", "error", "not_run", "not_run"], 2)
    assert cause in report.cases[1].error.message and cause in report.cases[2].stop_reason
    assert report.exit_code == 101
    assert statuses(run(model.task())) == ["passed"]


def test_another_endpoint_goes_on_beside_a_dead_one(server, run):
    with ModelServer(respond=Reply(status=401)) as dead:
        report = run({"dead": dead.model().task(), "live": server.model().task()}, 3, max_concurrency=1)
    assert (report.variant("live").summary.passed, len(dead.requests)) == (3, 1)


@pytest.mark.parametrize(
    "fault",
    [
        lambda: Reply(status=429, headers={"Retry-After": "0.3"}),
        lambda: Reply(status=503, headers={"retry-after-ms": "300", "Retry-After": "0"}),
        lambda: Reply(status=429, headers={"Retry-After": formatdate(time.time() + 1.4, usegmt=True)}),
        lambda: error(429, details=[{"retryDelay": "0.3s"}]),
    ],
)
def test_the_servers_delay_is_obeyed_and_is_no_part_of_the_latency(server, run, fault):
    server.script(lambda _: fault())
    (case,) = run(server.model().task()).cases
    first, second = server.requests
    assert case.status == "passed" and second.time - first.time >= 0.3
    assert case.calls[0].latency < second.time - first.time


@pytest.mark.parametrize("delay", ["-5", "nan", "inf", "soon", ""])
def test_a_senseless_delay_is_ignored(server, delay):
    server.script(Reply(status=429, headers={"Retry-After": delay}))
    assert server.model().complete_sync("q").text == "q"


def test_every_caller_obeys_a_delay_that_one_was_given(server, run):
    server.script(Reply(status=429, headers={"Retry-After": "0.4"}))
    impatient, other = server.model(retries=0), server.model("openai:chat:gpt-4o")
    report = run({"a": impatient.task(), "b": other.task()}, max_concurrency=1)
    first, second = server.requests
    assert statuses(report) == ["error", "passed"] and second.time - first.time >= 0.4


def test_concurrency_backs_off_under_429_and_recovers(server, run):
    served, crowds, lock = [], [], threading.Lock()

    def respond(request):
        with lock:
            if len(served) < 30 and server.in_flight > 2:
                return Reply(status=429)
            served.append(request)
            crowds.append(server.in_flight)
        return Reply(delay=0.02)

    server.respond = respond
    assert run(server.model().task(), 200, max_concurrency=16).summary.passed == 200
    assert len(server.requests) - 200 < 60
    assert max(crowds[100:]) > 4


@pytest.mark.parametrize("most", [1, 3])
def test_task_and_judge_share_the_limit(server, run, most):
    server.respond = Reply(delay=0.01)
    model = server.model()

    async def fans_out(text):
        return (await asyncio.gather(*(model.complete(text) for _ in range(4))))[0].text

    report = run(fans_out, 4, [LLMJudge(rubric="fine", model=server.model())], max_concurrency=most)
    assert report.summary.passed == 4 and server.most_in_flight <= most


def test_a_server_that_hangs_is_a_provider_error(server, run):
    server.respond = Reply(delay=60)
    (case,) = run(server.model(timeout=0.1, deadline=0.25, retries=100).task()).cases
    assert case.error.source == "provider" and "deadline of 0.25 s" in case.error.message
    assert case.usage.requests <= 3


def test_an_address_that_never_answered_is_not_retried_for_every_case(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = Model("openai:chat:x", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        report = run(model.task(), 3, max_concurrency=1)
    assert [(case.error.source, case.usage.requests) for case in report.cases] == [("provider", n) for n in (4, 1, 1)]
    assert "could not be reached" in report.cases[0].error.message


def test_a_cancelled_call_stops_retrying(server):
    server.respond = Reply(status=503, headers={"Retry-After": "0.3"})

    async def impatient():
        call = asyncio.ensure_future(server.model().complete("q"))
        while not server.requests:
            await asyncio.sleep(0.005)
        call.cancel()
        await asyncio.sleep(0.5)

    asyncio.run(impatient())
    assert len(server.requests) == 1


def test_a_truncated_answer_is_flagged_even_when_it_passes(server, run):
    server.script(Reply(finish_reason="length"))
    report = run(server.model().task())
    assert (report.cases[0].status, report.cases[0].truncated, report.summary.truncated) == ("passed", True, 1)


def test_an_empty_answer_is_a_wrong_answer(server, run):
    server.script("")
    assert statuses(run(server.model().task())) == ["failed"]


def test_an_endless_reply_is_cut_off(server, monkeypatch):
    monkeypatch.setattr("typed_evals.models.transport.LARGEST_REPLY", 1000)
    with pytest.raises(ProviderError, match="larger than"):
        server.model().complete_sync("q" * 2000)
    assert len(server.requests) == 1


def test_a_pause_that_outlasts_the_deadline_is_not_waited_for(server, run):
    server.script(Reply(status=429, headers={"Retry-After": "100"}))
    report = run(server.model(deadline=50).task(), 2, max_concurrency=1)
    assert [case.error.source for case in report.cases] == ["provider"] * 2 and len(server.requests) == 1


@pytest.mark.parametrize("cut", [b"\\ud83d", b"\xf0\x9f"])
def test_a_reply_cut_within_a_character_is_kept(server, run, cut):
    server.script(Reply(body=b'{"choices": [{"message": {"content": "a%s"}, "finish_reason": "length"}]}' % cut))
    (case,) = run(server.model().task(), store=True, cache=True).cases
    assert (case.status, case.output[0], case.truncated) == ("failed", "a", True)
    assert server.model().complete_sync(case.output).text == case.output


def test_a_response_that_fills_its_limit_is_truncated_whatever_the_server_says(server):
    model = server.model("openai:responses:x")
    assert [model.complete_sync("q", max_tokens=limit).truncated for limit in (5, 6)] == [True, False]


def test_a_case_that_is_lost_to_a_dead_key_pays_no_other_endpoint(server, run):
    with ModelServer(Reply(status=401)) as dead:
        first, second = dead.model(), server.model()

        def task(question):
            with suppress(TypedEvalsError):
                first.complete_sync(question)
            return second.complete_sync(question).text

        report = run(task, 3, max_concurrency=1)
    assert ([case.status for case in report.cases], len(server.requests)) == (["passed", "not_run", "not_run"], 1)


def test_a_sync_task_that_missed_its_deadline_makes_no_more_calls(server, run):
    model, next_began, ended = server.model(), threading.Event(), threading.Event()

    def task(question):
        if question == "q1":
            next_began.set()
            return ended.wait(5) and question
        try:
            next_began.wait(5)
            model.complete_sync(question)
        finally:
            ended.set()

    report = run(task, 2, max_concurrency=1, task_timeout=0.2)
    assert (report.cases[0].status, ended.wait(5), server.requests) == ("error", True, [])
