import itertools
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from typed_evals import EvaluationReport
from typed_evals.files.yaml_reader import parse_yaml

EXAMPLES = sorted(
    each.parent.name for each in Path(__file__).parents[2].glob("src/typed_evals/cli/examples/*/README.md")
)


def answers(*texts):
    return [
        {"description": f"t{n}", "vars": {"q": q}, "assert": [{"type": "equals", "value": "right", "metric": "hit"}]}
        for n, q in enumerate(texts)
    ]


def read(name):
    return json.loads(Path(name).read_text("utf-8"))


def test_the_grid_shows_outputs_as_plain_text(config, cli):
    config(tests=answers("right", "[red]\x1b[2J:smile:"))
    done = cli("eval")
    assert done.code == 100
    assert "[PASS] right" in done.out
    assert "[FAIL] [red]\\x1b[2J:smile:" in done.out
    assert "1 passed, 1 failed, 0 errors of 2" in done.out
    assert "[PASS]" not in cli("eval", "--no-table").out


def test_each_output_has_the_format_of_its_suffix(config, cli):
    config(tests=answers("right", "wrong"), outputPath="unused.json")
    cli("eval", "-o", "o.json", "o.yaml", "o.jsonl", "deep/o.csv", "--save", "report.json", "--tag", "a=b")
    document = read("o.json")
    assert [(row["success"], row["failureReason"]) for row in document["results"]["results"]] == [(True, 0), (False, 1)]
    assert document["config"]["tags"] == {"a": "b"}
    assert parse_yaml(Path("o.yaml").read_text("utf-8"), "o.yaml") == document
    assert list(map(json.loads, Path("o.jsonl").read_text().splitlines())) == document["results"]["results"]
    assert "wrong" in Path("deep/o.csv").read_text("utf-8")
    assert EvaluationReport.load("report.json").summary.failed == 1
    assert not Path("unused.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("-o", "out.jsno"), "Did you mean"),
        (("-o", "cases.csv"), "is read by this run"),
        (("-o", "cases.csv/out.json"), "cannot be written"),
        (("-o", "a.json", "--save", "a.json"), "its own file"),
        (("--baseline", "gone.json"), "gone.json"),
        (("--min-pass-rate", "90"), "write 0.9"),
        (("--stop-when-decided",), "needs --baseline"),
        (("-j", "0"), "--max-concurrency"),
        (("--share",), "not supported"),
    ],
)
def test_a_wrong_flag_costs_no_call(write, refusal, model, server, flags, message):
    write("cases.csv", "q\na")
    assert message in refusal(*flags, providers=[model], tests="cases.csv")
    assert server.requests == []


def test_no_key_reaches_a_file_or_the_terminal(config, cli, server, write):
    used, unused, filed = "used-key-0123456789", "unused-key-0123456789", "filed-key-0123456789"
    write(".env", f"OTHER_API_KEY={filed}")
    server.respond = lambda request: f"{request.headers['authorization']} {filed}"
    providers = [
        {"id": f"openai:{key[:4]}", "config": {"apiBaseUrl": server.url, "apiKey": key}} for key in (used, unused)
    ]
    spare = {"id": "openai:spare", "config": {"apiKey": "spare-key-0123456789"}}
    tests = [*answers("a"), {"provider": spare}]
    config(providers=providers, tests=tests, defaultTest={"options": {"provider": spare}})
    done = cli("eval", "-n", 1, "--filter-providers", "used", "-o", "o.json", "o.html", "--save", "r.json")
    written = b"".join(
        each.read_bytes()
        for each in Path().rglob("*")
        if each.is_file() and each.name not in (".env", "promptfooconfig.yaml")
    )
    assert done.code == 100
    assert b"key-0123456789" not in written + (done.out + done.err).encode()


def test_text_that_utf8_cannot_hold_is_still_written(write, config, cli):
    write("app.py", "def call_api(*_):\n    return {'output': 'half \\ud83d'}")
    config(providers=["file://app.py"], tests=answers("a"))
    assert cli("eval", "-o", "o.json").code == 100
    assert read("o.json")["results"]["results"][0]["response"]["output"] == "half \ud83d"


def test_derived_metrics_are_shown_or_said_to_have_no_value(config, cli):
    metrics = {"share": "hit / __count", "typo": "hti", "ratio": "1 / (hit - 1)"}
    config(
        tests=answers("right", "wrong"),
        derivedMetrics=[{"name": name, "value": value} for name, value in metrics.items()],
    )
    out = cli("eval").out
    assert "share: 0.5" in out
    assert "typo has no value: no check gave the score 'hti'. Did you mean 'hit'?" in out
    assert "ratio has no value" in out


def test_gates(config, cli, monkeypatch):
    config(tests=answers("right", "right", "right", "wrong"))
    assert cli("eval", "--save", "base.json").code == 100
    assert cli("eval", "--baseline", "base.json").code == 0
    assert [cli("eval", "--min-pass-rate", rate).code for rate in (0.75, 0.8)] == [0, 100]
    config(prompts=["{{q}}!"], tests=answers("right", "right", "right", "wrong"))
    assert cli("eval", "--baseline", "base.json").code == 100
    monkeypatch.setenv("PROMPTFOO_FAILED_TEST_EXIT_CODE", "7")
    assert cli("eval").code == 7
    monkeypatch.setenv("PROMPTFOO_PASS_RATE_THRESHOLD", "0")
    assert cli("eval").code == 0


def test_promptfoos_pass_rate_is_that_of_all_columns_together(config, cli, monkeypatch):
    config(prompts=["{{q}}", "{{q}}!"], tests=answers("right"))
    monkeypatch.setenv("PROMPTFOO_PASS_RATE_THRESHOLD", "50")
    assert [cli("eval").code, cli("eval", "--min-pass-rate", 0.5).code] == [0, 100]


def test_the_results_file_hides_the_credentials_of_a_provider_that_was_not_run(config, cli):
    app = {
        "url": "https://app.test",
        "headers": {"X-Functions-Key": "hidden-1", "Accept": "text/plain"},
        "queryParams": {"sig": "hidden-2"},
        "auth": {"type": "api_key", "keyName": "X-App", "value": "hidden-3"},
    }
    config(
        providers=["echo", {"id": "http", "config": app}], env={"SHOP_SECRET_KEY": "hidden-4"}, tests=answers("right")
    )
    assert cli("eval", "--filter-providers", "echo", "-o", "out.json").code == 0
    written = Path("out.json").read_text("utf-8")
    assert "hidden" not in written
    assert "text/plain" in written


def test_stopping_when_decided(config, cli):
    config(tests=answers(*["right"] * 300))
    cli("eval", "--save", "base.json", "--no-table")
    config(prompts=["{{q}}!"], tests=answers(*["right"] * 300))
    assert cli("eval", "--baseline", "base.json", "--stop-when-decided", "--save", "new.json", "--no-table").code == 100
    assert EvaluationReport.load("new.json").summary.not_run > 0


def test_a_budget_stops_the_run_and_resuming_pays_only_for_the_rest(config, cli, model, server):
    server.respond = lambda request: "right"
    config(providers=[model], tests=answers(*"abcde"))
    assert cli("eval", "--budget-calls", 2, "--no-cache", "-j", 1).code == 101
    assert cli("eval", "--resume", "--no-cache", "-o", "o.json").code == 0
    assert (len(server.requests), read("o.json")["results"]["stats"]["successes"]) == (5, 5)
    config(prompts=["{{q}}?"], providers=[model], tests=answers(*"abcde"))
    assert "cannot be resumed" in cli("eval", "--resume").err


def test_resuming_grades_again_when_a_check_has_changed(write, config, cli, model, server):
    write("want.txt", "b")
    config(providers=[model], tests=[{"vars": {"q": "a"}, "assert": [{"type": "equals", "value": "file://want.txt"}]}])
    assert cli("eval", "--no-cache").code == 100
    write("want.txt", "a")
    assert (cli("eval", "--no-cache", "--resume").code, len(server.requests)) == (0, 1)


def test_retrying_errors(write, config, cli):
    write(
        "app.py",
        "import os\ndef call_api(prompt, *_):\n    return {'output' if os.path.exists(prompt) else 'error': 'right'}",
    )
    write("a", "")
    config(providers=["file://app.py"], tests=answers("a", "b"))
    assert cli("eval").code == 101
    Path("a").rename("b")
    assert cli("eval", "--retry-errors").code == 0


def test_a_dry_run_needs_no_key_and_calls_nothing(config, cli):
    rubric = {"assert": [{"type": "llm-rubric", "value": "kind", "provider": "openai:gpt-4.1"}]}
    config(prompts=["Say {{q}}"], providers=["openai:gpt-4.1"], tests=answers("a", "b"), defaultTest=rubric)
    done = cli("eval", "--dry-run", "--repeat", 3)
    assert done.code == 0
    assert "  Say b" in done.out
    assert re.search(r"Provider calls: 6, about \$0\.0\d*[1-9]", done.out)
    assert re.search(r"Judge calls, at least: 6, about \$0\.0\d*[1-9]", done.out)
    assert [each.name for each in Path().iterdir()] == ["promptfooconfig.yaml"]


def test_providers_flag_keeps_the_configs_settings(config, cli, model, server):
    config(providers=["echo", model], tests=answers("right"))
    assert (cli("eval", "-r", model["id"]).code, len(server.requests)) == (0, 1)


def test_grading_outputs_that_are_given(write, cli):
    write("outputs.json", ["Hello {{x}}", {"output": "file://bye", "tags": ["t"]}])
    write("asserts.yaml", "- {type: icontains, value: hello}")
    assert "1 passed, 1 failed" in cli("eval", "-a", "asserts.yaml", "--model-outputs", "outputs.json").out


def test_safe_mode_refuses_inline_javascript(refusal):
    assert "--safe-mode" in refusal("--safe-mode", tests=[{"vars": {"q": "a"}, "options": {"transform": "output"}}])


def test_validate_runs_no_code(write, config, cli):
    write("code.py", "open('ran', 'w').close()")
    script = "file://code.py:f"
    test = {
        "vars": {"q": script},
        "assert": [{"type": "python", "value": script}],
        "options": {"transformVars": script},
    }
    config(
        prompts=[script, "file://code.py"],
        providers=[script, "openai:gpt-4.1"],
        tests=[script, test],
        extensions=[script],
    )
    done = cli("validate")
    assert (done.code, Path("ran").exists()) == (0, False)
    assert "generators were not run" in done.out
    config(providers=["file://gone.py"], tests=answers("a"))
    assert cli("validate", "config").code == 1


DATASET = """
    name: sums
    cases:
      - {name: one, inputs: 1, expected_output: 2, metadata: {size: small}}
      - {name: ten, inputs: 10, expected_output: 20, metadata: {size: large}}
    evaluators: [EqualsExpected]
"""


def test_a_dataset_with_tasks(write, cli):
    write("cases.yaml", DATASET)
    write("my_app.py", "def double(n):\n    return n * 2\ndef next_one(n):\n    return n + 1")
    assert cli("validate", "cases.yaml").out == "The dataset is valid. Cases: 2.\n"
    assert cli("eval", "cases.yaml", "--task", "my_app:double").code == 0
    assert (
        cli("eval", "cases.yaml", "--task", "new=my_app.py:next_one", "--task", "my_app:double", "-o", "r.json").code
        == 100
    )
    assert EvaluationReport.load("r.json").variants == ("new", "double")
    assert cli("eval", "cases.yaml", "--task", "my_app:next_one", "--filter-metadata", "size=small").code == 0
    assert "Task calls: 4" in cli("eval", "cases.yaml", "--task", "my_app:double", "--repeat", 2, "--dry-run").out


def test_a_dataset_in_code_and_an_evaluator_of_ones_own(write, cli):
    write("cases.yaml", DATASET.replace("EqualsExpected", "is_even"))
    write(
        "typed_app.py",
        """
        from typed_evals import Case, Dataset
        from typed_evals.evaluators import EqualsExpected
        sums = Dataset[int, int](cases=[Case(inputs=1, expected_output=1)], evaluators=[EqualsExpected()])
        def is_even(ctx):
            return ctx.output % 2 == 0
        """,
    )
    assert cli("eval", "typed_app:sums", "--task", "builtins:str").code == 100
    assert cli("eval", "typed_app:sums", "--task", "builtins:str", "--parse", "builtins:int").code == 0
    assert (
        "1 passed, 1 failed"
        in cli("eval", "cases.yaml", "--task", "builtins:abs", "--evaluator", "typed_app:is_even").out
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "--task module:function"),
        (("--task", "gone:f"), "no module 'gone'"),
        (("--task", "json:laods"), "Did you mean 'loads'"),
        (("--task", "broken:f"), "ZeroDivisionError"),
        (("--task", "json:dumps", "--var", "a=b"), "--var is for a promptfoo config"),
    ],
)
def test_a_dataset_that_cannot_be_run(write, refusal, flags, message):
    write("cases.yaml", DATASET)
    write("broken.py", "1 / 0")
    assert message in refusal("cases.yaml", *flags)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_as_its_readme_says(cli, monkeypatch, name):
    assert cli("init", "--example", name).code == 0
    monkeypatch.chdir(name)
    commands = re.findall(
        r"^\$ typed-evals (.*?)(?:# exit (\d+))?$", Path("README.md").read_text("utf-8"), re.MULTILINE
    )
    assert commands
    for command, code in commands:
        assert cli(*shlex.split(command)).code == int(code or 0)


def test_init_overwrites_nothing(write, cli):
    write("README.md", "mine")
    assert cli("init").code == 0
    write("checks.py", "mine")
    assert "would be overwritten" in cli("init").err
    assert Path("README.md").read_text() == Path("checks.py").read_text() == "mine"
    assert "Did you mean 'access-roles'" in cli("init", "--example", "acess-roles").err


def test_the_judge_that_was_chosen_is_named_first(config, cli, model):
    config(providers=[model], tests=[{"vars": {"q": "a"}, "assert": [{"type": "llm-rubric", "value": "kind"}]}])
    done = cli("eval", "-j", 1)
    assert (done.code, "The judge" in done.err) == (0, True)


def test_watching_runs_again_when_a_file_changes(write, config):
    write("prompt.md", "wrong")
    config(prompts=["file://prompt.md"], tests=answers("unused"))
    command = [sys.executable, "-m", "typed_evals", "eval", "--watch", "--no-table", "--no-write"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            runs = []
            for _ in range(2):
                runs.append(list(itertools.takewhile(lambda line: not line.startswith("Watching"), watcher.stdout)))
                write("prompt.md", "right")
        finally:
            watcher.kill()
    assert [lines[0].partition(",")[0] for lines in runs] == ["0 passed", "1 passed"]


def test_resuming_grades_again_when_a_script_has_changed(write, config, cli):
    config(tests=[{"vars": {"q": "a"}, "assert": [{"type": "javascript", "value": "file://check.js"}]}])
    write("check.js", "module.exports = () => false;")
    assert cli("eval").code == 100
    write("check.js", "module.exports = () => true;")
    assert cli("eval", "--resume").code == 0
