"""Makes scrubbed OpenTelemetry spans that carry what Logfire's own SDK would add to them."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping
from typing import Any

from opentelemetry import trace

from typed_evals.core.records import ErrorInfo
from typed_evals.core.secrets import known_secrets, scrub_data
from typed_evals.core.values import encodable, safe_repr, to_json_data, to_text

EVALS_SCOPE = "pydantic-evals"
"""Logfire's Evals view was made for that library's spans, so ours do not differ from them even in this."""

_ERROR_LEVEL = 17
_JSON_TYPES = {dict: "object", list: "array", type(None): "null"}
_BURST = 400
"""Spans. Two bursts may be waiting, Logfire sends a pending copy of each span, and the SDK's queue holds 2,048."""


def is_configured() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider)


def flush() -> bool:
    """False if the provider says that spans are still waiting."""
    force_flush = getattr(trace.get_tracer_provider(), "force_flush", None)
    return force_flush is None or force_flush() is not False


class _Pace:
    """The SDK drops spans when its queue is full, so each burst must be exported before the next one ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._count = 0
        self._flushing: threading.Thread | None = None

    def count(self, spans: int) -> None:
        """Spans that a task made. This never waits, since its case is still being timed."""
        self._count += spans

    def keep(self) -> None:
        """Before each span of our own."""
        with self._lock:
            self._count += 1
            if self._count >= _BURST:
                if self._flushing is not None:
                    self._flushing.join()
                # In the background, so that an exporter that keeps up delays no task.
                self._count, self._flushing = 0, threading.Thread(target=flush, daemon=True)
                self._flushing.start()


pace = _Pace()
"""One for the process, as the queue is."""


class Emitter:
    """Starts the spans of one run."""

    def __init__(self) -> None:
        self._tracers: dict[str, trace.Tracer] = {}

    def start(
        self,
        name: str,
        attributes: Mapping[str, Any],
        *,
        parent: OpenSpan | None = None,
        template: str | None = None,
        scope: str = EVALS_SCOPE,
        time: int | None = None,
    ) -> OpenSpan:
        """With no `parent` the span goes under the current one. `template` is filled in from the attributes."""
        pace.keep()
        if scope not in self._tracers:
            self._tracers[scope] = trace.get_tracer(scope)
        values = _Values()
        message = {"logfire.msg_template": template, "logfire.msg": template.format_map(attributes)} if template else {}
        encoded = {**values.encode(attributes), **_Values().encode(message), "logfire.span_type": "span"}
        context = trace.set_span_in_context(parent.span) if parent else None
        span = self._tracers[scope].start_span(
            _clean(name), context, attributes={**encoded, **values.schema()}, start_time=time
        )
        return OpenSpan(span, values)


def _clean(text: str) -> str:
    return encodable(scrub_data(text))


class _Values:
    """A span holds only scalars. Anything else goes as JSON text, and a schema tells Logfire which those are."""

    def __init__(self) -> None:
        self._properties: dict[str, dict[str, str]] = {}

    def encode(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        secrets = known_secrets() if attributes else ()
        encoded = {}
        for key, value in attributes.items():
            try:
                data = scrub_data(to_json_data(value), secrets)
            except Exception:  # The user's objects may hold themselves, or raise when they are read.
                data = scrub_data(safe_repr(value), secrets)
            json_type = _JSON_TYPES.get(type(data))
            if not key.startswith("logfire.") or json_type:
                self._properties[key] = {"type": json_type} if json_type else {}
            is_number = isinstance(data, float) or (isinstance(data, int) and data.bit_length() < 64)
            encoded[key] = data if is_number else encodable(to_text(data))
        return encoded

    def schema(self) -> dict[str, str]:
        return {"logfire.json_schema": json.dumps({"type": "object", "properties": self._properties})}


class OpenSpan:
    def __init__(self, span: trace.Span, values: _Values) -> None:
        self.span = span
        self._values = values

    def set(self, attributes: Mapping[str, Any]) -> None:
        if self.span.is_recording():
            self.span.set_attributes({**self._values.encode(attributes), **self._values.schema()})

    def fail(self, error: ErrorInfo, time: int | None = None) -> None:
        """Never from the exception itself, whose text the SDK would record with any key in it."""
        message = _clean(error.message)
        kind, _, detail = message.partition(": ")
        if not (detail and kind.replace(".", "_").isidentifier()):
            kind, detail = f"{error.source.capitalize()}Error", message
        event = {"type": kind, "message": detail, "stacktrace": _clean(error.traceback or message), "escaped": "True"}
        self.span.add_event("exception", {f"exception.{key}": value for key, value in event.items()}, time)
        self.span.set_status(trace.Status(trace.StatusCode.ERROR, message))
        self.span.set_attribute("logfire.level_num", _ERROR_LEVEL)

    def end(self, time: int | None = None) -> None:
        self.span.end(time)
