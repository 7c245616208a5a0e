import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


@pytest.fixture
def exported(monkeypatch):
    """A plain OpenTelemetry provider for this test alone. It gives a function that lists the finished spans."""
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    from opentelemetry import trace
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = sdk.TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # The public setter works once in a process, and would trace every later test.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return lambda name=None: [span for span in exporter.get_finished_spans() if name in (None, span.name)]


@pytest.fixture
def span(exported):
    from opentelemetry import trace

    tracer = trace.get_tracer("the application")
    return lambda name, attributes=None: tracer.start_as_current_span(name, attributes=attributes)


def _attributes(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}


@pytest.fixture
def receiver():
    """An OTLP receiver on loopback. In its spans, attributes that the schema calls JSON are parsed."""
    messages = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")
    received = SimpleNamespace(spans=[], raw=b"")

    def keep(sent, scope):
        attributes = _attributes(sent.attributes)
        for key, described in json.loads(attributes.get("logfire.json_schema", "{}")).get("properties", {}).items():
            if described.get("type") in ("object", "array", "null") and key in attributes:
                attributes[key] = json.loads(attributes[key])
        events = [(event.name, _attributes(event.attributes)) for event in sent.events]
        if attributes.get("logfire.span_type") != "pending_span":
            received.spans.append(
                SimpleNamespace(sent=sent, name=sent.name, scope=scope, attributes=attributes, events=events)
            )

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            body = gzip.decompress(body) if self.headers.get("content-encoding") == "gzip" else body
            received.raw += body
            for resource in messages.ExportTraceServiceRequest.FromString(body).resource_spans:
                for scoped in resource.scope_spans:
                    for sent in scoped.spans:
                        keep(sent, scoped.scope.name)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        received.url = f"http://127.0.0.1:{server.server_port}/v1/traces"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield received
        server.shutdown()
