import pickle
import runpy
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel

from typed_evals import Case, Control, Dataset, DatasetError, SetupError, strict_json
from typed_evals.evaluators import Contains, Equals, EqualsExpected, StrictJson

EXAMPLE = Path(__file__).parents[2] / "examples" / "access_roles.py"


class Access(BaseModel):
    role: str
    can_edit: bool | None


@dataclass
class Flag:
    on: bool


@pytest.mark.parametrize(
    ("types", "case", "field"),
    [
        ((str, bool), Case(name="a", inputs="", expected_output=0), "expected_output"),
        ((str, bool), Case(name="a", inputs="", expected_output="false"), "expected_output"),
        ((str, bool), Case(name="a", inputs="", expected_output=None), "expected_output"),
        ((str, Flag), Case(name="a", inputs="", expected_output=Flag(1)), "expected_output"),
        ((str, Access), Case(name="a", inputs="", expected_output={"role": "x", "can_edit": 0}), "expected_output"),
        ((list[int],), Case(name="a", inputs=[True]), "inputs"),
        ((str, str, dict[str, int]), Case(name="a", inputs="", metadata={"k": "1"}), "metadata"),
    ],
)
def test_declared_types_are_checked_when_a_dataset_is_built(types, case, field):
    with pytest.raises(DatasetError, match=f"'a', `{field}`"):
        Dataset[types](cases=[case])


@pytest.mark.parametrize(
    ("output", "status"), [(False, "passed"), (0, "failed"), ("false", "failed"), (None, "failed")]
)
def test_the_output_is_checked_against_the_declared_type(output, status):
    dataset = Dataset[str, bool](cases=[Case(inputs="")], evaluators=[lambda ctx: not ctx.output])
    result = dataset.evaluate_sync(lambda _: output).cases[0]
    assert (result.status, result.kind) == (status, "format" if status == "failed" else None)


def test_text_for_a_model_points_to_parse():
    report = Dataset[str, Access](cases=[Case(inputs="")]).evaluate_sync(lambda _: '{"role":"x","can_edit":null}')
    assert "parse=" in report.cases[0].checks[0].reason


def test_cases_get_names_and_duplicates_are_refused():
    dataset = Dataset(cases=[Case(inputs=1), Case(name="b", inputs=2)])
    dataset.add_case(inputs=3)
    assert [case.name for case in dataset.cases] == ["Case 1", "b", "Case 3"]
    with pytest.raises(DatasetError, match="Duplicate case name 'b'"):
        dataset.add_case(name="b", inputs=4)
    dataset.cases.append(Case(name="b", inputs=4))
    with pytest.raises(DatasetError, match="Duplicate case name 'b'"):
        dataset.evaluate_sync(str)


def test_an_evaluator_for_one_case():
    dataset = Dataset(cases=[Case(name="first", inputs=1), Case(name="second", inputs=2)])
    dataset.add_evaluator(Equals("1"), "first")
    assert [case.status for case in dataset.evaluate_sync(str).cases] == ["passed", "unchecked"]
    with pytest.raises(DatasetError, match="Did you mean 'first'"):
        dataset.add_evaluator(Equals("1"), "frist")


def test_a_typed_dataset_pickles_with_its_types():
    dataset = Dataset[str, bool](cases=[Case(inputs="", expected_output=True)], evaluators=[EqualsExpected()])
    copy = pickle.loads(pickle.dumps(dataset))
    assert copy == dataset
    with pytest.raises(DatasetError):
        copy.add_case(inputs=1)


@pytest.mark.parametrize(
    "options",
    [
        {"max_concurrency": 0},
        {"repeat": 1.5},
        {"task_timeout": 0},
        {"retry_errors": True},
        {"budget": 5},
        {"name": 3},
        {"task_name": 3},
        {"metadata": ["a"]},
        {"store": 3},
        {"resume": 3},
        {"parse": strict_json},
    ],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(SetupError, match=next(iter(options))):
        Dataset(cases=[Case(inputs=1)]).evaluate_sync(pytest.fail, **options)


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="Did you mean 'repeat'"):
        Dataset(cases=[Case(inputs=1)]).evaluate_sync(str, repeats=2)


def test_the_example(capsys):
    example = runpy.run_path(str(EXAMPLE), run_name="__main__")
    careless = example["report"].variant("silence means no")
    assert [(case.status, case.kind) for case in careless.cases][1:] == [("passed", None), ("failed", "unknown")]
    kinds = [outcome.result.kind for outcome in example["controls"].controls]
    assert kinds == [None, "meaning", "format", "format", "unknown", None]
    assert (example["controls"].survivors, example["controls"].uncovered) == ([], ["editor"])
    assert "invented certainty" in capsys.readouterr().out


def controlled(evaluator, *controls):
    case = Case(name="a", inputs="", expected_output={"ok": False, "why": None}, controls=controls)
    return Dataset(cases=[case], evaluators=[evaluator]).check_controls()


def test_mutants_show_what_a_loose_check_lets_through_and_leave_ok_alone():
    result = controlled(lambda ctx: ctx.output == ctx.expected_output)
    assert [outcome.name for outcome in result.survivors] == ["false to 0 at /ok"]
    assert result.ok
    assert not Path(".typed_evals").exists()


def test_mutants_are_text_where_the_controls_are():
    result = controlled(Contains('"ok"'), Control(output='{"ok":false,"why":null}', passes=True))
    assert {"prose around it", "duplicated key at /ok", "null to false at /why"} < {m.name for m in result.survivors}
    assert controlled(StrictJson(), Control(output='{"ok":false,"why":null}', passes=True)).survivors == []


@pytest.mark.parametrize(
    ("evaluator", "control"),
    [
        (lambda ctx: True, Control(output="junk", passes=False)),
        (lambda ctx: False, Control(output="fine", passes=True)),
        (lambda ctx: 1 / 0, Control(output="junk", passes=False)),
        (lambda ctx: 0.0, Control(output="junk", passes=False)),
        (StrictJson(), Control(output="junk", passes=False, kind="meaning")),
    ],
)
def test_a_misjudged_control_is_not_ok(evaluator, control):
    result = controlled(evaluator, control)
    assert not result.ok
    with pytest.raises(AssertionError, match="control 1"):
        result.assert_ok()
