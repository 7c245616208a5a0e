"""Did an edit to a prompt help? Save a baseline, change the prompt, read the verdict, and gate on it.

    python examples/compare_prompts.py current --save baseline.json
    python examples/compare_prompts.py shorter --baseline baseline.json     # worse: exits with 100
    python examples/compare_prompts.py clearer --baseline baseline.json     # passes

It needs no key: a stand-in routes each ticket by the words that it shares with the prompt.
Add `--model openai:chat:gpt-4.1-mini` to ask a real model.
"""

import argparse
import re
import sys
from collections.abc import Callable

from typed_evals import Case, Dataset, Model
from typed_evals.evaluators import EqualsExpected

INSTRUCTION = "Route the ticket to one team. Answer with the team's name alone."
PROMPTS = {
    "current": {
        "billing": "invoice, refund, charged, card",
        "shipping": "parcel, delivery, courier, tracking",
        "account": "password, login, email",
    },
    "shorter": {"billing": "invoice", "shipping": "parcel", "account": "password"},
    "clearer": {
        "billing": "invoice, refund, charged, card, receipt, price",
        "shipping": "parcel, delivery, courier, tracking, arrived, box",
        "account": "password, login, email, profile, locked",
    },
}
TICKETS = {
    "billing": [
        "I was charged twice",
        "My invoice shows the wrong company",
        "When will I get my refund?",
        "My card was declined",
        "Please send a receipt",
        "The price went up without notice",
    ],
    "shipping": [
        "Where is my parcel?",
        "The courier left it in the rain",
        "The tracking page is blank",
        "Can I move the delivery to Friday?",
        "Only half of my order arrived",
        "The box was crushed",
    ],
    "account": [
        "I forgot my password",
        "The login page keeps reloading",
        "I want to change my email",
        "Delete my profile",
        "I am locked out",
    ],
}
CRITICAL = "I was charged twice"

dataset = Dataset[str, str](
    name="ticket routing",
    cases=[
        Case(name=ticket, inputs=ticket, expected_output=team, critical=ticket == CRITICAL)
        for team, tickets in TICKETS.items()
        for ticket in tickets
    ],
    evaluators=[EqualsExpected()],
)


def stand_in(teams: dict[str, str]) -> Callable[[str], str]:
    def route(ticket: str) -> str:
        words = set(re.findall(r"\w+", ticket.lower()))
        return next((team for team, topics in teams.items() if words & set(topics.split(", "))), "unknown")

    return route


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt", nargs="?", default="current", choices=PROMPTS)
    parser.add_argument("--save", metavar="FILE", help="write the report here")
    parser.add_argument("--baseline", metavar="FILE", help="gate against this report")
    parser.add_argument("--model", help="a model's id, in place of the stand-in")
    arguments = parser.parse_args()

    teams = PROMPTS[arguments.prompt]
    template = "\n".join([INSTRUCTION, *(f"{team}: {topics}" for team, topics in teams.items()), "Ticket: {{inputs}}"])
    task = Model(arguments.model).task(template) if arguments.model else stand_in(teams)
    report = dataset.evaluate_sync({arguments.prompt: task}, parse=str.strip)
    if arguments.save:
        report.save(arguments.save)
    if arguments.baseline is None:
        report.print()
        return 0
    gate = report.check_gate(arguments.baseline)
    gate.print()
    return gate.exit_code


if __name__ == "__main__":
    sys.exit(main())
