"""A session that dies has stored what it paid for."""

from pathlib import Path

import pytest

from typed_evals import RunStore

DYING = """
import os
from typed_evals import RunStore

def judge(ctx):
    while ctx.output == "D" and not any(each.output == "D" for each in RunStore().results("latest")):
        time.sleep(0.01)
    return ctx.output != "D" or os._exit(9)

dataset = letters("abcde")
dataset.add_evaluator(judge)

def test_line():
    assert_output(1, expected_output=1)

@pytest.mark.eval(dataset, max_concurrency=1)
def test_app(text):
    assert text != "b"
    if text == "c":
        pytest.skip()
    return text.upper()
"""


@pytest.mark.parametrize(
    "arguments", [[], ["-p", "xdist.plugin", "-n1", "--max-worker-restart=0"]], ids=["alone", "xdist"]
)
def test_a_process_that_dies_has_stored_its_results_and_the_output_being_graded(suite, arguments):
    suite.write(DYING)
    assert suite.run_apart(*arguments).code != 0
    assert len(RunStore().runs()) == 1
    assert suite.statuses == {
        "test_line": "passed",
        "test_app[a]": "passed",
        "test_app[b]": "failed",
        "test_app[d]": "not_run",
    }
    assert suite.report.cases[-1].output == "D"
    assert (suite.report.info.finished, suite.report.summary.total) == (False, 5)


def test_cases_that_run_ahead_of_pytest_are_stored_before_it_comes_to_them(suite):
    suite.write("""
        from typed_evals import RunStore

        @pytest.mark.eval(letters("abc"), task_timeout=20)
        def test_app(text):
            while text == "a" and RunStore().counts("latest")["passed"] < 2:
                time.sleep(0.01)
            return text.upper()
    """)
    assert suite.run().code == 0


def test_a_session_with_nothing_to_report_leaves_no_run(suite):
    suite.write("""
        def test_caught():
            with pytest.raises(AssertionError):
                assert_output(1, expected_output=2)
    """)
    assert suite.run().code == 0
    assert RunStore().runs() == []


def test_without_a_store_nothing_is_written(suite):
    suite.write("def test_line(): assert_output(1, expected_output=1)")
    assert suite.run("--evals-no-store").code == 0
    assert not Path(".typed_evals").exists()
