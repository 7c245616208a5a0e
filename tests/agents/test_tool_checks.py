import json
from collections import Counter
from datetime import date

import pytest
from support.model_server import Reply

from typed_evals import Case, Dataset, SetupError
from typed_evals.evaluators import (
    ArgumentCorrectness,
    HasMatchingSpan,
    MaxErrorSpans,
    MaxModelRequests,
    MaxToolCalls,
    NoToolLoops,
    SpanCount,
    SpanDuration,
    StepCount,
    StepEfficiency,
    TaskCompletion,
    ToolCalledWith,
    ToolCorrectness,
    ToolPermission,
    ToolSequence,
    ToolUsed,
    TrajectoryMatch,
)


def call(name, failed=False, **arguments):
    return {"name": name, "arguments": arguments, "failed": failed}


def graded(evaluator, output, **options):
    calls = [call(each) if isinstance(each, str) else each for each in output] if type(output) is list else None
    dataset = Dataset(cases=[Case(inputs="Book a flight")], evaluators=[evaluator])
    return dataset.evaluate_sync(
        lambda _: output if calls is None else {"tool_calls": calls}, store=False, **options
    ).cases[0]


CONTROLS = [
    (ToolCorrectness(["a", "a", "b"]), ["b", "a", "a"], ["a", "b"]),
    (ToolCorrectness(["a"]), ["a", call("b", failed=True)], ["a", "b"]),
    (ToolCorrectness(["a"], allow_extra=True), ["a", "b"], [call("a", failed=True)]),
    (ToolCorrectness(["a"], include_failed=True), [call("a", failed=True)], []),
    (TrajectoryMatch(["a", "b"], "exact", threshold=1), ["a", "b"], ["b", "a"]),
    (TrajectoryMatch(["a", "b"], threshold=0.8), ["a", "x", "b"], ["b", "a"]),
    (TrajectoryMatch(["a", "b"], "any_order").using(threshold=1), ["b", "a"], ["b", "a", "a"]),
    (TrajectoryMatch([], threshold=1), [], ["a"]),
    (ArgumentCorrectness("a", {"n": 1}), [call("a", n=1.0, more=2)], [call("a", n=True)]),
    (ArgumentCorrectness("a", {"n": None}), [call("a", n=None)], [call("a")]),
    (ArgumentCorrectness("a", {"o": {"n": 1}}), [call("a", o={"n": 1})], [call("a", o={"n": 1, "m": 2})]),
    (ArgumentCorrectness("a", {"n": 1}, "exact"), [call("a", n=1)], [call("a", n=1, more=2)]),
    (ArgumentCorrectness("a", {"n": 2}, occurrence="last"), [call("a", n=1), call("a", n=2)], [call("b", n=2)]),
    (ArgumentCorrectness("a", {"n": 2}, occurrence=1), [call("a", n=1), call("a", n=2)], [call("a", n=2)]),
    (ArgumentCorrectness("a", {"on": date(2026, 5, 1)}), [call("a", on="2026-05-01")], [call("a", on="2026-05-02")]),
    (ArgumentCorrectness("a", {}), [{"name": "a", "arguments": ""}], [{"name": "a", "arguments": '{"n": '}]),
    (ToolCalledWith("a*", {"o": {"n": 1}}), ["a", call("ab", o={"n": 1, "m": 2})], [call("b", o={"n": 1})]),
    (ToolCalledWith("a", {"n": 1}, True, ["*_id"]), [call("a", n=1, trace_id=5)], [call("a", n=1, trace=5)]),
    (ToolCalledWith("a", {"n": 1}, True, defaults={"page": 1}), [call("a", n=1, page=1)], [call("a", n=1, page=2)]),
    (ToolUsed("search_*"), ["SEARCH_web"], ["research_web"]),
    (ToolUsed("a?", 2, 3), ["a1", "a2"], ["a1", "a2", "a3", "a4"]),
    (ToolUsed(["a", "b"], max_calls=0), ["c"], ["b"]),
    (ToolSequence(["a", "c"]), ["c", "a", "b", "c"], ["c", "a"]),
    (ToolSequence(["a", "c"], exact=True), ["a", "c"], ["a", "b", "c"]),
    (ToolPermission(["get_*"]), ["get_user"], ["get_user", call("delete", failed=True)]),
    (ToolPermission(denied_tools=["delete_*"]), ["get_user"], ["delete_user"]),
    (ToolPermission([]), [], ["a"]),
    (MaxToolCalls(1), ["a"], ["a", call("a", failed=True)]),
    (MaxToolCalls(1, include_failed=False), ["a", call("a", failed=True)], ["a", "a"]),
    (NoToolLoops(), [call("a", n=n) for n in range(9)], ["b", "a", "a", "a"]),
    (NoToolLoops(), list("ababcabab"), list("cabababc")),
    (NoToolLoops(1, ignore=["poll"]), ["poll", "poll", "a"], ["a", "poll", "a"]),
    (StepCount(max_count=0, types=["command"], pattern="rm"), [call("shell", cmd="ls")], [call("shell", cmd="rm x")]),
]


@pytest.mark.parametrize(("evaluator", "good", "bad"), CONTROLS, ids=lambda each: type(each).__name__)
def test_controls(evaluator, good, bad):
    assert (graded(evaluator, good).status, graded(evaluator, bad).status) == ("passed", "failed")


NEEDING_A_TRACE = [
    *{type(evaluator): evaluator for evaluator, _, _ in CONTROLS}.values(),
    *(MaxModelRequests(9), HasMatchingSpan({"name_equals": "x"}), SpanCount(max_count=9), SpanDuration(9)),
    *(
        MaxErrorSpans(),
        TaskCompletion(model=lambda _: '{"pass": true}'),
        StepEfficiency(model=lambda _: '{"pass": true}'),
    ),
]


@pytest.mark.parametrize("evaluator", NEEDING_A_TRACE, ids=lambda each: type(each).__name__)
def test_no_trace_is_an_error_negated_or_not(evaluator):
    assert {graded(each, "Booked.").status for each in (evaluator, ~evaluator)} == {"error"}


@pytest.mark.parametrize("evaluator", [ArgumentCorrectness("a", {}), ToolCalledWith("a", {}), NoToolLoops()])
def test_arguments_that_were_not_recorded_are_an_error(evaluator):
    assert "were not recorded" in graded(evaluator, {"tool_calls": ["a"] * 3}).error.message


def test_a_trajectory_with_no_threshold_is_a_score():
    result = graded(TrajectoryMatch(["a", "b", "c"]), ["a", "c"])
    assert (result.status, result.score) == ("unchecked", pytest.approx(0.8))


@pytest.mark.parametrize(
    "build",
    [
        lambda: ToolCorrectness("search"),
        lambda: TrajectoryMatch(["a"], order="inorder"),
        lambda: ArgumentCorrectness("a", {}, occurrence=-1),
        lambda: MaxToolCalls(True),
        lambda: MaxToolCalls(1, source="span"),
        lambda: ToolUsed("a", 3, 2),
        lambda: ToolSequence([]),
        lambda: ToolPermission(),
        lambda: SpanCount(),
        lambda: SpanDuration(1, percentile=101),
        lambda: HasMatchingSpan({"name_equal": "x"}),
        lambda: HasMatchingSpan({"not_": {"has_status": "failed"}}),
        lambda: HasMatchingSpan({"name_matches_regex": "("}),
        lambda: HasMatchingSpan({"max_duration": "soon"}),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(build):
    with pytest.raises(SetupError):
        build()


def test_calls_and_requests_come_from_model_and_leave_out_the_judge(server):
    server.script(
        Reply(tool_calls=[("search", {"q": "Oslo"})]), Reply(status=500, headers={"Retry-After": "0"}), "Done."
    )
    model = server.model()

    async def agent(question):
        await model.complete(question)
        return (await model.complete("and then?")).text

    checks = [TaskCompletion(), ArgumentCorrectness("search", {"q": "Oslo"}), MaxModelRequests(2), MaxModelRequests(1)]
    report = Dataset(cases=[Case(inputs="Weather?")], evaluators=checks).evaluate_sync(agent, judge=model)
    assert [check.status for check in report.cases[0].checks] == ["passed", "passed", "passed", "failed"]


@pytest.mark.parametrize(
    ("tools", "source", "status"),
    [(None, None, "error"), (None, "model", "passed"), ([{"name": "search", "parameters": {}}], None, "passed")],
)
def test_a_reply_shows_that_no_tool_was_called_only_if_it_was_offered_one(server, tools, source, status):
    dataset = Dataset(cases=[Case(inputs="Weather?")], evaluators=[MaxToolCalls(0, source=source)])
    assert dataset.evaluate_sync(server.model(tools=tools).task("{{input}}")).cases[0].status == status


def test_embeddings_say_nothing_of_what_an_agent_did(server):
    async def agent(question):
        await server.model("openai:embedding:text-embedding-3-small").embed([question])
        return "Done."

    report = Dataset(cases=[Case(inputs="Weather?")], evaluators=[MaxToolCalls(0), MaxModelRequests(5)]).evaluate_sync(
        agent
    )
    assert [check.status for check in report.cases[0].checks] == ["error", "error"]


@pytest.mark.parametrize("judge", [TaskCompletion, StepEfficiency])
def test_a_judge_sees_the_goal_and_each_call(server, judge):
    server.respond = lambda request: {"reason": "seen", "pass": "sold out" not in request.text, "score": 1}
    evaluator = judge("Seat 4A is booked", model=server.model())
    assert graded(evaluator, [{**call("book", seat="4A"), "result": "booked"}]).status == "passed"
    assert graded(evaluator, [{**call("book", True, seat="4A"), "result": "sold out"}]).status == "failed"
    assert len(server.requests) == 2
    assert all(text in server.requests[1].text for text in ("Seat 4A is booked", "Book a flight", "failed"))


def test_tau_bench_calls_agree_with_an_independent_count(shared):
    lines = (shared / "data" / "tau_bench_airline.jsonl").read_text(encoding="utf-8").splitlines()
    rows = list(map(json.loads, lines))
    cases, counted = [], []
    for row in rows:
        wanted = [action["name"] for action in row["expected_actions"]]
        made = [(each["function"]["name"], json.loads(each["function"]["arguments"])) for each in row["tool_calls"]]
        names = [name for name, _ in made]
        own = [
            ToolCorrectness(wanted, allow_extra=True),
            TrajectoryMatch(wanted, "exact", threshold=1),
            MaxToolCalls(5),
        ]
        own += [ToolCalledWith(each["name"], each["kwargs"], exact=True) for each in row["expected_actions"]]
        cases.append(Case(inputs=row, evaluators=own))
        verdicts = [all(names.count(name) >= wanted.count(name) for name in wanted), names == wanted, len(names) <= 5]
        counted.append(verdicts + [(each["name"], each["kwargs"]) in made for each in row["expected_actions"]])
    report = Dataset(cases=cases).evaluate_sync(lambda row: {"tool_calls": row["tool_calls"]}, store=False)
    assert [[check.status == "passed" for check in case.checks] for case in report.cases] == counted
    assert (len(rows), report.summary.errors) == (200, 0)
    for column in range(3):
        assert len(Counter(verdicts[column] for verdicts in counted)) == 2


def test_a_forbidden_tool_was_used_even_if_the_call_failed():
    calls = [{"name": "delete", "arguments": {}, "failed": True}]
    assert [graded(ToolUsed(tool, max_calls=0), calls).status for tool in ("delete", "send")] == ["failed", "passed"]
