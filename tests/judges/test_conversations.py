import re

import pytest

from typed_evals import Dataset, SetupError
from typed_evals.evaluators import (
    Contains,
    ConversationCompleteness,
    EachTurn,
    EqualsExpected,
    KnowledgeRetention,
    LLMJudge,
    Panel,
    RagOutput,
    RecallAtK,
    RoleAdherence,
    Turn,
    TurnRelevance,
    converse,
    record_context,
)


def shout(messages):
    return {"role": "assistant", "content": messages[-1]["content"].upper()}


def blocks(prompt):
    return re.findall(r"<(\w+)-\w+>\n(.*?)\n</\1-", prompt, re.DOTALL)


def test_a_script_is_played_with_its_history(grade, server):
    script = [Turn("system", "Be brief"), "I am Ann", {"role": "assistant", "content": "Hello"}, "One", "Two"]
    server.script("1", "2")
    result = grade(EachTurn(EqualsExpected()), task=converse(server.model()), inputs=script, expected_output=["1", "2"])
    assert [text for _, text in server.requests[1].messages] == ["Be brief", "I am Ann", "Hello", "One", "1", "Two"]
    assert (result.status, result.usage.requests, len(result.checks[0].children)) == ("passed", 2, 2)


@pytest.mark.parametrize(
    ("evaluator", "expected", "status"),
    [
        (EachTurn(Contains("A")), None, "failed"),
        (EachTurn(Contains("A"), threshold=0.5), None, "passed"),
        (EachTurn(Contains("A"), replies=[0]), None, "passed"),
        (EachTurn(Contains("A"), replies=[-1]), None, "failed"),
        (EachTurn(Contains("A"), replies=[2]), None, "failed"),
        (EachTurn(lambda ctx: ctx.output == ctx.inputs.upper()), None, "passed"),
        (EachTurn(lambda ctx: len(ctx.inputs) == 3, replies=[1], with_history=True), None, "passed"),
        (EachTurn(lambda ctx: 1 / 0, threshold=0), None, "error"),
        (EachTurn(EqualsExpected()), [None, "B"], "passed"),
        (EachTurn(EqualsExpected()), "B", "passed"),
        (EachTurn(EqualsExpected()), ["B", "B"], "failed"),
        (EachTurn(EqualsExpected()), ["A"], "error"),
    ],
)
def test_each_turn(grade, evaluator, expected, status):
    assert grade(evaluator, task=converse(shout), inputs=["a", "b"], expected_output=expected).status == status


def test_each_reply_keeps_its_own_context(grade):
    async def chat(messages):
        if messages[-1]["content"] == "returned":
            return RagOutput("reply", ["a"])
        if messages[-1]["content"] == "recorded":
            record_context(["b"])
        return "reply"

    evaluator = EachTurn(RecallAtK(threshold=1))
    result = grade(
        evaluator, task=converse(chat), inputs=["returned", "recorded", "none"], metadata={"relevant": ["a"]}
    )
    assert [child.status for child in result.checks[0].children] == ["passed", "failed", "error"]


@pytest.mark.parametrize("inputs", [[], [1], [Turn("assistant", "Hello")], {"question": "x"}])
def test_inputs_that_are_no_script_are_an_error(grade, inputs):
    assert "list of messages" in grade(EachTurn(Contains("A")), task=converse(shout), inputs=inputs).error.message


@pytest.mark.parametrize(
    ("evaluator", "quality"),
    [(TurnRelevance(), "relevant"), (KnowledgeRetention(), "mindful"), (RoleAdherence("A pirate"), "in character")],
)
@pytest.mark.parametrize(
    ("answers", "status", "score"),
    [((True, True), "passed", 1), ((True, False), "failed", 0.5), ((True,), "error", None)],
)
def test_every_reply_is_judged(grade, scripted, evaluator, quality, answers, status, score):
    judge = scripted({f"reply_{n}": {quality: answer} for n, answer in enumerate(answers, 1)})
    result = grade(evaluator, task=converse(shout), inputs=["a", "b"], judge=judge)
    assert (result.status, result.score) == (status, score)
    assert [text for _, text in blocks(judge.prompts[0])] == ["a", "A", "b", "B"]


@pytest.mark.parametrize(("verdicts", "status"), [(["met"], "passed"), (["met", "unmet"], "failed"), ([], "unchecked")])
def test_completeness(grade, scripted, verdicts, status):
    judge = scripted({"goals": [{"goal": "a refund", "verdict": verdict} for verdict in verdicts]})
    assert grade(ConversationCompleteness(), judge=judge).status == status


@pytest.mark.parametrize("replies", [["", ""], ["Hello", " "]])
def test_an_empty_reply_fails_whatever_the_judge_says(grade, server, replies):
    turns = [turn for reply in replies for turn in (Turn("user", "Hi"), Turn("assistant", reply))]
    assert grade(TurnRelevance(), turns, judge=server.model()).status == "failed"


def test_one_reply_to_a_history_is_the_only_one_graded(grade, server):
    history = [
        {"role": "user", "content": "a"},
        {"role": "assistant", "content": "b"},
        {"role": "user", "content": "c"},
    ]
    grade(TurnRelevance(), "d", inputs=history, judge=server.model())
    assert list(server.requests[0].schema["properties"]) == ["reply_1"]
    assert blocks(server.requests[0].prompt)[1::2] == [("assistant_message_2", "b"), ("reply_1", "d")]


def test_tool_traffic_in_a_transcript_is_no_reply(grade):
    transcript = [
        {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "weather"}}]},
        {"role": "tool", "content": "20"},
        {"role": "assistant", "content": [{"type": "tool_use", "name": "convert", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "content": "68"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "Warm"}]},
    ]
    (check,) = grade(EachTurn(lambda ctx: f"{ctx.inputs} {ctx.output}"), transcript).checks
    assert [child.label for child in check.children] == ["Weather? Warm"]


@pytest.mark.parametrize(
    "output",
    [
        ["A", "B"],
        [{"role": "assistant", "content": "A"}, {"role": "assistant", "content": "B"}],
        [("human", "a"), ("ai", "A"), ("user", "b"), ("assistant", "B")],
        [Turn("User", "a"), Turn("Assistant", "A"), Turn("USER", "b"), Turn("ASSISTANT", "B")],
    ],
)
def test_each_reply_follows_the_message_that_it_answers(grade, scripted, output):
    judge = scripted({"reply_1": {"relevant": True}, "reply_2": {"relevant": False}})
    assert grade(TurnRelevance(), output, inputs=["a", "b"], judge=judge).score == 0.5
    assert [text for _, text in blocks(judge.prompts[0])] == ["a", "A", "b", "B"]


@pytest.mark.parametrize(
    ("output", "status"), [([], "failed"), (["A"], "error"), ([Turn("user", "a"), Turn("bot", "A")], "error")]
)
def test_replies_that_cannot_be_placed(grade, output, status):
    assert grade(EachTurn(Contains("A")), output, inputs=["a", "b"]).status == status


@pytest.mark.parametrize("replies", [-1, [], ["last"]])
def test_replies_must_be_indexes(replies):
    with pytest.raises(SetupError, match="list of indexes"):
        EachTurn(Contains("A"), replies=replies)


@pytest.mark.parametrize("path", ["dataset.yaml", "dataset.json"])
def test_a_panel_for_each_turn_survives_a_file(path):
    panel = Panel.of(LLMJudge("Is polite.", threshold=0.5), ["openai:chat:a", "openai:chat:b"], quorum=1)
    evaluators = [panel, EachTurn(panel.using(name="manners"), replies=[-1]), EachTurn(~Contains("x"), threshold=0.5)]
    Dataset(name="nested", cases=[], evaluators=evaluators).to_file(path)
    assert list(Dataset.from_file(path).evaluators) == evaluators
