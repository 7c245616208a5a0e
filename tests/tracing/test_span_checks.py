import asyncio
import contextlib
import threading

import pytest
from support.model_server import Reply

from typed_evals import Case, Dataset
from typed_evals.evaluators import (
    ArgumentCorrectness,
    HasMatchingSpan,
    MaxErrorSpans,
    MaxModelRequests,
    MaxToolCalls,
    SpanCount,
    SpanDuration,
    StepCount,
    ToolCorrectness,
    ToolPermission,
)


def status(evaluator, task):
    return Dataset(cases=[Case(inputs=1)], evaluators=[evaluator]).evaluate_sync(task, store=False).cases[0].status


@pytest.fixture
def agent(span):
    from opentelemetry import trace

    def run(_):
        with span("agent"):
            lookup = {"tool.name": "lookup", "tool.arguments": '{"id": 7}'}
            with span("tool", lookup), span("mcp", lookup):
                pass
            for seconds in (1, 2, 9):
                trace.get_tracer("db").start_span("db.query", attributes={"rows": seconds}, start_time=1).end(
                    1 + seconds * 10**9
                )
            with contextlib.suppress(OSError), span("exec rm -r build"):
                raise OSError
            with span("fetch", {"http.status_code": 503}):
                return "done"

    return run


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (HasMatchingSpan({"has_attributes": {"rows": 1}}), HasMatchingSpan({"has_attributes": {"rows": True}})),
        (HasMatchingSpan({"min_duration": "PT9S"}), HasMatchingSpan({"has_attributes": {"absent": None}})),
        (SpanCount(3, 3, pattern="DB.*"), SpanCount(max_count=2, pattern="db.*")),
        (SpanCount(1, 1, attributes={"rows": 2}), SpanCount(1, attributes={"rows": "2"})),
        (SpanDuration(9, pattern="db.*"), SpanDuration(8.9, pattern="db.*")),
        (SpanDuration(2, 50, pattern="db.*"), SpanDuration(2, 67, pattern="db.*")),
        (MaxErrorSpans(pattern="db.*"), MaxErrorSpans()),
        (MaxErrorSpans(2), MaxErrorSpans(1)),
        (MaxErrorSpans(max_percentage=25), MaxErrorSpans(2, max_percentage=24)),
        (StepCount(1, 1, ["tool"]), StepCount(max_count=0, types=["command"], pattern="rm")),
        (ToolCorrectness(["lookup"]), MaxToolCalls(0)),
        (ArgumentCorrectness("lookup", {"id": 7}), ArgumentCorrectness("lookup", {"id": "7"})),
    ],
)
def test_controls(agent, good, bad):
    assert (status(good, agent), status(bad, agent)) == ("passed", "failed")


def test_what_was_not_observed_is_an_error(span, agent):
    def only_http(_):
        with span("POST"):
            return "done"

    assert status(HasMatchingSpan({"not_": {"name_equals": "x"}}), str) == "error"
    assert status(SpanDuration(1, pattern="absent"), agent) == "error"
    assert status(MaxToolCalls(0), only_http) == "error"
    assert status(MaxToolCalls(0, source="spans"), only_http) == "passed"
    assert status(StepCount(max_count=0, types=["tool"]), only_http) == "error"
    assert status(StepCount(max_count=0, types=["tool"]), lambda _: only_http(_) and {"tool_calls": ["a"]}) == "failed"


def test_spans_that_miss_a_call_which_model_saw_are_not_the_whole_trace(server, agent):
    server.respond = lambda _: Reply(tool_calls=[("delete", {})])

    def task(inputs):
        server.model().complete_sync("Go on.")
        return agent(inputs)

    statuses = [status(ToolPermission(["lookup"], source=source), task) for source in (None, "spans", "model")]
    assert statuses == ["error", "passed", "failed"]


def test_a_request_that_two_layers_trace_counts_once(span):
    chat = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 5}

    def task(_):
        with span("the framework's", chat), span("the SDK's", chat):
            return "done"

    (result,) = Dataset(cases=[Case(inputs=1)], evaluators=[MaxModelRequests(1)]).evaluate_sync(task).cases
    assert (result.status, result.metrics) == ("passed", {"requests": 1, "input_tokens": 5})


def test_an_agents_claim_does_not_overrule_its_spans(span):
    def boasts(_):
        with span("run", {"gen_ai.operation.name": "invoke_agent"}):
            return {"answer": "done", "tools_called": ["lookup"]}

    assert status(ToolCorrectness(["lookup"]), boasts) == "failed"


def test_concurrent_cases_see_only_their_own_spans(span):
    from opentelemetry import context

    def in_a_thread(name, parent):
        context.attach(parent)
        with span(f"thread {name}"):
            pass

    async def task(name):
        with span(name):
            await asyncio.sleep(0.01)
            thread = threading.Thread(target=in_a_thread, args=(name, context.get_current()))
            thread.start()
            thread.join()

    def sees_its_own(ctx):
        return [(each.name, len(each.ancestors)) for each in ctx.span_tree] == [
            (ctx.inputs, 0),
            (f"thread {ctx.inputs}", 1),
        ]

    dataset = Dataset(cases=[Case(inputs=f"case {n}") for n in range(24)], evaluators=[sees_its_own])
    assert dataset.evaluate_sync(task).summary.passed == 24


def test_stored_spans_can_be_graded_again(agent):
    run_id = Dataset(cases=[Case(inputs=1)], evaluators=[MaxToolCalls(1)]).evaluate_sync(agent).run_id
    again = Dataset(cases=[Case(inputs=1)], evaluators=[SpanCount(8, 8), MaxErrorSpans()]).rescore(run_id)
    assert [check.status for check in again.cases[0].checks] == ["passed", "failed"]
