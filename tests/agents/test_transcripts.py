"""The same two calls, the second of which fails, as each SDK and framework writes them."""

import json

import pytest
from support.model_server import Reply

from typed_evals import Case, Dataset, record_transcript
from typed_evals.evaluators import MaxModelRequests, MaxToolCalls, tool_calls_of

CITY, DAY = {"city": "Oslo"}, {"day": 2}
USER = {"role": "user", "content": "Weather?"}


def function(name, arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


SHAPES = {
    "openai chat": [
        USER,
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function("locate", CITY)}]},
        {"role": "tool", "tool_call_id": "1", "content": "59N"},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function("forecast", DAY)}]},
        {"role": "tool", "tool_call_id": "1", "content": "down", "status": "error"},
        {"role": "assistant", "content": "Unknown."},
    ],
    "openai responses": [
        USER,
        {"type": "reasoning", "id": "r", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
        {"type": "function_call", "id": "fc", "call_id": "1", **function("locate", CITY)},
        {"type": "function_call_output", "call_id": "1", "output": "59N"},
        {"type": "function_call", "call_id": "2", **function("forecast", DAY)},
        {"type": "function_call_output", "call_id": "2", "output": "down", "status": "failed"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Unknown."}]},
    ],
    "anthropic": [
        USER,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "locate", "input": CITY}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "59N"}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "2", "name": "forecast", "input": DAY}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "2", "content": "down", "is_error": True}]},
        {"role": "assistant", "content": "Unknown."},
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "locate", "args": CITY}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "locate", "response": {"output": "59N"}}}]},
        {"role": "model", "parts": [{"functionCall": {"name": "forecast", "args": DAY}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "forecast", "response": {"error": "down"}}}]},
        {"role": "model", "parts": [{"text": "Unknown."}]},
    ],
    "bedrock": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "locate", "input": CITY}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "59N"}]}}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "2", "name": "forecast", "input": DAY}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "2", "content": [], "status": "error"}}]},
        {"role": "assistant", "content": [{"text": "Unknown."}]},
    ],
    "langchain": {
        "messages": [
            {"type": "human", "content": "Weather?"},
            {
                "type": "ai",
                "content": [{"type": "tool_use", "id": "1", "name": "locate", "input": CITY}],
                "tool_calls": [{"name": "locate", "args": CITY, "id": "1", "type": "tool_call"}],
            },
            {"type": "tool", "content": "59N", "tool_call_id": "1", "status": "success"},
            {"type": "ai", "content": "", "tool_calls": [{"name": "forecast", "args": DAY, "id": "2"}]},
            {"type": "tool", "content": "down", "tool_call_id": "2", "status": "error"},
            {"type": "ai", "content": "Unknown.", "tool_calls": []},
        ]
    },
}
EXPECTED = [("locate", CITY, False), ("forecast", DAY, True)]


def graded(task, *evaluators):
    dataset = Dataset(cases=[Case(inputs="Weather?")], evaluators=evaluators)
    return dataset.evaluate_sync(task, store=False).cases[0]


def seen(task):
    calls = []
    result = graded(task, lambda ctx: calls.extend(tool_calls_of(ctx)) or True)
    assert result.status == "passed", result.error
    return [(call.name, call.arguments, call.failed) for call in calls]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "hand_over", [lambda each: each, json.dumps, record_transcript], ids=["returned", "as text", "recorded"]
)
def test_each_shape_gives_the_same_calls_and_requests(shape, hand_over):
    def task(_):
        return hand_over(SHAPES[shape])

    assert seen(task) == EXPECTED
    assert [check.status for check in graded(task, MaxModelRequests(3), MaxModelRequests(2)).checks] == [
        "passed",
        "failed",
    ]


def test_the_sdks_own_objects_are_read():
    chat = pytest.importorskip("openai.types.chat")
    anthropic = pytest.importorskip("anthropic.types")
    message = {**SHAPES["openai chat"][1], "content": None}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    reply = chat.ChatCompletion(id="1", object="chat.completion", created=1, model="m", choices=[choice])
    block = anthropic.ToolUseBlock(type="tool_use", id="1", name="locate", input=CITY)
    for output in (reply, reply.choices[0].message, [block]):
        assert seen(lambda _, output=output: output) == EXPECTED[:1]


@pytest.mark.parametrize(
    "output",
    [
        "no tools here",
        None,
        [],
        [{"name": "Ada", "input": 1}],
        {"role": "guest", "content": "x"},
        {"messages": ["hello"]},
        "[1",
    ],
)
def test_an_ordinary_answer_is_no_transcript(output):
    result = graded(lambda _: output, MaxToolCalls(0))
    assert (result.status, result.error.source) == ("error", "evaluator")


@pytest.mark.parametrize(
    "output",
    [
        [USER, {"role": "assistant", "content": [{"type": "invoke", "tool": "x"}]}, {"role": "tool", "content": "1"}],
        {"tool_calls": [{"what": "locate"}]},
    ],
)
def test_a_call_that_cannot_be_read_is_not_counted_as_none(output):
    assert graded(lambda _: output, MaxToolCalls(0)).status == "error"


@pytest.mark.parametrize(
    "task", [lambda _: record_transcript([]), lambda _: {"answer": 1, "tool_calls": []}, lambda _: [USER]]
)
def test_a_transcript_with_no_calls_is_a_measured_zero(task):
    assert graded(task, MaxToolCalls(0)).status == "passed"


def test_a_call_with_no_arguments_counts_among_others():
    assert [name for name, *_ in seen(lambda _: [{"name": "now"}, {"name": "locate", "args": CITY}])] == [
        "now",
        "locate",
    ]


def test_the_last_reply_does_not_hide_earlier_calls(server):
    server.script(Reply(tool_calls=[("locate", CITY)]), Reply(tool_calls=[("forecast", DAY)]))
    model = server.model()
    assert [name for name, *_ in seen(lambda text: [model.complete_sync(text) for _ in range(2)][-1])] == [
        "locate",
        "forecast",
    ]


@pytest.mark.parametrize("shape", ["openai chat", "openai responses", "anthropic", "gemini", "bedrock"])
def test_messages_may_be_recorded_one_at_a_time(shape):
    messages = [each for each in SHAPES[shape] if each.get("type") != "reasoning"]
    assert seen(lambda _: [record_transcript(each) for each in messages]) == EXPECTED


def test_only_pydantic_ais_output_tool_is_left_out():
    names = ["final_result", "final_result_Answer", "final_results"]
    parts = [{"part_kind": "tool-call", "tool_name": name, "args": {}} for name in names]
    as_bytes = json.dumps([{"kind": "response", "parts": parts}]).encode()
    assert seen(lambda _: as_bytes) == [("final_results", {}, False)]


def test_recordings_add_up_and_survive_the_store():
    def task(_):
        record_transcript(SHAPES["anthropic"][:3])
        record_transcript(SHAPES["anthropic"][3:])
        return "Unknown."

    assert seen(task) == EXPECTED
    run_id = Dataset(cases=[Case(inputs=1)]).evaluate_sync(task).run_id
    stricter = Dataset(cases=[Case(inputs=1)], evaluators=[MaxToolCalls(2), MaxToolCalls(1), MaxModelRequests(3)])
    assert [check.status for check in stricter.rescore(run_id).cases[0].checks] == ["passed", "failed", "passed"]
