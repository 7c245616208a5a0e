import sys
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import BaseModel

from typed_evals import Case, Dataset, DatasetError, Evaluator, Group, Model, SetupError, as_evaluator, evaluators
from typed_evals.evaluators import ConfusionMatrixEvaluator, Contains, Equals, EqualsExpected, MaxDuration, StrictJson


class Bounds(BaseModel):
    low: int
    high: int


@dataclass
class Within(Evaluator):
    bounds: Bounds
    label: str = "size"

    def evaluate(self, ctx):
        return self.bounds.low <= ctx.output <= self.bounds.high


def is_even(ctx):
    return ctx.output % 2 == 0


def named(spec, **options):
    return Dataset.from_text(f"cases: []\nevaluators:\n- {spec}", **options).evaluators[0]


@pytest.mark.parametrize(
    ("spec", "evaluator"),
    [
        ("EqualsExpected", EqualsExpected()),
        ("EqualsExpected:", EqualsExpected()),
        ("Equals: null", Equals(None)),
        ("Equals: [1]", Equals([1])),
        ("Equals: {value: {a: 1}}", Equals({"a": 1})),
        ("{name: Equals, arguments: [{a: 1}]}", Equals({"a": 1})),
        ("MaxDuration: PT2S", MaxDuration(timedelta(seconds=2))),
        ("StrictJson: {allow_fence: yes, evaluation_name: 01}", StrictJson(allow_fence=True, evaluation_name="01")),
        ("Not: {Contains: x}", ~Contains("x")),
        ("Group: [EqualsExpected]", Group([EqualsExpected()])),
        ("{Contains: x, using: {weight: 2, name: has x}}", Contains("x").using(weight=2, name="has x")),
    ],
)
def test_the_forms_of_an_evaluator(spec, evaluator):
    assert named(spec) == evaluator


def test_a_custom_evaluator_gets_arguments_of_its_declared_types():
    evaluator = named("Within: {bounds: {low: 1, high: 2}, label: 007}", custom_evaluator_types=[Within])
    assert evaluator == Within(Bounds(low=1, high=2), "007")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("EqualsExpectd", r":3: evaluators\[0\]: unknown evaluator .*Did you mean 'EqualsExpected'"),
        ("Within", "must be passed in `custom_evaluator_types`"),
        ("Result", "unknown evaluator"),
        ("FunctionEvaluator: print", "unknown evaluator"),
        ("ConfusionMatrixEvaluator", "unknown evaluator"),
        ("Contains", "needs the argument `value`"),
        ("Contains: {valeu: x}", "Contains.valeu: unknown argument .*Did you mean 'value'"),
        ("Contains: {value: x, case_sensitive: 'no'}", "case_sensitive: expected a valid boolean"),
        ("Contains: ''", "would pass any text"),
        ("{Contains: x, case_sensitive: no}", "arguments indented under it"),
        ("{Contains: x, using: {wieght: 2}}", "Did you mean 'weight'"),
        ("{Contains: x, using: {weight: -1}}", "`weight` must be"),
        ("Group: [Equals: 1, Nope]", r"Group\[1\]: unknown evaluator"),
        ("LLMJudge: {rubric: r, base_url: 'http://127.0.0.1:1'}", "never names an endpoint or a key"),
        ("LLMJudge: {rubric: r, model: 'http://127.0.0.1:1'}", "never names an endpoint or a key"),
        ("LLMJudge: {rubric: r, model: {id: 'openai:x', api_key: k}}", "never names an endpoint or a key"),
        ("LLMJudge: {rubric: r, model_settings: {extra_headers: {}}}", "never names an endpoint or a key"),
    ],
)
def test_a_wrong_evaluator_is_refused(spec, message):
    with pytest.raises(DatasetError, match=message):
        named(spec)


def test_a_file_never_imports_code(monkeypatch):
    Path("mine.py").write_text("class Check: pass")
    monkeypatch.syspath_prepend(".")
    for spec in ("mine.Check", "mine:Check", "file://mine.py"):
        with pytest.raises(DatasetError, match="unknown evaluator"):
            named(spec)
    assert "mine" not in sys.modules


def test_custom_types_are_classes_and_not_instances():
    with pytest.raises(SetupError, match="takes functions, and dataclasses"):
        named("EqualsExpected", custom_evaluator_types=[EqualsExpected()])


@pytest.mark.parametrize("path", ["d.yaml", "d.json", "d.jsonl"])
def test_evaluators_come_back(path):
    checks = [
        Within(Bounds(low=1, high=2)),
        is_even,
        Equals({"value": None}),
        Equals(None),
        (~as_evaluator(is_even)).using(name="odd"),
        ~EqualsExpected().using(weight=0),
        Group([Group([Contains("a", case_sensitive=False)], name="inner"), MaxDuration(1)], threshold=0.5),
        evaluators.EachTurn(~Contains("sorry")),
        evaluators.Panel([evaluators.LLMJudge("Is it kind?", model=f"openai:chat:{name}") for name in "abc"]),
        evaluators.LLMJudge("Is it kind?", model="openai:chat:gpt-4.1").using(threshold=0.8, weight=3),
    ]
    cases = [Case(inputs=1, evaluators=checks[:2])]
    dataset = Dataset(cases=cases, evaluators=checks, report_evaluators=[ConfusionMatrixEvaluator(title="t")])
    dataset.to_file(path)
    assert Dataset.from_file(path, custom_evaluator_types=[Within, is_even]) == dataset


def test_a_model_is_written_as_its_id_and_its_key_never():
    Dataset(evaluators=[evaluators.LLMJudge("r", model=Model("openai:chat:gpt-4.1"))]).to_file("d.yaml")
    assert Dataset.from_file("d.yaml").evaluators[0].model == "openai:chat:gpt-4.1"
    judge = evaluators.LLMJudge("r", model=Model("openai:chat:gpt-4.1", api_key="CANARY-files-123"))
    with pytest.raises(DatasetError, match="never names an endpoint or a key") as caught:
        Dataset(evaluators=[judge]).to_file("d.yaml")
    assert "CANARY" not in str(caught.value) + Path("d.yaml").read_text()


def test_a_lambda_cannot_be_written():
    with pytest.raises(DatasetError, match=r"evaluators\[0\]: .* cannot be named in a file"):
        Dataset(evaluators=[lambda ctx: True]).to_file("d.yaml")
