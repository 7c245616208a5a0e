import asyncio
import enum
from dataclasses import dataclass

import pytest
from support.outcomes import QUIET

from typed_evals import Case, Dataset, EvaluationReport, SetupError
from typed_evals.evaluators import (
    ConfusionMatrixEvaluator,
    EqualsExpected,
    PrecisionRecallEvaluator,
    ReportEvaluator,
    ROCAUCEvaluator,
    ScalarResult,
    TableResult,
)


def analysed(report_evaluator, pairs, task=lambda inputs: inputs, evaluators=None):
    """`pairs` are inputs and expected outputs."""
    cases = [Case(inputs=inputs, expected_output=expected) for inputs, expected in pairs]
    dataset = Dataset(cases=cases, evaluators=evaluators or [EqualsExpected()], report_evaluators=[report_evaluator])
    return dataset.evaluate_sync(task, **QUIET)


class Pet(enum.Enum):
    CAT = "cat"


def test_a_confusion_matrix_has_a_row_for_each_expected_class():
    pairs = [(Pet.CAT, "cat"), ("dog", "cat"), (None, "dog"), ("crash", "dog")]
    (matrix,) = analysed(ConfusionMatrixEvaluator(), pairs, lambda pet: 1 / 0 if pet == "crash" else pet).analyses
    assert matrix.data == {"class_labels": ["None", "cat", "dog"], "matrix": [[0, 0, 0], [0, 1, 1], [1, 0, 0]]}
    assert matrix.description.startswith("From 3 of 4 results")


def test_classes_from_a_label_and_from_a_field():
    evaluator = ConfusionMatrixEvaluator(predicted_from="labels", predicted_key="size", expected_key="size")
    report = analysed(evaluator, [("big", {"size": "small"})], evaluators=[lambda ctx: {"size": ctx.output}])
    assert report.analyses[0].data == {"class_labels": ["big", "small"], "matrix": [[0, 0], [1, 0]]}


def test_free_text_is_too_many_classes():
    (analysis,) = analysed(ConfusionMatrixEvaluator(), [(str(number), "a") for number in range(600)]).analyses
    assert "601 classes" in analysis.error.message


def area(classes, kind=ROCAUCEvaluator, score_key="score", **options):
    pairs = zip((0.9, 0.8, 0.3, 0.1), classes, strict=True)
    evaluators = [lambda ctx: {"score": ctx.output, "high": ctx.output > 0.5}]
    return analysed(
        kind(score_key, **{"positive_from": "expected_output", **options}), pairs, evaluators=evaluators
    ).analyses[-1]


def test_the_text_false_is_not_positive():
    assert area(["true", "false", "yes", "no"]).data["value"] == 0.75


def test_other_classes_need_the_positive_one_named():
    assert "positive_label" in area(["spam", "ham", "spam", "ham"]).error.message
    assert area(["spam", "ham", "spam", "ham"], positive_label="spam").data["value"] == 0.75


def test_a_check_can_say_what_is_positive():
    assert area([None] * 4, positive_from="assertions", positive_key="high").data["value"] == 1


@pytest.mark.parametrize("kind", [ROCAUCEvaluator, PrecisionRecallEvaluator])
def test_an_undefined_area_says_why(kind):
    one_class, no_score = area([True] * 4, kind), area([True, False] * 2, kind, "scor")
    assert (one_class.data["value"], one_class.description) == (None, "Undefined: every case is positive.")
    assert (no_score.data["value"], "'scor'" in no_score.description) == (None, True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ConfusionMatrixEvaluator(predicted_from="outputs"), "Did you mean 'output'"),
        (lambda: ConfusionMatrixEvaluator(expected_from="labels"), "expected_key"),
        (lambda: ROCAUCEvaluator("score", "assertions"), "positive_key"),
        (lambda: ROCAUCEvaluator("score", "expected_output", n_thresholds=1), "n_thresholds"),
    ],
)
def test_bad_arguments_are_refused_before_the_run(make, message):
    with pytest.raises(SetupError, match=message):
        make()


@dataclass
class Passes(ReportEvaluator):
    async def evaluate(self, ctx):
        await asyncio.sleep(0)
        rows = [[case.name, case.status] for case in ctx.report.cases]
        return [
            ScalarResult(title="Passes", value=ctx.report.summary.passed),
            TableResult(title="Cases", columns=["name", "status"], rows=rows),
        ]


def test_a_users_analysis_sees_each_variant_and_is_saved():
    report = analysed(Passes(), [("a", "a")], {"same": str, "upper": str.upper})
    assert [(each.variant, each.data["value"]) for each in report.analyses[::2]] == [("same", 1), ("upper", 0)]
    report.save("report.json")
    assert EvaluationReport.load("report.json").analyses == report.analyses


def test_an_async_analysis_in_an_async_run():
    dataset = Dataset(
        cases=[Case(inputs="a", expected_output="a")], evaluators=[EqualsExpected()], report_evaluators=[Passes()]
    )
    assert asyncio.run(dataset.evaluate(str, **QUIET)).analyses[0].data["value"] == 1


@pytest.mark.parametrize(
    ("evaluator", "message"),
    [
        (lambda ctx: 1 / 0, "ZeroDivisionError"),
        (lambda ctx: 0.5, "It returned float"),
        (lambda ctx: TableResult(title="T", columns=["a"], rows=[[1, 2]]), "one for each column"),
    ],
)
def test_a_broken_analysis_costs_no_result_and_is_no_pass(evaluator, message):
    report = analysed(evaluator, [("a", "a")])
    assert (report.summary.passed, report.exit_code) == (1, 101)
    assert message in report.analyses[0].error.message


def test_an_undefined_figure_is_printed():
    analysis = ROCAUCEvaluator(score_key="typo", positive_from="expected_output")
    dataset = Dataset(cases=[Case(inputs=1, expected_output=True)], report_evaluators=[analysis])
    assert "ROC Curve AUC: undefined" in dataset.evaluate_sync(str, **QUIET).render()
