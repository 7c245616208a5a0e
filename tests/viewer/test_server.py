import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from msgspec.structs import replace
from support.shown_runs import bad, capitals, good, hostile_report

from typed_evals import Case, Dataset, RunStore, SetupError, calibrate, strict_json
from typed_evals.evaluators import EqualsExpected
from typed_evals.running import record_run
from typed_evals.viewer import controls_from_marks


@pytest.fixture
def api(viewer):
    with httpx.Client(base_url=viewer, timeout=60) as client:
        yield client


def mark(api, position, correct, run="latest", **options):
    return api.put(f"api/runs/{run}/results/{position}/mark", json={"correct": correct}, **options)


def test_only_its_own_page_is_answered(api, viewer):
    capitals().evaluate_sync(bad)
    own = viewer.rstrip("/")
    foreign = [
        {"Host": "other.invalid"},
        {"Host": "localhost.other.invalid"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1"},
        {"Sec-Fetch-Site": "cross-site"},
    ]
    for headers in foreign:
        assert api.get("api/runs", headers=headers).status_code == 403, headers
        assert mark(api, 0, True, headers=headers).status_code == 403, headers
    assert RunStore().marks() == []
    for headers in [{"Origin": own}, {"Host": "localhost:9000", "Origin": "http://localhost:9000"}]:
        assert mark(api, 0, True, headers=headers).status_code == 200
    followed_link = api.get("", headers={"Sec-Fetch-Site": "cross-site"})
    assert followed_link.status_code == 200
    assert "frame-ancestors 'none'" in followed_link.headers["Content-Security-Policy"]


def test_it_serves_its_assets_and_no_other_file(api):
    Path("notes.css").write_text("private")
    assert api.get("assets/main.js").headers["Content-Type"].startswith("text/javascript")
    for path in ["notes.css", "assets/notes.css", "assets/%2e%2e/document.py", ".typed_evals/runs.sqlite"]:
        assert api.get(path).status_code == 404


def test_a_bad_request_is_explained(api):
    capitals().evaluate_sync(bad)
    answers = {
        "There is no run 'nonesuch'": api.get("api/runs/nonesuch"),
        "`start` must be a whole number": api.get("api/runs/latest/rows?start=-1&count=5"),
        "no such result": api.get(f"api/runs/latest/results/{2**70}"),
        "no output to mark": mark(api, 4, True),
        "Expected `bool | null`": mark(api, 0, "false"),
        "Mark some": api.get("api/runs/latest/controls.yaml"),
    }
    for words, answer in answers.items():
        assert answer.is_client_error
        assert words in answer.text


def test_rows_come_in_pieces_that_add_up(api):
    Dataset(cases=[Case(name=f"c{n}", inputs=n) for n in range(700)]).evaluate_sync(str)
    names, start = [], 0
    while start is not None:
        answer = api.get("api/runs/latest/rows", params={"start": start, "count": 300}).json()
        names, start = names + [row[1] for row in answer["rows"]], answer["next"]
    assert names == [f"c{n}" for n in range(700)]


def test_search_reads_whole_values_and_not_field_names(api):
    texts = ["x" * 500 + ' Сказал "Привет"', "my status", {"role": "guest"}]
    Dataset(cases=[Case(inputs=text) for text in texts]).evaluate_sync(lambda text: text)
    for text, hits in {'сказал "привет': [0], "status": [1], '"role":"g': [2], "variant": []}.items():
        assert api.get("api/runs/latest/search", params={"text": text}).json() == hits


def test_a_killed_run_is_incomplete_and_not_running(api):
    report = capitals().evaluate_sync(good, store=False)
    record_run(replace(report.info, finished=False), report.cases[:2])
    assert api.get("api/runs/latest").json()["running"]
    RunStore().database.query("UPDATE runs SET updated_at = updated_at - 60")
    overview = api.get("api/runs/latest").json()
    assert (overview["running"], overview["verdict"], overview["counts"]["not_run"]) == (False, "incomplete", 3)


def test_a_key_that_is_known_only_now_is_scrubbed(api, monkeypatch):
    hostile_report()
    mark(api, 12, True)
    monkeypatch.setenv("LATE_API_KEY", "<script>window.ran = 1")
    for path in ["", "/rows?start=0&count=99", "/results/0", "/charts", "/marks", "/comparison?baseline=latest"]:
        assert "<script>window.ran" not in api.get(f"api/runs/latest{path}").raise_for_status().text


def test_marks_measure_the_checks(api):
    capitals().evaluate_sync(bad)
    for position, correct in [(0, True), (1, True), (2, False), (3, False), (3, None)]:
        mark(api, position, correct)
    summed_up = api.get("api/runs/latest/marks").json()
    check = summed_up["agreement"][1]
    assert (summed_up["right"], summed_up["wrong"], check["name"], check["count"]) == (2, 1, "EqualsExpected", 3)
    assert (check["falseFail"]["value"], check["falsePass"]["value"]) == (0.5, 0)
    assert [each.name for each in calibrate(EqualsExpected(), RunStore()).disagreements] == ["Japan"]


def test_a_mark_lapses_when_its_output_is_replaced(api):
    report = capitals().evaluate_sync(good)
    mark(api, 0, True)
    mark(api, 1, False)
    record_run(report.info, [replace(report.cases[0], output="another"), *report.cases[1:]])
    assert api.get("api/runs/latest/rows?start=0&count=9").json()["marks"] == [[1, False]]


def test_marks_of_all_a_datasets_runs_become_controls(api, cli):
    dataset = Dataset(name="d", cases=[Case(name="a", inputs="?", expected_output=True)], evaluators=[EqualsExpected()])
    for answer, correct in [("true", False), ("false", False), ("true", True)]:
        dataset.evaluate_sync(lambda _, answer=answer: answer, parse=strict_json(bool))
        mark(api, 0, correct)
    assert cli("view", "--export-controls", "controls.yaml").out == "Wrote 2 controls to controls.yaml\n"
    assert api.get("api/runs/latest/controls.yaml").content == Path("controls.yaml").read_bytes()
    loaded = Dataset.from_file("controls.yaml")
    assert [(each.output, each.passes) for each in loaded.cases[0].controls] == [("true", True), ("false", False)]
    loaded.add_evaluator(EqualsExpected())
    assert loaded.check_controls(parse=strict_json(bool)).ok

    again = cli("view", "--export-controls", "controls.yaml")
    assert (again.code, "Name a new file" in again.err) == (1, True)


def test_marks_on_an_edited_case_or_another_dataset_are_no_controls():
    for name, question in [("d", "old"), ("d", "new")]:
        report = Dataset(name=name, cases=[Case(name="a", inputs=question)]).evaluate_sync(str.upper)
        RunStore().mark(report.run_id, report.cases[0], True)
    capitals().evaluate_sync(good)
    assert [each.output for each in controls_from_marks().cases[0].controls] == ["NEW"]
    with pytest.raises(SetupError, match="No output of the dataset 'capitals' is marked"):
        controls_from_marks("latest")


def test_the_command_says_why_it_cannot_start(cli):
    assert "There is no run store" in cli("view").err
    capitals().evaluate_sync(good)
    assert "There is no run 'nonesuch'" in cli("view", "nonesuch").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = cli("view", "--port", taken.getsockname()[1])
    assert (refused.code, "Cannot listen on port" in refused.err) == (1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_the_command_serves_on_loopback_until_ctrl_c():
    report = capitals().evaluate_sync(good)
    command = [sys.executable, "-m", "typed_evals", "view", "latest", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, run_id = re.search(r"(http://127\.0\.0\.1:\d+/)#run=(.+)", process.stdout.readline()).groups()
            assert [run["id"] for run in httpx.get(f"{url}api/runs", timeout=60).json()] == [run_id] == [report.run_id]
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
        finally:
            process.kill()
