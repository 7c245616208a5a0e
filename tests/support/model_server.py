"""A scripted model server on loopback. It speaks the wire formats of OpenAI, Anthropic, Gemini and Ollama.

    with ModelServer() as server:
        model = server.model()                         # or Model("anthropic:x", base_url=server.url)
        server.script("first answer", Reply(status=429, headers={"Retry-After": "1"}), {"pass": True})
        server.respond = lambda request: request.prompt.upper()      # for whatever is not scripted

A reply is text, JSON data (sent as the model's text), a `Reply`, a function of the request that gives one of those, or
`None` for the default: the last user message, or passing values for the JSON schema that was asked for.
"""

import contextlib
import json
import math
import re
import sys
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

KEY = "mock-key-0123456789"
_APIS = {
    "/chat/completions": "chat",
    "/completions": "completion",
    "/responses": "responses",
    "/embeddings": "embedding",
    "/messages": "messages",
    ":generateContent": "gemini",
    ":batchEmbedContents": "gemini_embedding",
    "/api/chat": "ollama_chat",
    "/api/generate": "ollama_generate",
    "/api/embed": "ollama_embedding",
}


@dataclass
class Reply:
    text: str | None = None
    """`None` gives the default answer, or no text if there are tool calls or a refusal."""
    finish_reason: str | None = None
    """In OpenAI's words: stop, length, tool_calls or content_filter."""
    tool_calls: list[tuple[str, Any]] = field(default_factory=list)
    refusal: str | None = None
    reasoning: str | None = None
    logprobs: list[dict] | None = None
    """OpenAI's `logprobs.content`."""
    usage: tuple[int, int] | None = (10, 5)
    model: str | None = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None
    """Sent in place of a model's reply: bytes and text as they are, anything else as JSON."""
    delay: float = 0.0
    drop: bool = False
    """Close the connection without answering."""


@dataclass
class Request:
    method: str
    path: str
    """With its query."""
    headers: dict[str, str]
    """Names are in lower case."""
    raw: bytes
    body: Any
    """The JSON, or `None`."""
    time: float

    @property
    def api(self):
        path = self.path.partition("?")[0]
        return next((api for ending, api in _APIS.items() if path.endswith(ending)), None)

    @property
    def model(self):
        in_path = re.search(r"/(?:models|deployments)/([^:/]+)", self.path)
        return self.body.get("model") or (in_path[1] if in_path else "mock")

    @property
    def messages(self):
        """Pairs of role and text, whatever the wire format."""
        body = self.body
        system = body.get("system") or body.get("instructions") or body.get("systemInstruction")
        turns = body.get("messages") or body.get("contents") or body.get("input") or body.get("prompt") or []
        turns = [{"content": turns}] if isinstance(turns, str) else turns
        return [("system", _text(system))] * bool(system) + [(turn.get("role", "user"), _text(turn)) for turn in turns]

    @property
    def prompt(self):
        """The last user message."""
        return next((text for role, text in reversed(self.messages) if role == "user"), "")

    @property
    def text(self):
        """All the messages together."""
        return "\n".join(text for _, text in self.messages)

    @property
    def schema(self):
        body = self.body
        return (
            body.get("response_format", {}).get("json_schema", {}).get("schema")
            or body.get("text", {}).get("format", {}).get("schema")
            or body.get("output_config", {}).get("format", {}).get("schema")
            or body.get("generationConfig", {}).get("responseJsonSchema")
            or (body["format"] if isinstance(body.get("format"), dict) else None)
        )


def _text(node):
    if isinstance(node, list):
        return "".join(map(_text, node))
    if isinstance(node, dict):
        return _text(node.get("text") or node.get("content") or node.get("parts"))
    return node or ""


def fill(schema, root=None):
    """A value that fits the schema and reads as approval: true, the highest number, the first choice."""
    root = root or schema
    if "$ref" in schema:
        return fill(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "const" in schema or "enum" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return fill(options[0], root)
    kind = schema.get("type", "object")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {name: fill(part, root) for name, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [fill(schema.get("items", {}), root)] * schema.get("minItems", 1)
    if kind in ("number", "integer"):
        return schema.get("maximum", max(1, schema.get("minimum", 1)))
    return {"boolean": True, "null": None, "string": "fine"}[kind]


def embedding(text):
    """A unit vector of hashed words, so that texts which share words are near each other."""
    counts = [0.0] * 64
    for word in re.findall(r"\w+", text.lower()) or [""]:
        counts[zlib.crc32(word.encode()) % 64] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]


def _arguments(value):
    return value if isinstance(value, str) else json.dumps(value)


def _openai_usage(reply):
    counts = reply.usage and (*reply.usage, sum(reply.usage))
    return counts and dict(zip(("prompt_tokens", "completion_tokens", "total_tokens"), counts, strict=True))


def _chat(reply, text, finish):
    message = {"role": "assistant", "content": text, "refusal": reply.refusal}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.tool_calls:
        message["tool_calls"] = [
            {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": _arguments(arguments)}}
            for n, (name, arguments) in enumerate(reply.tool_calls)
        ]
    logprobs = reply.logprobs and {"content": reply.logprobs}
    choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": logprobs}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": _openai_usage(reply)}


def _completion(reply, text, finish):
    choice = {"index": 0, "text": text, "finish_reason": finish}
    return {"object": "text_completion", "created": 1, "choices": [choice], "usage": _openai_usage(reply)}


def _responses(reply, text, finish):
    parts = [{"type": "output_text", "text": text, "annotations": []}] * (text is not None)
    parts += [{"type": "refusal", "refusal": reply.refusal}] * bool(reply.refusal)
    summary = [{"type": "summary_text", "text": reply.reasoning}]
    output = [{"type": "reasoning", "id": "rs_1", "summary": summary}] * bool(reply.reasoning)
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": parts}
    output += [message] * bool(parts)
    output += [
        {"type": "function_call", "call_id": f"call_{n}", "name": name, "arguments": _arguments(arguments)}
        for n, (name, arguments) in enumerate(reply.tool_calls)
    ]
    cut = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(finish)
    usage = reply.usage and {
        "input_tokens": reply.usage[0],
        "output_tokens": reply.usage[1],
        "total_tokens": sum(reply.usage),
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        **{"object": "response", "created_at": 1, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []},
        **{"status": "incomplete" if cut else "completed", "incomplete_details": cut and {"reason": cut}},
        **{"error": None, "output": output, "usage": usage},
    }


def _messages(reply, text, finish):
    content = [{"type": "thinking", "thinking": reply.reasoning, "signature": "s"}] * bool(reply.reasoning)
    content += [{"type": "text", "text": text or reply.refusal}] * bool(text or reply.refusal)
    content += [
        {"type": "tool_use", "id": f"call_{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(reply.tool_calls)
    ]
    reasons = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
    return {
        **{"type": "message", "role": "assistant", "content": content},
        "stop_reason": "refusal" if reply.refusal else reasons.get(finish, finish),
        "usage": reply.usage and {"input_tokens": reply.usage[0], "output_tokens": reply.usage[1]},
    }


def _gemini(reply, text, finish):
    parts = [{"text": reply.reasoning, "thought": True}] * bool(reply.reasoning) + [{"text": text}] * (text is not None)
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.tool_calls]
    reasons = {"stop": "STOP", "tool_calls": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}
    reason = "SAFETY" if reply.refusal else reasons.get(finish, finish)
    usage = reply.usage and {"promptTokenCount": reply.usage[0], "candidatesTokenCount": reply.usage[1]}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
    return {"candidates": [candidate], "usageMetadata": usage}


def _ollama(reply, text, finish):
    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in reply.tool_calls]
    message = {"role": "assistant", "content": text or "", **({"tool_calls": calls} if calls else {})}
    counts = {"prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]} if reply.usage else {}
    return {"message": message, "response": text or "", "done": True, "done_reason": finish, **counts}


def _embeddings(request):
    if request.api == "gemini_embedding":
        return {"embeddings": [{"values": embedding(_text(each))} for each in request.body["requests"]]}
    texts = request.body["input"]
    vectors = [embedding(text) for text in ([texts] if isinstance(texts, str) else texts)]
    if request.api == "ollama_embedding":
        return {"model": request.model, "embeddings": vectors, "prompt_eval_count": len(vectors)}
    data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
    usage = {"prompt_tokens": len(data), "total_tokens": len(data)}
    return {"object": "list", "model": request.model, "data": data, "usage": usage}


_WRITERS = {"chat": _chat, "completion": _completion, "responses": _responses, "messages": _messages, "gemini": _gemini}


def body_of(request, reply):
    if reply.body is not None:
        return reply.body
    if reply.status != 200:
        return {"error": {"message": reply.text or f"scripted status {reply.status}", "type": "error", "code": None}}
    if request.api is None:
        return {"output": "ok"} if reply.text is None else reply.text
    if request.api.endswith("embedding"):
        return _embeddings(request)
    text = reply.text
    if text is None and not (reply.tool_calls or reply.refusal):
        text = json.dumps(fill(request.schema)) if request.schema else request.prompt
    finish = reply.finish_reason or ("tool_calls" if reply.tool_calls else "stop")
    body = _WRITERS.get(request.api, _ollama)(reply, text, finish)
    model = reply.model or request.model
    return {**body, "modelVersion": model} if request.api == "gemini" else {"id": "reply_1", "model": model, **body}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        body = None
        with contextlib.suppress(ValueError):
            body = json.loads(raw)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, raw, body, time.monotonic())
        reply = self.server.owner.reply_to(request)
        if reply.drop:
            self.close_connection = True
            return
        sent = body_of(request, reply)
        kind = "text/plain; charset=utf-8" if isinstance(sent, str | bytes) else "application/json"
        sent = sent if isinstance(sent, bytes) else (sent if isinstance(sent, str) else json.dumps(sent)).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": str(len(sent)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(sent)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # A client may hang up.
            super().handle_error(request, client_address)


class ModelServer:
    """`url` is the root, which suits Anthropic and Gemini. Any path prefix is accepted, so `url + "/v1"` works too."""

    def __init__(self, *replies, respond=None, tls=None):
        self.requests = []
        self.respond = respond
        self.most_in_flight = self.in_flight = 0
        self._script = deque(replies)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        """Replies for the next requests, in order."""
        self._script.extend(replies)

    def model(self, id="openai:chat:gpt-4.1", **settings):
        from typed_evals.models.model import Model

        return Model(id, **{"base_url": self.url, "api_key": KEY, **settings})

    def environment(self):
        """The variables that point every vendor at this server."""
        compatible = "OPENAI OPENROUTER GROQ DEEPSEEK MISTRAL TOGETHER XAI CEREBRAS PERPLEXITY FIREWORKS HYPERBOLIC"
        return {
            **{f"{name}_BASE_URL": f"{self.url}/v1" for name in [*compatible.split(), "HF"]},
            **{f"{name}_BASE_URL": self.url for name in ("ANTHROPIC", "GOOGLE_GEMINI", "OLLAMA")},
            **{f"{name}_API_KEY": KEY for name in f"{compatible} ANTHROPIC GOOGLE GEMINI AZURE_OPENAI".split()},
            **{"AZURE_OPENAI_ENDPOINT": self.url, "HF_TOKEN": KEY},
        }

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            reply = self._script.popleft() if self._script else self.respond
        try:
            reply = reply(request) if callable(reply) else reply
            if not isinstance(reply, Reply):
                reply = Reply(reply if reply is None or isinstance(reply, str) else json.dumps(reply))
            self._closed.wait(reply.delay)
            return reply
        finally:
            with self._lock:
                self.in_flight -= 1
