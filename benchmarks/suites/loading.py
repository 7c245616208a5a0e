"""Loading and saving datasets, beside pydantic-evals. Both read the same file."""

import json

from harness import OURS, Command

PEERS = ["pydantic-evals"]
CASES = 20_000

UNTYPED = "Loaded = Dataset[Any, Any, Any]"
TYPED = """
from pydantic import BaseModel

class Question(BaseModel):
    context: str
    question: str

class Access(BaseModel):
    role: str
    can_edit: bool | None

Loaded = Dataset[Question, Access, dict[str, Any]]
"""
PROGRAM = """
from typing import Any
from {module} import Dataset
{types}
dataset = Loaded.from_file({path!r})
{then}
print(len(dataset.cases), "cases")
"""


def case(number):
    return {
        "name": f"case {number}",
        "inputs": {"context": f"Role {number} may read reports. Роль описана.", "question": f"May role {number} edit?"},
        "expected_output": {"role": f"role {number}", "can_edit": [True, False, None][number % 3]},
        "metadata": {"difficulty": number % 5, "tags": ["access", "short"]},
    }


def as_yaml(cases):
    lines = ["name: roles", "evaluators:", "- EqualsExpected", "cases:"]
    for each in cases:
        lines.append(f"- name: {each['name']}")
        for field in ("inputs", "expected_output", "metadata"):
            lines.append(f"  {field}:")
            lines += [
                f"    {key}: {item if type(item) is str else json.dumps(item)}" for key, item in each[field].items()
            ]
    return "\n".join(lines)


def run(bench):
    cases = [case(number) for number in range(CASES)]
    as_json = json.dumps({"name": "roles", "evaluators": ["EqualsExpected"], "cases": cases}, indent=2)
    folder = bench.folder({"roles.yaml": as_yaml(cases), "roles.json": as_json})

    def race(title, name, types, then="", goal=""):
        commands = {}
        for tool in (OURS, *PEERS):
            program = PROGRAM.format(module=tool.replace("-", "_"), types=types, path=str(folder / name), then=then)
            commands[tool] = Command([bench.program(tool), "-c", program], prints=f"{CASES} cases")
        bench.race(title, commands, goal)

    race(f"Load {CASES:,} cases of YAML, untyped", "roles.yaml", UNTYPED, goal="5x")
    race(f"Load {CASES:,} cases of YAML, typed", "roles.yaml", TYPED, goal="5x")
    race(f"Load {CASES:,} cases of JSON, untyped", "roles.json", UNTYPED)
    race(f"Load {CASES:,} cases of JSON, typed", "roles.json", TYPED)
    for suffix in ("yaml", "json"):
        title = f"Load {CASES:,} typed cases of JSON and save them as {suffix.upper()}"
        race(title, "roles.json", TYPED, f"dataset.to_file('saved.{suffix}')")
