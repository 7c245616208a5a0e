import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from support.shown_runs import HOSTILE, bad, capitals, good, hostile_report

from typed_evals import Case, Control, Dataset

NOTEBOOK = Path(__file__).parents[2] / "examples" / "notebook.ipynb"


class Parsed(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_a_report_leads_with_its_counts_and_its_failures():
    texts = Parsed(capitals().evaluate_sync(bad)).texts
    assert texts[1].startswith("2 passed, 2 failed, 1 error of 5")
    assert texts.index("Japan") < texts.index("中国") < texts.index("France")


def test_a_report_with_a_baseline_gives_its_gate():
    report = capitals().evaluate_sync(bad, baseline=capitals().evaluate_sync(good))
    assert any(text.startswith("Gate failed") for text in Parsed(report).texts)


def test_a_long_report_stays_small():
    report = Dataset(cases=[Case(inputs="x" * 2000) for _ in range(500)]).evaluate_sync(str)
    assert len(report._repr_html_()) < 50_000
    assert Parsed(report).texts[-1].startswith("And 475 more.")


def test_a_comparison_gives_its_verdict_and_regressions():
    texts = Parsed(capitals().evaluate_sync(bad).compare(capitals().evaluate_sync(good))).texts
    assert texts[0] == "bad against good: inconclusive"
    assert {"Regressed (2)", "Japan", "Peru"} < set(texts)


def test_hostile_text_and_keys_are_safe_in_each_display(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "CANARY-0123456789")
    text = HOSTILE[1] + " CANARY-0123456789"
    case = Case(name=text, inputs=text, expected_output=1, controls=[Control(output=text, passes=False)])
    dataset = Dataset(cases=[case], evaluators=[lambda ctx: bool(ctx.output)])
    passing, failing = dataset.evaluate_sync(lambda _: 1), dataset.evaluate_sync(lambda _: 0)
    for shown in (failing, failing.compare(passing), dataset.check_controls()):
        assert any(each.startswith(HOSTILE[1][:40]) for each in Parsed(shown).texts)
        assert "CANARY" not in shown._repr_html_()
    for shown in (hostile_report(), failing.compare(passing), dataset.check_controls()):
        assert Parsed(shown).tags <= {"div", "p", "b", "table", "thead", "tbody", "tr", "th", "td"}
        assert shown._repr_html_().encode()


def test_the_example_runs_in_a_real_kernel():
    for name in ("ipykernel", "pandas"):
        pytest.importorskip(name)
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    updates = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"]["text/html"])
            return super().process_message(message, *rest)

    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert json.dumps(notebook.cells).count("evaluate_sync(") == 2
    Client(notebook, timeout=120, startup_timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.data["text/html"] for output in outputs if output.output_type == "execute_result"]
    expected = ["Controls: 2 of 2", "6 passed, 0 failed", "4 passed, 2 failed", "Regressed (2)", "<table"]
    assert all(words in html for words, html in zip(expected, shown, strict=True))
    assert any("<progress" in html for html in updates)
