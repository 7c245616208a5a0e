"""Runs every example of the README and the manual, each page in a folder of its own.

The ```python blocks of a page run as one script. A block with `title="name"` is written to that file instead.
In a ```console block each `$ ` line is run, and must exit with 0 or with the code in its `# exit N` comment.
Each line of a ```text block, apart from `...`, must be among those that the page's examples print.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.model_server import KEY

import typed_evals.evaluators

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^(`{3,})(\w*)(?: +title="([^"]+)")? *\n(.*?)^\1 *$', re.MULTILINE | re.DOTALL)
PROGRAMS = {
    "python": [sys.executable],
    "pytest": [sys.executable, "-m", "pytest", "-p", "no:deepeval", "-p", "no:logfire", "-p", "no:pytest_logfire"],
    "typed-evals": [sys.executable, "-m", "typed_evals"],
}


def script_of(text):
    """The page as a program, with each line of Python on the line where the page has it."""
    lines = [""] * (text.count("\n") + 1)
    for block in BLOCK.finditer(text):
        _, language, title, body = block.groups()
        first = text.count("\n", 0, block.start(4))
        if title:
            lines[first] = f"_write({title!r}, {body!r})"
        elif language == "python":
            lines[first : first + body.count("\n")] = body.splitlines()
        elif language == "console":
            for number, line in enumerate(body.splitlines(), first):
                if line.startswith("$ "):
                    program, *arguments = shlex.split(line[2:], comments=True)
                    code = re.search(r"# exit (\d+)", line)
                    command = [*PROGRAMS.get(program, [program]), *arguments]
                    lines[number] = f"_run({command!r}, {int(code[1]) if code else 0})"
    return "\n".join(lines)


PRELUDE = """
def _write(name, text):
    from pathlib import Path
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")

def _run(command, expected):
    import os, subprocess
    if command[0] == "cd":
        return os.chdir(command[1])
    code = subprocess.run(command).returncode
    assert code == expected, f"exit code {code}, not {expected}: {command}"
"""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, server, tmp_path):
    text = page.read_text(encoding="utf-8")
    for module in " ".join(re.findall(r"<!-- needs: (.*?) -->", text)).split():
        pytest.importorskip(module)
    if not (script := script_of(text)).strip():
        pytest.skip("the page has no examples")
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    Path("page_support.py").write_text(PRELUDE, encoding="utf-8")
    Path("page.py").write_text("from page_support import _run, _write" + script, encoding="utf-8")
    environment = {
        **os.environ,
        **{f"{vendor}_BASE_URL": server.url for vendor in ("OPENAI", "ANTHROPIC", "GOOGLE_GEMINI")},
        **{f"{vendor}_API_KEY": KEY for vendor in ("OPENAI", "ANTHROPIC", "GOOGLE")},
        "TYPED_EVALS_JUDGE": "openai:chat:gpt-4.1-mini",
        "PYDANTIC_DISABLE_PLUGINS": "1",
    }
    done = subprocess.run([sys.executable, "page.py"], env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    printed = {single_spaced(line) for line in (done.stdout + done.stderr).splitlines()}
    shown = [
        line
        for _, language, title, body in BLOCK.findall(text)
        if language == "text" and not title
        for line in body.splitlines()
    ]
    assert [line for line in shown if single_spaced(line) not in {*printed, "", "..."}] == []


def single_spaced(line):
    """A table's columns are as wide as rows that a page may leave out."""
    return " ".join(line.split())


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


@pytest.mark.parametrize("package", [typed_evals, typed_evals.evaluators], ids=lambda package: package.__name__)
def test_every_public_name_is_in_the_manual(package):
    words = {word for page in PAGES for word in re.findall(r"\w+", page.read_text(encoding="utf-8"))}
    assert set(package.__all__) - words == set()
