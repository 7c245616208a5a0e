"""Model calls of 50 ms, each checked against an expected answer, beside DeepEval with the OpenAI SDK."""

from harness import Bench, Command
from slow_server import slow_server

PEERS = ["deepeval"]

OURS = """
import sys
from typed_evals import Case, Dataset, Model
from typed_evals.evaluators import EqualsExpected

url, count, in_flight = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
cases = [Case(inputs=f"question {n}", expected_output="ok") for n in range(count)]
task = Model("openai:chat:gpt-4.1", base_url=url, api_key="none").task("{{inputs}}")
report = Dataset(cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(task, max_concurrency=in_flight)
assert all(case.usage.cost for case in report.cases)
print(report.summary.passed, "passed")
"""

# With its display and cache off, and its faster way to run a metric that does no I/O.
DEEPEVAL = """
import asyncio, sys
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase
from openai import AsyncOpenAI

url, count, in_flight = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])

async def answer_all():
    client, permits = AsyncOpenAI(base_url=url, api_key="none"), asyncio.Semaphore(in_flight)

    async def answer(question):
        async with permits:
            messages = [{"role": "user", "content": question}]
            reply = await client.chat.completions.create(model="gpt-4.1", messages=messages)
        return LLMTestCase(input=question, actual_output=reply.choices[0].message.content, expected_output="ok")

    return await asyncio.gather(*(answer(f"question {n}") for n in range(count)))

result = evaluate(
    asyncio.run(answer_all()),
    [ExactMatchMetric()],
    async_config=AsyncConfig(run_async=False),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
)
print(sum(each.success for each in result.test_results), "passed")
"""


def run(bench: Bench) -> None:
    with slow_server(0.05) as url:
        for count, in_flight, goal in ((2000, 64, "2x"), (5000, 256, "4x")):
            arguments, proof = (url, str(count), str(in_flight)), f"{count} passed"
            commands = {
                "typed-evals": Command([bench.python, "-c", OURS, *arguments], prints=proof),
                "DeepEval": Command([bench.program("deepeval"), "-c", DEEPEVAL, *arguments], prints=proof),
            }
            bench.race(f"{count:,} calls of 50 ms, {in_flight} in flight", commands, goal)
