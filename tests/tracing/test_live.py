import asyncio
import json
import sys
import threading
from pathlib import Path

import pytest
from support.model_server import Reply

from typed_evals import Budget, Case, Dataset
from typed_evals.evaluators import Contains, EqualsExpected, LLMJudge, MaxModelRequests

CASE, ROOT = "case: {case_name}", "evaluate {name}"


def letters(*evaluators):
    return Dataset(
        name="letters", cases=[Case(name=n, inputs=n, expected_output=n) for n in "ab"], evaluators=evaluators
    )


def parent_of(span, spans):
    return next(each for each in spans if each.context.span_id == span.parent.span_id)


def test_each_variant_is_an_experiment(exported):
    letters(EqualsExpected()).evaluate_sync({"same": str, "upper": str.upper})
    rates = {root.attributes["task_name"]: root.attributes["assertion_pass_rate"] for root in exported(ROOT)}
    assert rates == {"same": 1, "upper": 0}
    assert len(exported(CASE)) == 4
    for case in exported(CASE):
        assert parent_of(case, exported()).attributes["task_name"] == case.attributes["task_name"]


def test_model_calls_nest_under_task_and_judge_and_count_once(exported, server):
    model = server.model()
    server.script(Reply("hello", tool_calls=[("wave", {"hand": "left"})]))
    dataset = Dataset(cases=[Case(inputs="hi")], evaluators=[LLMJudge(rubric="kind"), MaxModelRequests(1)])
    dataset.evaluate_sync(lambda text: model.complete_sync(text).text, judge=model).assert_passed()
    task_call, judge_call = exported("chat gpt-4.1")
    parents = [parent_of(call, exported()).name for call in (task_call, judge_call)]
    assert parents == ["execute {task}", "evaluator: {evaluator_name}"]
    assert task_call.attributes["gen_ai.usage.input_tokens"] == 10
    assert [part["type"] for part in json.loads(task_call.attributes["gen_ai.output.messages"])[0]["parts"]] == [
        "text",
        "tool_call",
    ]
    metrics = json.loads(exported(CASE)[0].attributes["metrics"])
    assert (metrics["requests"], metrics["input_tokens"]) == (1, 10)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_missed_deadline_leaves_one_span_for_the_case(exported, is_async):
    release = threading.Event()

    def blocks(text):
        return text if text == "b" or release.wait(30) else None

    async def sleeps(text):
        await asyncio.sleep(30 * (text == "a"))
        return text

    letters(EqualsExpected()).evaluate_sync(sleeps if is_async else blocks, task_timeout=0.5)
    release.set()
    assert sorted((span.attributes["case_name"], span.status.is_ok) for span in exported(CASE)) == [
        ("a", False),
        ("b", True),
    ]
    assert sorted(span.status.is_ok for span in exported("execute {task}")) == [False, True]


def test_a_case_that_was_not_graded_never_looks_passed(exported, server):
    letters(Contains("a"), lambda ctx: 1 / 0).evaluate_sync(
        server.model().task("{{input}}"), budget=Budget(calls=1), max_concurrency=1
    )
    first, second = exported(CASE)
    assert (first.attributes["typed_evals.status"], first.status.is_ok) == ("error", False)
    assert [span.status.is_ok for span in exported("evaluator: {evaluator_name}")] == [True, False]
    assert (second.attributes["typed_evals.status"], "assertions" in second.attributes) == ("not_run", False)
    assert json.loads(exported(ROOT)[0].attributes["typed_evals.statuses"]) == {"error": 1, "not_run": 1}


def test_values_that_json_cannot_hold_do_not_break_a_run(exported):
    loop = []
    loop.append(loop)
    cases = [Case(name="{odd} \ud83d", inputs=2**80, metadata=loop, expected_output=float("inf"))]
    report = Dataset(cases=cases, evaluators=[lambda ctx: True]).evaluate_sync(lambda _: b"\xff", store=False)
    assert report.summary.passed == 1
    assert exported(CASE)[0].attributes["logfire.msg"] == "case: {odd} \\ud83d"


def test_spans_are_stored_only_when_a_check_may_read_them(span):
    def task(text):
        with span("work"):
            return text

    assert letters(EqualsExpected()).evaluate_sync(task).cases[0].spans is None
    own_check = letters(lambda ctx: ctx.span_tree.any({"name_equals": "work"})).evaluate_sync(task)
    assert (own_check.summary.passed, len(own_check.cases[0].spans)) == (2, 1)


@pytest.mark.parametrize(
    "variables",
    [
        {
            **{"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "a/b"},
            **{"GITHUB_RUN_ID": "7", "GITHUB_SHA": "merge", "GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"},
            **{"GITHUB_EVENT_NAME": "pull_request", "GITHUB_EVENT_PATH": "event.json", "GITHUB_RUN_ATTEMPT": ""},
        },
        {
            **{"GITHUB_ACTIONS": "", "GITLAB_CI": "true", "CI_PROJECT_URL": "https://git.example/a/b"},
            **{"CI_PIPELINE_URL": "https://git.example/7", "CI_COMMIT_SHA": "abc", "CI_COMMIT_TAG": "v1"},
        },
    ],
)
def test_the_commit_is_named_as_pydantic_evals_names_it(exported, monkeypatch, variables):
    theirs = pytest.importorskip("pydantic_evals")
    Path("event.json").write_text(
        json.dumps({"pull_request": {"number": 3, "head": {"sha": "abc"}, "base": {"sha": "def"}}})
    )
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    letters().evaluate_sync(str)
    named = {key: value for key, value in exported(ROOT)[0].attributes.items() if key.startswith(("vcs.", "cicd."))}
    assert named["vcs.ref.head.revision"] == "abc"
    assert named == theirs._ci_provenance.ci_provenance_attributes()


def test_under_pytest_a_test_is_one_experiment(exported, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    Path("test_traced.py").write_text("""
import pytest
from typed_evals import Case, Dataset

@pytest.mark.eval(Dataset(name="letters", cases=[Case(name=n, inputs=n) for n in "abc"], evaluators=[lambda ctx: True]))
def test_app(text, tmp_path):
    return text
""")
    assert pytest.main(["-p", "typed_evals.pytest_plugin", "--import-mode=importlib"]) == 0
    del sys.modules["test_traced"]
    (root,) = exported(ROOT)
    assert [root.attributes[key] for key in ("dataset_name", "task_name", "n_cases")] == ["letters", "test_app", 3]
    assert [span.attributes["case_name"] for span in exported(CASE)] == ["a", "b", "c"]


def test_many_small_runs_do_not_overfill_the_sdks_queue(span):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import SpanProcessor

    waiting, lengths = [], []

    class ExportsOnlyWhenAsked(SpanProcessor):
        def on_end(self, span):
            waiting.append(span)
            lengths.append(len(waiting))

        def force_flush(self, timeout_millis=None):
            waiting.clear()
            return True

    def busy(text):
        for _ in range(50):
            with span("own"):
                pass
        return text

    trace.get_tracer_provider().add_span_processor(ExportsOnlyWhenAsked())
    for _ in range(20):
        letters(EqualsExpected()).evaluate_sync(busy, store=False)
    assert max(lengths) < 1200 < 2000 < len(lengths)
