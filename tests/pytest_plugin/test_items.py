import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from typed_evals.store.runs import RunStore

MIXED = """
@pytest.mark.eval(letters(["a", "wrong", "down", "crash", "访客"]))
def test_app(text):
    log(text)
    if text == "down":
        raise ProviderError("503 from the provider")
    return {"wrong": lambda: "nope", "crash": lambda: 1 / 0}.get(text, text.upper)()
"""


def test_a_wrong_answer_fails_with_its_diff_and_an_outage_is_an_error(suite):
    suite.write(MIXED)
    run = suite.run("--junitxml=junit.xml")
    assert list(run.outcomes.values()) == ["passed", "failed", "error", "error", "passed"]
    assert run.code == 1
    assert 'expected "WRONG", got "nope"' in run.out
    assert "ZeroDivisionError" in run.out
    assert "2 passed, 1 failed, 2 errors of 5" in run.out
    cases = ElementTree.parse("junit.xml").findall(".//testcase")
    assert [[child.tag for child in case] for case in cases] == [[], ["failure"], ["error"], ["error"], []]


def test_the_session_is_stored_as_one_run(suite):
    suite.write(MIXED + "\ndef test_line():\n    assert_output('x', expected_output='x')\n\ndef test_other(): pass")
    suite.run("--evals-output", "out/report.json", "--evals-output", "report.md")
    assert len(RunStore().runs()) == 1
    assert suite.statuses == {
        "test_app[a]": "passed",
        "test_app[wrong]": "failed",
        "test_app[down]": "error",
        "test_app[crash]": "error",
        "test_app[访客]": "passed",
        "test_line": "passed",
    }
    assert suite.report.info.finished
    assert type(suite.report).load("out/report.json").summary.total == 6
    assert "nope" in Path("report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("wanted", ["wrong", "访客"])
def test_only_selected_cases_are_paid_for(suite, wanted):
    suite.write(MIXED)
    suite.run("-k", wanted)
    assert suite.log == [wanted]
    assert list(suite.statuses) == [f"test_app[{wanted}]"]


def test_last_failed_runs_the_failures_and_errors_again(suite):
    suite.write(MIXED)
    suite.run("--evals-no-store")
    Path("log.txt").unlink()
    suite.run("--lf", "--evals-no-store")
    assert sorted(suite.log) == ["crash", "down", "wrong"]
    assert not Path(".typed_evals").exists()


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-only"])
def test_looking_calls_nothing(suite, flag):
    suite.write(MIXED)
    assert suite.run(flag, "--evals-min-pass-rate=1").code == 0
    assert suite.log == []
    assert not Path(".typed_evals").exists()


def test_exitfirst_stops_the_spending_and_keeps_what_was_paid_for(suite):
    suite.write("""
        started = threading.Barrier(2)

        @pytest.mark.eval(letters(["wrong", *(f"c{n}" for n in range(200))]), max_concurrency=2)
        def test_app(text):
            log(text)
            if text in ("wrong", "c0"):
                started.wait(20)
            time.sleep(0 if text == "wrong" else 0.05)
            return "nope" if text == "wrong" else text.upper()
    """)
    run = suite.run("-x", "--evals-min-pass-rate=0.1")
    assert (run.code, run.outcomes) == (1, {"test_app[wrong]": "failed"})
    summary = suite.report.summary
    assert 2 <= len(suite.log) < 50
    assert (summary.passed, summary.not_run, summary.total) == (len(suite.log) - 1, 201 - len(suite.log), 201)


def test_pytest_outcomes_inside_the_test_keep_their_meaning(suite):
    Path("app.py").write_text("def answer():\n    assert False, 'a bug'\n")
    suite.write("""
        import runpy

        @pytest.mark.eval(letters(["skip", "xfail", "assert", "fail", "bug", "a"]))
        def test_app(text):
            if text in ("skip", "xfail", "fail"):
                getattr(pytest, text)("on purpose")
            assert text != "assert", "too long"
            return runpy.run_path("app.py")["answer"]() if text == "bug" else text.upper()
    """)
    run = suite.run()
    assert list(run.outcomes.values()) == ["skipped", "skipped", "failed", "failed", "error", "passed"]
    assert list(suite.statuses.values()) == ["failed", "failed", "error", "passed"]


def test_a_case_that_a_hook_skips_is_not_run_ahead(suite):
    Path("conftest.py").write_text(
        "import pytest\ndef pytest_collection_modifyitems(items):\n    items[1].add_marker(pytest.mark.skip)\n"
    )
    suite.write('@pytest.mark.eval(letters("abc"))\ndef test_app(text):\n    log(text)\n    return text.upper()')
    assert suite.run_apart().code == 0
    assert sorted(suite.log) == ["a", "c"]
    assert list(suite.statuses) == ["test_app[a]", "test_app[c]"]


def test_a_case_with_no_verdict_is_an_error(suite):
    suite.write('@pytest.mark.eval(Dataset(cases=[Case(name="a", inputs=1)]))\ndef test_app(n):\n    return n')
    assert suite.run().outcomes == {"test_app[a]": "error"}
    assert suite.statuses == {"test_app[a]": "unchecked"}


def test_every_repeat_must_pass(suite):
    suite.write("""
        answers = iter(["A", "nope", "A", "B", "B", "B"])

        @pytest.mark.eval(letters("ab"), repeat=3, max_concurrency=1)
        def test_app(text):
            return next(answers)
    """)
    run = suite.run()
    assert list(run.outcomes.values()) == ["failed", "passed"]
    assert "1 of 3 attempts did not pass" in run.out
    assert (suite.report.summary.passed, suite.report.summary.total) == (5, 6)


def test_parse_classes_parameters_and_report_evaluators(suite):
    suite.write("""
        numbers = Dataset[str, int](
            cases=[Case(name="one", inputs="1", expected_output=1)],
            evaluators=[EqualsExpected(), lambda ctx: ctx.name == "one"],
            report_evaluators=[ConfusionMatrixEvaluator()],
        )

        class TestApp:
            @pytest.mark.parametrize("suffix", ["0", ".5"], ids=["ten", "half"])
            @pytest.mark.eval(numbers, parse=strict_json(int))
            def test_wrong(self, text, suffix):
                return text + suffix

            @pytest.mark.eval(dataset=numbers, parse=strict_json(int))
            def test_right(self, eval_case):
                return eval_case.inputs
    """)
    suite.run()
    assert [(case.status, case.kind) for case in suite.report.cases] == [
        ("failed", "meaning"),
        ("failed", "format"),
        ("passed", None),
    ]
    assert suite.report.analyses[-1].data["matrix"] == [[1]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            '@pytest.mark.eval(letters("a"), max_concurency=2)\ndef test_app(text): ...',
            "Did you mean 'max_concurrency'",
        ),
        ('@pytest.mark.eval(letters("a"), repeat=0)\ndef test_app(text): ...', "`repeat` must be"),
        ('@pytest.mark.eval(letters("a"), min_pass_rate=90)\ndef test_app(text): ...', "write 0.9"),
        ('@pytest.mark.eval(letters(""))\ndef test_app(text): ...', "has no cases"),
        ('@pytest.mark.eval(letters("a"))\ndef test_app(): ...', "but it has none"),
        ('@pytest.mark.eval(letters("a"))\ndef test_app(tmp_path, text): ...', "`tmp_path` is a fixture"),
        ('@pytest.mark.eval(letters("a"))\n@pytest.mark.eval(letters("b"))\ndef test_app(text): ...', "marker twice"),
    ],
)
def test_a_marker_that_cannot_work_is_refused_at_collection(suite, source, message):
    suite.write(source)
    run = suite.run()
    assert run.code == 2
    assert message in run.out


def test_a_missing_judge_is_an_error_before_any_call(suite):
    suite.write("""
        @pytest.mark.eval(Dataset(cases=[Case(inputs=1), Case(inputs=2)], evaluators=[LLMJudge(rubric="kind")]))
        def test_app(number):
            log(number)
    """)
    run = suite.run()
    assert list(run.outcomes.values()) == ["error", "error"]
    assert "TYPED_EVALS_JUDGE" in run.out
    assert suite.log == []


def test_a_key_reaches_no_output(suite, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "CANARY-0123456789")
    suite.write("""
        import os

        @pytest.mark.eval(letters("ab"))
        def test_app(text):
            if text == "a":
                raise ProviderError(f"401 for {os.environ['ACME_API_KEY']}")
            return os.environ["ACME_API_KEY"]

        def test_line():
            assert_output(os.environ["ACME_API_KEY"], expected_output="x")
    """)
    run = suite.run("--junitxml=junit.xml", "--evals-output=report.json")
    assert run.out.count("[scrubbed]") >= 3
    assert "CANARY" not in run.out
    assert not [path for path in Path().rglob("*") if path.is_file() and b"CANARY" in path.read_bytes()]


@pytest.mark.parametrize("fixture", ["", ", tmp_path"])
def test_one_budget_covers_every_case_of_a_test(suite, server, monkeypatch, fixture):
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    suite.write(f"""
        @pytest.mark.eval(letters("abcde"), budget=Budget(calls=2))
        async def test_app(text{fixture}):
            return (await Model("openai:chat:gpt-4.1").complete(text)).text.upper()
    """)
    assert sorted(suite.run().outcomes.values()) == ["error"] * 3 + ["passed"] * 2
    assert len(server.requests) == 2
    assert suite.report.summary.not_run == 3


def test_xfail_can_expect_a_wrong_answer_without_hiding_an_outage(suite):
    suite.write("""
        @pytest.mark.xfail(raises=AssertionError)
        @pytest.mark.eval(letters("ab"))
        def test_app(text):
            if text == "b":
                raise ProviderError("503")
            return "nope"
    """)
    assert list(suite.run().outcomes.values()) == ["skipped", "error"]


def test_an_assertion_inside_a_task_has_the_markers_judge(suite):
    suite.write("""
        @pytest.mark.eval(letters("a"), judge=lambda _: '{"reason": "rude", "pass": false}')
        def test_app(text):
            assert_output(text, LLMJudge(rubric="It is polite."))
            return text.upper()
    """)
    assert list(suite.run().outcomes.values()) == ["failed"]


def test_the_example_suite_passes(suite):
    shutil.copytree(Path(__file__).parents[2] / "examples" / "pytest_suite", "example")
    run = suite.run("example")
    assert (run.code, suite.report.summary.passed) == (0, 4), run.out


def test_a_failure_keeps_its_teardown_output_and_other_summaries_see_every_report(suite):
    suite.write("""
        @pytest.fixture
        def noisy(eval_case):
            yield
            if eval_case.name == "a":
                print("closing", "down")

        @pytest.mark.eval(letters("ab"))
        def test_app(text, noisy):
            return text
    """)
    out = suite.run("--durations=0", "--durations-min=0").out
    assert "closing down" in out
    assert "s teardown test_user.py::test_app[b]" in out


def test_a_unittest_method_is_refused_rather_than_passed_ungraded(suite):
    suite.write("""
        import unittest
        class Tests(unittest.TestCase):
            @pytest.mark.eval(letters("a"))
            def test_app(self, text="wrong"):
                return text
    """)
    done = suite.run()
    assert done.outcomes == {"Tests::test_app": "error"} and "unittest.TestCase" in done.out
