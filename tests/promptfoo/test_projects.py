"""Whole projects. `recorded.json` has what promptfoo 0.126.0 gave: test, column, failure reason, score, output."""

import json
import shutil
from pathlib import Path

import pytest

PROJECTS = sorted(each.parent for each in Path(__file__).with_name("projects").glob("*/recorded.json"))


@pytest.mark.parametrize("project", PROJECTS, ids=lambda project: project.name)
def test_a_project_gives_what_promptfoo_gave(cli, project):
    shutil.copytree(project, "project")
    cli("eval", "-c", "project", "-o", "out.json")
    results = json.loads(Path("out.json").read_text("utf-8"))["results"]
    recorded = json.loads((project / "recorded.json").read_text("utf-8"))
    rows = [
        [
            row["testIdx"],
            row["promptIdx"],
            row["failureReason"],
            round(row["score"], 6),
            row.get("response", {}).get("output"),
        ]
        for row in results["results"]
    ]
    assert sorted(rows, key=lambda row: row[:2]) == recorded["rows"]
    for column, scores in zip(results["prompts"], recorded["named_scores"], strict=True):
        assert column["metrics"]["namedScores"] == pytest.approx(scores, abs=1e-6)
