"""Streams, executors, resuming and reading a report back. The peers have no equivalent of these."""

from harness import Command

IMPORTS = """
from typed_evals import Case, Dataset, EvaluationReport
from typed_evals.evaluators import EqualsExpected

def cases(count):
    return (Case(name=f"case {n}", inputs=f"question {n}", expected_output=f"QUESTION {n}") for n in range(count))
"""
STREAM = """
report = Dataset(cases=cases({count}), evaluators=[EqualsExpected()]).evaluate_sync(str.upper)
report.save("report.json")
print(report.summary.passed, "passed")
"""
CPU_BOUND = """
import sys
from concurrent.futures import ProcessPoolExecutor

def task(inputs):
    sum(number * number for number in range(100_000))
    return inputs.upper()

if __name__ == "__main__":
    dataset = Dataset(cases=list(cases(1500)), evaluators=[EqualsExpected()])
    executor = ProcessPoolExecutor(2) if "pool" in sys.argv else None
    print(dataset.evaluate_sync(task, executor=executor).summary.passed, "passed")
"""
DATASET = "dataset = Dataset(cases=list(cases({count})), evaluators=[EqualsExpected()])\n"
AFTERWARDS = {
    "load a report": "report = EvaluationReport.load('report.json')",
    "resume a finished run": DATASET + "report = dataset.evaluate_sync(str.upper, resume='latest')",
    "rescore a report": DATASET + "report = dataset.rescore('report.json', store=False)",
}


def run(bench):
    for count in (100_000, 1_000_000):
        streamed = Command(
            [bench.python, "-c", IMPORTS + STREAM.format(count=count)], prints=f"{count} passed", rounds=3
        )
        bench.race(f"{count:,} streamed cases", {"typed-evals": streamed}, "300 MB, linear time")
    script = [bench.python, bench.folder({"cpu.py": IMPORTS + CPU_BOUND}) / "cpu.py"]
    commands = {
        "two processes": Command([*script, "pool"], prints="1500 passed", rounds=3),
        "one": Command(script, prints="1500 passed", rounds=3),
    }
    bench.race("a CPU-bound task", commands, "1.7x")
    for count in (10_000, 100_000):
        folder = bench.folder()
        bench.time(Command([bench.python, "-c", IMPORTS + STREAM.format(count=count)], folder))
        for title, step in AFTERWARDS.items():
            program = f"{IMPORTS}{step.format(count=count)}\nprint(report.summary.passed, 'passed')"
            command = Command([bench.python, "-c", program], folder, prints=f"{count} passed", rounds=3)
            bench.race(f"{title}, {count:,} cases", {"typed-evals": command})
