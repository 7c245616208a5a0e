"""A run whose task and judge log each call that they finish. The tests kill it, and resume it."""

import os
import sys
import time
from pathlib import Path

from typed_evals import Case, Dataset

CASES = 24


def paid(kind, number):
    time.sleep(0.02 + number % 3 * 0.01)
    with Path("calls.log").open("a") as log:
        log.write(f"{kind} {number} {time.time()}\n")


def task(number):
    paid("task", number)
    time.sleep(float(os.environ.get("HANG", 0)) * (number == 5))
    return number


def judge(ctx):
    paid("judge", ctx.inputs)
    return ctx.output % 3 != 0


def second_judge(ctx):
    paid("second_judge", ctx.inputs)
    return ctx.output % 4 != 0


if __name__ == "__main__":
    dataset = Dataset(cases=[Case(inputs=number) for number in range(CASES)], evaluators=[judge, second_judge])
    options = {"max_concurrency": 4, "resume": "latest" if "resume" in sys.argv else None}
    if "pool" in sys.argv:
        from concurrent.futures import ProcessPoolExecutor

        options["executor"] = ProcessPoolExecutor(2)
    if "loop" in sys.argv:
        import asyncio

        async def main():
            dataset.evaluate_sync(task, **options)

        asyncio.run(main())
    dataset.evaluate_sync(task, **options).save("report.json")
