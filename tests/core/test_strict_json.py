import base64
import itertools
import json
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, model_validator
from support.grading import graded

from typed_evals import Case, Dataset, FormatError, strict_json
from typed_evals.evaluators import EqualsExpected, NullVsFalse, StrictJson

VIEWER = {"role": "viewer", "can_edit": False}


class Access(BaseModel):
    role: str
    can_edit: bool | None = None


@dataclass
class AccessData:
    role: str
    can_edit: bool | None


class AccessDict(TypedDict):
    role: str
    can_edit: bool | None


ANSWERS = [
    ('{"role":"viewer","can_edit":false}', None),
    (' {\n"can_edit" : false,\t"role":"viewer"}\r\n', None),
    ('{"role":"viewer","can_edit":true}', "meaning"),
    ('{"role":"viewer","can_edit":null}', "unknown"),
    ('{"role":"viewer","can_edit":0}', "format"),
    ('{"role":"viewer","can_edit":0.0}', "format"),
    ('{"role":"viewer","can_edit":"false"}', "format"),
    ('{"role":"viewer","can_edit":NaN}', "format"),
    ('{"role":"viewer"}', "format"),
    ('{"role":"viewer","can_edit":false,"why":""}', "format"),
    ('{"role":"viewer","can_edit":true,"can_edit":false}', "format"),
    ('{"role":"viewer","can_edit":false} Done.', "format"),
    ('```json\n{"role":"viewer","can_edit":false}\n```', "format"),
    ("A viewer may not edit.", "format"),
    ("null", "format"),
    ("", "format"),
    ("[" * 100_000, "format"),
    (None, "format"),
]


@pytest.mark.parametrize(("answer", "kind"), ANSWERS, ids=range(len(ANSWERS)))
@pytest.mark.parametrize("declared", [None, Access, AccessData, AccessDict])
def test_the_typed_and_untyped_routes_agree(declared, answer, kind):
    if declared is None:
        result = graded(StrictJson(), answer, VIEWER)
    else:
        cases = [Case(inputs="", expected_output=declared(**VIEWER))]
        dataset = Dataset[str, declared](cases=cases, evaluators=[EqualsExpected()])
        result = dataset.evaluate_sync(lambda _: answer, parse=strict_json(declared), store=False).cases[0]
    assert (result.status, result.kind) == ("failed" if kind else "passed", kind)


def test_a_failure_has_its_path_and_both_values():
    (mismatch,) = graded(StrictJson(), '{"a":[{"b":0}]}', {"a": [{"b": False}]}).checks[0].mismatches
    assert (mismatch.path, mismatch.expected, mismatch.actual) == ("/a/0/b", False, 0)


@pytest.mark.parametrize(
    ("leniency", "answer", "expected", "still_wrong"),
    [
        ({"allow_fence": True}, "```json\n[1]\n```", [1], "See:\n```json\n[1]\n```"),
        ({"allow_extra": True}, '{"a":1,"b":2}', {"a": 1}, '{"b":2}'),
        ({"unordered": True}, "[2,1,1]", [1, 1, 2], "[2,2,1]"),
        ({"tolerance": 0.1}, "1.1", 1, "true"),
    ],
)
def test_leniency_is_opt_in(leniency, answer, expected, still_wrong):
    assert graded(StrictJson(), answer, expected).status == "failed"
    assert graded(StrictJson(**leniency), answer, expected).status == "passed"
    assert graded(StrictJson(**leniency), still_wrong, expected).status == "failed"


@pytest.mark.parametrize(
    ("answer", "expected", "status"),
    [
        (VIEWER, VIEWER, "passed"),
        (Access(**VIEWER), VIEWER, "passed"),
        ('"2027-01-05"', date(2027, 1, 5), "passed"),
        ("0.10000000000000000001", 0.1, "failed"),
        ('{"a": 1}', '{ "a":1 }', "passed"),
        ('"false"', False, "failed"),
    ],
)
def test_values_and_text_meet(answer, expected, status):
    assert graded(StrictJson(), answer, expected).status == status


def test_with_no_expected_output_only_the_format_is_checked():
    statuses = [graded(StrictJson(), each).status for each in ("[1]", "[1", {"a": 1.0}, {"a": float("nan")}, object())]
    assert statuses == ["passed", "failed", "passed", "failed", "failed"]


def test_a_parsed_json_string_is_not_parsed_again():
    assert graded(StrictJson(), '"false"', False, parse=strict_json()).status == "failed"
    assert graded(StrictJson(), '"yes"', "yes", parse=strict_json()).status == "passed"


@pytest.mark.parametrize(("annotation", "text"), [(Literal[True], "1"), (int, "true"), (float, "1e999"), (int, '"1"')])
def test_the_parser_coerces_nothing(annotation, text):
    with pytest.raises(FormatError):
        strict_json(annotation)(text)


@pytest.mark.parametrize(
    ("answer", "status", "invented", "needless"),
    [
        ({"a": [{"b": None}], "c": True}, "passed", 0, 0),
        ({"a": [{"b": False}], "c": False}, "failed", 1, 0),
        ('{"a": [{"b": ""}], "c": null}', "failed", 1, 1),
        ({"a": [{"b": None}], "c": None}, "failed", 0, 1),
        ({"a": [], "c": False}, "failed", 0, 0),
    ],
)
def test_null_versus_false(answer, status, invented, needless):
    result = graded(NullVsFalse(), answer, {"a": [{"b": None}], "c": False})
    assert result.status == status
    assert result.checks[0].metrics == {"invented_certainty": invented, "needless_abstention": needless}


def test_the_json_parsing_suite(shared):
    rows = [json.loads(line) for line in (shared / "data/json_parsing.jsonl").read_text().splitlines()]
    cases = [Case(name=row["name"], inputs=base64.b64decode(row["base64"])) for row in rows]
    report = Dataset(cases=cases, evaluators=[StrictJson()]).evaluate_sync(lambda document: document)
    differing = [row["name"] for row, case in zip(rows, report.cases, strict=True) if row["valid"] != (case.score == 1)]
    assert differing == ["y_object_duplicated_key.json", "y_object_duplicated_key_and_value.json"]
    assert (report.summary.passed, report.summary.format_failures) == (93, 188)


def test_gsm8k_gives_its_published_results(shared):
    def final_answer(solution):
        return solution.rpartition("A:")[2].strip().replace(",", "")

    rows = [json.loads(line) for line in (shared / "data/gsm8k_solutions.jsonl").read_text().splitlines()]
    known = {"6b_finetuning": 286, "6b_verification": 515, "175b_finetuning": 458, "175b_verification": 742}
    cases = [Case(inputs=number, expected_output=final_answer(row["ground_truth"])) for number, row in enumerate(rows)]
    tasks = {model: lambda number, model=model: rows[number][model]["solution"] for model in known}
    report = Dataset[int, str](cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(tasks, parse=final_answer)
    assert {model: report.variant(model).summary.passed for model in known} == known
    assert [case.status == "passed" for case in report.cases] == [row[m]["is_correct"] for row in rows for m in known]


def test_a_before_validator_neither_refuses_right_json_nor_lets_coercions_by():
    class Visit(BaseModel):
        day: date
        pair: tuple[int, bool]

        @model_validator(mode="before")
        @classmethod
        def _as_it_is(cls, data):
            return data

    assert strict_json(Visit)('{"day": "2027-01-05", "pair": [1, true]}').day == date(2027, 1, 5)
    for day, pair in ((0, [1, True]), ("2027-01-05", [1, 1]), ("2027-01-05", ["1", True]), ("2027-01-05", [1, "true"])):
        with pytest.raises(FormatError):
            strict_json(Visit)(json.dumps({"day": day, "pair": pair}))


ROWS = st.lists(st.dictionaries(st.sampled_from("ab"), st.sampled_from(["x", "y", 1])), max_size=4)


@given(ROWS, ROWS)
def test_a_lenient_unordered_list_passes_if_any_order_of_it_would(expected, output):
    some_order_fits = len(expected) == len(output) and any(
        all(want.items() <= got.items() for want, got in zip(expected, order, strict=True))
        for order in itertools.permutations(output)
    )
    check = StrictJson(unordered=True, allow_extra=True)
    assert (graded(check, json.dumps(output), expected).status == "passed") == some_order_fits
    padded = [{**row, "c": "z"} for row in reversed(expected)]
    assert graded(check, json.dumps(padded), expected).status == "passed"


@pytest.mark.parametrize(("kind", "text"), [(date, "0"), (datetime, "2024"), (datetime, "-1.5"), (datetime, "1.5e3")])
def test_digits_are_not_taken_for_a_timestamp(kind, text):
    parse = strict_json(list[kind])
    with pytest.raises(FormatError, match="/0: expected an ISO 8601 date"):
        parse(json.dumps([text]))
    assert parse(json.dumps([kind(2024, 1, 31).isoformat()])) == [kind(2024, 1, 31)]


def test_a_timestamp_is_not_the_expected_date():
    assert graded(StrictJson(), '"1706659200"', date(2024, 1, 31)).kind == "format"
