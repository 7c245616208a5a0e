import asyncio
from pathlib import Path

import pytest

from typed_evals import EvaluatorError, SetupError, assert_output, assert_output_async, strict_json, testing
from typed_evals.evaluators import Contains, LLMJudge, MaxDuration


@pytest.fixture
def no_runner(monkeypatch):
    """As under unittest, or in a script."""
    monkeypatch.setattr(testing, "hosts", [])


@pytest.fixture(params=["sync", "async"])
def check(request, no_runner):
    if request.param == "sync":
        return assert_output
    return lambda *arguments, **options: asyncio.run(assert_output_async(*arguments, **options))


def test_a_right_output_passes_and_nothing_is_stored(check):
    assert check('{"a": null}', expected_output={"a": None}, parse=strict_json()).output == {"a": None}
    assert check("one two", [Contains("one")], MaxDuration(2), duration=1).score == 1
    assert not list(Path().iterdir())


def test_a_wrong_output_raises_assertion_error_with_the_path(check):
    with pytest.raises(AssertionError, match="/a: expected null, got false"):
        check({"a": False}, expected_output={"a": None})


def test_the_evaluators_see_what_was_given(check):
    given = {"inputs": 1, "metadata": 2, "attributes": {"k": 3}, "duration": 4}
    assert check(0, lambda ctx: all(getattr(ctx, key) == value for key, value in given.items()), **given).score == 1


@pytest.mark.parametrize(
    "evaluator", [lambda ctx: 1 / 0, lambda ctx: 0.9, LLMJudge(rubric="kind", model=lambda _: "hm")]
)
def test_no_verdict_is_neither_a_pass_nor_a_failure(check, evaluator):
    with pytest.raises(EvaluatorError):
        check("x", evaluator)


@pytest.mark.parametrize(("evaluators", "message"), [((), "nothing to check"), ((MaxDuration(1),), "duration=")])
def test_an_assertion_that_could_not_fail_is_refused(check, evaluators, message):
    with pytest.raises(SetupError, match=message):
        check("x", *evaluators)


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="subtests came with pytest 9")
def test_a_failed_subtest_stays_in_the_report(suite):
    suite.write("""
        def test_each(subtests):
            for number in (1, 2):
                with subtests.test():
                    assert_output(number, expected_output=2)
    """)
    assert suite.run().code == 1
    assert list(suite.statuses.values()) == ["failed", "passed"]


def test_under_pytest_each_assertion_joins_the_report(suite):
    suite.write("""
        def test_two():
            assert_output("a", Contains("a"))
            assert_output("a", Contains("b"))

        def test_down():
            assert_output("a", lambda ctx: 1 / 0, name="judge")

        def test_caught():
            with pytest.raises(AssertionError):
                assert_output("a", Contains("b"))
    """)
    assert list(suite.run().outcomes.values()) == ["failed", "error", "passed"]
    assert suite.statuses == {"test_two": "passed", "test_two (2)": "failed", "test_down::judge": "error"}
    assert "their test caught" in suite.report.info.notes[0]
