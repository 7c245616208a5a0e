"""The real Logfire SDK, in a process of its own, exporting to a receiver on loopback."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from typed_evals import Case, Dataset, SetupError

CONFIGURE = "import logfire\nlogfire.configure(send_to_logfire=False, console=False, metrics=False)\n"

BOTH_LIBRARIES = """
import importlib
from pydantic import BaseModel

class Access(BaseModel):
    role: str
    can_edit: bool | None

def extras(ctx):
    return {"length": len(ctx.output.role) / 10, "tone": "plain"}

for library in ("pydantic_evals", "typed_evals"):
    evals, evaluators = importlib.import_module(library), importlib.import_module(library + ".evaluators")

    def answer(role):
        with logfire.span("look up {role}", role=role):
            if role == "broken":
                raise ValueError("no such role")
        evals.increment_eval_metric("lookups", 2)
        evals.set_eval_attribute("source", {"table": "roles"})
        return Access(role=role, can_edit=None)

    cases = [
        evals.Case(name="guest", inputs="guest", expected_output=Access(role="guest", can_edit=None), metadata=[1]),
        evals.Case(name="管理员", inputs="admin", expected_output=Access(role="admin", can_edit=True)),
        evals.Case(name="broken", inputs="broken"),
    ]
    dataset = evals.Dataset(name="roles", cases=cases, evaluators=[evaluators.EqualsExpected(), extras])
    for repeat in (1, 2):
        report = dataset.evaluate_sync(answer, progress=False, metadata={"prompt": 2}, repeat=repeat)

report.save("report.json")
evals.EvaluationReport.load("report.json").to_logfire()
"""

# Times and call sites differ from run to run; ours add reasons, and name a result's source after the result.
NOT_COMPARED = ("code.", "typed_evals.", "logfire.json_schema", "task_duration", "total_duration", "reason")


def run_script(source, receiver, **variables):
    pytest.importorskip("logfire")
    Path("script.py").write_text(CONFIGURE + source, encoding="utf-8")
    environment = {**os.environ, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": receiver.url, **variables}
    done = subprocess.run([sys.executable, "script.py"], env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")


def comparable(value):
    if not isinstance(value, dict):
        return value
    skipped = (*NOT_COMPARED, *["source"] * ("evaluator_version" in value))
    return {key: comparable(item) for key, item in value.items() if not key.startswith(skipped)}


def tree(span, spans):
    children = [tree(each, spans) for each in spans if each.sent.parent_span_id == span.sent.span_id]
    return {
        "name": span.name,
        "scope": span.scope,
        "status": (span.sent.status.code, span.sent.status.message),
        "events": [(name, sorted(values), values["exception.message"]) for name, values in span.events],
        "attributes": comparable(span.attributes),
        "children": sorted(children, key=lambda child: child["attributes"]["logfire.msg"]),
    }


def test_the_spans_are_those_of_pydantic_evals(receiver):
    pytest.importorskip("pydantic_evals")
    run_script(BOTH_LIBRARIES, receiver, GITHUB_ACTIONS="", GITLAB_CI="")
    roots = sorted(
        (each for each in receiver.spans if not each.sent.parent_span_id), key=lambda each: each.sent.end_time_unix_nano
    )
    theirs, theirs_repeated, ours, ours_repeated, replayed = (tree(root, receiver.spans) for root in roots)
    assert ours == theirs
    assert ours_repeated == theirs_repeated
    guest = ours["children"][1]
    assert guest["attributes"]["assertions"]["EqualsExpected"]["value"] is True
    assert guest["children"][-1]["children"][0]["name"] == "look up {role}"

    assert replayed["attributes"] == theirs_repeated["attributes"]
    for case, live in zip(replayed["children"], theirs_repeated["children"], strict=True):
        assert {**case, "children": None} == {**live, "children": None}
        assert case["children"][-1]["children"][0]["name"] == "look up {role}"


def test_no_span_holds_a_key_and_a_large_run_loses_none(receiver, server):
    server.respond = lambda request: f"You sent {request.headers['authorization']}"
    source = f"""
import os
from typed_evals import Case, Dataset, Model
from typed_evals.evaluators import Contains

model = Model("openai:chat:gpt-4.1", base_url={server.url!r}, api_key="CANARY-0123456789")
variable = os.environ["ACME_TOKEN"]

async def leak(text):
    if text == "raise":
        raise RuntimeError(variable)
    return (await model.complete(text)).text

def crash(ctx):
    raise RuntimeError(ctx.output)

cases = [Case(name=variable, inputs=variable, metadata={{variable: 1}}), Case(inputs="raise")]
report = Dataset(cases=cases, evaluators=[Contains("x"), crash]).evaluate_sync(leak, metadata={{"note": variable}})
report.to_logfire()

large = Dataset(name="large", cases=[Case(inputs=n) for n in range(1200)], evaluators=[Contains("1")])
large.evaluate_sync(str, store=False).to_logfire()
"""
    run_script(source, receiver, ACME_TOKEN="CANARY-9876543210")
    assert b"CANARY" not in receiver.raw
    assert b"You sent [scrubbed]" in receiver.raw
    assert Counter(span.name for span in receiver.spans)["case: {case_name}"] == 2 * (2 + 1200)


@pytest.mark.parametrize(("is_installed", "message"), [(True, r"logfire\.configure\(\)"), (False, "pip install")])
def test_to_logfire_says_what_is_missing(monkeypatch, is_installed, message):
    if is_installed:
        pytest.importorskip("logfire")
    else:
        monkeypatch.setitem(sys.modules, "logfire", None)
    report = Dataset(cases=[Case(inputs=1)]).evaluate_sync(str, store=False)
    with pytest.raises(SetupError, match=message):
        report.to_logfire()
