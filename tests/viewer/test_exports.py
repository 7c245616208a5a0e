import csv
import json
import tracemalloc
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt
from msgspec.structs import replace
from support.shown_runs import HOSTILE, bad, capitals, good, hostile_report

from typed_evals import Case, Dataset, EvaluationReport, Result, SetupError
from typed_evals.evaluators import EqualsExpected
from typed_evals.render.exports import SUFFIXES


@pytest.fixture
def report():
    return capitals().evaluate_sync({"good": good, "bad": bad}, store=False)


def exported(report, name):
    report.export(name)
    return Path(name).read_text(encoding="utf-8")


def rows_of(report, name="out.csv", delimiter=","):
    report.export(name)
    with Path(name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def echoing(values, **options):
    cases = [Case(inputs=value, expected_output="something else") for value in values]
    return Dataset(cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(lambda x: x, store=False, **options)


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("deep/OUT.TSV", "\t")])
def test_a_spreadsheet_has_a_row_for_each_result(report, name, delimiter):
    rows = rows_of(report, name, delimiter)
    assert [(row["name"], row["variant"], row["status"]) for row in rows] == [
        (case.name, case.variant, case.status) for case in report.cases
    ]
    japan, outage = rows[3], rows[9]
    assert json.loads(japan["output"]) == {"city": "Kyoto", "coastal": True}
    assert (japan["passed"], japan["kind"], japan["checks.EqualsExpected"]) == ("false", "meaning", "failed")
    assert japan["metadata.script"] == "latin"
    assert (outage["passed"], outage["output"], outage["error_source"]) == ("", "", "provider")
    assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_formula_stays_text_and_a_number_stays_a_number():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\t1", "\n=1", "＝1", "- a list item"]
    assert [row["output"] for row in rows_of(echoing(formulas))] == ["'" + text for text in formulas]
    harmless = [-5, "-5", "+1.5e3", "a=b", 'say "hi",\nthen go', "two\r\nlines"]
    assert [row["output"] for row in rows_of(echoing(harmless))] == list(map(str, harmless))


def test_null_differs_from_no_value_in_a_spreadsheet():
    dataset = Dataset(cases=[Case(inputs=1, expected_output=None), Case(inputs=2)])
    assert [row["expected_output"] for row in rows_of(dataset.evaluate_sync(str))] == ["null", ""]


def test_a_check_name_for_each_case_does_not_make_a_column_for_each():
    dataset = Dataset(cases=[Case(inputs=n) for n in range(300)], evaluators=[lambda ctx: {f"c{ctx.inputs}": True}])
    last = rows_of(dataset.evaluate_sync(str))[-1]
    assert len(last) < 30
    assert json.loads(last["checks"]) == {"c299": "passed"}


def test_junit_keeps_failures_apart_from_errors(report):
    root = ElementTree.fromstring(exported(report, "out.junit.xml"))
    counts = [[suite.get(name) for name in ("tests", "failures", "errors", "skipped")] for suite in (root, *root)]
    assert counts == [["10", "2", "1", "0"], ["5", "0", "0", "0"], ["5", "2", "1", "0"]]
    outcomes = {case.get("name"): [(each.tag, each.get("type")) for each in case] for case in root[1]}
    assert outcomes == {
        "France": [],
        "Japan": [("failure", "meaning")],
        "Peru": [("failure", "format")],
        "Россия": [],
        "中国": [("error", "provider")],
    }
    assert "Kyoto" in root.find(".//failure").text


def test_junit_shows_no_pass_for_what_was_not_graded(report):
    unchecked = Dataset(cases=[Case(inputs=1)]).evaluate_sync(str, repeat=2)
    root = ElementTree.fromstring(exported(unchecked, "out.xml"))
    assert len(root.findall(".//skipped")) == int(root.get("skipped")) == 2
    assert len({case.get("name") for case in root.iter("testcase")}) == 2

    killed = EvaluationReport(report.info, report.cases[:2])
    root = ElementTree.fromstring(exported(killed, "out.xml"))
    assert (root.get("tests"), root.get("errors")) == ("3", "1")
    assert root.find(".//error").get("message").startswith("8 planned results")


def test_a_streamed_run_that_was_killed_does_not_look_whole():
    report = capitals().evaluate_sync(good)
    killed = EvaluationReport(replace(report.info, planned=None, finished=False), report.cases)
    assert ElementTree.fromstring(exported(killed, "out.xml")).get("errors") == "1"
    for name in ("out.md", "out.txt", "out.html"):
        assert "has not finished" in exported(killed, name)
        assert "has not finished" not in exported(report, name)


def test_json_lines_and_yaml_hold_the_same_whole_records():
    report = echoing(["no", "1e3", "0o7", "two\nlines", {"deep": [1.0, None]}, "Привет 🙂"])
    lines = [json.loads(line) for line in exported(report, "out.jsonl").splitlines()]
    assert [line["output"] for line in lines] == [case.output for case in report.cases]
    text = exported(report, "out.yml")
    assert yaml.safe_load(text)["results"] == lines
    assert yaml.safe_load(text)["run"]["run_id"] == report.run_id
    assert "'1e3'" in text
    assert "Привет" in text


def test_markdown_leads_with_the_counts_and_lists_failures_first(report):
    text = exported(report, "out.md")
    assert text.splitlines()[2].startswith("7 passed, 2 failed, 1 error of 10; pass rate between 70.0% and 80.0%")
    assert "| bad | 2 | 2 | 1 | 0 | 0 | 40.0% to 60.0% |" in text
    assert text.index("✗ failed (meaning)") < text.index("! error") < text.index("✓ passed")


def test_markdown_says_how_a_run_stands_against_its_baseline():
    baseline = capitals().evaluate_sync(good)
    text = exported(capitals().evaluate_sync(bad, baseline=baseline), "out.md")
    assert "Gate failed" in text
    assert "Regressed (2)" in text
    assert text.startswith("## capitals / bad\n")
    assert "by its default rules" in exported(capitals().evaluate_sync(good, baseline=baseline), "out.md")


def test_scores_and_labels_show_in_markdown_and_text():
    def rated(ctx):
        return {"length": len(ctx.output) / 4, "tone": "dry"}

    report = Dataset(cases=[Case(inputs=1), Case(inputs=123)], evaluators=[rated]).evaluate_sync(str)
    text = exported(report, "out.md")
    assert "| length | str | 0.5 |" in text
    assert "| Case | Status | Inputs | Output | Scores | Reason |" in text
    assert "length 0.75, tone: dry" in text
    assert "scores    length 0.25, tone: dry" in exported(report, "out.txt")


def test_a_run_that_was_decided_early_is_not_called_incomplete():
    dataset = Dataset(cases=[Case(inputs=n, expected_output=n) for n in range(60)], evaluators=[EqualsExpected()])
    report = dataset.evaluate_sync(int, baseline=dataset.evaluate_sync(str), stop_when_decided=True)
    assert report.summary.not_run
    assert '"verdict":"decided"' in exported(report, "out.html")


def test_markdown_says_how_many_results_it_leaves_out():
    assert "And 20 more." in exported(echoing(range(520)), "out.md")


def test_text_has_every_result_whole():
    text = exported(echoing(["x" * 5000 + "end"]), "out.txt")
    assert "0 passed, 1 failed, 0 errors of 1" in text
    assert f"  output    {'x' * 5000}end\n" in text


def test_hostile_text_stays_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(exported(hostile_report(), "out.md"))
    pieces = [piece for token in tokens if token.type == "inline" for piece in token.children]
    assert {piece.type for piece in pieces} == {"text"}
    assert [token.type for token in tokens].count("heading_open") == 2
    assert [piece.content for piece in pieces].count(HOSTILE[3].replace("@", "@\u2060")) == 6


def test_hostile_text_stays_text_in_xml():
    root = ElementTree.fromstring(exported(hostile_report(), "out.xml"))
    assert {element.tag for element in root.iter()} == {"testsuites", "testsuite", "testcase", "failure"}
    names = [case.get("name") for case in root[0]]
    assert names[:5] == HOSTILE[:5]
    assert names[5:7] == [r"]]> & \x00 \x1b[31m [/bold] \ufffe", r"half a pair \ud83d"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_export_holds_a_control_code(suffix):
    text = exported(hostile_report(), "out" + suffix)
    assert "half a pair" in text
    assert not {"\x00", "\x1b"} & set(text)


class Unprintable:
    def __repr__(self):
        raise RuntimeError("no")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_output_can_be_exported(suffix):
    cycle = []
    cycle.append(cycle)
    odd = [b"\xff", float("nan"), 10**5000, {1: {2}}, (date(2020, 1, 2),), Unprintable(), cycle, {"$type": 1}, None]
    cases = [Case(name=f"odd {n}", inputs=n, expected_output=[0], metadata={"odd": odd[n]}) for n in range(len(odd))]
    text = exported(Dataset(cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(odd.__getitem__), "out" + suffix)
    assert all(case.name in text for case in cases)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_run_with_no_results_can_be_exported(report, suffix):
    text = exported(EvaluationReport(report.info, []), "out" + suffix)
    assert (text == "") == (suffix == ".jsonl")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("secret", ["CANARY-0123456789", 'CANARY"<&\\|_0123456789'])
def test_a_key_reaches_no_export(monkeypatch, suffix, secret):
    monkeypatch.setenv("SOME_API_KEY", secret)

    def leaks(ctx):
        return {secret: Result(passed=False, reason=secret, label=secret, metrics={secret: 1})}

    def task(inputs):
        if inputs == "crash":
            raise ValueError(secret)
        return inputs

    # The long ones put the key across the place where a preview is cut.
    values = [secret, {secret: [secret]}, "crash", *("x" * length + secret for length in (70, 150, 490))]
    cases = [Case(name=f"{n} {secret}", inputs=each, metadata={secret: each}) for n, each in enumerate(values)]
    dataset = Dataset(name=secret, cases=cases, evaluators=[leaks])
    report = dataset.evaluate_sync({secret: task}, name=secret, metadata={secret: secret}, store=False)
    text = exported(report, "out" + suffix)
    assert "scrubbed" in text
    assert "CANARY" not in text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_stored_run_exports_as_the_live_one_does(suffix):
    live = capitals().evaluate_sync({"good": good, "bad": bad})
    assert exported(EvaluationReport.from_store(), "stored" + suffix) == exported(live, "live" + suffix)


class MadeOnDemand(Sequence):
    """As a stored run's results are: 600 of them, with 12 MB of outputs."""

    def __init__(self, report):
        self._models = report.cases[:2]

    def __len__(self):
        return 600

    def __getitem__(self, index):
        return replace(self._models[range(600)[index] % 2], name=f"case {index // 2}", output=str(index) + "x" * 20_000)


@pytest.mark.parametrize("suffix", [".html", ".xml", ".csv", ".txt", ".jsonl"])
def test_an_export_does_not_hold_the_run_in_memory(report, suffix):
    large = EvaluationReport(replace(report.info, planned=600), MadeOnDemand(report))
    large.baseline = EvaluationReport(large.info, large.cases)
    report.export("warm" + suffix)
    tracemalloc.start()
    try:
        large.export("out" + suffix)
        assert tracemalloc.get_traced_memory()[1] < 6_000_000
    finally:
        tracemalloc.stop()


def test_an_unknown_suffix_is_refused_with_the_nearest(report):
    with pytest.raises(SetupError, match=r"Did you mean '\.html'"):
        report.export("out.hmtl")
    assert not Path("out.hmtl").exists()


def test_the_command_line_exports_by_suffix(cli):
    capitals().evaluate_sync(bad)
    assert cli("runs", "export", "-o", "out.xml", "-o", "out.html").code == 0
    assert ElementTree.parse("out.xml").getroot().get("failures") == "2"
    assert "2 passed, 2 failed, 1 error of 5" in Path("out.html").read_text(encoding="utf-8")
