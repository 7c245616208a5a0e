import math
from dataclasses import dataclass

import pytest

from typed_evals import Case, Control, Dataset, EvaluationReport, SetupError
from typed_evals.evaluators import (
    MRR,
    NDCG,
    AnswerRelevance,
    ContextPrecision,
    ContextRecall,
    ContextRelevance,
    EmbeddingSimilarity,
    Faithfulness,
    NoHallucination,
    Passage,
    PrecisionAtK,
    RagOutput,
    RecallAtK,
    SummaryQuality,
    record_context,
)

ANSWER = RagOutput("ANSWER", [Passage("FIRST", "a"), "SECOND"])


def labelled(noun, *verdicts):
    return {f"{noun}s": [{noun: f"{noun} {n}", "verdict": verdict} for n, verdict in enumerate(verdicts)]}


def keyed(noun, quality, *answers):
    return {f"{noun}_{n}": {quality: answer} for n, answer in enumerate(answers, 1)}


@pytest.mark.parametrize(
    ("evaluator", "reply", "status", "score"),
    [
        (Faithfulness(), labelled("claim", "supported", "supported"), "passed", 1),
        (Faithfulness(), labelled("claim", "supported", "unsupported"), "failed", 0.5),
        (Faithfulness(threshold=0.5), labelled("claim", "supported", "contradicted"), "passed", 0.5),
        (Faithfulness(threshold=None), labelled("claim", "contradicted"), "unchecked", 0),
        (Faithfulness(), labelled("claim"), "unchecked", None),
        (Faithfulness(), labelled("claim", "supported", "maybe"), "error", None),
        (Faithfulness(), {"claims": [{"claim": "x"}]}, "error", None),
        (NoHallucination(), labelled("claim", "supported", "common knowledge"), "passed", 1),
        (NoHallucination(), labelled("claim", "supported", "invented"), "failed", 0.5),
        (NoHallucination(), labelled("claim"), "passed", 1),
        (AnswerRelevance(), labelled("statement", "relevant"), "passed", 1),
        (AnswerRelevance(), labelled("statement", "relevant", "irrelevant"), "failed", 0.5),
        (AnswerRelevance(), labelled("statement"), "error", None),
        (ContextRelevance(), labelled("statement", "relevant", "irrelevant"), "passed", 0.5),
        (ContextRelevance(), labelled("statement", "irrelevant"), "failed", 0),
        (ContextRecall(), labelled("claim", "supported"), "passed", 1),
        (ContextRecall(), labelled("claim", "supported", "unsupported"), "failed", 0.5),
        (ContextRecall(), labelled("claim"), "error", None),
        (ContextPrecision(), keyed("passage", "useful", True, False), "passed", 1),
        (ContextPrecision(), keyed("passage", "useful", False, True), "failed", 0.5),
        (ContextPrecision(), keyed("passage", "useful", False, False), "failed", 0),
        (ContextPrecision(), keyed("passage", "useful", True), "error", None),
    ],
)
def test_scores_are_counted_from_the_judges_labels(grade, scripted, evaluator, reply, status, score):
    judge = scripted(reply)
    result = grade(evaluator, ANSWER, judge=judge, expected_output="REFERENCE")
    assert (result.status, result.score, len(judge.prompts)) == (status, score, 2 if status == "error" else 1)


@pytest.mark.parametrize(
    ("evaluator", "seen"),
    [
        (Faithfulness(), "QUESTION ANSWER FIRST SECOND"),
        (NoHallucination(), "QUESTION ANSWER FIRST SECOND"),
        (AnswerRelevance(), "QUESTION ANSWER"),
        (ContextRelevance(), "QUESTION FIRST SECOND"),
        (ContextRecall(), "QUESTION FIRST SECOND REFERENCE"),
        (ContextPrecision(), "QUESTION FIRST SECOND REFERENCE"),
    ],
)
def test_each_judge_sees_its_own_parts_and_can_have_its_schema_enforced(grade, server, evaluator, seen):
    inputs = {"question": "QUESTION", "user": "OTHER"}
    result = grade(evaluator, ANSWER, judge=server.model(), inputs=inputs, expected_output="REFERENCE")
    (request,) = server.requests
    words = ("QUESTION", "ANSWER", "FIRST", "SECOND", "REFERENCE", "OTHER")
    assert " ".join(word for word in words if word in request.prompt) == seen
    assert request.body["response_format"]["json_schema"]["strict"]
    assert result.error is None


def test_a_failure_names_the_claim_and_survives_saving(scripted, tmp_path):
    judge = scripted({"claims": [{"claim": "It is free", "reason": "It costs $5", "verdict": "contradicted"}]})
    dataset = Dataset(name="d", cases=[Case(inputs="q")], evaluators=[Faithfulness()])
    dataset.evaluate_sync(lambda _: ANSWER, judge=judge, progress=False).save(tmp_path / "report.json")
    loaded = EvaluationReport.load(tmp_path / "report.json")
    (check,) = loaded.cases[0].checks
    assert '"It is free" is contradicted (It costs $5)' in check.reason
    assert check.details["items"] == [{"text": "It is free", "verdict": "contradicted", "reason": "It costs $5"}]


@dataclass
class Document:
    page_content: str


def records(_):
    record_context(Document(text) for text in ["FOUND"])
    record_context(["LATER"])
    return "ANSWER"


@pytest.mark.parametrize(
    ("evaluator", "case"),
    [
        (Faithfulness(), {"task": records, "inputs": {"context": "STALE"}}),
        (Faithfulness(), {"output": {"answer": "ANSWER", "context": ["FOUND"]}}),
        (Faithfulness(), {"output": "ANSWER", "inputs": {"question": "q", "context": "FOUND"}}),
        (Faithfulness(), {"output": "ANSWER", "metadata": {"retrieval_context": ["FOUND"]}}),
        (Faithfulness(answer="output.text", context="output.a.b"), {"output": {"text": "ANSWER", "a": {"b": "FOUND"}}}),
        (Faithfulness(context=lambda ctx: [ctx.inputs.upper()]), {"output": "ANSWER", "inputs": "found"}),
    ],
)
def test_ways_to_hand_over_the_context(grade, scripted, evaluator, case):
    judge = scripted(labelled("claim", "supported"))
    assert grade(evaluator, judge=judge, **case).status == "passed"
    assert "\nFOUND\n</passage_1" in judge.prompts[0]
    assert "\nANSWER\n</answer" in judge.prompts[0]


@pytest.mark.parametrize(
    ("evaluator", "output", "status"),
    [
        (Faithfulness(), "no context", "error"),
        (Faithfulness(context="output.typo"), ANSWER, "error"),
        (Faithfulness(context="output.__class__"), ANSWER, "error"),
        (RecallAtK(), "no context", "error"),
        (Faithfulness(), RagOutput(" ", ["x"]), "failed"),
        (NoHallucination(), RagOutput("", ["x"]), "failed"),
        (AnswerRelevance(), None, "failed"),
        (SummaryQuality(), "", "failed"),
        (ContextRecall(), RagOutput("a", []), "failed"),
        (ContextPrecision(), RagOutput("a", []), "failed"),
        (ContextRelevance(), RagOutput("a", []), "failed"),
    ],
)
def test_having_nothing_to_look_at_is_no_pass_and_costs_no_call(grade, scripted, evaluator, output, status):
    judge = scripted("unused")
    assert (grade(evaluator, output, judge=judge, expected_output="x").status, judge.prompts) == (status, [])


def test_a_context_given_in_place_of_a_path_is_refused():
    with pytest.raises(SetupError, match="where to find"):
        Faithfulness(context="Paris is in France.")


@pytest.mark.parametrize(
    ("covered", "claims", "status", "score"),
    [
        ((True, True), ["supported"], "passed", 1),
        ((True, False), ["supported"], "failed", 0.5),
        ((True, True), ["supported"] * 9 + ["unsupported"], "failed", 0.9),
    ],
)
def test_summary_quality(grade, scripted, covered, claims, status, score):
    replies = keyed("point", "covered", *covered), labelled("claim", *claims)
    judge = scripted({"points": [{"point": "one"}, {"point": "two"}]}, *replies)
    result = grade(SummaryQuality(), "SUMMARY", judge=judge)
    assert (result.status, result.score, "SUMMARY" in judge.prompts[0]) == (status, score, False)
    assert grade(SummaryQuality(key_points=["one", "two"]), judge=scripted(*replies)).score == score


@pytest.mark.parametrize(
    ("evaluator", "ranking", "relevant", "score"),
    [
        (RecallAtK(2), ["x", "a", "b"], ["a", "b"], 0.5),
        (RecallAtK(), ["a", "a"], ["a", "b"], 0.5),
        (RecallAtK(), [1, 2], {"1", "2"}, 1),
        (RecallAtK(), [], ["a"], 0),
        (RecallAtK(), [{"id": 0, "score": 0.3}], {0: 1, 1: 0}, 1),
        (PrecisionAtK(4), ["a", "x"], ["a"], 0.25),
        (PrecisionAtK(), ["a", "a"], ["a"], 0.5),
        (MRR(), ["x", "y", "a"], ["a"], 1 / 3),
        (MRR(2), ["x", "y", "a"], ["a"], 0),
        (NDCG(), ["x", "a"], ["a"], 1 / math.log2(3)),
        (NDCG(1), ["a"], ["a", "b"], 1),
        (NDCG(), ["a", "a"], ["a"], 1),
        # DCG 3 + 2/log2(3) + 3/2 + 1/log2(6) + 2/log2(7) = 6.861, of an ideal 8.740.
        (NDCG(6), list("abcdef"), dict(zip("abcdefgh", (3, 2, 3, 0, 1, 2, 3, 2), strict=True)), 0.785),
    ],
)
def test_rankings(grade, evaluator, ranking, relevant, score):
    result = grade(evaluator, ranking, expected_output=relevant)
    assert (result.status, result.score) == ("unchecked", pytest.approx(score, abs=1e-4))


@pytest.mark.parametrize("kind", [RecallAtK, PrecisionAtK, MRR, NDCG])
def test_a_ranking_with_a_threshold_is_a_verdict(grade, kind):
    statuses = [grade(kind(1, threshold=1), ANSWER, metadata={"relevant": ids}).status for ids in (["a"], ["z"], [])]
    assert statuses == ["passed", "failed", "unchecked"]


def test_an_expected_answer_is_not_taken_for_a_document(grade):
    assert "no list of documents" in grade(RecallAtK(), ANSWER, expected_output="Paris").error.message


VECTORS = {"east": [2, 0], "north": [0, 1], "near": [4, 3], "zero": [0, 0], "short": [1], "nan": [math.nan, 1]}


def embed(texts):
    return [VECTORS[text] for text in texts]


@pytest.mark.parametrize(
    ("value", "settings", "status", "score"),
    [
        ("near", {}, "passed", 0.8),
        ("north", {}, "failed", 0),
        (["north", "near"], {"threshold": 0.8}, "passed", 0.8),
        ("near", {"metric": "dot", "threshold": 9}, "failed", 8),
        ("zero", {"metric": "euclidean", "threshold": 2}, "passed", 1 / 3),
        ("zero", {"metric": "euclidean", "threshold": 1.9}, "failed", 1 / 3),
        ("zero", {}, "error", None),
        ("short", {}, "error", None),
        ("nan", {}, "error", None),
        (None, {}, "unchecked", None),
    ],
)
def test_embedding_similarity(grade, value, settings, status, score):
    result = grade(EmbeddingSimilarity(value, model=embed, **settings), "east")
    assert (result.status, result.score) == (status, score)


def test_embeddings_come_from_a_model_in_one_request(grade, server):
    evaluator = EmbeddingSimilarity(model=server.model("openai:embedding:text-embedding-3-small"))
    statuses = [
        grade(evaluator, said, expected_output="red fox runs").status for said in ("runs red fox", "a blue sky")
    ]
    assert (statuses, len(server.requests)) == (["passed", "failed"], 2)
    with pytest.raises(SetupError, match="TYPED_EVALS_EMBEDDER"):
        grade(EmbeddingSimilarity())
    with pytest.raises(SetupError, match="makes no embeddings"):
        grade(EmbeddingSimilarity(model=server.model()))


@pytest.mark.parametrize("task", [records, lambda _: RagOutput("ANSWER", [Passage("FOUND", 1)])])
def test_a_saved_report_keeps_the_context_for_grading_again(scripted, tmp_path, task):
    cases, judge = [Case(name="a", inputs="q")], scripted(labelled("claim", "unsupported"))
    Dataset(name="d", cases=cases).evaluate_sync(task, progress=False).save(tmp_path / "report.json")
    loaded = EvaluationReport.load(tmp_path / "report.json")
    dataset = Dataset[str, str | RagOutput](name="d", cases=cases, evaluators=[Faithfulness()])
    assert dataset.rescore(loaded, judge=judge).summary.failed == 1
    assert "\nFOUND\n</passage_1" in judge.prompts[0]


def test_controls_can_carry_a_context():
    controls = [Control(output=RagOutput("x", [found]), passes=found == "a") for found in "ab"]
    case = Case(inputs="q", metadata={"relevant": ["a"]}, controls=controls)
    assert Dataset(name="d", cases=[case], evaluators=[RecallAtK(threshold=1)]).check_controls().ok
    assert not Dataset(name="d", cases=[case], evaluators=[RecallAtK(threshold=0)]).check_controls().ok


class PlainDocument:
    def __init__(self, name):
        self.page_content, self.metadata = f"Text of {name}", {"id": name}


@pytest.mark.parametrize(
    "task",
    [
        lambda _: [("b", 0.9), ("a", 0.1)],
        lambda _: [{"doc_id": "b"}, {"doc_id": "a"}],
        lambda _: [(PlainDocument("b"), 0.9), (PlainDocument("a"), 0.1)],
        lambda _: RagOutput("answer", iter("ba")),
        lambda _: {"context": {"b": 1, "a": 2}.keys()},
        lambda _: [record_context(Passage("x", "b")), record_context({"text": "y", "id": "a"})],
    ],
)
@pytest.mark.parametrize("relevant", [["a"], '["a"]'])
def test_rankings_as_retrievers_give_them(grade, task, relevant):
    assert grade(MRR(), task=task, metadata={"relevant": relevant}).score == 0.5


@pytest.mark.parametrize("context", [{"a": "text"}, {"a", "b"}, [{"key": "a"}], [["a", "b"]], iter("a")])
def test_what_is_no_ranking_is_an_error_and_no_miss(grade, context):
    assert grade(MRR(threshold=1), {"context": context}, metadata={"relevant": ["a"]}).status == "error"


def test_null_names_no_relevant_document(grade):
    assert grade(MRR(threshold=1), ["a"], metadata={"relevant": None}).checks[0].status == "skipped"


def test_the_judge_sees_the_text_of_a_plain_object(grade, scripted):
    judge = scripted(labelled("claim", "supported"))
    assert grade(Faithfulness(), RagOutput("answer", [PlainDocument("a")]), judge=judge).status == "passed"
    assert "Text of a" in judge.prompts[0]
