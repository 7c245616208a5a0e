import enum
import json
import pickle
import re
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field
from support.model_server import Reply

from typed_evals import Budget, Case, Dataset, ProviderError, SetupError
from typed_evals.evaluators import (
    Criteria,
    Factuality,
    GEval,
    LLMJudge,
    PairwiseJudge,
    PairwiseVariants,
    Panel,
    SelectBest,
    StructuredJudge,
)

YES, NO, DOWN = {"pass": True}, {"pass": False}, ProviderError("down")


def outcomes(result):
    return {check.name: (check.status, check.score if check.label is None else check.label) for check in result.checks}


@pytest.mark.parametrize(
    ("reply", "threshold", "status", "score"),
    [
        (YES, None, "passed", 1),
        (NO, None, "failed", 0),
        (YES, 0.7, "passed", 1),
        ({"pass": True, "score": 0.4}, None, "passed", 0.4),
        ({"pass": True, "score": 0.4}, 0.7, "failed", 0.4),
        ({"pass": True, "score": 0.7}, 0.7, "passed", 0.7),
        ({"pass": False, "score": 0.9}, 0.7, "failed", 0.9),
        ({"score": 0.75}, 0.7, "passed", 0.75),
        ({"score": 0.75}, 0.8, "failed", 0.75),
        ({"score": 0}, 0, "passed", 0),
    ],
)
def test_pass_score_and_threshold(grade, scripted, reply, threshold, status, score):
    for evaluator in (LLMJudge("Is polite", threshold=threshold), LLMJudge("Is polite").using(threshold=threshold)):
        assert outcomes(grade(evaluator, judge=scripted(reply))) == {"LLMJudge": (status, score)}


@pytest.mark.parametrize(("reply", "status"), [({"score": 4}, "passed"), ({"score": 3}, "failed"), (YES, "error")])
def test_a_rubric_with_its_own_scale(grade, scripted, reply, status):
    assert grade(LLMJudge("Rate 1 to 5", threshold=4, own_scale=True), judge=scripted(reply)).status == status


def test_the_judge_sees_only_what_it_was_allowed(grade, scripted):
    judge, case = scripted(YES), {"inputs": "INPUT", "expected_output": {"text": "Привет"}}
    grade(LLMJudge("RUBRIC"), "OUTPUT", judge=judge, **case)
    both = LLMJudge("RUBRIC", include_input=True, include_expected_output=True)
    grade(both, "OUTPUT", judge=judge, **case)
    grade(both, "OUTPUT", judge=judge)
    words = ("RUBRIC", "OUTPUT", "INPUT", "Привет", "expected_output")
    assert [sum(word in prompt for word in words) for prompt in judge.prompts] == [2, 5, 2]


def test_score_and_assertion_are_reported_as_in_pydantic_evals(grade, scripted):
    judge = scripted({"pass": True, "score": 0.8})
    assert outcomes(grade(LLMJudge("r", score={}), judge=judge)) == {
        "LLMJudge_score": ("unchecked", 0.8),
        "LLMJudge_pass": ("passed", 0.8),
    }
    only_score = LLMJudge("r", score={"evaluation_name": "tone"}, assertion=False)
    assert outcomes(grade(only_score, judge=judge)) == {"tone": ("unchecked", 0.8)}


@pytest.mark.parametrize("model", ["openai:chat:gpt-4.1", "openai:responses:gpt-4.1", "anthropic:x", "google:gemini-x"])
def test_the_schema_is_enforced_with_the_reason_first(grade, server, model):
    result = grade(LLMJudge("Is polite"), judge=server.model(model))
    (request,) = server.requests
    assert list(request.schema["properties"]) == ["reason", "pass", "score"]
    assert "temperature" not in json.dumps(request.body)
    assert (result.status, result.usage.requests, result.judge_usage.input_tokens) == ("passed", 0, 10)


def test_an_endpoint_without_schemas_still_judges(grade, server):
    server.respond = lambda request: Reply("response_format is not supported", status=400) if request.schema else NO
    assert grade(LLMJudge("Is polite"), judge=server.model()).status == "failed"


def test_model_settings_are_sent_and_cannot_name_an_endpoint(grade, server):
    grade(LLMJudge("r", model_settings={"temperature": 0.2, "stop_sequences": ["END"]}), judge=server.model())
    assert (server.requests[0].body["temperature"], server.requests[0].body["stop"]) == (0.2, ["END"])
    with pytest.raises(SetupError, match="base_url"):
        grade(LLMJudge("r", model_settings={"base_url": server.url}), judge=server.model())


def test_own_model_then_the_runs_then_the_environments(grade, server, monkeypatch):
    for name, value in {**server.environment(), "TYPED_EVALS_JUDGE": "openai:chat:variable"}.items():
        monkeypatch.setenv(name, value)
    grade(LLMJudge("r", model="openai:chat:own"), judge="openai:chat:run")
    grade(LLMJudge("r"), judge="openai:chat:run")
    grade(LLMJudge("r"))
    assert [request.model for request in server.requests] == ["own", "run", "variable"]


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        (None, "TYPED_EVALS_JUDGE"),
        ("anthropic:x", "ANTHROPIC_API_KEY"),
        ("openai:embedding:x", "chat model"),
        (7, "int"),
    ],
)
def test_a_judge_that_could_not_answer_is_refused_before_any_task(grade, judge, message):
    called = []
    with pytest.raises(SetupError, match=message):
        grade(~Panel([LLMJudge("r")]), task=called.append, judge=judge)
    assert not called


def test_an_outage_survives_negation(grade, server):
    server.respond = Reply(status=500)
    result = grade(~LLMJudge("Is rude"), judge=server.model(retries=0))
    assert (result.status, result.error.source, result.output, len(server.requests)) == (
        "error",
        "evaluator",
        "an answer",
        1,
    )


def test_a_sync_function_that_calls_a_model_is_counted_once(grade, server):
    server.respond, model = YES, server.model()
    result = grade(LLMJudge("r"), judge=lambda prompt: model.complete_sync(prompt).text)
    assert (result.status, result.judge_usage.requests) == ("passed", 1)


def test_only_readable_replies_are_cached(server, tmp_path):
    dataset = Dataset(name="d", cases=[Case(inputs="x")], evaluators=[LLMJudge("r")])
    server.script("prose", "prose", YES)
    options = {"judge": server.model(), "cache": tmp_path / "cache", "progress": False}
    assert [dataset.evaluate_sync(str, **options).cases[0].status for _ in range(3)] == ["error", "passed", "passed"]
    assert len(server.requests) == 3


def test_a_second_asking_needs_budget_too(server):
    server.respond = "prose"
    dataset = Dataset(name="d", cases=[Case(inputs="x")], evaluators=[LLMJudge("r")])
    report = dataset.evaluate_sync(str, judge=server.model(), budget=Budget(calls=1), progress=False)
    assert (report.cases[0].status, len(server.requests)) == ("not_run", 1)


def test_a_budget_says_that_it_cannot_see_a_function(scripted):
    dataset = Dataset(name="d", cases=[Case(inputs="x")], evaluators=[LLMJudge("r")])
    report = dataset.evaluate_sync(str, judge=scripted(YES), budget=Budget(calls=5), progress=False)
    assert any("judge that is a function" in note for note in report.info.notes)


def test_judges_that_pydantic_evals_wrote_load_and_grade(server):
    theirs = pytest.importorskip("pydantic_evals")
    from pydantic_evals import evaluators

    judges = [
        evaluators.LLMJudge("Is polite"),
        evaluators.LLMJudge("Is brief", include_input=True, model_settings={"temperature": 0}, score={}),
        evaluators.StructuredJudge("Is it kind?"),
        evaluators.StructuredJudge({"safe": "Asks for no password"}, include_expected_output=True),
        evaluators.GEval("Coherent", ["Read it"], score_range=(0, 10), evaluation_name="coherence"),
    ]
    theirs.Dataset[str, str, None](
        name="d", cases=[theirs.Case(inputs="x", expected_output="x")], evaluators=judges
    ).to_file("d.yaml")
    dataset = Dataset.from_file("d.yaml")
    (result,) = dataset.evaluate_sync(str, judge=server.model(), progress=False).cases
    assert list(outcomes(result)) == [
        "LLMJudge",
        "LLMJudge_score",
        "LLMJudge_pass",
        "StructuredJudge",
        "safe",
        "coherence",
    ]
    assert result.status == "passed"
    dataset.to_file("again.yaml")
    assert Dataset.from_file("again.yaml").evaluators == dataset.evaluators


def test_a_judge_that_has_been_used_can_be_pickled(grade, server):
    evaluator = StructuredJudge({"polite": "Is polite"}, model=server.model())
    grade(evaluator)
    assert grade(pickle.loads(pickle.dumps(evaluator))).status == "passed"


def test_criteria_share_one_call(grade, scripted):
    evaluator = Criteria({"reason": "Gives one", "score": "Names the score"}, threshold=0.5)
    judge = scripted({"reason": {"pass": True, "score": 0.9}, "score": {"pass": True, "score": 0.1}})
    assert outcomes(grade(evaluator, judge=judge)) == {"reason": ("passed", 0.9), "score": ("failed", 0.1)}
    assert len(judge.prompts) == 1
    assert grade(evaluator, judge=scripted({"reason": YES})).status == "error"


class Tone(enum.Enum):
    WARM = "warm"
    CURT = "curt"


class Review(BaseModel):
    """A reply to a customer."""

    polite: bool = Field(description="Is it polite?")
    complete: float = Field(ge=0, le=1)
    tone: Tone
    refund: bool | None


@pytest.mark.parametrize("polite", [True, False])
def test_typed_questions(grade, scripted, polite):
    answers = {"polite": polite, "complete": 0.5, "tone": "curt", "refund": None}
    judge = scripted({name: {"answer": answer} for name, answer in answers.items()})
    assert outcomes(grade(StructuredJudge(Review), judge=judge)) == {
        "polite": ("passed" if polite else "failed", polite),
        "complete": ("unchecked", 0.5),
        "tone": ("unchecked", "curt"),
        "refund": ("skipped", None),
    }
    assert "A reply to a customer." in judge.prompts[0]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [(bool, True, "yes"), (Literal["a", "b"], "b", "c"), (Annotated[int, Field(gt=0, le=5)], 5, 0), (float, 1.5, True)],
)
def test_a_single_answer_must_be_of_its_type(grade, scripted, kind, good, bad):
    evaluator = StructuredJudge("Well?", kind, evaluation_name="q")
    assert outcomes(grade(evaluator, judge=scripted({"q": {"answer": good}})))["q"][1] == good
    assert grade(evaluator, judge=scripted({"q": {"answer": bad}})).status == "error"


@pytest.mark.parametrize(
    ("rating", "threshold", "outcome"),
    [(4, 0.7, ("passed", 0.75)), (1, 0.7, ("failed", 0)), (5, None, ("unchecked", 1)), (0.9, 0.7, ("error", None))],
)
def test_g_eval(grade, scripted, rating, threshold, outcome):
    judge = scripted({"score": rating})
    assert outcomes(grade(GEval("Coherent", ["Read it", "Weigh it"], threshold=threshold), judge=judge)) == {
        "GEval": outcome
    }
    assert "2. Weigh it" in judge.prompts[0]


@pytest.mark.parametrize(
    ("category", "scores", "status"),
    [
        ("agree", {}, "passed"),
        ("subset", {}, "passed"),
        ("disagree", {}, "failed"),
        ("subset", {"subset": 0}, "failed"),
    ],
)
def test_factuality(grade, scripted, category, scores, status):
    result = grade(Factuality(scores), judge=scripted({"category": category}), expected_output="Paris")
    assert outcomes(result) == {"Factuality": (status, category)}


@pytest.mark.parametrize("evaluator", [Factuality(), PairwiseJudge("Is clearer")])
def test_nothing_to_compare_with_is_no_pass(grade, scripted, evaluator):
    judge = scripted(YES)
    assert (grade(evaluator, judge=judge).status, judge.prompts) == ("unchecked", [])


@pytest.mark.parametrize(
    ("winners", "status", "label"),
    [
        (("first", "second"), "passed", "better"),
        (("tie", "tie"), "passed", "tie"),
        (("second", "first"), "failed", "worse"),
        (("first", "first"), "unchecked", "disagreement"),
        (("tie", "first"), "unchecked", "disagreement"),
        (("first", "tie"), "passed", "disagreement"),
    ],
)
def test_pairwise_tries_both_orders(grade, scripted, winners, status, label):
    judge = scripted(*({"winner": winner} for winner in winners))
    result = grade(PairwiseJudge("Is clearer"), "NEW", judge=judge, expected_output="OLD")
    assert outcomes(result) == {"PairwiseJudge": (status, label)}
    assert [prompt.index("NEW") < prompt.index("OLD") for prompt in judge.prompts] == [True, False]


def by_variant(evaluator, judge, *outputs):
    dataset = Dataset(name="d", cases=[Case(inputs="q")], evaluators=[evaluator])
    tasks = {output: lambda _, output=output: output for output in outputs}
    return {case.variant: case.status for case in dataset.evaluate_sync(tasks, judge=judge, progress=False).cases}


def test_variants_against_a_baseline():
    def prefers_good(prompt):
        first = min(("GOOD", "FAIR", "POOR"), key=lambda word: prompt.find(word) % len(prompt))
        best = next(word for word in ("GOOD", "FAIR", "POOR") if word in prompt)
        return {"winner": "first" if first == best else "second"}

    statuses = by_variant(PairwiseVariants("Is clearer", "FAIR"), prefers_good, "POOR", "FAIR", "GOOD")
    assert statuses == {"POOR": "failed", "FAIR": "unchecked", "GOOD": "passed"}
    with pytest.raises(SetupError, match="Did you mean 'FAIR'"):
        by_variant(PairwiseVariants("Is clearer", "FAIRR"), prefers_good, "POOR", "FAIR")


def test_no_variant_wins_against_a_baseline_that_crashed(scripted):
    dataset = Dataset(cases=[Case(inputs=0)], evaluators=[PairwiseVariants("Is clearer", "old")])
    report = dataset.evaluate_sync({"old": lambda n: 1 / n, "new": str}, judge=scripted("unused"), progress=False)
    assert [case.error.source for case in report.cases] == ["task", "evaluator"]


def test_select_best(scripted):
    evaluator = SelectBest("Is shortest")
    assert by_variant(evaluator, scripted({"best": 1}), "aa", "b") == {"aa": "failed", "b": "passed"}
    assert by_variant(evaluator, scripted({"best": 2}), "aa", "b") == {"aa": "error", "b": "error"}


@pytest.mark.parametrize("evaluator", [SelectBest("Is shortest"), PairwiseVariants("Is clearer", "only")])
def test_a_lone_variant_is_refused_before_its_task_is_called(evaluator, scripted):
    calls = []
    with pytest.raises(SetupError, match="has only one"):
        Dataset(cases=[Case(inputs="q")], evaluators=[evaluator]).evaluate_sync(
            {"only": calls.append}, judge=scripted()
        )
    assert not calls


@pytest.mark.parametrize(
    ("votes", "quorum", "status"),
    [
        ((YES, YES, NO), None, "passed"),
        ((YES, NO, NO), None, "failed"),
        ((YES, NO), None, "failed"),
        ((YES, YES, NO), 3, "failed"),
        ((YES, NO, NO), 1, "passed"),
        ((YES, NO, DOWN), None, "error"),
        ((YES, YES, DOWN), None, "error"),
        ((NO, NO, DOWN), None, "failed"),
    ],
)
def test_panel(grade, scripted, votes, quorum, status):
    result = grade(Panel.of(LLMJudge("Is polite"), [scripted(vote) for vote in votes], quorum=quorum))
    assert (result.status, len(result.checks[0].children)) == (status, len(votes))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LLMJudge(" "), "rubric"),
        (lambda: LLMJudge("r", threshold=7), "from 0 to 1"),
        (lambda: LLMJudge("r", assertion=False), "only a score"),
        (lambda: LLMJudge("r", score=True), "mapping"),
        (lambda: Criteria({}), "at least one"),
        (lambda: GEval("c", "a step"), "must be a list"),
        (lambda: GEval("c", score_range=(5, 1)), "score_range"),
        (lambda: GEval("c", threshold=4), "from 0 to 1"),
        (lambda: Factuality({"subsett": 0}), "Did you mean 'subset'"),
        (lambda: StructuredJudge({}), "questions"),
        (lambda: StructuredJudge("q", list[str]), "cannot be reported"),
        (lambda: StructuredJudge(str), "no fields"),
        (lambda: Panel([LLMJudge("r")], quorum=2), "quorum"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(SetupError, match=message):
        make()


@pytest.mark.parametrize(("judge", "consistent"), [("GPT-4", 95), ("ChatGPT", 71)])
def test_recorded_picks_give_llmbars_published_agreement_between_orders(shared, judge, consistent):
    rows = [json.loads(line) for line in (shared / "data/llmbar_natural.jsonl").read_text("utf-8").splitlines()]

    async def replay(prompt):
        number, first = re.search(r"pair (\d+), output (\d)", prompt).groups()
        winner = rows[int(number)]["judges"][judge]["winner" if first == "1" else "winner_when_swapped"]
        return {"winner": "first" if str(winner) == first else "second"}

    cases = [Case(inputs=n, expected_output=f"pair {n}, output 2") for n in range(len(rows))]
    dataset = Dataset(name="llmbar", cases=cases, evaluators=[PairwiseJudge("Follows the instruction")])
    summary = dataset.evaluate_sync(lambda n: f"pair {n}, output 1", judge=replay, progress=False).summary
    assert (summary.passed + summary.failed, summary.unchecked) == (consistent, 100 - consistent)


def test_a_panel_takes_functions_and_is_skipped_with_all_its_members(grade, scripted):
    assert grade(Panel([lambda ctx: True, lambda ctx: False, lambda ctx: True])).status == "passed"
    assert grade(Panel([Factuality(), Factuality()]), judge=scripted("unused")).checks[0].status == "skipped"


def test_a_judge_that_cannot_take_a_prompt_is_refused_before_the_task(grade):
    calls = []
    with pytest.raises(SetupError, match="the prompt alone"):
        grade(LLMJudge("Is polite."), task=calls.append, judge=lambda system, user: "")
    assert not calls


@pytest.mark.parametrize(("scale", "rating", "score"), [((0, 10), 7.5, 0.75), ((0, 1), 0.8, 0.8), ((0, 10), 0.8, None)])
def test_a_rating_may_be_a_fraction_unless_it_could_be_a_share(grade, scripted, scale, rating, score):
    assert grade(GEval("Coherent", score_range=scale), judge=scripted({"score": rating})).score == score


def test_the_cache_keeps_each_vote_of_one_model(server):
    server.script('{"pass": true}', '{"pass": false}', '{"pass": false}')
    dataset = Dataset(cases=[Case(inputs="q")], evaluators=[Panel([LLMJudge("Is polite.")] * 3)])
    for _ in range(2):
        report = dataset.evaluate_sync(str, judge=server.model(), cache="cache", progress=False)
        assert (report.cases[0].status, len(server.requests)) == ("failed", 3)


def test_a_comparison_of_variants_cannot_be_negated(scripted):
    with pytest.raises(SetupError, match="cannot be grouped"):
        by_variant(~SelectBest("Is shortest"), scripted({"best": 0}), "aa", "b")
