"""How soon the HTML report and the viewer can be used, in Chromium, and what each export costs."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from harness import Bench, Command
from playwright.sync_api import Browser, Page, sync_playwright

MAKE = """
import sys
from typed_evals import Case, Dataset
from typed_evals.evaluators import EqualsExpected

def answer(number, refund):
    return {"order": number, "refund": refund, "reply": f"Your order {number} was checked against our policy. " * 4}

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
    {PAINTED}
    return performance.now() - started;
}}"""
FILTERS = {
    "status": ("[aria-label=Status] button:nth-child(3)", None),
    "all": ("[aria-label=Status] button", None),
    "metadata": ("[aria-label=Metadata]", "region"),
    "sort": ("[aria-label=Sort]", "slow"),
    "search": ("[type=search]", "parcel 77"),
}


def visit(browser: Browser, url: str) -> dict[str, float]:
    page: Page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(url, wait_until="commit")
    figures = {"usable": page.evaluate(WHEN, "shown"), "every row in": page.evaluate(WHEN, "loaded")}
    figures |= {name: page.evaluate(USE, use) for name, use in FILTERS.items()}
    typed_at = page.evaluate("performance.now()") - figures["search"]
    figures["search of whole texts"] = page.evaluate(WHEN, "loaded") - typed_at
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
            bench.race(f"export {size:,} stored cases to .{suffix}", {"typed-evals": export(size, suffix)})
