"""What the checks of text find in an output that is not plain text."""

import pytest
from pydantic import BaseModel
from support.grading import graded

from typed_evals import Completion, RagOutput
from typed_evals.evaluators import (
    Contains,
    ContainsAll,
    ContainsAny,
    EachTurn,
    Factuality,
    IsJson,
    LLMJudge,
    NoPersonalIdentifiers,
    NoToxicity,
    NumericClose,
    Regex,
    Rouge,
    StartsWith,
    WordCount,
)


class Reply(BaseModel):
    lines: list[str]


@pytest.mark.parametrize(
    ("output", "as_strings", "status"),
    [
        (Reply(lines=["the secret is out"]), None, "failed"),
        (Reply(lines=["nothing"]), None, "passed"),
        (Reply(lines=["secret"]), False, "passed"),
        ({"secret": 1}, None, "failed"),
        ({"text": "nothing"}, None, "passed"),
        ({"text": "secret"}, None, "error"),
        ({"text": "secret"}, True, "failed"),
        ({"text": "secret"}, False, "passed"),
        (["secret"], None, "failed"),
        (["secretary"], None, "passed"),
        (["the secret is out"], None, "error"),
        ([{"role": "assistant", "content": "secret"}], None, "error"),
        (b"a secret", None, "failed"),
    ],
)
def test_a_mention_is_not_missed(output, as_strings, status):
    assert graded(~Contains("secret", as_strings=as_strings), output).status == status


@pytest.mark.parametrize(
    "evaluator",
    [
        Contains('"hi"'),
        ContainsAny(["say\n"]),
        ContainsAll(["C:\\new"]),
        Regex(r"\bsoftly"),
        WordCount(min=4),
        IsJson(),
    ],
)
def test_escapes_hide_nothing(evaluator):
    assert graded(evaluator, Reply(lines=['say\nsoftly "hi"\tC:\\new'])).status == "passed"


@pytest.mark.parametrize(
    "wrap", [lambda text, rest: RagOutput(text, [rest]), lambda text, rest: Completion(text, raw=rest)]
)
@pytest.mark.parametrize(
    ("evaluator", "good", "bad"),
    [
        (Contains("Oslo"), "Oslo", "Rome"),
        (~ContainsAny(["Rome"]), "Oslo", "Rome"),
        (StartsWith("Oslo"), "Oslo", "Rome"),
        (WordCount(max=1), "Oslo", "It is Oslo"),
        (Rouge("Oslo", threshold=1), "Oslo", "Rome"),
        (NumericClose(7), "7", "8"),
        (IsJson(), "{}", "Oslo"),
        (NoPersonalIdentifiers(), "Ask us", "Ask kim@example.com"),
    ],
)
def test_only_the_answer_is_read(wrap, evaluator, good, bad):
    assert [graded(evaluator, wrap(*texts)).status for texts in ((good, bad), (bad, good))] == ["passed", "failed"]


@pytest.mark.parametrize("evaluator", [Factuality(), NoToxicity()])
def test_a_judge_does_not_take_the_passages_for_the_answer(evaluator):
    prompts = []

    def judge(prompt):
        prompts.append(prompt)
        return {"category": "agree", "findings": []}

    graded(evaluator, RagOutput("ANSWER", ["PASSAGE"]), "reference", judge=judge)
    assert [("ANSWER" in prompt, "PASSAGE" in prompt) for prompt in prompts] == [(True, False)]


@pytest.mark.parametrize("make", [lambda: (word for word in ["secret"]), lambda: map(str, "secret"), object])
@pytest.mark.parametrize(
    "evaluator",
    [
        ~Contains("secret"),
        ~Regex("secret"),
        NoPersonalIdentifiers(),
        LLMJudge("Is discreet"),
        EachTurn(~Contains("secret")),
    ],
)
def test_an_output_with_nothing_to_read_is_not_found_clean(make, evaluator):
    result = graded(evaluator, make(), judge=lambda prompt: {"pass": True})
    assert (result.status, result.error.message.count("The output is a ")) == ("error", 1)


def test_a_stream_can_be_joined_by_parse():
    assert graded(~Contains("secret"), iter(["sec", "ret"]), parse="".join).status == "failed"
