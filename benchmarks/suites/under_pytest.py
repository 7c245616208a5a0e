"""An exact-match check of 1,000 cases under pytest, beside `deepeval test run`; and the plugin's cost when unused."""

import re

from harness import OURS, Command

PEERS = ["deepeval"]

CASES = """
import pytest
PAIRS = [(f"question {n}", f"QUESTION {n}") for n in range(1000)]
def task(question): return question.upper()
"""
DEEPEVAL = """
from deepeval import assert_test
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase

@pytest.mark.parametrize(("question", "expected"), PAIRS)
def test_answer(question, expected):
    case = LLMTestCase(input=question, actual_output=task(question), expected_output=expected)
    assert_test(case, [ExactMatchMetric()])
"""
DATASET = """
from typed_evals import Case, Dataset
from typed_evals.evaluators import EqualsExpected

cases = [Case(name=question, inputs=question, expected_output=expected) for question, expected in PAIRS]

@pytest.mark.eval(Dataset(cases=cases, evaluators=[EqualsExpected()]))
def test_answer(question FIXTURE):
    return task(question)
"""
ONE_LINE = """
from typed_evals import assert_output

@pytest.mark.parametrize(("question", "expected"), PAIRS)
def test_answer(question, expected):
    assert_output(task(question), inputs=question, expected_output=expected)
"""
UNUSED = """
import time
import pytest
started = time.perf_counter()
import typed_evals.pytest_plugin
print(f"{(time.perf_counter() - started) * 1000:.1f} ms")
"""


def run(bench):
    def ours(source):
        folder = bench.folder({"test_bench.py": CASES + source})
        return Command([bench.program(OURS, "pytest"), "-q"], folder, prints="1,000 passed, 0 failed")

    bench.race(
        "pytest, 1,000 cases",
        {
            OURS: ours(DATASET.replace(" FIXTURE", "")),
            "deepeval test run": Command(
                [bench.program("deepeval", "deepeval"), "test", "run", "test_bench.py"],
                bench.folder({"test_bench.py": CASES + DEEPEVAL}),
                prints="1000 passed",
                rounds=1,
            ),
        },
        goal="3x",
    )
    for title, source in {
        "pytest, 1,000 cases with a function-scoped fixture": DATASET.replace(" FIXTURE", ", monkeypatch"),
        "pytest, 1,000 one-line assertions": ONE_LINE,
    }.items():
        if bench.wants(title):
            timings = sorted(bench.time(ours(source)).seconds for _ in range(bench.rounds))
            bench.note(title, f"{OURS} {timings[len(timings) // 2]:.2f} s")
    if bench.wants(title := "pytest, loading the unused plugin"):
        outputs = (bench.time(Command([bench.python, "-c", UNUSED])).output for _ in range(bench.rounds))
        milliseconds = sorted(float(re.findall(r"[\d.]+", output)[-1]) for output in outputs)
        bench.note(title, f"{milliseconds[len(milliseconds) // 2]:.1f} ms (goal under 10)")
