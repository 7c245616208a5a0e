"""One job through the API, the command line and pytest, at two sizes: typed cases from a file, most of them failing."""

import json

from harness import Command

APP = """
import json
from pydantic import BaseModel

class Ticket(BaseModel):
    subject: str
    messages: list[str]

async def triage(ticket):
    ticket = Ticket.model_validate(ticket)
    return json.dumps({"team": "billing", "urgent": "!" in ticket.subject, "quotes": ticket.messages[:2]})
"""
SCRIPT = """
from app import triage
from typed_evals import Dataset

report = Dataset.from_file("tickets.jsonl").evaluate_sync(triage)
report.print()
report.save("report.json")
"""
TEST = """
import pytest
from app import triage
from typed_evals import Dataset

@pytest.mark.eval(Dataset.from_file("tickets.jsonl"))
async def test_triage(ticket):
    return await triage(ticket)
"""


def ticket(number):
    messages = [f"Invoice {number} has {count} lines. Счёт не оплачен." for count in range(1 + number % 5)]
    return {
        "name": f"ticket {number}",
        "inputs": {"subject": f"Invoice {number}", "messages": messages},
        "expected_output": {"team": "billing", "urgent": [False, None, True, True][number % 4], "quotes": messages[:2]},
        "evaluators": ["StrictJson", {"Contains": "billing"}, {"Regex": r"Invoice \d+"}],
    }


def run(bench):
    for count in (1000, 10_000):
        cases = "\n".join(json.dumps(ticket(number)) for number in range(count))
        files = {"tickets.jsonl": cases, "app.py": APP, "script.py": SCRIPT, "test_triage.py": TEST}
        for title, arguments, exit_code in (
            ("the API", [bench.python, "script.py"], 0),
            ("the CLI", [bench.typed_evals, "eval", "tickets.jsonl", "--task", "app:triage", "--save", "r.json"], 100),
            ("pytest", [bench.python, "-m", "pytest", "-q"], 1),
        ):
            proof = f"{count // 4:,} passed, {count // 4 * 3:,} failed"
            command = Command(arguments, bench.folder(files), exit_codes=[exit_code], prints=proof, rounds=3)
            bench.race(f"{count:,} tickets through {title}", {"typed-evals": command})
