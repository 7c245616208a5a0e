"""Makes report.png from a run of the access-roles example. Needs Playwright, and `chromium` on the PATH."""

import runpy
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from typed_evals import strict_json

DOCS = Path(__file__).resolve().parent
example = runpy.run_path(str(DOCS.parent / "examples" / "access_roles.py"))


def answers_in_digits(context: str) -> str:
    return example["careful"](context).replace("true", "1").replace("false", "0")


variants = {
    "careful": example["careful"],
    "silence means no": example["silence_means_no"],
    "answers in digits": answers_in_digits,
}
report = example["dataset"].evaluate_sync(variants, parse=strict_json(example["Access"]), store=False)
with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    path = Path(folder, "report.html")
    report.export(path)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1440, "height": 720}, device_scale_factor=1.5)
    page.goto(path.as_uri())
    page.wait_for_selector(".cell")
    page.screenshot(path=DOCS / "report.png", full_page=True)
