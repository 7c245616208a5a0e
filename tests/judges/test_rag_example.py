import runpy
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/rag_app.py"


@pytest.mark.parametrize(("answer", "code"), [("As the notes say.", 0), ("INVENTED", 100)])
def test_the_example_fails_on_an_unfaithful_answer(server, monkeypatch, answer, code):
    def respond(request):
        if request.schema is None:
            return answer
        verdict = "unsupported" if "INVENTED" in request.prompt else "supported"
        return {"claims": [{"claim": "x", "verdict": verdict}]} if "claims" in request.schema["properties"] else None

    server.respond = respond
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "argv", ["rag_app.py", "openai:chat:app", "--judge", "openai:chat:judge"])
    assert runpy.run_path(str(EXAMPLE))["main"]() == code
    assert [request.model for request in server.requests].count("judge") == 9
