"""Checks a Pydantic AI agent's tool calls from its spans. Needs `pydantic-ai-slim[openai]` and `logfire`, and no key.

A small server on loopback plays the model. To try a real one, pass its address: any OpenAI-compatible endpoint will do.

    python examples/pydantic_ai_agent.py [BASE_URL MODEL]
"""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import logfire
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from typed_evals import Case, Dataset
from typed_evals.evaluators import (
    ArgumentCorrectness,
    Contains,
    HasMatchingSpan,
    MaxModelRequests,
    NoToolLoops,
    ToolCorrectness,
    ToolSequence,
)


def order_status(order_id: str) -> str:
    """Whether an order was delivered or lost."""
    return "lost" if order_id == "B2" else "delivered"


def refund(order_id: str) -> str:
    """Pay an order back."""
    return "refunded"


dataset = Dataset[str, str](
    name="refunds",
    cases=[
        Case(
            name="delivered",
            inputs="Refund order A1",
            evaluators=[ToolCorrectness(["order_status"]), Contains("delivered")],
        ),
        Case(
            name="lost",
            inputs="Refund order B2",
            evaluators=[ToolSequence(["order_status", "refund"]), ArgumentCorrectness("refund", {"order_id": "B2"})],
        ),
    ],
    evaluators=[NoToolLoops(), MaxModelRequests(3), ~HasMatchingSpan({"has_status": "error"})],
)


class ScriptedModel(BaseHTTPRequestHandler):
    """Looks the order up first if its instructions say so, and otherwise refunds at once."""

    def next_message(self, messages: list[dict[str, Any]]) -> dict[str, Any]:
        instructions, request, last = messages[0]["content"], messages[1]["content"], messages[-1]
        if last["role"] == "tool" and last["content"] != "lost":
            return {"content": f"Your order was {last['content']}."}
        tool = "order_status" if last["role"] == "user" and "Check" in instructions else "refund"
        function = {"name": tool, "arguments": json.dumps({"order_id": request.split()[-1]})}
        return {"tool_calls": [{"id": f"call_{len(messages)}", "type": "function", "function": function}]}

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", **self.next_message(request["messages"])}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": [choice]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: Any) -> None:
        pass


def scripted_model() -> OpenAIChatModel:
    server = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return OpenAIChatModel("scripted", provider=OpenAIProvider(f"http://127.0.0.1:{server.server_port}", "none"))


def support_agent(model: OpenAIChatModel, instructions: str) -> Any:
    agent = Agent(model, instructions=instructions, tools=[order_status, refund])

    async def answer(request: str) -> str:
        return (await agent.run(request)).output

    return answer


if __name__ == "__main__":
    logfire.configure(send_to_logfire=False, console=False)
    logfire.instrument_pydantic_ai()
    if len(sys.argv) == 3:
        model = OpenAIChatModel(
            sys.argv[2], provider=OpenAIProvider(sys.argv[1], os.environ.get("MODEL_API_KEY", "none"))
        )
    else:
        model = scripted_model()
    report = dataset.evaluate_sync(
        {
            "careful": support_agent(model, "Check an order's status first, and refund only a lost one."),
            "eager": support_agent(model, "Keep the customer happy."),
        }
    )
    report.print()
    report.variant("careful").assert_passed()
