"""Runs `tests/models/beside_promptfoo` against a scripted server, and notes what each provider sent and gave.

To record real promptfoo (0.126) again, in a network namespace that has loopback alone:
`PYTHONPATH=tests python -m support.provider_traffic PATH/TO/promptfoo`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import parse_qsl

from support.model_server import ModelServer, Reply

FOLDER = Path(__file__).parent.parent / "models" / "beside_promptfoo"
_HEADERS = "authorization x-api-key api-key x-goog-api-key anthropic-version openai-organization x-team x-unit"
_APPS_REPLY = {"output": "hi", "answer": {"text": "hello"}, "items": ["a", "b"]}


def _respond(request):
    if "missing" in request.path:
        return Reply("a field is missing", status=422)
    if request.path.endswith("/token"):
        return Reply(body={"access_token": "token-0123456789"})
    if request.api is None or request.path.startswith("/http"):
        return Reply(body=_APPS_REPLY)
    return Reply(tool_calls=[("weather", {"city": "Oslo"})]) if request.body.get("tools") else '{"n": 4}'


def _sent(request):
    path, _, query = request.path.partition("?")
    kind = request.headers.get("content-type", "").partition(";")[0]
    body = dict(parse_qsl(request.raw.decode())) if "form" in kind else request.body or request.raw.decode()
    if request.path == "/webhook":
        body["config"].pop("basePath", None)  # A path of the machine.
    headers = {name: request.headers[name] for name in _HEADERS.split() if name in request.headers}
    return {"line": f"{request.method} {path}", "query": dict(parse_qsl(query)), "type": kind, **headers, "body": body}


def traffic(evaluate):
    """`evaluate(arguments, env)` runs an `eval` command."""
    with ModelServer(respond=_respond) as server, tempfile.TemporaryDirectory() as folder:
        env = {**server.environment(), "SERVER": server.url, "HOST": server.url[7:], "RELAY_KEY": "relay-key-0123"}
        results = Path(folder, "results.json")
        evaluate(
            ["eval", "-c", str(FOLDER / "promptfooconfig.yaml"), "-o", str(results), "--no-cache", "--no-write"], env
        )
        rows = json.loads(results.read_text("utf-8"))["results"]["results"]
    found = {
        row["provider"]["label"]: {
            "sent": [],
            "output": (row.get("response") or {}).get("output"),
            "error": row.get("error"),
        }
        for row in rows
    }
    for request in server.requests:
        found[request.path.partition("?")[0].split("/")[1]]["sent"].append(_sent(request))
    return found


if __name__ == "__main__":
    recorded = traffic(lambda arguments, env: subprocess.run([sys.argv[1], *arguments], env={**os.environ, **env}))
    lines = (f"{json.dumps(label)}: {json.dumps(recorded[label], ensure_ascii=False)}" for label in sorted(recorded))
    (FOLDER / "recorded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
