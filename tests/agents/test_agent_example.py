import subprocess
import sys
from pathlib import Path

import pytest

from typed_evals import EvaluationReport

EXAMPLE = Path(__file__).parents[2] / "examples" / "pydantic_ai_agent.py"


def test_the_agent_that_refunds_without_looking_is_caught():
    for module in ("logfire", "pydantic_ai", "openai"):
        pytest.importorskip(module)
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    report = EvaluationReport.from_store()
    assert (report.variant("careful").summary.passed, report.variant("eager").summary.failed) == (2, 2)
    assert report.case("delivered", "eager").checks[0].reason == "missing calls: order_status; unexpected calls: refund"
    assert report.case("lost", "careful").metrics["requests"] == 3
