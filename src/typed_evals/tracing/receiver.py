"""Receives spans over OTLP/HTTP, from an application that runs in another process."""

from __future__ import annotations

import base64
import json
import os
import threading
import zlib
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.core.loop import in_background

LARGEST_BODY = 32 * 2**20
LONGEST_WAIT = 6.0
"""Seconds. By default an SDK sends its spans in a batch every five."""
_QUIET = 0.25
_STATUSES = {1: "ok", 2: "error", "STATUS_CODE_OK": "ok", "STATUS_CODE_ERROR": "error"}


class Receiver(ThreadingHTTPServer):
    """Keeps only the spans of traces that it has opened."""

    def __init__(self, host: str, port: int) -> None:
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            raise SetupError(
                f"Spans cannot be received on {host}:{port}: {error}. Free the port, or set another."
            ) from None
        self.problem: str | None = None
        """Why the last export that was refused could not be read."""
        self._traces: dict[str, dict[str, dict[str, Any]]] = {}
        self._changed = threading.Condition()
        in_background(lambda: self.serve_forever(0.05))

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def open_trace(self) -> str:
        """A W3C `traceparent`, for the application to put its spans under."""
        trace_id = os.urandom(16).hex()
        self._traces[trace_id] = {}
        return f"00-{trace_id}-{os.urandom(8).hex()}-01"

    def close_trace(self, traceparent: str, *, wait: bool) -> tuple[dict[str, Any], ...] | None:
        """The spans, once every one has its parent and no more are coming. `None` if they do not all arrive."""
        _, trace_id, root_id, _ = traceparent.split("-")
        spans, deadline = self._traces[trace_id], monotonic() + (LONGEST_WAIT if wait else 0)

        def is_whole() -> bool:
            parents = {span["parent_span_id"] for span in spans.values()}
            return bool(spans) and parents <= {root_id, None, *spans}

        with self._changed:
            while self._changed.wait_for(is_whole, deadline - monotonic()) and monotonic() < deadline:
                count, quiet_at = len(spans), monotonic() + _QUIET
                while (left := quiet_at - monotonic()) > 0:
                    self._changed.wait(left)
                if len(spans) == count:
                    break
            del self._traces[trace_id]
            return tuple(spans.values()) if is_whole() else None

    def add(self, spans: list[dict[str, Any]]) -> None:
        with self._changed:
            for span in spans:
                if span["trace_id"] in self._traces:
                    self._traces[span["trace_id"]][span["span_id"]] = span
            self._changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    server: Receiver
    timeout = 30

    def do_POST(self) -> None:
        is_json = self.headers.get_content_type() == "application/json"
        status = HTTPStatus.OK
        try:
            body = self._body()
            if self.path.endswith("/traces"):  # An SDK may send its logs and metrics here too.
                self.server.add(list(_spans(json.loads(body) if is_json else _from_protobuf(body))))
        except Exception as error:  # Whatever another program sent, the run goes on.
            self.server.problem, status = str(error), HTTPStatus.BAD_REQUEST
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "application/x-protobuf")
        self.end_headers()
        self.wfile.write(b"{}" if is_json else b"")

    def _body(self) -> bytes:
        body = bytearray()
        for size in self._chunk_sizes():
            if not 0 <= size <= LARGEST_BODY - len(body):
                raise ValueError(f"an export is over {LARGEST_BODY // 2**20} MB")
            body += self.rfile.read(size)
        if self.headers.get("Content-Encoding") == "gzip":
            return zlib.decompressobj(wbits=31).decompress(body, LARGEST_BODY)
        return bytes(body)

    def _chunk_sizes(self) -> Iterator[int]:
        """Node's exporter sends its body in chunks, which `http.server` does not read."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            yield int(self.headers.get("Content-Length", 0))
            return
        while size := int(self.rfile.readline(100), 16):
            yield size
            self.rfile.readline(2)
        self.rfile.readline(2)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


def _from_protobuf(body: bytes) -> dict[str, Any]:
    try:
        from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped,unused-ignore]
        from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    except ImportError:
        raise ValueError("reading protobuf needs `pip install opentelemetry-proto`; JSON does not") from None
    export: dict[str, Any] = MessageToDict(ExportTraceServiceRequest.FromString(body))
    return export


def _spans(export: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for resource in export.get("resourceSpans", ()):
        for scoped in resource.get("scopeSpans", ()):
            for span in scoped.get("spans", ()):
                attributes, status = _mapping(span.get("attributes", ())), span.get("status", {})
                if attributes.get("logfire.span_type") != "pending_span":
                    yield {
                        "name": str(span.get("name", "")),
                        "trace_id": _hex(span["traceId"]),
                        "span_id": _hex(span["spanId"]),
                        "parent_span_id": _hex(span.get("parentSpanId") or "") or None,
                        "start_time": int(span["startTimeUnixNano"]),
                        "end_time": int(span["endTimeUnixNano"]),
                        "attributes": attributes,
                        "status": _STATUSES.get(status.get("code"), "unset"),
                        "status_message": status.get("message"),
                        "scope": scoped.get("scope", {}).get("name"),
                    }


def _hex(identifier: str) -> str:
    """OTLP's JSON has ids in hex. Protobuf's own has base64, where both sizes end in padding."""
    return base64.b64decode(identifier).hex() if identifier.endswith("=") else identifier.lower()


def _mapping(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs}


def _value(wrapped: dict[str, Any]) -> Any:
    kind = next(iter(wrapped), "")
    value: Any = wrapped.get(kind)
    if kind == "arrayValue":
        return list(map(_value, value.get("values", ())))
    if kind == "kvlistValue":
        return _mapping(value.get("values", ()))
    return int(value) if kind == "intValue" else value
