import time
from pathlib import Path

import pytest
from support.model_server import KEY, ModelServer, Reply

from typed_evals import Budget, ResponseCache
from typed_evals.evaluators import LLMJudge


def test_it_is_off_by_default(server, run):
    for _ in range(2):
        run(server.model().task())
    assert len(server.requests) == 2 and not list(Path().iterdir())


def test_each_repeat_has_its_own_entry(server, run):
    server.respond = lambda _: str(len(server.requests))
    outputs = [
        [case.output for case in run(server.model().task(), repeat=repeat, cache=True, max_concurrency=1).cases]
        for repeat in (3, 3, 5)
    ]
    assert outputs == [["1", "2", "3"], ["1", "2", "3"], ["1", "2", "3", "4", "5"]]


def test_a_case_that_asks_twice_gets_two_samples(server, run):
    server.script("a", "b")
    model = server.model()

    def votes(text):
        return model.complete_sync(text).text + model.complete_sync(text).text

    assert [run(votes, cache=True).cases[0].output for _ in range(2)] == ["ab", "ab"]
    assert len(server.requests) == 2


def test_the_endpoint_and_the_whole_request_are_the_key(server, run):
    run(server.model().task(), cache=True)
    assert run(server.model(api_key="a-new-key-0123", retries=1).task(), cache=True).cases[0].cached
    with ModelServer() as other:
        changed = [other.model(), server.model(temperature=1), server.model(headers={"x-route": "b"})]
        assert not any(run(model.task(), cache=True).cases[0].cached for model in changed)


def test_a_hit_is_graded_on_its_recorded_latency_and_cost_and_spends_nothing(server, run):
    server.script(Reply(delay=0.15, finish_reason="length"))
    (first,) = run(server.model().task(), cache="elsewhere").cases
    checks = [lambda ctx: ctx.duration >= 0.15 and ctx.usage.cost == first.usage.cost]
    (hit,) = run(server.model().task(), 1, checks, cache="elsewhere", budget=Budget(calls=0)).cases
    assert (hit.status, hit.cached, hit.truncated, hit.calls[0].latency) == (
        "passed",
        True,
        True,
        first.calls[0].latency,
    )
    assert (hit.usage.cost, hit.usage.requests, hit.usage.cache_hits) == (None, 0, 1)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=400),
        Reply(body={"error": {"message": "no", "code": 400}}),
        Reply(f"it is {KEY}"),
        Reply(body=b'{"choices": [{"message": {"content": "\\u006d%s"}}]}' % KEY[1:].encode()),
    ],
)
def test_errors_and_secrets_are_not_kept(server, run, reply):
    server.script(reply)
    assert [run(server.model().task(), cache=True).cases[0].status == "passed" for _ in range(2)] == [False, True]


def test_only_the_judges_readable_reply_is_kept(server, run):
    server.script("prose", "more prose")
    judge = [LLMJudge(rubric="fine", model=server.model())]
    assert [run(str, 1, judge, cache=True).cases[0].status for _ in range(3)] == ["error", "passed", "passed"]
    assert len(server.requests) == 3


def test_entries_expire_and_can_be_cleared(server, run, monkeypatch):
    now = time.time()
    hits = []
    for days in (0, 13, 15):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        hits.append(run(server.model().task(), cache=True).cases[0].cached)
    ResponseCache().clear()
    assert [*hits, run(server.model().task(), cache=True).cases[0].cached] == [False, True, False, False]


def test_a_broken_cache_costs_no_result(server, run):
    cache = ResponseCache(".")
    cache.path.write_text("not a database, but long enough to be read as one" * 9)
    report = run(server.model().task(), 2, cache=cache)
    assert report.summary.passed == 2 and "could not be used" in " ".join(report.info.notes)


@pytest.mark.parametrize(("first", "requests"), [(Reply("one", delay=0.05), 1), (Reply(status=400, delay=0.05), 2)])
def test_cases_that_ask_the_same_thing_at_once_get_what_the_cache_will_give_them(server, run, first, requests):
    server.script(first, "two", "three")
    task = server.model().task(lambda _: "the same")
    outputs = [{case.output for case in run(task, 2, cache=True).cases if not case.error} for _ in range(2)]
    assert outputs[0] == outputs[1] and len(server.requests) == requests
