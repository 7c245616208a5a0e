import uuid
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, RootModel, SecretStr, field_validator

from typed_evals import Case, Completion, Dataset, strict_json
from typed_evals.evaluators import Equals

T = TypeVar("T")


class Tone(Enum):
    DRY = "dry"


class Cat(BaseModel):
    name: str = "Tom"


class Dog(BaseModel):
    name: str


class Owner(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")
    pets: list[Cat | Dog]
    tone: Tone
    title: str = Field(validation_alias=AliasChoices("t", "title"))

    @field_validator("title")
    @classmethod
    def _honour(cls, title):
        return f"Dr {title}"


class Box(BaseModel, Generic[T]):
    item: T


class Keyed(BaseModel):
    key: str = Field(exclude=True)


@dataclass(frozen=True, slots=True)
class Cents:
    amount: int

    def __post_init__(self):
        object.__setattr__(self, "amount", self.amount * 100)


@dataclass
class WithMore:
    amount: int

    def __post_init__(self):
        self.double = self.amount * 2


class Pair(NamedTuple):
    first: object
    second: object


def graded_again(output, declared=object):
    cases = [Case(inputs="")]
    run_id = Dataset[str, declared](cases=cases).evaluate_sync(lambda _: output).run_id
    return Dataset[str, declared](cases=cases, evaluators=[lambda ctx: True]).rescore(run_id).cases[0]


@pytest.mark.parametrize(
    "output",
    [
        Owner(pets=[Dog(name="Rex"), Cat()], tone=Tone.DRY, t="No", more=1),
        Cents(1),
        Pair(Cat(), {Tone.DRY}),
        {"answer": (Dog(name="Rex"), 1), Tone.DRY: uuid.UUID(int=1), 2: timedelta(1), "path": Path("a")},
        Counter("aab"),
        datetime(2027, 1, 5, tzinfo=ZoneInfo("Asia/Tokyo")),
        Completion(text="hello"),
    ],
    ids=lambda output: type(output).__name__,
)
def test_an_undeclared_output_comes_back_as_itself(output):
    result = graded_again(output)
    assert (result.status, result.output, repr(result.output)) == ("passed", output, repr(output))


def test_local_and_generic_classes_are_found_through_the_declared_type():
    class Local(BaseModel):
        cat: Cat

    output = RootModel[list[Box[Local]]]([Box[Local](item=Local(cat=Cat()))])
    restored = graded_again(output, type(output)).output
    assert restored == output
    assert restored.model_dump(exclude_unset=True) == [{"item": {"cat": {}}}]
    assert graded_again(Local(cat=Cat())).status == "error"


@pytest.mark.parametrize("output", [object(), WithMore(1), SecretStr("x"), Keyed(key="x"), [iter([])]], ids=range(5))
def test_what_lost_something_in_the_store_is_not_graded_again(output):
    assert graded_again(output).status == "error"


def test_excluded_fields_and_secrets_in_bytes_are_not_written(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "CANARY-1234567890")
    report = Dataset(cases=[Case(inputs=Keyed(key="CANARY"))]).evaluate_sync(lambda _: b"CANARY-1234567890")
    report.save("r.json")
    assert "CANARY" not in report.render() + Path("r.json").read_text()
    assert type(report).load("r.json").cases[0].output == b"[scrubbed]"


def test_checking_a_type_does_not_change_the_value():
    dataset = Dataset[str, list[Cents]](cases=[Case(inputs="")], evaluators=[Equals([Cents(1)])])
    dataset.evaluate_sync(lambda _: [Cents(1)]).assert_passed()


def test_an_output_is_kept_as_it_was_returned():
    state = Box(item=None)

    def task(number):
        state.item = number
        return state

    report = Dataset(cases=[Case(inputs=1), Case(inputs=2)]).evaluate_sync(task, max_concurrency=1)
    assert [case.output.item for case in report.cases] == [1, 2]


def test_rescoring_keeps_the_text_that_was_parsed():
    dataset = Dataset[str, Dog](cases=[Case(inputs="")], evaluators=[lambda ctx: ctx.raw_output == '{"name":"Rex"}'])
    report = dataset.evaluate_sync(lambda _: '{"name":"Rex"}', parse=strict_json(Dog))
    dataset.rescore(dataset.rescore(report.run_id).run_id, parse=strict_json(Dog)).assert_passed()
