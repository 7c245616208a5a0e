import datetime
import itertools
import math
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support.model_server import Reply
from support.outcomes import QUIET, run, run_scores, run_table, run_variants

from typed_evals import Case, CaseResult, Dataset, EvaluationReport, SetupError
from typed_evals.core.records import RunInfo
from typed_evals.evaluators import Contains, EqualsExpected, LLMJudge


def assert_consistent(change):
    low, high = change.interval
    assert low - 1e-12 <= change.delta <= high + 1e-12
    assert change.verdict == ("better" if low > 0 else "worse" if high < 0 else "inconclusive")
    assert (change.p_value < 0.05) == (change.verdict != "inconclusive")


def stored(outcomes):
    """A report made without running, where thousands are needed."""
    status = {"P": "passed", "F": "failed", "E": "error"}
    results = [
        CaseResult(f"c{number}", "task", repeat, status[letter], score={"P": 0.9, "F": 0.2}.get(letter))
        for number, letters in enumerate(outcomes)
        for repeat, letter in enumerate(letters)
    ]
    return EvaluationReport(RunInfo("id", "run", "cases", ("task",), "", planned=len(results), finished=True), results)


def test_verdict_interval_and_p_value_agree_on_every_small_table():
    verdicts = set()
    for both, improved, regressed, neither in itertools.product((0, 1, 40), range(13), range(13), (0, 1, 9)):
        if improved + regressed:
            after = stored("P" * (both + improved) + "F" * (regressed + neither))
            comparison = after.compare(stored("P" * both + "F" * improved + "P" * regressed + "F" * neither))
            assert_consistent(comparison)
            verdicts.add(comparison.verdict)
    assert len(verdicts) == 3


_REPEATS = st.text("PFE", min_size=1, max_size=4)


@given(st.lists(st.tuples(_REPEATS, _REPEATS, st.integers(1, 30)), min_size=1, max_size=6))
def test_they_agree_with_repeats_and_outages_too(kinds):
    before, after = ([kind[side] for kind in kinds for _ in range(kind[2])] for side in (0, 1))
    comparison = stored(after).compare(stored(before))
    for change in filter(None, (comparison.pass_rate, comparison.score)):
        assert_consistent(change)
    assert str(comparison).startswith(f"task against the baseline: {comparison.verdict}")


def test_cases_pair_by_name_and_not_by_place():
    comparison = run({"c": "P", "a": "F"}).compare(run({"a": "P", "b": "P"}))
    assert (comparison.regressed, comparison.removed, comparison.added) == (["a"], ["b"], ["c"])
    assert (comparison.paired, comparison.delta) == (1, -1)


def echo(cases, task=lambda inputs: inputs, evaluators=None):
    return Dataset(cases=cases, evaluators=evaluators or [EqualsExpected()]).evaluate_sync(task, **QUIET)


@pytest.mark.parametrize(("inputs", "expected"), [(2, 1), (1, 2), (True, 1), (1, None)])
def test_an_edited_case_is_listed_and_not_compared(inputs, expected):
    baseline = echo([Case(name="a", inputs=1, expected_output=1)])
    comparison = echo([Case(name="a", inputs=inputs, expected_output=expected)]).compare(baseline)
    assert (comparison.edited, comparison.regressed, comparison.added, comparison.removed) == (["a"], [], [], [])
    assert (comparison.verdict, comparison.delta, comparison.interval) == ("inconclusive", None, (-1, 1))


def test_another_spelling_of_the_same_json_is_no_edit():
    baseline = echo([Case(name="a", inputs={"x": (1, 2.0)}, expected_output={"x": [1.0, 2]})])
    report = echo([Case(name="a", inputs={"x": [1, 2]}, expected_output={"x": [1, 2]})], lambda inputs: None)
    assert report.compare(baseline).regressed == ["a"]


def test_unnamed_cases_are_followed_past_an_insertion():
    def cases(words):
        return [Case(inputs=word, expected_output=word) for word in words]

    comparison = echo(cases("aXbc"), lambda word: word.replace("c", "?")).compare(echo(cases("abc")))
    assert (comparison.added, comparison.regressed, comparison.paired) == (["Case 2"], ["Case 4"], 3)
    assert comparison.edited == comparison.removed == []


@dataclass
class Question:
    text: str
    asked: datetime.date
    tags: tuple[str, ...]


def test_a_saved_case_is_not_taken_for_an_edited_one(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "canary-0123456789")

    def report():
        values = [Question("Привет", datetime.date(2024, 1, 2), ("a",)), object(), {1: math.nan}, "canary-0123456789"]
        return echo([Case(inputs=value, expected_output=1) for value in values], lambda inputs: 1)

    first = report()
    first.save("baseline.json")
    comparison = report().compare("baseline.json")
    assert (comparison.edited, comparison.paired) == ([], 4)


def test_an_outage_on_failing_cases_is_no_improvement():
    comparison = run("P" * 10 + "E" * 10).compare(run("P" * 10 + "F" * 10))
    assert (comparison.verdict, comparison.delta, comparison.improved) == ("inconclusive", 0, [])
    assert len(comparison.ungraded) == 10


def test_nor_is_an_outage_in_the_baseline():
    comparison = run("P" * 20).compare(run("P" * 10 + "E" * 10))
    assert (comparison.verdict, comparison.improved, len(comparison.ungraded)) == ("inconclusive", [], 10)


def test_better_is_withheld_while_ungraded_cases_could_undo_it():
    baseline = run("F" * 10 + "P" * 10)
    hidden = run("P" * 10 + "E" * 10).compare(baseline)
    assert (hidden.verdict, hidden.withheld, hidden.scores["verdict"].verdict) == ("inconclusive", True, "inconclusive")
    assert_consistent(hidden)
    assert "could undo that" in str(hidden)
    assert run("P" * 19 + "E").compare(baseline).verdict == "better"


def test_the_cases_that_a_killed_run_never_wrote_are_ungraded():
    whole = run("P" * 20)
    killed = EvaluationReport(replace(whole.info, finished=False), whole.cases[:10])
    comparison = killed.compare(run("F" * 10 + "P" * 10))
    assert (comparison.verdict, comparison.removed, len(comparison.ungraded)) == ("inconclusive", [], 10)


def test_repeats_do_not_pose_as_cases():
    comparison = run(["F" * 20] * 3).compare(run(["P" * 20] * 3))
    assert (comparison.verdict, comparison.p_value, comparison.delta) == ("inconclusive", pytest.approx(0.25), -1)


def test_more_repeats_than_the_baseline_had_are_no_regression():
    assert run(["P" * 9 + "F"] * 12).compare(run("P" * 12)).verdict == "inconclusive"
    assert run(["P" * 3 + "F" * 7] * 12).compare(run("P" * 12)).verdict == "worse"


def test_cases_that_share_a_key_do_not_either():
    def on_two_documents(letters):
        return run(letters, metadata=lambda name: {"doc": int(name[1:]) % 2})

    report, baseline = on_two_documents("F" * 20), on_two_documents("P" * 20)
    assert report.compare(baseline).verdict == "worse"
    assert report.compare(baseline, cluster_by="doc").p_value == pytest.approx(0.5)
    with pytest.raises(SetupError, match="Did you mean 'doc'"):
        report.compare(baseline, cluster_by="docs")


def test_the_number_of_cases_that_would_settle_it_does():
    report, baseline = run_table(14, 2, 4, 0)
    comparison = report.compare(baseline)
    assert (comparison.verdict, comparison.cases_needed) == ("inconclusive", 228)
    assert "About 230 cases would show a change of 10 points" in str(comparison)
    report, baseline = run_table(14 * 12, 2 * 12, 4 * 12, 0)
    assert (report.compare(baseline).verdict, report.compare(baseline).cases_needed) == ("worse", None)


def test_identical_runs_leave_room_for_a_change():
    for outcomes in ("PPF", ["PP", "PP", "FF"]):
        comparison = run(outcomes).compare(run(outcomes))
        assert (comparison.delta, comparison.p_value) == (0, 1)
        assert comparison.interval[0] < -0.3 < 0.3 < comparison.interval[1]
        assert comparison.cases_needed > 100


def test_each_score_gets_a_verdict_where_there_is_no_pass_rate():
    before = [0.5 + number / 100 for number in range(12)]
    comparison = run_scores([score - 0.05 for score in before]).compare(run_scores(before))
    change = comparison.scores["quality"]
    assert (comparison.pass_rate, change.verdict, change.delta) == (None, "worse", pytest.approx(-0.05))
    assert_consistent(change)


def test_rounding_is_no_change():
    assert run_scores([0.1 + 0.2] * 30).compare(run_scores([0.3] * 30)).scores["quality"].verdict == "inconclusive"


def test_changed_evaluators_are_named():
    cases = [Case(inputs="ab", expected_output="ab")]
    baseline = echo(cases, evaluators=[Contains("a"), EqualsExpected()])
    assert echo(cases, evaluators=[Contains("a"), EqualsExpected()]).compare(baseline).notes == ()
    (note,) = echo(cases, evaluators=[Contains("b")]).compare(baseline).notes
    assert "removed EqualsExpected; changed Contains" in note


def test_a_changed_judge_is_named_by_the_model_that_answered(server):
    def judged_by(model, **settings):
        server.respond = lambda request: Reply('{"reason": "so", "pass": true, "score": 1}', model=model)
        dataset = Dataset(cases=[Case(inputs="a")], evaluators=[LLMJudge("It is polite")])
        return dataset.evaluate_sync(str, judge=server.model(**settings), **QUIET)

    assert judged_by("march").compare(judged_by("march")).notes == ()
    assert "march in the baseline, june now" in str(judged_by("june").compare(judged_by("march")))
    assert "its settings" in str(judged_by("march", temperature=1).compare(judged_by("march")))


def test_variants_are_corrected_for_their_number():
    six_fail = "F" * 6 + "P" * 14
    report = run_variants({"old": "P" * 20, "a": six_fail, "b": "F" * 12 + "P" * 8})
    assert report.variant("a").compare(report.variant("old")).verdict == "worse"
    found = report.compare_variants()
    assert {name: each.verdict for name, each in found.items()} == {"a": "inconclusive", "b": "worse"}
    assert found["a"].p_value == pytest.approx(2 * 0.03125)
    for each in found.values():
        assert_consistent(each)
    assert report.compare_variants(against="b")["old"].verdict == "better"


def test_variants_that_cannot_be_compared():
    with pytest.raises(SetupError, match="only one variant"):
        run("P").compare_variants()
    with pytest.raises(SetupError, match="Did you mean 'old'"):
        run_variants({"old": "P", "new": "P"}).compare_variants(against="olde")


def test_one_better_variant_does_not_hide_a_worse_one():
    baseline = run_variants({"a": "F" * 10, "b": "P" * 10})
    comparison = run_variants({"b": "F" * 10, "a": "P" * 10}).compare(baseline)
    assert {name: each.verdict for name, each in comparison.variants.items()} == {"a": "better", "b": "worse"}
    assert (comparison.verdict, comparison.variant, len(comparison.improved)) == ("worse", "b", 10)
    assert_consistent(comparison)


@pytest.mark.parametrize(
    ("before", "after", "counterparts"),
    [
        ("a", "xy", {"x": "a", "y": "a"}),
        ("ab", "b", {"b": "b"}),
        ("ab", "xb", {"x": "a", "b": "b"}),
        ("ab", "abx", {"a": "a", "b": "b"}),
        ("ab", "axy", {"a": "a", "x": None, "y": None}),
    ],
)
def test_which_variants_pair(before, after, counterparts):
    comparison = run_variants(dict.fromkeys(after, "P")).compare(run_variants(dict.fromkeys(before, "P")))
    assert {part.variant: part.baseline_variant for part in comparison.parts} == counterparts
