import contextvars
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from support.model_server import Reply

from typed_evals import Budget, Case, Dataset, Price, SetupError, Usage
from typed_evals.evaluators import LLMJudge, MaxCost, MaxModelRequests, PairwiseJudge, PairwiseVariants, SummaryQuality
from typed_evals.models.prices import list_price


def notes(report):
    return " ".join(report.info.notes)


def test_calls_of_task_and_judge_count_together_with_their_retries(server, run):
    server.script(Reply(status=500))
    judge = LLMJudge(rubric="fine", model=server.model())
    report = run(server.model().task(), 5, [judge], budget=Budget(calls=6), max_concurrency=1)
    assert [case.status for case in report.cases] == ["passed", "passed", "not_run", "not_run", "not_run"]
    assert (len(server.requests), report.cases[2].output, report.exit_code) == (6, "q2", 101)
    assert "cannot see a task's own client" in notes(report)


def test_a_budget_that_just_suffices_stops_nothing_and_starts_anew_with_each_run(server, run):
    budget = Budget(calls=20)
    assert [run(server.model().task(), 20, budget=budget).summary.passed for _ in range(2)] == [20, 20]


@pytest.mark.parametrize("budget", [Budget(tokens=1000), Budget(usd=0.005), Budget(calls=23)])
@pytest.mark.parametrize("model_id", ["openai:chat:gpt-4.1", "anthropic:claude-sonnet-4-5", "google:gemini-2.5-pro"])
def test_with_an_output_limit_the_cap_is_never_passed(server, run, budget, model_id):
    lengths = random.Random(0)
    server.respond = lambda _: Reply(usage=(9, lengths.randint(30, 50)), delay=0.003)
    report = run(server.model(model_id, max_tokens=50).task(), 80, budget=budget, max_concurrency=16)
    spent = sum((case.usage for case in report.cases), Usage())
    share = spent.total_tokens / 1000 if budget.tokens else spent.cost / 0.005 if budget.usd else spent.requests / 23
    assert 0.75 < share <= 1
    assert report.summary.passed + report.summary.not_run == 80


def test_text_that_the_server_adds_is_learnt_from_the_first_answer(server, run):
    server.respond = Reply(usage=(500, 10), delay=0.005)
    report = run(server.model(max_tokens=10).task(), 20, budget=Budget(tokens=2200))
    assert report.summary.passed == len(server.requests) == 4


def test_far_from_the_cap_calls_run_side_by_side(server, run):
    server.respond = Reply(delay=0.2)
    assert run(server.model().task(), 4, budget=Budget(usd=100)).summary.passed == 4
    assert server.most_in_flight > 1


def test_without_an_output_limit_it_narrows_and_says_by_how_much_it_was_passed(server, run):
    server.script(*[Reply(usage=(10, 90), delay=0.01)] * 3, Reply(usage=(10, 340)))
    report = run(server.model().task(), 20, budget=Budget(tokens=500))
    assert (report.summary.passed, server.most_in_flight) == (4, 1)
    assert "passed by 150 tokens" in notes(report)


@pytest.mark.parametrize("reply", [Reply(usage=None), Reply(drop=True)])
def test_a_request_of_unknown_usage_counts_at_its_most(server, run, reply):
    server.respond = reply
    run(server.model(max_tokens=300).task(), 9, budget=Budget(tokens=1000))
    assert len(server.requests) == 3


def test_a_task_cannot_hide_a_refusal(server, run):
    model = server.model()

    def falls_back(text):
        with suppress(Exception):
            model.complete_sync(text)
        return text

    assert run(falls_back, budget=Budget(calls=0)).cases[0].status == "not_run"


def test_dollars_need_a_price(server, run):
    unknown = server.model("openai:chat:home-made")
    with pytest.raises(SetupError, match="price of openai:home-made is unknown"):
        run(unknown.task(), budget=Budget(usd=1))
    hidden = run(lambda text: unknown.complete_sync(text).text, budget=Budget(usd=1))
    assert (hidden.cases[0].status, server.requests) == ("not_run", [])
    priced = run(unknown.with_options(price=Price(input=2, output=4)).task(), budget=Budget(usd=1))
    assert priced.cases[0].usage.cost == pytest.approx(40e-6)


def test_the_price_is_that_of_the_model_that_answered(server):
    server.script(Reply(model="gpt-4.1-mini-2025-04-14"))
    assert server.model("azure:chat:my-deployment").complete_sync("q").usage.cost == pytest.approx(12e-6)


@pytest.mark.parametrize(
    ("vendor", "name"),
    [("openai", "gpt-4.1"), ("anthropic", "claude-sonnet-4-5"), ("google", "gemini-2.5-pro"), ("perplexity", "sonar")],
)
@pytest.mark.parametrize(("tokens", "cached"), [(1000, 0), (1000, 600), (200_000, 0), (200_001, 50_000)])
def test_prices_agree_with_their_source(vendor, name, tokens, cached):
    import genai_prices

    theirs = genai_prices.Usage(input_tokens=tokens, output_tokens=77, cache_read_tokens=cached)
    expected = genai_prices.calc_price(theirs, name, provider_id=vendor).total_price
    assert list_price(vendor, name).of(Usage(1, tokens, 77, cached)) == pytest.approx(float(expected))


@pytest.mark.parametrize("caps", [{}, {"usd": -1}, {"usd": float("nan")}, {"tokens": 1.5}, {"calls": True}])
def test_a_senseless_budget_is_refused(caps):
    with pytest.raises(SetupError):
        Budget(**caps)


def test_a_tasks_own_threads_cannot_evade_the_budget(server, run):
    model = server.model()

    def task(question):
        with ThreadPoolExecutor() as pool:
            asked = pool.submit(model.complete_sync, question)
        return "sorry" if asked.exception() else asked.result().text

    report = run(task, 4, budget=Budget(calls=2), max_concurrency=1)
    assert [case.status for case in report.cases] == ["passed", "passed", "not_run", "not_run"]
    assert len(server.requests) == 2 and "own threads" in notes(report)
    assert task("after the run") == "after the run"


@pytest.mark.parametrize(
    ("judge", "variants", "calls"),
    [
        (SummaryQuality(), "a", 3),
        (PairwiseJudge("Is clearer"), "a", 2),
        (PairwiseVariants("Is clearer", "a"), "abc", 4),
    ],
)
def test_a_judge_that_is_stopped_between_its_questions_asks_none_again(server, run, judge, variants, calls):
    tasks = {name: name.__add__ for name in variants}
    options = {"judge": server.model(), "budget": Budget(calls=1), "store": True}
    reports = [run(tasks, 1, [judge], resume="latest" if turn else None, **options) for turn in range(calls)]
    assert [report.info.finished for report in reports] == [False] * (calls - 1) + [True]
    assert len(server.requests) == reports[-1].summary.judge_usage.requests == calls


@pytest.mark.parametrize(("keeps_context", "status"), [(False, "error"), (True, "failed")])
def test_calls_from_a_tasks_own_threads_give_no_false_pass(server, run, keeps_context, status):
    model = server.model(price=Price(1, 1))
    cost = model.complete_sync("q0").usage.cost

    def task(question):
        ask = (model.complete_sync, question)
        with ThreadPoolExecutor() as pool:
            pool.submit(*((contextvars.copy_context().run, *ask) if keeps_context else ask))
        return model.complete_sync(question).text

    limits = [MaxCost(1.5 * cost), MaxModelRequests(1), MaxCost(0), MaxModelRequests(0)]
    report = run(task, 1, limits, store=True)
    again = Dataset(cases=[Case(inputs="q0")], evaluators=limits).rescore(report.run_id)
    for each in (report, again):
        assert [check.status for check in each.cases[0].checks] == [status, status, "failed", "failed"]
    run(model.task(), 1, limits[:2]).assert_passed()
