import io
import json
import math
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from typed_evals import MISSING, Case, Dataset, DatasetError, EvaluationReport, Group
from typed_evals.evaluators import EqualsExpected, ROCAUCEvaluator

KEY = "CANARY-1234567890"


class Access(BaseModel):
    can_edit: bool | None


class Hostile:
    def __repr__(self):
        raise RuntimeError


def report_of(output, expected="right", name="a"):
    dataset = Dataset(cases=[Case(name=name, inputs="q", expected_output=expected)], evaluators=[EqualsExpected()])
    return dataset.evaluate_sync(lambda _: output)


def reloaded(report):
    report.save("folder/report.json")
    return EvaluationReport.load("folder/report.json")


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(st.characters())
    | st.binary()
    | st.dates(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers() | st.just("$type"), inner),
    max_leaves=5,
)


@settings(max_examples=40)
@given(values)
def test_plain_values_come_back_exactly(value):
    report = report_of(value)
    assert repr(reloaded(report).cases[0].output) == repr(value)
    assert repr(EvaluationReport.from_store().cases[0].output) == repr(value)


def looped():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "output",
    [b"\xff", math.nan, "\ud83d", 10**5000, object(), Hostile(), looped(), iter([1]), {(1, 2): {date.min}}, Decimal(1)],
    ids=range(10),
)
def test_saving_and_showing_survive_any_output(output):
    loaded = reloaded(report_of(output, name="\udc80"))
    assert loaded.cases[0].status == "failed"
    assert loaded.render().startswith("0 passed, 1 failed")
    json.loads(Path("folder/report.json").read_bytes(), parse_constant=pytest.fail)


def test_a_loaded_report_keeps_missing_apart_from_null_and_needs_no_classes():
    loaded = reloaded(report_of(Access(can_edit=None), MISSING))
    assert (loaded.cases[0].output, loaded.cases[0].expected_output) == ({"can_edit": None}, MISSING)
    assert reloaded(report_of(None, None)).cases[0].expected_output is None


def test_non_latin_text_is_written_as_it_is():
    reloaded(report_of("Привет 你好"))
    assert "Привет 你好" in Path("folder/report.json").read_text(encoding="utf-8")


def test_a_failed_save_leaves_the_old_file(monkeypatch):
    first = reloaded(report_of("right"))
    second = report_of("wrong")
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        second.save("folder/report.json")
    assert EvaluationReport.load("folder/report.json").run_id == first.run_id
    assert len(list(Path("folder").iterdir())) == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"version":1', '"version":99'), "newer"),
        (lambda text: text[:-20], "not a whole report"),
        (lambda text: '{"cases": []}', "not a typed-evals report"),
        (lambda text: text.replace('"status":"passed"', '"status":"fine"'), "result 1 is damaged"),
        (lambda text: text.replace("\n]}", f",{text.splitlines()[-2]}]}}"), "duplicate"),
    ],
)
def test_a_damaged_report_is_refused(damage, message):
    report_of("right").save("r.json")
    Path("r.json").write_text(damage(Path("r.json").read_text()))
    with pytest.raises(DatasetError, match=message):
        EvaluationReport.load("r.json")


def test_a_report_saved_again_by_an_editor_loads():
    report_of("right").save("r.json")
    text = json.dumps(json.loads(Path("r.json").read_text()), indent=2, sort_keys=True)
    Path("r.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert EvaluationReport.load("r.json").summary.passed == 1


def test_an_output_is_graded_whole_and_scrubbed_everywhere(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", KEY)
    assert report_of(KEY, KEY).summary.passed == 1
    report = report_of("x" * 70 + KEY + "y" * 300, name=KEY)
    report.save("r.json")
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert KEY[:8].encode() not in written
    assert KEY[:8] not in report.render()


def test_the_terminal_shows_text_as_text():
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    terminal = Terminal(io.BytesIO(), encoding="ascii")
    report_of("x", name="[/bold]\x1b[2Jя").print(file=terminal)
    terminal.seek(0)
    assert "[/bold]\\x1b[2J\\u044f" in terminal.read()


def test_long_texts_get_a_diff_at_the_place_where_they_differ():
    lines = [f"line {number}" for number in range(1000)]
    text = report_of("\n".join(lines).replace("line 700", "LINE 700"), "\n".join(lines)).render()
    assert "-line 700" in text
    assert "+LINE 700" in text
    assert "LINE 700" in text.partition("-line 700")[0]


def test_an_outage_does_not_crowd_out_the_failures():
    dataset = Dataset(cases=[Case(inputs=n, expected_output=0) for n in range(100)], evaluators=[EqualsExpected()])
    text = dataset.evaluate_sync(lambda number: 1 / (number // 99)).render()
    assert "FAILED Case 100" in text
    assert "Not shown: 79 error" in text


def test_print_shows_what_it_is_asked_for():
    report = report_of("right")
    assert "PASSED" not in report.render()
    shown = report.render(include_input=False, include_expected_output=True, baseline=report)
    assert ("expected: " in shown, "input: " in shown, "Gate passed" in shown) == (True, False, True)


def test_failures_and_averages():
    def checks(ctx):
        return {"small": ctx.output < 1, "any": True, "size": ctx.output, "sign": "plus"}

    report = Dataset(cases=[Case(inputs=n) for n in (0, 1, 2)], evaluators=[checks]).evaluate_sync(lambda n: 1 / n)
    assert [case.status for case in report.failures] == ["error", "failed"]
    means = report.averages()
    assert (means.assertions, means.scores, means.labels) == (0.75, {"size": 0.75}, {"sign": {"plus": 1}})


def test_an_undefined_analysis_is_shown_as_that():
    dataset = Dataset(
        cases=[Case(inputs=1, expected_output=True)],
        evaluators=[lambda ctx: {"confidence": 0.5}],
        report_evaluators=[ROCAUCEvaluator(score_key="confidence", positive_from="expected_output")],
    )
    assert ": undefined" in dataset.evaluate_sync(bool).render()


@pytest.mark.parametrize("ending", ["", "\ud800", '"elided"'])
def test_a_long_wrong_text_is_saved_once(ending):
    expected, output = "right " * 100 + ending, "wrong " * 100 + ending
    evaluators = [EqualsExpected(), Group([EqualsExpected()])]
    report = Dataset(cases=[Case(inputs=0, expected_output=expected)], evaluators=evaluators).evaluate_sync(
        lambda _: output
    )
    report.save("report.json")
    report.export("results.jsonl")
    if ending.isascii():
        assert [Path("report.json").read_text("utf-8").count(text[:600]) for text in (expected, output)] == [1, 1]
    assert "actual" in json.loads(Path("results.jsonl").read_bytes())["checks"][0]["mismatches"][0]
    for copy in (EvaluationReport.load("report.json"), EvaluationReport.from_store(report.run_id)):
        own, group = copy.cases[0].checks
        for (mismatch,) in (own.mismatches, group.children[0].mismatches):
            assert (mismatch.expected, mismatch.actual, mismatch.elided) == (expected, output, ())
