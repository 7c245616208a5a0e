import json

import pytest
from pydantic import BaseModel, Field
from support.model_server import KEY, Reply

from typed_evals import Image, Model, ProviderError, SetupError, ToolCall

CHAT, RESPONSES = "openai:chat:gpt-4.1", "openai:responses:gpt-4.1"
CLAUDE, GEMINI, OLLAMA = "anthropic:messages:claude-sonnet-4-5", "google:gemini-2.5-flash", "ollama:chat:llama3:8b"
EVERY_CHAT = [CHAT, RESPONSES, CLAUDE, GEMINI, OLLAMA, "azure:chat:my-deployment", "openrouter:a/b:free"]
WEATHER = {"name": "weather", "description": "Now", "parameters": {"type": "object", "properties": {}}}
USER = [{"role": "user", "content": "Привет"}]


class Rating(BaseModel):
    reason: str = "none"
    score: float = Field(ge=0, le=1)


@pytest.mark.parametrize(
    ("model_id", "path", "auth", "body"),
    [
        (CHAT, "/p/chat/completions", "authorization", {"model": "gpt-4.1", "messages": USER}),
        (RESPONSES, "/p/responses", "authorization", {"model": "gpt-4.1", "input": "Привет", "store": False}),
        ("openai:completion:m", "/p/completions", "authorization", {"model": "m", "prompt": "Привет"}),
        (CLAUDE, "/p/v1/messages", "x-api-key", {"model": "claude-sonnet-4-5", "max_tokens": 4096, "messages": USER}),
        (
            GEMINI,
            "/p/v1beta/models/gemini-2.5-flash:generateContent",
            "x-goog-api-key",
            {"contents": [{"role": "user", "parts": [{"text": "Привет"}]}]},
        ),
        (OLLAMA, "/p/api/chat", "authorization", {"model": "llama3:8b", "messages": USER, "stream": False}),
        (
            "azure:chat:mine",
            "/p/openai/deployments/mine/chat/completions?api-version=2024-12-01-preview",
            "api-key",
            {"model": "mine", "messages": USER},
        ),
    ],
)
def test_only_what_the_api_requires_is_sent(server, model_id, path, auth, body):
    done = server.model(model_id, base_url=f"{server.url}/p/").complete_sync("Привет")
    (request,) = server.requests
    assert (request.path, request.body, request.headers[auth].split()[-1]) == (path, body, KEY)
    assert "Привет".encode() in request.raw
    assert (done.text, done.finish_reason, done.usage.input_tokens, done.usage.output_tokens) == (
        "Привет",
        "stop",
        10,
        5,
    )


def sdk_reader(model_id):
    if model_id == CLAUDE:
        return pytest.importorskip("anthropic").types.Message
    if model_id == GEMINI:
        return pytest.importorskip("google.genai.types").GenerateContentResponse
    types = pytest.importorskip("openai.types.chat" if model_id == CHAT else "openai.types.responses")
    return types.ChatCompletion if model_id == CHAT else types.Response


@pytest.mark.parametrize("model_id", [CHAT, RESPONSES, CLAUDE, GEMINI])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("a", reasoning="hm"), {"text": "a", "reasoning": "hm", "finish_reason": "stop", "refusal": None}),
        (Reply(""), {"text": "", "finish_reason": "stop"}),
        (Reply("cut", finish_reason="length"), {"text": "cut", "truncated": True}),
        (Reply("", finish_reason="content_filter"), {"text": "", "finish_reason": "content_filter"}),
        (Reply(tool_calls=[("weather", {"city": "Oslo"})]), {"text": "", "finish_reason": "tool_calls"}),
    ],
)
def test_replies_that_the_vendors_sdks_accept_are_read(server, model_id, reply, expected):
    server.script(reply)
    done = server.model(model_id).complete_sync("q")
    sdk_reader(model_id).model_validate(done.raw)
    assert {name: getattr(done, name) for name in expected} == expected
    assert [(call.name, call.arguments) for call in done.tool_calls] == reply.tool_calls
    assert (done.refusal is not None) == (reply.finish_reason == "content_filter")


@pytest.mark.parametrize(
    ("model_id", "module", "name"),
    [
        (CHAT, "openai.types.chat.completion_create_params", "CompletionCreateParamsNonStreaming"),
        (RESPONSES, "openai.types.responses.response_create_params", "ResponseCreateParamsNonStreaming"),
        (CLAUDE, "anthropic.types.message_create_params", "MessageCreateParamsNonStreaming"),
    ],
)
def test_the_vendors_sdks_know_every_parameter(server, model_id, module, name):
    known = getattr(pytest.importorskip(module), name).__annotations__
    settings = {"system": "s", "max_tokens": 9, "reasoning_effort": "low", "schema": Rating, "tool_choice": "auto"}
    server.model(model_id, tools=[WEATHER], **settings).complete_sync("q")
    assert server.requests[0].body.keys() <= known.keys()


def test_googles_sdk_accepts_the_request(server):
    types = pytest.importorskip("google.genai.types")
    settings = {"temperature": 0, "top_k": 2, "stop": "x", "max_tokens": 9, "schema": Rating, "top_logprobs": 2}
    model = server.model(GEMINI, system="s", tools=[WEATHER], tool_choice="weather", reasoning_effort="low", **settings)
    model.complete_sync(["q", Image.from_bytes(b"png", "image/png")])
    body = server.requests[0].body
    assert types.GenerationConfig.model_validate(body["generationConfig"]).stop_sequences == ["x"]
    assert types.Content.model_validate_json(json.dumps(body["contents"][0])).parts[1].inline_data.data == b"png"
    assert types.Tool.model_validate(body["tools"][0]).function_declarations[0].name == "weather"
    assert types.ToolConfig.model_validate(body["toolConfig"]).function_calling_config.mode == "ANY"


@pytest.mark.parametrize(
    ("model_id", "name"), [("openai:chat:llama", "max_tokens"), ("openai:chat:gpt-5", "max_completion_tokens")]
)
def test_the_token_limit_has_the_name_that_the_model_takes(server, model_id, name):
    server.model(model_id, max_tokens=7).complete_sync("q")
    assert {key: value for key, value in server.requests[0].body.items() if "max" in key} == {name: 7}


@pytest.mark.parametrize("model_id", EVERY_CHAT)
def test_a_schema_and_a_system_prompt_reach_every_api(server, model_id):
    done = server.model(model_id, system="Be brief.").complete_sync("q", schema=Rating)
    assert Rating.model_validate_json(done.text).reason == "fine"
    assert server.requests[0].messages == [("system", "Be brief."), ("user", "q")]


def test_schemas_are_put_in_each_vendors_dialect(server):
    server.model(CHAT).complete_sync("q", schema=Rating)
    server.model(CLAUDE).complete_sync("q", schema=Rating)
    server.model(CHAT).complete_sync("q", schema=dict[str, int])
    strict, bounded, open_keys = server.requests
    assert strict.body["response_format"]["json_schema"]["strict"] is True
    assert (strict.schema["required"], strict.schema["additionalProperties"]) == (["reason", "score"], False)
    assert bounded.schema["properties"]["score"].keys() == {"title", "type", "description"}
    assert open_keys.body["response_format"]["json_schema"]["strict"] is False


def test_a_refused_setting_is_dropped_only_if_it_is_optional(server, run):
    server.respond = lambda request: Reply("response_format is unknown", status=400) if request.schema else None
    assert run(server.model().task(schema=Rating)).summary.errors == 1
    report = run(server.model().task(schema=Rating, optional=["schema"]), 3, max_concurrency=1)
    assert [(case.status, case.usage.requests) for case in report.cases] == [
        ("passed", 2),
        ("passed", 1),
        ("passed", 1),
    ]


@pytest.mark.parametrize(
    ("model_id", "sent"),
    [
        (CHAT, '{"type":"image_url","image_url":{"url":"data:image/jpeg;base64,AQI="}}'),
        (RESPONSES, '{"type":"input_image","image_url":"data:image/jpeg;base64,AQI=","detail":"auto"}'),
        (CLAUDE, '{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"AQI="}}'),
        (GEMINI, '{"inlineData":{"mimeType":"image/jpeg","data":"AQI="}}'),
        (OLLAMA, '"images":["AQI="]'),
    ],
)
def test_images(server, tmp_path, model_id, sent):
    (tmp_path / "a.JPG").write_bytes(b"\1\2")
    assert server.model(model_id).complete_sync(["What is it?", Image.from_file("a.JPG")]).text == "What is it?"
    assert sent in server.requests[0].raw.decode()


@pytest.mark.parametrize(
    ("model_id", "called", "answered"),
    [
        (CHAT, '"tool_calls":[{"id":"call_0"', '{"role":"tool","tool_call_id":"call_0","content":"rain"}'),
        (RESPONSES, '{"type":"function_call","call_id":"call_0"', '"call_id":"call_0","output":"rain"}'),
        (CLAUDE, '"signature":"s"},{"type":"tool_use"', '"tool_use_id":"call_0","content":"rain"}'),
        (GEMINI, '{"functionCall":{"name":"weather"', '{"name":"weather","response":{"output":"rain"}}'),
        (OLLAMA, '"arguments":{"city":"Oslo"}', '{"role":"tool","content":"rain"}'),
    ],
)
def test_a_tools_result_goes_back_with_the_call(server, model_id, called, answered):
    server.script(Reply(tool_calls=[("weather", {"city": "Oslo"})], reasoning="hm"), "Wet.")
    model = server.model(model_id, tools=[WEATHER])
    first = model.complete_sync(USER)
    result = {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "rain"}
    assert model.complete_sync([*USER, first, result]).text == "Wet."
    sent = server.requests[1].raw.decode()
    assert called in sent and answered in sent and "_reply" not in sent


def test_arguments_that_are_not_json_stay_text(server):
    server.script(Reply(tool_calls=[("weather", '{"city": ')]))
    assert server.model().complete_sync("q").tool_calls == (ToolCall("weather", '{"city": ', "call_0"),)


def test_commentary_is_not_the_answer(server):
    def message(text, phase):
        return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}

    server.script(Reply(body={"output": [message("Let me see.", "commentary"), message("4", "final_answer")]}))
    assert server.model(RESPONSES).complete_sync("q").text == "4"


@pytest.mark.parametrize(
    ("model_id", "reply"),
    [
        (GEMINI, Reply(body={"promptFeedback": {"blockReason": "SAFETY"}})),
        ("azure:chat:x", Reply(status=400, body={"error": {"code": "content_filter", "message": "Filtered."}})),
    ],
)
def test_a_blocked_prompt_is_a_refusal(server, model_id, reply):
    server.script(reply)
    done = server.model(model_id).complete_sync("q")
    assert done.finish_reason == "content_filter" and done.refusal


def test_cached_and_thinking_tokens_are_counted_once(server):
    anthropic = {
        "input_tokens": 1,
        "cache_creation_input_tokens": 20,
        "cache_read_input_tokens": 300,
        "output_tokens": 4,
    }
    google = {"promptTokenCount": 9, "cachedContentTokenCount": 5, "candidatesTokenCount": 1, "thoughtsTokenCount": 20}
    server.script(
        Reply(body={"content": [], "stop_reason": "end_turn", "usage": anthropic}),
        Reply(body={"candidates": [{"finishReason": "MAX_TOKENS"}], "usageMetadata": google}),
        Reply("a", usage=None),
    )
    first, second, unknown = (server.model(each).complete_sync("q").usage for each in (CLAUDE, GEMINI, CHAT))
    assert (first.input_tokens, first.cache_read_tokens, first.output_tokens) == (321, 300, 4)
    assert first.cost == pytest.approx((1 * 3 + 20 * 3.75 + 300 * 0.3 + 4 * 15) / 1e6)
    assert (second.input_tokens, second.output_tokens, second.reasoning_tokens) == (9, 21, 20)
    assert (unknown.total_tokens, unknown.cost, unknown.unpriced) == (None, None, 1)


@pytest.mark.parametrize("model_id", ["openai:embedding:e", "google:embedding:e", "ollama:embeddings:e"])
def test_embeddings_come_in_order_across_batches(server, model_id):
    from support.model_server import embedding

    texts = [f"text {number}" for number in range(130)]
    assert server.model(model_id).embed_sync(texts) == list(map(embedding, texts))
    assert len(server.requests) == 2


def test_embeddings_are_matched_by_index_and_counted(server):
    data = [{"object": "embedding", "index": index, "embedding": [float(index)]} for index in (1, 0)]
    body = {"object": "list", "model": "e", "data": data, "usage": {"prompt_tokens": 2, "total_tokens": 2}}
    server.respond = Reply(body=body)
    model = server.model("openai:text-embedding-3-small")
    assert model.embed_sync(["a", "b"]) == [[0.0], [1.0]]
    with pytest.raises(ProviderError, match="2 embeddings for 3 texts"):
        model.embed_sync(["a", "b", "c"])
    pytest.importorskip("openai.types").CreateEmbeddingResponse.model_validate(body)


@pytest.mark.parametrize(
    ("model_id", "parts"),
    [
        ("openai:gpt-4.1", ("openai", "chat", "gpt-4.1")),
        ("openai:gpt-5.6", ("openai", "responses", "gpt-5.6")),
        ("openai:ft:gpt-4.1:org::id", ("openai", "chat", "ft:gpt-4.1:org::id")),
        ("openai:chat:qwen3:8b", ("openai", "chat", "qwen3:8b")),
        ("google-gla:gemini-2.5-pro", ("google", "chat", "gemini-2.5-pro")),
        ("openai-responses:o3", ("openai", "responses", "o3")),
        ("anthropic:claude-sonnet-5", ("anthropic", "messages", "claude-sonnet-5")),
    ],
)
def test_ids(model_id, parts):
    model = Model(model_id)
    assert (model.vendor, model.api, model.name) == parts


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Model("gpt-4.1"), "names its vendor"),
        (lambda: Model("opnai:x"), "Did you mean 'openai'"),
        (lambda: Model("openai:chat:"), "names no model"),
        (lambda: Model("openai:respones:x"), "not supported"),
        (lambda: Model("anthropic:claude-agent-sdk"), "not supported"),
        (lambda: Model(CHAT, temprature=0), "Did you mean 'temperature'"),
        (lambda: Model(CHAT, retries=-1), "whole number"),
        (lambda: Model(CLAUDE, seed=1), "no such setting"),
        (lambda: Model(CHAT, base_url="localhost:8000").complete_sync("q"), "no web address"),
        (lambda: Model(CHAT).complete_sync("q"), "Set OPENAI_API_KEY"),
        (lambda: Model(CHAT).complete_sync([{"content": "q"}]), "A message looks like"),
        (lambda: Model(CHAT).embed_sync(["q"]), "makes no embeddings"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(SetupError, match=message):
        make()
