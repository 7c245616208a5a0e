from pathlib import Path

import pytest


def answering(wrong="", down="", marker="", more=""):
    return f"""
@pytest.mark.eval(letters("abcdefghij"){marker})
def test_app(text):
    if text in {down!r}:
        raise ProviderError("503")
    return "nope" if text in {wrong!r} else text.upper()
{more}
"""


@pytest.mark.parametrize(
    ("source", "arguments", "code"),
    [
        (answering("a"), [], 1),
        (answering("a"), ["--evals-min-pass-rate=0.9"], 0),
        (answering("ab"), ["--evals-min-pass-rate=0.9"], 1),
        (answering(down="a"), ["--evals-min-pass-rate=0.5"], 1),
        (answering("a", more="def test_other(): assert False"), ["--evals-min-pass-rate=0.5"], 1),
        (answering("a", more="def test_line(): assert_output(1, expected_output=2)"), ["--evals-min-pass-rate=0.5"], 0),
        (answering("a", marker=", min_pass_rate=0.9"), [], 0),
        (answering("ab", marker=", min_pass_rate=0.9"), ["--evals-min-pass-rate=0.1"], 1),
        (
            answering("a", marker=", min_pass_rate=0.9", more="def test_line(): assert_output(1, expected_output=2)"),
            [],
            1,
        ),
        (answering(more="def test_other(): pass"), ["-k", "other", "--evals-min-pass-rate=0"], 1),
    ],
)
def test_a_gate_excuses_wrong_answers_and_nothing_else(suite, source, arguments, code):
    suite.write(source)
    assert suite.run(*arguments).code == code


def test_a_broken_teardown_is_not_excused(suite):
    suite.write(
        answering("a", more="@pytest.fixture(autouse=True, scope='module')\ndef broken():\n    yield\n    1 / 0")
    )
    assert suite.run("--evals-min-pass-rate=0.5").code == 1


@pytest.mark.parametrize(
    ("wrong", "arguments", "code"),
    [("a", [], 0), ("", [], 0), ("ab", [], 1), ("b", [], 0), ("b", ["--evals-strict"], 1)],
)
@pytest.mark.parametrize("baseline", ["base.json", "latest"])
def test_a_baseline_allows_old_failures_and_catches_new_ones(suite, baseline, wrong, arguments, code):
    suite.write(answering("a"))
    suite.run("--evals-output=base.json")
    suite.write(answering(wrong))
    run = suite.run("--evals-baseline", baseline, *arguments)
    assert run.code == code
    assert ("Gate failed" if code else "Gate passed") in run.out


def test_the_latest_baseline_is_the_last_whole_session(suite):
    suite.write(answering("a", more="def test_own_run(): letters('z').evaluate_sync(str.upper)"))
    suite.run()
    suite.run("-x", "--evals-concurrency=1")
    suite.run("--lf")
    suite.write(answering("aj"))
    run = suite.run("--evals-baseline=latest", "--evals-strict")
    assert run.code == 1
    assert "test_app[j]" in run.out.partition("Gate failed")[2].partition("short test summary")[0]


@pytest.mark.parametrize(
    "argument",
    [
        "--evals-baseline=absent.json",
        "--evals-min-pass-rate=90",
        "--evals-strict",
        "--evals-output=report.hmtl",
        "--evals-concurrency=0",
    ],
)
def test_a_bad_option_is_refused_before_any_test(suite, argument):
    suite.write(answering())
    run = suite.run(argument)
    assert (run.code, run.outcomes) == (pytest.ExitCode.USAGE_ERROR, {})


def test_a_store_that_cannot_be_written_fails_the_session_and_spares_the_export(suite):
    suite.write(answering())
    Path("taken").write_text("a file")
    run = suite.run("--evals-store=taken", "--evals-output=report.json")
    assert run.code == 1
    assert "was not written" in run.out
    assert Path("report.json").exists()
