import json
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import pytest
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from typed_evals import MISSING, Control, Dataset, DatasetError, SetupError
from typed_evals.evaluators import EqualsExpected
from typed_evals.files import source


class Access(BaseModel):
    role: str
    can_edit: bool | None


class Colour(Enum):
    RED = "red"
    AGENT = "007"


@dataclass
class Point:
    label: str
    x: float = 0


class Entry(TypedDict):
    code: str


class Tree(BaseModel):
    code: str
    children: list["Tree"] = []


class Cat(BaseModel):
    kind: Literal["cat"]
    tag: str


class Dog(BaseModel):
    kind: Literal["dog"]
    tag: int


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    code: str = Field(alias="Code")


class Prepared(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date
    pair: tuple[int, int] = (0, 0)
    done: bool = False

    @model_validator(mode="before")
    @classmethod
    def unchanged(cls, data):
        return data


def inputs_of(annotation, text):
    return Dataset[annotation].from_text(f"cases:\n- inputs: {text}").cases[0].inputs


def written(name, text):
    Path(name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        *((str, text, text) for text in ("007", "no", "1.10", "true", "1e3", "0x1F", ".nan", "12:30")),
        (Any, "007", 7),
        (Any, "no", "no"),
        (Any, "{1: [true, ~]}", {1: [True, None]}),
        (int, "007", 7),
        (float, "1", 1.0),
        (bool, "no", False),
        (bool | None, "Yes", True),
        (str | None, "null", None),
        (int | str, "7", 7),
        (int | str, "007", "007"),
        (list[str], "[1, no, 2.50]", ["1", "no", "2.50"]),
        (tuple[str, int], "[01, 01]", ("01", 1)),
        (set[str], "[1, 1.0]", {"1", "1.0"}),
        (dict[str, str], "{01: 02}", {"01": "02"}),
        (dict[int, str], "{1: 2}", {1: "2"}),
        (Decimal, "0.10000000000000000001", Decimal("0.10000000000000000001")),
        (date, "2024-01-31", date(2024, 1, 31)),
        (date, "31 Jan 2024", date(2024, 1, 31)),
        (datetime, "20240131", datetime(2024, 1, 31)),
        (Colour, "007", Colour.AGENT),
        (Literal["yes", "no"], "no", "no"),
        (Access, "{role: 007, can_edit: no}", Access(role="007", can_edit=False)),
        (Point, "{label: 1.0}", Point("1.0")),
        (Entry, "{code: 007}", {"code": "007"}),
        (Tree, "{code: 1, children: [{code: 02}]}", Tree(code="1", children=[Tree(code="02")])),
        (
            list[Cat | Dog],
            "[{kind: cat, tag: 1}, {kind: dog, tag: 1}]",
            [Cat(kind="cat", tag="1"), Dog(kind="dog", tag=1)],
        ),
        (Open, "{Code: 01, more: 2}", Open(Code="01", more=2)),
        (Prepared, "{day: 2024-01-31, pair: [1, 2]}", Prepared(day=date(2024, 1, 31), pair=(1, 2))),
        (Annotated[list[str], BeforeValidator(str.split)], "a b", ["a", "b"]),
    ],
)
def test_reading_follows_the_declared_type(annotation, text, value):
    read = inputs_of(annotation, text)
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(
    ("annotation", "text", "message"),
    [
        (bool, "0", "valid boolean, got 0"),
        (bool, "'false'", 'valid boolean, got "false"'),
        (int, "true", "valid integer, got true"),
        (int, "1.5", "valid integer"),
        (int, "'1'", "valid integer"),
        (str, "null", "valid string, got null"),
        (Literal[True], "1", "expected true, got 1"),
        (date, "01/02/2024", "could mean 2024-01-02 or 2024-02-01"),
        (datetime, "45123", "not a date"),
        (Access, "{role: a, can_edit: 0}", r"inputs.can_edit: expected a valid boolean"),
        (Access, "{role: a}", "inputs.can_edit: missing"),
        (Access, "{role: a, can_edt: true}", "Did you mean 'can_edit'"),
        (Point, "{label: a, y: 1}", "The valid ones are: label, x"),
        (Cat | Dog, "{kind: dog, tag: x}", "inputs.tag: expected a valid integer"),
        (Prepared, "{day: 2024-01-31, done: 'false'}", "inputs.done: expected a valid boolean"),
        (Prepared, "{day: 2024-01-31, don: true}", "Did you mean 'done'"),
        (Any, "{1: a, 1.0: b}", "mean the same"),
    ],
)
def test_nothing_is_coerced(annotation, text, message):
    with pytest.raises(DatasetError, match=message):
        inputs_of(annotation, text)


GOOD = {"inputs": "a", "expected_output": {"role": "a", "can_edit": True}}
BAD = {"inputs": "b", "expected_output": {"role": "b", "can_edti": True}}


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        (
            "d.yaml",
            "cases:\n- inputs: a\n- inputs: b\n  expected_output:\n    role: b\n    can_edti: true",
            "6: cases[1].",
        ),
        ("d.json", json.dumps({"cases": [GOOD, BAD]}, indent="\t"), "14: cases[1]."),
        ("d.jsonl", f"{json.dumps(GOOD)}\n\n{json.dumps(BAD)}", "3: "),
    ],
)
def test_an_error_names_the_file_line_field_and_nearest_key(name, text, place):
    with pytest.raises(DatasetError) as caught:
        Dataset[str, Access].from_file(written(name, text))
    assert (
        str(caught.value)
        == f"""{name}:{place}expected_output.can_edti: unknown key "can_edti". Did you mean 'can_edit'?"""
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("d.yaml", "", "d.yaml: It is empty"),
        ("d.yaml", "case: []", "d.yaml:1: .*Did you mean 'cases'"),
        ("d.yaml", "cases:\n  inputs: a", "`- ` before each case"),
        ("d.yaml", "cases:\n- hello", r"d.yaml:2: cases\[0\]: expected a mapping"),
        ("d.yaml", "cases:\n- name: a", "`inputs` is missing"),
        ("d.yaml", "cases:\n- inputs: a\n  expected: b", "d.yaml:3: .*Did you mean 'expected_output'"),
        ("d.yaml", "- {name: a, inputs: 1}\n- {name: a, inputs: 2}", "d.yaml:2: .*duplicate case name 'a'"),
        ("d.yaml", "- {inputs: a, critical: 'no'}", "critical: expected a valid boolean"),
        ("d.yaml", "- {inputs: a, controls: [{output: b}]}", r"controls\[0\]: `passes` is missing"),
        ("d.yaml", "- {inputs: a, controls: [{output: b, passes: no, kind: odd}]}", r"controls\[0\].kind: expected"),
        ("d.json", '{"cases": [\n{"inputs": 1, "inputs": 2}]}', "d.json:2: .*duplicate key"),
        ("d.json", '{"cases": [\n{"inputs": NaN}]}', "d.json:2: .*no NaN"),
        ("d.json", '{"inputs": 1}\n{"inputs": 2}', "name it .jsonl"),
        ("d.jsonl", '{"inputs": 1}\n{"inputs":\n2}', "d.jsonl:2: .*one whole object"),
        ("d.jsonl", "\n", "It is empty"),
        ("d.txt", "", "not a known format"),
    ],
)
def test_a_wrong_file_is_refused(name, text, message):
    with pytest.raises(DatasetError, match=message):
        Dataset.from_file(written(name, text))


def test_a_file_that_is_not_there():
    with pytest.raises(DatasetError, match=r"gone\.yaml: The file cannot be read"):
        Dataset.from_file("gone.yaml")


@pytest.mark.parametrize("name", ["d.yaml", "d.json", "d.jsonl", "d.csv"])
def test_another_encoding_is_named_and_not_guessed(name):
    Path(name).write_bytes('{"inputs": "café"}'.encode("cp1252"))
    with pytest.raises(DatasetError, match=f"{name}:1: The text is not UTF-8"):
        Dataset.from_file(name)


@pytest.mark.parametrize("name", ["d.yaml", "d.json", "d.jsonl", "d.csv"])
def test_the_size_limit(name, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 2**20)
    with pytest.raises(DatasetError, match="larger than the limit of 1 MB"):
        Dataset.from_file(written(name, "x" * (2**20 + 1)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.YML", "\ufeffcases:\r\n- inputs: |-\r\n    При\r\n    вет\r\n"),
        ("d.Json ", '\ufeff[\r\n{"inputs": "При\\nвет"}]\r\n'),
        ("d.ndjson", '\ufeff{"inputs": "При\\nвет"}\r\n \r\n'),
    ],
)
def test_files_saved_on_windows(name, text):
    dataset = Dataset.from_file(written(name, text))
    assert (dataset.name, [case.inputs for case in dataset.cases]) == ("d", ["При\nвет"])


def test_absent_is_missing_and_null_is_none_where_the_type_admits_it():
    text = "- {inputs: a}\n- {inputs: b, expected_output: null}"
    assert [case.expected_output for case in Dataset[str, bool | None].from_text(text).cases] == [MISSING, None]
    assert [case.expected_output for case in Dataset[str, bool].from_text(text).cases] == [MISSING, MISSING]


def test_controls_and_critical():
    text = """
    - name: 007
      inputs: a
      critical: yes
      controls:
      - {output: {role: 1, can_edit: no}, passes: true}
      - {output: {role: 1, can_edit: 0}, passes: false, kind: format, name: numbers}
      - {output: It may edit., passes: false}
    """
    (case,) = Dataset[str, Access].from_text(text).cases
    assert (case.name, case.critical) == ("007", True)
    assert case.controls == (
        Control(output=Access(role="1", can_edit=False), passes=True),
        Control(output={"role": 1, "can_edit": 0}, passes=False, kind="format", name="numbers"),
        Control(output="It may edit.", passes=False),
    )


def test_cases_that_share_an_anchor_do_not_share_an_object():
    first, second = Dataset.from_text("- inputs: &a {x: [1]}\n- inputs: *a").cases
    first.inputs["x"].append(2)
    assert second.inputs == {"x": [1]}


def test_from_dict_takes_objects_and_their_json_forms():
    day = date(2024, 1, 31)
    data = {"cases": [{"inputs": {"a": day}, "expected_output": day}, {"inputs": {}, "expected_output": "2024-01-31"}]}
    cases = Dataset[dict[str, Any], date].from_dict(data).cases
    assert [(case.inputs, case.expected_output) for case in cases] == [({"a": day}, day), ({}, day)]


def test_a_stream_reads_the_file_for_each_run():
    lines = [{"dataset": {"name": "sums", "evaluators": ["EqualsExpected"]}}, {"inputs": 1, "expected_output": 2}]
    dataset = Dataset[int, int].from_file(written("d.jsonl", "\n".join(map(json.dumps, lines))), stream=True)
    assert (dataset.name, dataset.evaluators) == ("sums", [EqualsExpected()])
    assert dataset.evaluate_sync(lambda number: number * 2, store=False).summary.passed == 1
    written("d.jsonl", "\n".join(map(json.dumps, [*lines, {"inputs": 2, "expected_output": 5}])))
    summary = dataset.evaluate_sync(lambda number: number * 2, store=False).summary
    assert (summary.passed, summary.failed) == (1, 1)


def test_options_that_do_not_apply_are_refused():
    with pytest.raises(SetupError, match=r"`stream` is for \.jsonl files"):
        Dataset.from_file("d.yaml", stream=True)
    with pytest.raises(TypeError, match="Did you mean 'columns'"):
        Dataset.from_file("d.csv", colums={})


@pytest.mark.parametrize("fmt", ["json", "yaml"])
def test_a_whole_number_with_a_point_is_an_integer_and_never_a_bool(fmt):
    text = '[{"inputs": [3.0, null], "expected_output": 1.0}]'
    (case,) = Dataset[list[int | None], int].from_text(text, fmt).cases
    assert repr((case.inputs, case.expected_output)) == "([3, None], 1)"
    with pytest.raises(DatasetError, match="expected_output"):
        Dataset[list[int | None], bool].from_text(text, fmt)
