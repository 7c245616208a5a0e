"""`eval` beside promptfoo, on the same files. Both write a results file, and the two must agree on every row."""

import csv
import io
import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import OURS, Bench, Command
from slow_server import slow_server

PEERS = ["promptfoo"]

FLAGS = ["eval", "-o", "results.json", "--no-cache", "--no-table", "--no-progress-bar"]
# promptfoo's quickest way to run: by default, each tool also keeps the run in its database.
UNSTORED = ("--no-write",)

PYTHON_CHECK = """
def get_assert(output, context):
    is_there = context["vars"]["topic"] in output
    return {"pass": is_there, "score": float(is_there), "reason": "topic", "named_scores": {"length": len(output)}}
"""

ORDER_PROMPT = """\
Write to {{ customer.team | title }} about order {{ number }}.
{% for item in items | sort(false, false, "name") -%}
{{ loop.index }}. {{ item.name | upper }} x {{ item.count }} at {{ (item.cents / 100) | round(2) }}
{%- if item.count > 3 %} (bulk){% endif %}
{% endfor -%}
Tags: {{ customer.tags | join(", ") | default("none", true) }}
Note: {{ note | trim | replace("  ", " ") | truncate(60) }}
"""

ORDER_CHECK = """
module.exports = (output, { vars }) => {
  const missing = vars.items.filter((item) => !output.includes(item.name.toUpperCase()));
  const score = 1 - missing.length / vars.items.length;
  return { pass: missing.length === 0, score, reason: `${missing.length} missing` };
};
"""

# Run apart, since a child's peak memory counts that of the process which started it.
VERDICTS = """
import json, sys
rows = json.load(open(sys.argv[1], encoding="utf-8"))["results"]["results"]
for row in sorted(rows, key=lambda row: (row["testIdx"], row["promptIdx"])):
    print(json.dumps([row["success"], row["failureReason"], f"{row['score']:.5f}", row["response"]["output"]]))
"""


@dataclass
class Workload:
    title: str
    rows: int
    config: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    goal: str = ""
    flags: tuple[str, ...] = UNSTORED


def topics(count: int, assertion: dict[str, str], provider: Any = "echo") -> dict[str, Any]:
    tests = [{"vars": {"topic": f"topic {n}"}, "assert": [assertion]} for n in range(count)]
    return {"prompts": ["Tell me about {{topic}}."], "providers": [provider], "tests": tests}


def tickets(count: int) -> Workload:
    """Some rows fail, as in a real suite."""
    checks = [
        "icontains: REFUND",
        r"regex: #\d{3,}",
        "contains-any: parcel,invoice",
        "not-contains: password",
        "is-json",
        "rouge-n(0.3): the parcel came late and was damaged",
        "levenshtein(60): Where is my parcel?",
        "starts-with: {",
    ]
    messages = ['The parcel came late, and "damaged"', "I want a refund for this invoice", "Reset my password\nplease"]
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["ticket", "message", "__description", "__expected1", "__expected2", "__metadata:queue"])
    for n in range(count):
        writer.writerow([f"#{n}", messages[n % 3], f"ticket {n}", checks[n % 8], checks[n // 8 % 8], f"q{n % 5}"])
    config = {
        "prompts": ["Ticket {{ticket}}: {{message}}", '{"ticket": "{{ticket}}", "text": "{{message}}"}'],
        "providers": ["echo"],
        "defaultTest": {"assert": [{"type": "word-count", "value": {"min": 3, "max": 40}, "metric": "length"}]},
        "tests": "file://tickets.csv",
    }
    title = f"{count:,} CSV tests with mixed assertions, 2 prompts"
    return Workload(title, 2 * count, config, {"tickets.csv": table.getvalue()})


def orders(count: int) -> Workload:
    goods = ["stapler", "desk lamp", "cable", "notebook", "monitor arm", "kettle", "whiteboard"]
    tests = [
        {
            "vars": {
                "number": n,
                "customer": {"team": f"field office {n % 40}", "tags": ["trade", "priority"][: n % 3]},
                "items": [{"name": goods[(n + k) % 7], "count": k + 1, "cents": 199 + n * k} for k in range(1 + n % 6)],
                "note": "  Leave it at the  loading bay, and ring twice. " * (1 + n % 3),
            }
        }
        for n in range(count)
    ]
    assertions = [
        {"type": "javascript", "value": "output.split('\\n').filter((line) => /^\\d+\\./.test(line)).length <= 5"},
        {"type": "javascript", "value": "Math.min(1, 200 / output.length)", "threshold": 0.5, "metric": "brevity"},
        {"type": "javascript", "value": "file://check.js"},
    ]
    config = {
        "prompts": ["file://order.j2"],
        "providers": ["echo"],
        "defaultTest": {"assert": assertions},
        "tests": "file://orders.jsonl",
    }
    files = {"order.j2": ORDER_PROMPT, "check.js": ORDER_CHECK, "orders.jsonl": "\n".join(map(json.dumps, tests))}
    return Workload(f"{count:,} tests with loops, filters and 3 JavaScript assertions", count, config, files)


def workloads(url: str) -> Iterator[Workload]:
    contains = {"type": "contains", "value": "{{topic}}"}
    yield Workload("3 tests", 3, topics(3, contains), goal="4x")
    yield Workload("10,000 echo tests", 10_000, topics(10_000, contains), goal="20x, in a fifth of the memory")
    yield Workload("10,000 echo tests, also stored", 10_000, topics(10_000, contains), flags=())
    script = {"type": "python", "value": "file://check.py"}
    yield Workload("200 Python assertions", 200, topics(200, script), {"check.py": PYTHON_CHECK}, goal="25x")
    request = {"url": f"{url}/answer", "method": "POST", "body": {"question": "{{prompt}}"}}
    app = {"id": "http", "config": {**request, "transformResponse": "json.choices[0].message.content"}}
    calls = topics(5000, {"type": "equals", "value": "ok"}, app)
    yield Workload("5,000 HTTP calls of 50 ms, 256 in flight", 5000, calls, goal="6x", flags=(*UNSTORED, "-j", "256"))
    yield tickets(2000)
    yield orders(2000)


def write_project(bench: Bench, workload: Workload) -> Path:
    """As block YAML, which is what people write, and is slower to read than JSON."""
    folder = bench.folder({**workload.files, "config": json.dumps(workload.config)})
    convert = "import json, yaml; yaml.safe_dump(json.load(open('config')), open('promptfooconfig.yaml', 'w'))"
    subprocess.run([bench.python, "-c", convert], cwd=folder, check=True)
    return folder


def race(bench: Bench, workload: Workload) -> None:
    folders = {name: write_project(bench, workload) for name in (OURS, "promptfoo")}
    flags = [*FLAGS, *workload.flags]
    # Not through a version manager's shim, which would slow each of promptfoo's Python processes.
    env = {"PATH": f"{bench.python.parent}{os.pathsep}{os.environ['PATH']}"}
    peer_rounds = 3 if workload.rows > 3 else None
    commands = {
        OURS: Command([bench.typed_evals, *flags], folders[OURS], env, (0, 100)),
        "promptfoo": Command([bench.promptfoo, *flags], folders["promptfoo"], env, (0, 100), rounds=peer_rounds),
    }
    bench.race(workload.title, commands, workload.goal)
    ours, theirs = (
        subprocess.check_output([bench.python, "-c", VERDICTS, folder / "results.json"], text=True).splitlines()
        for folder in folders.values()
    )
    different = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    if different or len(ours) != workload.rows:
        raise RuntimeError(f"{workload.title}: {len(different)} of {len(ours)} rows differ, such as {different[:3]}")


def run(bench: Bench) -> None:
    with slow_server(0.05) as url:
        for workload in workloads(url):
            if bench.wants(workload.title):
                race(bench, workload)
