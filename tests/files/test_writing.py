import json
import math
import re
import tempfile
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import jsonschema_rs
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, SecretStr, computed_field

from typed_evals import MISSING, Case, Control, Dataset, DatasetError
from typed_evals.evaluators import Contains, EqualsExpected, Group, MaxDuration
from typed_evals.files.yaml_reader import parse_yaml

FORMATS = ["yaml", "json", "jsonl"]


class Access(BaseModel):
    role: str
    can_edit: bool | None


def round_trip(dataset, suffix):
    with tempfile.TemporaryDirectory() as folder:
        dataset.to_file(path := Path(folder, f"saved.{suffix}"), schema_path=None)
        return type(dataset).from_file(path), path.read_text("utf-8")


AWKWARD = [*" \n\n\t\r:#-'\"\\|>&*!%@`[]{},?=~.e0179я😀\x85\u2028\ufeff\xa0\0", "no", "null", "<<", "---", "0x", "0o"]
TEXT = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join) | st.text(max_size=8)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=80)
@given(TEXT, DATA, DATA | st.just(MISSING))
@example("long", {"k" * 2000: {"я" * 300: "a\n\n"}}, [[["a\n b\n \n"]], 1e22, -0.0, 10**30])
def test_any_json_data_comes_back_exactly(suffix, name, inputs, expected):
    case = Case(name=name, inputs=inputs, expected_output=expected, metadata=inputs)
    read, _ = round_trip(Dataset(name="d", cases=[case], evaluators=[EqualsExpected()]), suffix)
    # Their reprs tell 1 from 1.0 and from True.
    assert repr(read.cases) == repr([case])


@settings(max_examples=200)
@given(TEXT)
def test_text_means_the_same_in_yaml_1_1(text):
    read, written = round_trip(Dataset(cases=[Case(inputs={text: [text]}, expected_output=text)]), "yaml")
    assert yaml.safe_load(written)["cases"] == [{"inputs": {text: [text]}, "expected_output": text}]
    assert (read.cases[0].inputs, read.cases[0].expected_output) == ({text: [text]}, text)


class Level(Enum):
    LOW = 1
    HIGH = "high"


@dataclass
class Slot:
    starts: datetime
    lasts: timedelta


class Order(BaseModel):
    code: str = Field(alias="Code")
    key: UUID
    day: date
    price: Decimal
    level: Level
    tags: frozenset[str]
    pair: tuple[int, str | None]
    counts: dict[int, float]
    slot: Slot | None

    @computed_field
    def shout(self) -> str:
        return self.code.upper()


ORDERS = st.builds(
    Order,
    Code=TEXT,
    price=st.decimals(allow_nan=False, allow_infinity=False),
    counts=st.dictionaries(st.integers(), st.floats(-1e9, 1e9), max_size=2),
    slot=st.none() | st.builds(Slot, st.datetimes(), st.timedeltas(timedelta(0), timedelta(999))),
)


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=25)
@given(ORDERS, st.sampled_from([True, False, None, MISSING]))
def test_typed_values_come_back_equal(suffix, order, expected):
    dataset = Dataset[Order, bool | None](name="d", cases=[Case(inputs=order, expected_output=expected)])
    assert round_trip(dataset, suffix)[0] == dataset


def roles():
    guest = Case(
        name="guest",
        inputs="Привет 😀\nsecond line",
        expected_output=Access(role="no", can_edit=None),
        critical=True,
        controls=[
            Control(output='{"role":"no","can_edit":false}', passes=False, kind="unknown"),
            Control(output=Access(role="no", can_edit=None), passes=True),
        ],
    )
    checks = [EqualsExpected(), Group([~Contains("x"), MaxDuration(2)], threshold=0.5).using(weight=2)]
    return Dataset[str, Access](name="roles", cases=[guest, Case(inputs="long " * 40 + "007")], evaluators=checks)


ROLES = f"""\
# yaml-language-server: $schema=roles_schema.json
name: roles
evaluators:
  - EqualsExpected
  - Group:
      evaluators:
        - Not:
            Contains: x
        - MaxDuration: 2
      threshold: 0.5
    using:
      weight: 2
cases:
  - name: guest
    inputs: |-
      Привет 😀
      second line
    expected_output:
      role: 'no'
      can_edit: null
    critical: true
    controls:
      - output: '{{"role":"no","can_edit":false}}'
        passes: false
        kind: unknown
      - output:
          role: 'no'
          can_edit: null
        passes: true
  - inputs: {"long " * 40}007
"""


def test_yaml_is_readable_and_has_no_empty_fields():
    roles().to_file("roles.yaml")
    assert Path("roles.yaml").read_bytes().decode() == ROLES


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_whole_dataset_comes_back_and_is_written_the_same_again(suffix):
    read, text = round_trip(roles(), suffix)
    assert read == roles()
    assert "Привет 😀" in text
    assert round_trip(read, suffix)[1] == text


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_empty_dataset(suffix):
    assert round_trip(Dataset(name="saved"), suffix)[0] == Dataset(name="saved")


def test_json_lines_has_a_header_only_when_it_has_something_to_say():
    assert round_trip(Dataset(name="saved", cases=[Case(inputs=1)]), "jsonl")[1] == '{"inputs": 1}\n'


def test_a_stream_can_be_written_over_its_own_file():
    Path("d.jsonl").write_text('{"inputs":1}\n{"inputs":2}\n')
    Dataset.from_file("d.jsonl", stream=True).to_file("d.jsonl")
    assert [case.inputs for case in Dataset.from_file("d.jsonl").cases] == [1, 2]


def test_the_schema_accepts_the_file_and_catches_mistakes():
    roles().to_file("out/roles.yaml")
    schema = jsonschema_rs.validator_for(json.loads(Path("out/roles_schema.json").read_text("utf-8")))
    data = parse_yaml(Path("out/roles.yaml").read_text("utf-8"), "out/roles.yaml")
    assert schema.is_valid(data) and Path("out/roles_schema.json").stat().st_size < 70_000
    assert not schema.is_valid(data | {"evaluators": ["EqualsExpectd"]})
    assert not schema.is_valid(data | {"evaluators": [{"Contains": {"valeu": 1}}]})
    assert not schema.is_valid(data | {"evaluators": [{"Contains": 1, "Equals": 1}]})
    assert not schema.is_valid(data | {"cases": [{"inputs": "a", "expected_output": {"role": "a", "can_edit": 0}}]})


def test_yaml_holds_nan_and_numeric_keys():
    (case,) = round_trip(Dataset(cases=[Case(inputs={1: math.nan, None: -math.inf})]), "yaml")[0].cases
    assert repr(case.inputs) == "{1: nan, None: -inf}"


def test_a_type_with_its_own_serialiser():
    kind = Annotated[list[str], BeforeValidator(lambda text: text.split()), PlainSerializer(" ".join)]

    class Words(BaseModel):
        words: kind

    dataset = Dataset[Words](cases=[Case(inputs=Words(words="a b"))])
    read, text = round_trip(dataset, "yaml")
    assert read == dataset
    assert "words: a b" in text


class WiderAccess(Access):
    note: str


@pytest.mark.parametrize(
    ("annotation", "inputs", "suffix", "message"),
    [
        (Any, object(), "yaml", r"cases\[0\].inputs: .* has no JSON form"),
        (Any, [iter([1])], "yaml", "has no JSON form"),
        (Any, re.compile("a", re.IGNORECASE), "yaml", "flags would be lost"),
        (Any, b"\xff", "yaml", "has no JSON form"),
        (Any, "\ud83d", "jsonl", "surrogate"),
        (Any, {1: "a", "1": "b"}, "json", "written alike"),
        (Any, math.nan, "json", "JSON has no NaN"),
        (SecretStr, SecretStr("hunter2"), "yaml", "a secret is never written"),
        (Access, WiderAccess(role="a", can_edit=True, note="b"), "yaml", "could not be read back"),
        (Any, "a", "csv", "would lose its types"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_be_lost_is_refused_and_the_old_file_stays(annotation, inputs, suffix, message):
    (path := Path(f"d.{suffix}")).write_text("old")
    with pytest.raises(DatasetError, match=message):
        Dataset[annotation](cases=[Case(inputs=inputs)]).to_file(path)
    assert (list(Path().iterdir()), path.read_text()) == ([path], "old")
