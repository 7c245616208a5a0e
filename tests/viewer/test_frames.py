import sys

import pytest
from support.shown_runs import HOSTILE, bad, capitals, good, hostile_report

from typed_evals import Case, Dataset, EvaluationReport, Group, SetupError
from typed_evals.evaluators import Contains


@pytest.fixture(params=["pandas", "polars"])
def columns_of(request):
    """Either kind of frame as lists, with `None` for an empty cell."""
    library = pytest.importorskip(request.param)

    def convert(report, **options):
        if request.param == "polars":
            return report.to_polars(**options).to_dict(as_series=False)
        frame = report.to_pandas(**options)
        return {name: [None if library.isna(each) else each for each in frame[name].tolist()] for name in frame}

    return convert


def test_a_frame_has_a_row_for_each_result(columns_of):
    columns = columns_of(capitals().evaluate_sync(bad))
    assert columns["status"] == ["passed", "failed", "failed", "passed", "error"]
    assert columns["passed"] == [True, False, False, True, None]
    assert columns["scores.EqualsExpected"] == [1.0, 0.0, 0.0, 1.0, None]
    assert columns["metadata.script"] == ["latin"] * 3 + ["other"] * 2
    assert columns["output"][3:] == ['{"city":"Москва","coastal":false}', None]


def test_the_mean_of_passed_is_the_pass_rate():
    pytest.importorskip("pandas")
    report = capitals().evaluate_sync({"good": good, "bad": bad})
    assert report.to_pandas().groupby("variant")["passed"].mean().to_dict() == {"good": 1.0, "bad": 0.5}


def test_a_frame_can_have_a_row_for_each_check(columns_of):
    both = Group([Contains("a").using(name="a"), Contains("z").using(name="z")]).using(name="both")
    columns = columns_of(Dataset(cases=[Case(inputs="abc")], evaluators=[both]).evaluate_sync(str), per="check")
    assert dict(zip(columns["check"], columns["passed"], strict=True)) == {
        "both": False,
        "both/a": True,
        "both/z": False,
    }


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([1, 2, None], [1, 2, None]),
        ([1, 2.5], [1.0, 2.5]),
        ([True, None], [True, None]),
        ([False, 0], ["false", "0"]),
        ([2**70, 1], [str(2**70), "1"]),
        (["a", [1]], ["a", "[1]"]),
    ],
)
def test_values_keep_their_type_only_where_nothing_is_lost(columns_of, values, shown):
    outputs = columns_of(Dataset(cases=[Case(inputs=each) for each in values]).evaluate_sync(lambda x: x))["output"]
    assert [(type(each), each) for each in outputs] == [(type(each), each) for each in shown]


def test_null_differs_from_no_value(columns_of):
    report = Dataset(cases=[Case(inputs=1, expected_output=None), Case(inputs=2)]).evaluate_sync(str)
    assert columns_of(report)["expected_output"] == ["null", None]


def test_text_is_kept_but_for_keys_and_lone_surrogates(columns_of, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", HOSTILE[0])
    assert columns_of(hostile_report())["output"][::2] == [
        "[scrubbed]",
        *HOSTILE[1:6],
        r"half a pair \ud83d",
        *HOSTILE[7:],
    ]


def test_an_empty_report_still_has_its_columns(columns_of):
    assert columns_of(EvaluationReport(capitals().evaluate_sync(good).info, []))["status"] == []


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(SetupError, match="pip install polars"):
        capitals().evaluate_sync(good).to_polars()
