import dataclasses
import math
from datetime import date, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from support.grading import graded

from typed_evals import MISSING, Case, Dataset, EvaluationReason, Group, Result, SetupError, as_evaluator
from typed_evals.core.equality import json_equal
from typed_evals.evaluators import Contains, Equals, EqualsExpected, IsInstance, MaxDuration


class Approve(BaseModel):
    note: str


class Reject(BaseModel):
    note: str


@dataclasses.dataclass
class Point:
    x: object


def crashes(ctx):
    raise RuntimeError("broken check")


@pytest.mark.parametrize(
    ("expected", "output", "kind", "path"),
    [
        (None, "x", "unknown", ""),
        ({"a": 1}, {"a": True}, "format", "/a"),
        ({"a": False}, {"a": 0}, "format", "/a"),
        ({"a": None}, {}, "format", "/a"),
        ({"a": None}, {"a": False}, "unknown", "/a"),
        ({"a": False}, {"a": None}, "unknown", "/a"),
        ({"a": 1}, None, "format", ""),
        ({"a": [1, {"b/c": 2}]}, {"a": [1, {"b/c": 3}]}, "meaning", "/a/1/b~1c"),
        ([1, 2], [2, 1], "meaning", "/0"),
        (2**53 + 1, float(2**53), "meaning", ""),
        (math.nan, math.nan, "meaning", ""),
        ("1", 1, "format", ""),
        (Point(False), Point(0), "format", "/x"),
        (Approve(note="x"), Reject(note="x"), "meaning", ""),
    ],
)
def test_unequal_values_fail_with_their_kind_and_path(expected, output, kind, path):
    result = graded(EqualsExpected(), output, expected)
    assert (result.status, result.kind, result.checks[0].mismatches[0].path) == ("failed", kind, path)


@pytest.mark.parametrize(
    ("expected", "output"),
    [
        (False, False),
        (None, None),
        ({"a": None}, {"a": None}),
        (1, 1.0),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ([1, 2], (1, 2)),
        (Decimal("0.1"), 0.1),
        (date(2027, 1, 5), date(2027, 1, 5)),
        (Approve(note="x"), {"note": "x"}),
    ],
)
def test_equal_values_pass(expected, output):
    assert graded(EqualsExpected(), output, expected).status == "passed"


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([0.0, 1.0, 0.5, "", "0", "false"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, max_size=2),
    max_leaves=4,
)


def spelt_out(value):
    if isinstance(value, dict):
        return "object", sorted((key, spelt_out(item)) for key, item in value.items())
    if isinstance(value, list):
        return "array", [spelt_out(item) for item in value]
    return "scalar", repr(float(value) if type(value) is int else value)


@given(json_values, json_values)
def test_equality_is_that_of_values_with_their_json_types(first, second):
    assert json_equal(first, second) == json_equal(second, first) == (spelt_out(first) == spelt_out(second))
    assert json_equal(first, first)


def test_a_case_with_no_expected_output_is_unchecked_and_says_why():
    result = graded(EqualsExpected(), "x", MISSING)
    assert (result.status, result.checks[0].status) == ("unchecked", "skipped")
    assert "no expected output" in result.checks[0].reason


@pytest.mark.parametrize(
    ("evaluator", "good", "bad"),
    [
        (Equals(False), False, 0),
        (Contains("cat"), "a cat", "a Cat"),
        (Contains("cat", case_sensitive=False), "a Cat", "a dog"),
        (Contains(1), [1.0], [True]),
        (Contains(7, as_strings=True), "it is 7", "it is 8"),
        (Contains(7), [7], "7"),
        (Contains("key"), {"key": 1}, {"other": 1}),
        (Contains({"a": None}), {"a": None, "b": 1}, {"b": 1}),
        (Contains("None"), "None", None),
        (IsInstance("int"), 1, True),
        (IsInstance("BaseModel"), Approve(note=""), {"note": ""}),
    ],
)
def test_a_check_and_its_negation_disagree(evaluator, good, bad):
    statuses = [graded(each, output).status for each in (evaluator, ~evaluator) for output in (good, bad)]
    assert statuses == ["passed", "failed", "failed", "passed"]


def test_max_duration():
    assert graded(MaxDuration(timedelta(minutes=1)), "x").status == "passed"
    assert graded(MaxDuration(0), "x").status == "failed"


@pytest.mark.parametrize(
    ("returned", "status", "score"),
    [
        (True, "passed", 1),
        (False, "failed", 0),
        (1, "unchecked", 1),
        (0.0, "unchecked", 0),
        ("good", "unchecked", None),
        (Result(passed=True, score=0.25), "passed", 0.25),
        (EvaluationReason(False, "why"), "failed", 0),
        ({"a": True, "b": False}, "failed", 0.5),
        ({}, "unchecked", None),
        (None, "error", None),
        (math.nan, "error", None),
        (Result(passed="false"), "error", None),
        ([True], "error", None),
    ],
)
def test_what_an_evaluator_returns(returned, status, score):
    result = graded(lambda ctx: returned, "x")
    assert (result.status, result.score) == (status, score)


@pytest.mark.parametrize(("threshold", "status"), [(0.7, "passed"), (0.71, "failed")])
def test_a_threshold_makes_a_score_a_verdict(threshold, status):
    assert graded(as_evaluator(lambda ctx: 0.7).using(threshold=threshold), "x").status == status


def test_a_group_threshold_applies_to_the_weighted_mean():
    parts = [Equals("x").using(weight=3), Equals("y")]
    assert graded(Group(parts, threshold=0.75), "x").status == "passed"
    assert graded(Group(parts, threshold=0.76), "x").status == "failed"
    assert graded(Group(parts), "x").status == "failed"


@pytest.mark.parametrize(
    "wrapped",
    [
        ~as_evaluator(crashes),
        as_evaluator(crashes).using(threshold=0),
        Group([crashes, Equals("x").using(weight=100)], threshold=0.1),
        Group([as_evaluator(crashes).using(weight=0), Equals("x")]),
        ~Group([crashes, Equals("y")]),
    ],
)
def test_nothing_turns_an_error_into_a_verdict(wrapped):
    result = graded(wrapped, "x")
    assert (result.status, result.error.source, result.score) == ("error", "evaluator", None)


def test_a_definite_failure_outranks_an_error_which_stays_on_record():
    result = graded([crashes, Equals("y")], "x")
    assert result.status == "failed"
    assert "broken check" in result.error.message


def test_checks_are_sorted_into_assertions_scores_and_labels():
    result = graded(lambda ctx: {"right": False, "close": 0.5, "tone": "dry"}, "x")
    groups = (result.assertions, result.scores, result.labels)
    values = [{name: check.value for name, check in group.items()} for group in groups]
    assert values == [{"right": False}, {"close": 0.5}, {"tone": "dry"}]


def test_checks_of_one_name_are_told_apart():
    assert [check.name for check in graded([Equals(1), Equals(1)], 1).checks] == ["Equals", "Equals_2"]


def test_an_evaluator_that_changes_the_output_does_not_affect_the_next():
    def pops(ctx):
        return ctx.output.pop() == 1

    assert graded([pops, pops, Equals([1])], [1]).status == "passed"


@pytest.mark.parametrize("make", [lambda: Equals(1).using(weight=-1), lambda: Contains(""), lambda: MaxDuration("2")])
def test_settings_that_cannot_work_are_refused(make):
    with pytest.raises(SetupError):
        make()


def test_an_evaluator_class_is_refused_with_the_way_out():
    with pytest.raises(SetupError, match=r"EqualsExpected\(\.\.\.\)"):
        Dataset(cases=[Case(inputs=1)], evaluators=[EqualsExpected])
