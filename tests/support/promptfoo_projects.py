"""Runs the projects of `tests/promptfoo_projects` against a scripted server, with either tool.

A file in `projects/` is a set of projects: each maps a file's name to its text, and may have `flags` for `eval`.
To record real promptfoo (0.126) again, in a network namespace that has loopback alone:
`PYTHONPATH=tests python -m support.promptfoo_projects PATH/TO/promptfoo [NAME...]`.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from support.model_server import ModelServer, Reply, fill

FOLDER = Path(__file__).parent.parent / "promptfoo_projects"
SHARED = Path(__file__).parents[3] / "shared" / "promptfoo"
PROJECTS = {
    name: project
    for path in sorted(FOLDER.glob("projects/*.yaml"))
    for name, project in yaml.safe_load(path.read_text("utf-8")).items()
}
_PASSAGES = [
    {"title": "Ferries", "text": "The ferry leaves at nine."},
    {"title": "Fares", "text": "A ticket is 4 euros."},
]


def _application(request):
    """It answers with what it was sent, so that a request which differs shows in the output."""
    if request.path.endswith("/stream"):
        events = [f"data: {json.dumps({'delta': word})}\n\n" for word in re.findall(r"\S+\s*", request.body["message"])]
        return Reply(body="".join(events) + "data: [DONE]\n\n", headers={"Content-Type": "text/event-stream"})
    sent = request.raw.decode() if request.body is None else request.body
    answer = {"answer": _PASSAGES[0]["text"], "sources": _PASSAGES, "path": request.path, "sent": sent}
    return Reply(body=answer, headers={"X-Session": "s-1"})


def _respond(request):
    """As a judge it passes the rubric `says «word»` if the word is also elsewhere; as a model it echoes."""
    if request.api is None:
        return _application(request)
    if request.api.endswith("embedding"):
        return None
    if wanted := re.search("«(.+?)»", request.text):
        passes = wanted[1] in request.text.replace(wanted[0], "")
        return {**fill(request.schema or {}), "reason": "looked for it", "pass": passes, "score": float(passes)}
    if request.body.get("tools") and "weather" in request.prompt:
        return Reply(tool_calls=[("forecast", {"city": request.prompt.split()[-1].strip("?"), "days": 2})])
    return request.text


def outcome(name, folder, evaluate):
    """`evaluate(arguments, env)` runs a command in the folder, and gives its exit code."""
    sys.path.insert(0, str(SHARED))
    try:
        import normalise
    finally:
        sys.path.remove(str(SHARED))
    files = dict(PROJECTS[name])
    flags = files.pop("flags", [])
    for file, text in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(text.encode())
    with ModelServer(respond=_respond) as server:
        env = {**server.environment(), "SERVER": server.url}
        code = evaluate(["eval", *flags, "--no-cache", "--no-write", "--no-table", "-o", "out.json"], env)
    if not (folder / "out.json").exists():
        return {"exit_code": code, "columns": [], "rows": []}
    results = json.loads((folder / "out.json").read_text("utf-8"))
    rows = [{**row, "output": None} if row["status"] == "error" else row for row in normalise.rows(results)]
    return {"exit_code": code, "columns": normalise.columns(results), "rows": rows}


def _record(promptfoo, name):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        quiet = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1", "PROMPTFOO_CONFIG_DIR": home}

        def evaluate(arguments, env):
            return subprocess.run([promptfoo, *arguments], cwd=folder, env={**os.environ, **quiet, **env}).returncode

        print(f"== {name}", flush=True)
        found = outcome(name, Path(folder), evaluate)
    text = re.sub(r'(\{"test"|(?<=\[)\{"prompt"|(?<=\}, )\{"prompt")', r"\n\1", json.dumps(found, ensure_ascii=False))
    (FOLDER / "recorded" / f"{name}.json").write_text(text.replace(" \n", "\n") + "\n", "utf-8")


if __name__ == "__main__":
    for each in sys.argv[2:] or PROJECTS:
        _record(sys.argv[1], each)
