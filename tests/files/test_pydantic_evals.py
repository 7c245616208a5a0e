"""Files as the installed pydantic-evals writes them."""

from datetime import timedelta
from typing import Any

import pytest
from pydantic import BaseModel

from typed_evals import MISSING, Dataset, DatasetError, evaluators

peer = pytest.importorskip("pydantic_evals")
theirs = pytest.importorskip("pydantic_evals.evaluators")


class Access(BaseModel):
    role: str
    can_edit: bool | None


def saved(cases, checks=(), path="d.yaml", output=Any, **more):
    peer.Dataset[Any, output, Any](name="d", cases=cases, evaluators=checks, **more).to_file(path, schema_path=None)
    return path


def every_built_in():
    return [
        theirs.Equals({"a": 1}),
        theirs.EqualsExpected(evaluation_name="same"),
        theirs.Contains("x", case_sensitive=False, as_strings=True),
        theirs.IsInstance("str"),
        theirs.MaxDuration(2),
        theirs.MaxDuration(timedelta(seconds=1.5)),
        theirs.LLMJudge("Is it kind?"),
        theirs.LLMJudge(
            "Is it kind?",
            model="openai:gpt-4.1",
            include_input=True,
            include_expected_output=True,
            model_settings={"temperature": 0},
            score={"evaluation_name": "kindness", "include_reason": True},
            assertion=False,
        ),
        theirs.StructuredJudge("Is it polite?"),
        theirs.StructuredJudge({"polite": "Is it polite?", "brief": "Is it brief?"}),
        theirs.GEval("coherence", ["Read it.", "Rate it."], score_range=(0, 10)),
        theirs.HasMatchingSpan({"name_contains": "db", "max_duration": timedelta(seconds=1), "not_": {"min_depth": 2}}),
        theirs.ToolCorrectness(["search"], allow_extra=True),
        theirs.TrajectoryMatch(["search", "book"], order="exact"),
        theirs.ArgumentCorrectness("search", {"q": "007"}, match_mode="exact", occurrence="last"),
        theirs.MaxToolCalls(3),
        theirs.MaxModelRequests(2),
    ]


@pytest.mark.parametrize("path", ["d.yaml", "d.json"])
def test_each_built_in_evaluator_loads(path):
    checks = every_built_in()
    assert {type(check) for check in checks} == set(theirs.common.DEFAULT_EVALUATORS)
    scored = {"score_key": "s", "positive_from": "assertions", "positive_key": "p"}
    curves = (theirs.PrecisionRecallEvaluator, theirs.ROCAUCEvaluator, theirs.KolmogorovSmirnovEvaluator)
    analyses = [theirs.ConfusionMatrixEvaluator(title="t"), *(kind(**scored) for kind in curves)]
    cases = [peer.Case(inputs="a", expected_output="b", evaluators=checks[:1])]
    dataset = Dataset.from_file(saved(cases, checks, path, report_evaluators=analyses))
    assert dataset.cases[0].evaluators == (evaluators.Equals({"a": 1}),)
    for original, loaded in zip([*checks, *analyses], [*dataset.evaluators, *dataset.report_evaluators], strict=True):
        assert type(loaded) is getattr(evaluators, type(original).__name__)
        for name, value in original.build_serialization_arguments().items():
            assert getattr(loaded, name) == value


@pytest.mark.parametrize("output", ["Paris", "paris, France", 3, ["Paris"], {"Paris": 1}])
def test_deterministic_checks_give_the_same_verdicts(output):
    checks = [
        theirs.EqualsExpected(),
        theirs.Equals(3),
        theirs.Contains("Paris"),
        theirs.Contains("PARIS", case_sensitive=False, as_strings=True, evaluation_name="loose"),
        theirs.IsInstance("str"),
        theirs.MaxDuration(600),
    ]
    path = saved([peer.Case(inputs="capital", expected_output="Paris")], checks)

    async def task(inputs):
        return output

    (there,) = peer.Dataset[Any, Any, Any].from_file(path).evaluate_sync(task, progress=False).cases
    (here,) = Dataset.from_file(path).evaluate_sync(task, store=False).cases
    assert {check.name: check.status == "passed" for check in here.checks} == {
        name: result.value for name, result in there.assertions.items()
    }


def test_text_that_pyyaml_leaves_unquoted_stays_text():
    inputs = ["1e3", "089", "0o7", "no", "007", 1e30, 7, True, None]
    assert repr(Dataset.from_file(saved([peer.Case(inputs=inputs)])).cases[0].inputs) == repr(inputs)


def test_such_text_is_still_a_number_in_a_field_of_numbers():
    assert Dataset[float].from_text("cases: [{inputs: 1e-3, metadata: null, evaluators: []}]").cases[0].inputs == 0.001


@pytest.mark.parametrize("path", ["d.yaml", "d.json"])
def test_null_is_missing_where_the_type_does_not_admit_none(path):
    cases = [peer.Case(inputs="a"), peer.Case(inputs="b", expected_output=Access(role="guest", can_edit=None))]
    dataset = Dataset[str, Access].from_file(saved(cases, [theirs.EqualsExpected()], path, Access))
    assert [case.expected_output for case in dataset.cases] == [MISSING, Access(role="guest", can_edit=None)]


@pytest.mark.parametrize("path", ["d.yaml", "d.json"])
@pytest.mark.parametrize("kind", [Dataset, Dataset[str, bool | None]])
def test_a_null_that_a_check_would_compare_with_is_ambiguous(kind, path):
    saved([peer.Case(inputs="a")], [theirs.EqualsExpected()], path)
    with pytest.raises(DatasetError, match=r"cases\[0\].expected_output: .*EqualsExpected.*null_expected="):
        kind.from_file(path)
    assert kind.from_file(path, null_expected="missing").cases[0].expected_output is MISSING
    assert kind.from_file(path, null_expected="value").cases[0].expected_output is None


def test_a_null_that_no_check_reads_is_missing():
    path = saved([peer.Case(inputs="a")], [theirs.IsInstance("str"), theirs.LLMJudge("Is it kind?")])
    assert Dataset.from_file(path).cases[0].expected_output is MISSING


def matches(ctx):
    return ctx.output == ctx.expected_output


@pytest.mark.parametrize(
    "spec", ["matches", "StrictJson", "Not: NullVsFalse", "LLMJudge: {rubric: r, include_expected_output: true}"]
)
def test_other_checks_that_read_the_expected_output(spec):
    text = f"cases:\n- {{inputs: a, metadata: null, expected_output: null, evaluators: [{spec}]}}"
    with pytest.raises(DatasetError, match="ambiguous"):
        Dataset.from_text(text, custom_evaluator_types=[matches])


def test_a_file_of_ours_with_metadata_and_evaluators_is_not_ambiguous():
    text = "cases:\n- {inputs: a, metadata: {topic: b}, expected_output: null, evaluators: [EqualsExpected]}"
    assert Dataset.from_text(text).cases[0].expected_output is None
