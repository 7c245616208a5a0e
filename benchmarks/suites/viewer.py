"""How soon the HTML report and the viewer can be used, in Chromium, and what each export costs."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from harness import OURS, Bench, Command
from playwright.sync_api import Browser, Page, sync_playwright

PEERS = ["promptfoo"]

MAKE = """
import sys
from typed_evals import Case, Dataset
from typed_evals.evaluators import EqualsExpected

def answer(number, refund):
    reply = f"Your order {number} was checked against our policy. " * 4 + f"Reference {number}."
    return {"order": number, "refund": refund, "reply": reply}

cases = [
    Case(
        name=f"order {number}",
        inputs={"order": number, "message": f"Parcel {number} came late and damaged. Can I have my money back?"},
        expected_output=answer(number, number % 3 == 0),
        metadata={"region": ["north", "south", "east"][number % 3]},
    )
    for number in range(int(sys.argv[1]))
]
def task(inputs):
    return answer(inputs["order"], inputs["order"] % 3 == 0 or inputs["order"] % 7 == 0)

Dataset(name="refunds", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(task)
"""
MAKE_LONG = """
from typed_evals import Case, Dataset
from typed_evals.evaluators import Contains

def task(number):
    return f'Line {number:04} of a <b>long</b> answer, with "quotes".\\n' * 2000

Dataset(cases=[Case(inputs=number) for number in range(1000)], evaluators=[Contains("7")]).evaluate_sync(task)
"""
# Each gives milliseconds, up to the frame that shows the outcome.
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
WHEN = f"""async (condition) => {{
    const tally = () => document.querySelector(".tally")?.textContent ?? "…";
    const holds = {{ shown: () => document.querySelector(".cell"), loaded: () => !tally().includes("…") }}[condition];
    while (!holds()) await new Promise((done) => setTimeout(done, 5));
    {PAINTED}
    return performance.now();
}}"""
USE = f"""async ([selector, value]) => {{
    const started = performance.now(), control = document.querySelector(selector);
    if (value === null) control.click();
    else {{
        control.value = value;
        control.dispatchEvent(new Event(control.matches("input") ? "input" : "change"));
    }}
    return (await ({WHEN})("loaded")) - started;
}}"""
FILTERS = {
    "status": ("[aria-label=Status] button:nth-child(3)", None),
    "all": ("[aria-label=Status] button", None),
    "metadata": ("[aria-label=Metadata]", "region"),
    "sort": ("[aria-label=Sort]", "slow"),
    # Its text is at the end of an output, past what the grid shows.
    "search": ("[type=search]", "reference 77."),
}


def visit(browser: Browser, url: str) -> dict[str, float]:
    page: Page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(url, wait_until="commit")
    figures = {"usable": page.evaluate(WHEN, "shown"), "every row in": page.evaluate(WHEN, "loaded")}
    figures |= {name: page.evaluate(USE, use) for name, use in FILTERS.items()}
    if not page.locator(".case-name", has_text="order 77").count():
        raise RuntimeError("The search did not find its case.")
    page.close()
    return figures


def visit_viewer(bench: Bench, browser: Browser, folder: Path) -> dict[str, float]:
    """A new server each time, so that it has counted nothing yet."""
    started = time.perf_counter()
    command = [bench.typed_evals, "view", "latest", "--no-open", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            return {"server up": (time.perf_counter() - started) * 1000, **visit(browser, url)}
        finally:
            server.terminate()


def note_medians(bench: Bench, title: str, measure: Callable[[], dict[str, float]]) -> None:
    if bench.wants(title):
        rounds = [measure() for _ in range(bench.rounds)]
        medians = (f"{name} {statistics.median(each[name] for each in rounds):.0f} ms" for name in rounds[0])
        bench.note(title, "; ".join(medians) + " (goal: usable in 1 s, a filter in 100 ms)")


def run(bench: Bench) -> None:
    folders = {size: bench.folder({"make.py": MAKE}) for size in (10_000, 100_000)}
    for size, folder in folders.items():
        bench.time(Command([bench.python, "make.py", str(size)], folder))

    def export(size: int, suffix: str) -> Command:
        return Command([bench.typed_evals, "runs", "export", "-o", f"report.{suffix}"], folders[size])

    bench.time(export(10_000, "html"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        report = (folders[10_000] / "report.html").as_uri()
        visit(browser, report)  # A browser's first page also pays for loading its fonts.
        note_medians(bench, "HTML report of 10,000 cases", lambda: visit(browser, report))
        note_medians(bench, "viewer on 100,000 cases", lambda: visit_viewer(bench, browser, folders[100_000]))
    for suffix in ("html", "csv", "jsonl", "xml", "md", "txt", "yaml"):
        for size in folders:
            bench.race(f"export {size:,} stored cases to .{suffix}", {OURS: export(size, suffix)})
    export_long_outputs(bench)
    for size in (1_000, 10_000):
        export_beside_promptfoo(bench, size)


def export_long_outputs(bench: Bench) -> None:
    folder = bench.folder({"make.py": MAKE_LONG})
    bench.time(Command([bench.python, "make.py"], folder))
    for suffix in ("html", "csv", "xml"):
        command = Command([bench.typed_evals, "runs", "export", "-o", f"report.{suffix}"], folder)
        bench.race(f"export 1,000 outputs of 100 KB to .{suffix}", {OURS: command})


def export_beside_promptfoo(bench: Bench, size: int) -> None:
    """Each tool runs the same config once, and then exports that run from its own store."""
    titles = {suffix: f"export a promptfoo run of {size:,} to .{suffix}" for suffix in ("html", "csv", "junit.xml")}
    if not any(map(bench.wants, titles.values())):
        return
    tests = [{"vars": {"n": n}, "assert": [{"type": "contains", "value": "1"}]} for n in range(size)]
    config = {"prompts": ["Parcel {{n}} came late and damaged. " * 4], "providers": ["echo"], "tests": tests}
    folder = bench.folder({"promptfooconfig.json": json.dumps(config)})
    env = {"PROMPTFOO_CONFIG_DIR": str(bench.folder())}
    for program in (bench.typed_evals, bench.promptfoo):
        bench.time(Command([program, "eval", "--no-cache", "--no-table"], folder, env, exit_codes=(100,)))
    for suffix, title in titles.items():
        ours = Command([bench.typed_evals, "runs", "export", "-o", f"ours.{suffix}"], folder)
        theirs = Command([bench.promptfoo, "export", "eval", "latest", "-o", f"theirs.{suffix}"], folder, env)
        bench.race(title, {OURS: ours, "promptfoo": theirs})
