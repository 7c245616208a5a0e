"""promptfoo's trace assertions, on spans that a provider exports over OTLP."""

import gzip
import json
import socket
from pathlib import Path

import httpx
import pytest
from support.model_server import Reply

from typed_evals import SetupError, load_config
from typed_evals.tracing import receiver

TOOLS = [
    ("search_orders", {"id": 7, "page": 1, "trace_id": "x"}),
    ("refund", {"id": 7, "reason": {"code": 2, "text": "lost"}}),
]

# Each assertion, and whether the trace of `export` meets it.
ASSERTIONS = [
    ("trace-span-count", {"pattern": "tool *", "min": 2, "max": 2}, True),
    ("trace-span-count", {"pattern": "*", "attributes": {"tool.name": "refund"}, "min": 2}, False),
    ("trace-span-duration", {"pattern": "tool *", "max": 200}, True),
    ("trace-span-duration", {"max": 199, "percentile": 50}, False),
    ("trace-error-spans", {"pattern": "*search*"}, True),
    ("trace-error-spans", {"max_percentage": 30}, False),
    ("trace-error-spans", 1, True),
    ("trajectory:tool-used", ["search_*", "refund"], True),
    ("trajectory:tool-used", {"name": "refund", "min": 2}, False),
    ("not-trajectory:tool-used", "delete", True),
    ("not-trajectory:tool-used", ["delete", "refund"], False),
    ("not-trajectory:tool-used", {"pattern": "*", "min": 3}, True),
    ("trajectory:tool-sequence", ["search_orders", {"pattern": "ref*"}], True),
    ("trajectory:tool-sequence", {"mode": "exact", "steps": ["refund"]}, False),
    ("trajectory:tool-args-match", {"name": "refund", "args": {"reason": {"code": 2}}}, True),
    ("trajectory:tool-args-match", {"name": "refund", "args": {"id": 7}, "mode": "exact"}, False),
    (
        "trajectory:tool-args-match",
        {"name": "search_orders", "args": {"id": 7}, "mode": "exact", "defaults": {"page": 1}, "ignore": "*_id"},
        True,
    ),
    ("trajectory:step-count", {"type": "tool", "max": 2}, True),
    ("not-trajectory:step-count", {"min": 3}, False),
]


def export(traceparent):
    """OTLP's JSON for an agent span over two tools of 100 and 200 ms, the second of which failed."""
    _, trace_id, parent, _ = traceparent.split("-")

    def span(number, name, parent, start, end, **attributes):
        return {
            **{"traceId": trace_id, "spanId": f"{number:016x}", "parentSpanId": parent, "name": name},
            **{"startTimeUnixNano": str(start * 10**6), "endTimeUnixNano": str(end * 10**6)},
            "attributes": [
                {"key": f"tool.{key}", "value": {"stringValue": value}} for key, value in attributes.items()
            ],
            "status": {"code": 2 if number == 3 else 1},
        }

    spans = [span(1, "agent", parent, 1000, 1400)]
    for number, (tool, arguments) in enumerate(TOOLS, 2):
        start, end = 900 + number * 100, 800 + number * 200
        spans.append({**span(number, f"tool {tool}", f"{1:016x}", start, end, arguments=json.dumps(arguments))})
        spans[-1]["attributes"].append({"key": "tool.name", "value": {"stringValue": tool}})
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def write_config(provider, assertions, port=None):
    config = {
        "prompts": ["Refund order 7"],
        "providers": [provider],
        "tests": [{"assert": [{"type": kind, "value": value} for kind, value, *_ in assertions]}],
    }
    if port:
        config["tracing"] = {"enabled": True, "otlp": {"http": {"enabled": True, "port": port}}}
    Path("promptfooconfig.json").write_text(json.dumps(config))
    return "promptfooconfig.json"


def statuses(provider, assertions, port=None, **options):
    report = load_config(write_config(provider, assertions, port)).evaluate_sync(cache=False, **options)
    return [check.status for check in report.cases[0].checks], report


def http_agent(server, port, change=lambda spans: spans):
    def respond(request):
        sent = export(request.headers["traceparent"])
        scoped = sent["resourceSpans"][0]["scopeSpans"][0]
        scoped["spans"] = change(scoped["spans"])
        body = gzip.compress(json.dumps(sent).encode())
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        httpx.post(f"http://127.0.0.1:{port}/v1/traces", content=iter([body[:9], body[9:]]), headers=headers)
        return "Refunded."

    server.respond = respond
    return {"id": "http", "config": {"url": f"{server.url}/agent", "method": "POST", "body": {"q": "{{prompt}}"}}}


def test_each_type_on_the_spans_of_an_http_service(server, port):
    found, _ = statuses(http_agent(server, port), ASSERTIONS, port)
    assert found == ["passed" if passes else "failed" for _, _, passes in ASSERTIONS]


def test_a_script_reads_the_trace_from_its_context(server, port):
    assertions = [
        ("javascript", "context.trace.spans.some(s => s.statusCode === 2 && s.endTime - s.startTime === 200)"),
        ("python", "[s['attributes'].get('tool.name') for s in context['trace']['spans']].count('refund') == 1"),
        ("javascript", "context.trace.spans.length > 3"),
    ]
    assert statuses(http_agent(server, port), assertions, port)[0] == ["passed", "passed", "failed"]


def test_a_script_exports_protobuf_with_the_real_sdk(port):
    pytest.importorskip("opentelemetry.exporter.otlp.proto.http")
    Path("agent.py").write_text(f"""
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider(shutdown_on_exit=False)
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter("http://127.0.0.1:{port}/v1/traces")))
tracer = provider.get_tracer("agent")

def call_api(prompt, options, context):
    with tracer.start_as_current_span("agent", extract({{"traceparent": context["traceparent"]}})):
        with tracer.start_as_current_span("call", attributes={{"tool.name": "refund", "tries": 2, "ids": [7]}}):
            return {{"output": "Refunded."}}
""")
    assertions = [
        ("trace-span-count", {"pattern": "call", "attributes": {"tries": 2}, "min": 1}),
        ("trajectory:tool-used", "search"),
    ]
    assert statuses("file://agent.py", assertions, port)[0] == ["passed", "failed"]


@pytest.mark.parametrize("change", [lambda spans: [], lambda spans: spans[1:2], lambda spans: [{"name": "no ids"}]])
def test_a_trace_that_is_absent_partial_or_unreadable_is_an_error(server, port, monkeypatch, change):
    monkeypatch.setattr(receiver, "LONGEST_WAIT", 0.1)
    found, report = statuses(http_agent(server, port, change), ASSERTIONS, port)
    assert set(found) == {"error"}
    assert any("did not reach" in note for note in report.info.notes)


def test_a_script_that_reports_only_its_usage_has_shown_no_tool_calls():
    Path("agent.py").write_text('def call_api(*_):\n    return {"output": "ok", "tokenUsage": {"total": 5}}')
    assert statuses("file://agent.py", [("not-trajectory:tool-used", "delete")])[0] == ["error"]


def test_a_models_own_tool_calls_are_a_trajectory_and_a_judge_sees_them(server, monkeypatch):
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    server.script(Reply(tool_calls=TOOLS), {"reason": "no refund arrived", "pass": False, "score": 0})
    assertions = [("trajectory:tool-used", "refund"), ("trajectory:goal-success", {"goal": "Order 7 is paid back"})]
    assert statuses("openai:chat:gpt-4.1", assertions)[0] == ["passed", "failed"]
    assert all(text in server.requests[1].text for text in ("Order 7 is paid back", "search_orders"))


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("trace-span-count", {"pattern": "*", "mx": 1}, "Did you mean 'max'"),
        ("trace-span-count", {"pattern": "*"}, "minimum or a maximum"),
        ("trace-span-duration", {"pattern": "*"}, "`max`"),
        ("trajectory:tool-used", [], "a tool's name"),
        ("trajectory:tool-sequence", {"mode": "any", "steps": ["a"]}, "in_order or exact"),
        ("trajectory:tool-args-match", {"name": "a"}, "`args`"),
        ("trajectory:step-count", {"type": "tools", "min": 1}, "must be one of"),
    ],
)
def test_a_malformed_assertion_is_refused(kind, value, message):
    with pytest.raises(SetupError, match=message):
        load_config(write_config("echo", [(kind, value)]))


def test_a_port_in_use_is_refused_before_any_call(server):
    with pytest.raises(SetupError, match="cannot be received"):
        statuses(http_agent(server, 0), ASSERTIONS, int(server.url.rpartition(":")[2]))
    assert server.requests == []
