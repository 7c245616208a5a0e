"""A rubric for each output, from a judge that answers in 50 ms, beside pydantic-evals' and DeepEval's judges."""

import json

from harness import OURS, Command
from slow_server import slow_server

PEERS = ["pydantic-evals", "deepeval"]

START = """
import sys
url, count = sys.argv[1], int(sys.argv[2])
RUBRIC, QUESTIONS = "The answer is polite.", [f"question {n}" for n in range(count)]
"""
PROGRAMS = {
    OURS: """
from typed_evals import Case, Dataset, Model
from typed_evals.evaluators import LLMJudge

dataset = Dataset(cases=[Case(inputs=each) for each in QUESTIONS], evaluators=[LLMJudge(rubric=RUBRIC)])
judge = Model("openai:chat:gpt-4.1", base_url=url, api_key="none")
print(dataset.evaluate_sync(str.upper, judge=judge, max_concurrency=64).summary.passed, "passed")
""",
    "pydantic-evals": """
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import LLMJudge

judge = LLMJudge(rubric=RUBRIC, model=OpenAIChatModel("gpt-4.1", provider=OpenAIProvider(base_url=url, api_key="none")))
dataset = Dataset(name="bench", cases=[Case(inputs=each) for each in QUESTIONS], evaluators=[judge])
report = dataset.evaluate_sync(str.upper, max_concurrency=64, progress=False)
print(sum(each.value for case in report.cases for each in case.assertions.values()), "passed")
""",
    # With its steps given, so that it too makes one call for each case.
    "deepeval": """
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import GEval
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase, SingleTurnParams

judge = OpenAIModel("gpt-4.1", base_url=url, api_key="none")
metric = GEval("polite", evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT], evaluation_steps=[RUBRIC], model=judge)
result = evaluate(
    [LLMTestCase(input=each, actual_output=each.upper()) for each in QUESTIONS],
    [metric],
    async_config=AsyncConfig(max_concurrent=64),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
)
print(sum(each.success for each in result.test_results), "passed")
""",
}
VERDICT = json.dumps({"reason": "It is polite.", "pass": True, "score": 1})
VERDICT_CALL = {"id": "1", "type": "function", "function": {"name": "final_result", "arguments": VERDICT}}


def run(bench):
    with (
        slow_server(content=VERDICT) as in_text,
        slow_server(tool_calls=[VERDICT_CALL]) as in_a_tool_call,
        slow_server(content=json.dumps({"reason": "It is polite.", "score": 10})) as out_of_ten,
    ):
        urls = {OURS: in_text, "pydantic-evals": in_a_tool_call, "deepeval": out_of_ten}
        for count in (100, 1000):
            commands = {
                tool: Command(
                    [bench.program(tool), "-c", START + program, urls[tool], str(count)],
                    prints=f"{count} passed",
                    rounds=None if tool == OURS else 1,
                )
                for tool, program in PROGRAMS.items()
            }
            bench.race(f"a judge of 50 ms, {count:,} cases", commands)
