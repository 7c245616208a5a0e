"""Import, build the cases, run a task, save the report: the same program on both libraries."""

from harness import OURS, Command

PEERS = ["pydantic-evals"]

IMPORTS = {
    OURS: """
from typed_evals import Case, Dataset
from typed_evals.evaluators import Contains, EqualsExpected, IsInstance, MaxDuration

def finish(report):
    report.save("report.json")
    print(report.summary.passed, "passed")
""",
    "pydantic-evals": """
from pathlib import Path
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, EqualsExpected, IsInstance, MaxDuration
from pydantic_evals.reporting import EvaluationReportAdapter

def finish(report):
    Path("report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
    print(sum(all(each.value for each in case.assertions.values()) for case in report.cases), "passed")
""",
}
RUN = """
dataset = Dataset[Inputs, Output, None](name="bench", cases=[case(n) for n in range(COUNT)], evaluators=evaluators)
finish(dataset.evaluate_sync(task, max_concurrency=8, progress=False, repeat=repeat))
"""
TRIVIAL = """
Inputs = Output = str
evaluators, repeat = [EqualsExpected()], 1
def case(n): return Case(name=f"case {n}", inputs=f"question {n}", expected_output=f"QUESTION {n}")
def task(inputs): return inputs.upper()
"""
NESTED = """
from pydantic import BaseModel
class Line(BaseModel):
    product: str
    quantity: int
    in_stock: bool | None
class Output(BaseModel):
    customer: str
    lines: list[Line]
class Inputs(BaseModel):
    customer: str
    products: list[str]
def task(inputs):
    return Output(customer=inputs.customer, lines=[Line(product=p, quantity=2, in_stock=None) for p in inputs.products])
def case(n):
    inputs = Inputs(customer=f"customer {n}", products=["tea", "café", "茶"])
    return Case(name=f"case {n}", inputs=inputs, expected_output=task(inputs))
"""
DICTS = """
Inputs = Output = dict
def task(inputs): return {"role": inputs["role"], "can_edit": None, "tags": ["a", "b"]}
def case(n): return Case(name=f"case {n}", inputs={"role": f"r{n}"}, expected_output=task({"role": f"r{n}"}))
"""
LONG = """
def task(inputs): return inputs + " a long answer." * 6_700
evaluators = [Contains("question")]
"""
MANY = """
evaluators = [Contains(letter) for letter in "QUESTION"] + [IsInstance("str"), MaxDuration(60)]
"""
FUNCTIONS = """
def is_upper(ctx): return ctx.output.isupper()
def length(ctx): return len(ctx.output)
evaluators = [is_upper, length]
"""
OWN = """
evaluators = []
def case(n): return Case(name=f"case {n}", inputs=f"question {n}", evaluators=[Contains(str(n))])
"""
# Title, what it changes in the trivial program, its sizes with their goals, and the passes for each case.
WORKLOADS = [
    ("trivial", "", {3: "3x", 10_000: "8x", 100_000: "12x, 300 MB"}, 1),
    ("dict values", DICTS, {1000: "", 10_000: ""}, 1),
    ("nested models", NESTED, {1000: "", 10_000: ""}, 1),
    ("async task", "async def task(inputs): return inputs.upper()", {1000: "", 10_000: ""}, 1),
    ("100 KB outputs", LONG, {100: "", 1000: ""}, 1),
    ("all failing", "def task(inputs): return inputs", {1000: "", 10_000: ""}, 0),
    ("ten evaluators", MANY, {1000: "", 10_000: ""}, 1),
    ("function evaluators", FUNCTIONS, {1000: "", 10_000: ""}, 1),
    ("an evaluator for each case", OWN, {1000: "", 10_000: ""}, 1),
    ("five repeats", "repeat = 5", {200: "", 2000: ""}, 5),
]


def run(bench):
    for title, changes, sizes, passes in WORKLOADS:
        for count, goal in sizes.items():
            program = f"COUNT = {count}\n{TRIVIAL}\n{changes}\n{RUN}"
            commands = {
                library: Command(
                    [bench.program(library), "-c", imports + program],
                    prints=f"{count * passes} passed",
                    rounds=1 if library != OURS and (count > 10_000 or not goal) else None,
                )
                for library, imports in IMPORTS.items()
            }
            bench.race(f"{title}, {count:,} cases", commands, goal)
