from pathlib import Path

import pytest

from typed_evals import Case, Dataset, DatasetError
from typed_evals.evaluators import EqualsExpected


def graded(name, text, **options):
    Path(name).write_text(text)
    cases = [Case(name="1", inputs="a", expected_output=True), Case(name="2", inputs="b", expected_output=False)]
    report = Dataset[str, bool](cases=cases, evaluators=[EqualsExpected()]).rescore(name, store=False, **options)
    return sorted((case.name, case.variant, case.repeat, case.status) for case in report.cases)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("o.csv", "ID;Output;Latency\n2;TRUE;0,5\n1;TRUE;0,7"),
        ("o.csv", "output\ntrue\ntrue"),
        ("o.jsonl", '{"name": 2, "output": true}\n{"name": 1, "output": "true", "output_tokens": 1}'),
        ("o.yaml", "- {case: 2, output: true}\n- {case: 1, output: true}"),
    ],
)
def test_outputs_are_matched_by_name_or_else_by_order(name, text):
    assert graded(name, text) == [("1", "recorded", 0, "passed"), ("2", "recorded", 0, "failed")]


def test_a_column_for_each_variant_and_an_empty_cell_keeps_its_place():
    assert graded("o.csv", "A,B\n,true\nfalse,maybe", columns={"A": "outputs.old", "B": "outputs.new"}) == [
        ("1", "new", 0, "passed"),
        ("1", "old", 0, "not_run"),
        ("2", "new", 0, "failed"),
        ("2", "old", 0, "passed"),
    ]


def test_repeats_may_be_counted_from_one():
    rows = graded("o.csv", "name,variant,repeat,output\n1,v,1,true\n1,v,2.0,false\n2,v,1,false\n2,v,2,false")
    assert [row[2:] for row in rows] == [(0, "passed"), (1, "failed"), (0, "passed"), (1, "passed")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,answer\n1,true", "It has no outputs"),
        ("name,ouput\n1,true", "Did you mean 'output'"),
        ("repeat,output\nfirst,true", "o.csv:2: repeat: expected a valid integer"),
    ],
)
def test_a_wrong_file_of_outputs(text, message):
    with pytest.raises(DatasetError, match=message):
        graded("o.csv", text)


def test_gsm8k_from_one_file(shared):
    def same_answer(ctx):
        given, right = (text.rpartition("A:")[2].replace(",", "").strip() for text in (ctx.output, ctx.expected_output))
        return given == right

    path = shared / "data" / "gsm8k_solutions.jsonl"
    dataset = Dataset[str, str].from_file(path, columns={"question": "inputs", "ground_truth": "expected_output"})
    dataset.add_evaluator(same_answer)
    right = {"6b_finetuning": 286, "175b_verification": 742}
    report = dataset.rescore(path, columns={f"{model}.solution": f"outputs.{model}" for model in right}, store=False)
    assert {model: report.variant(model).summary.passed for model in right} == right
