import asyncio
import contextvars
import itertools
import subprocess
import sys
import threading
import time

import anyio
import httpx
import pytest

import typed_evals
from typed_evals import (
    Case,
    CaseLifecycle,
    Dataset,
    DatasetError,
    EvaluationReport,
    ProviderError,
    increment_eval_metric,
    set_eval_attribute,
)
from typed_evals.evaluators import EqualsExpected


def numbers(count, *evaluators):
    cases = [Case(inputs=number, expected_output=number) for number in range(count)]
    return Dataset(cases=cases, evaluators=evaluators or [EqualsExpected()])


def as_async(function):
    async def task(inputs):
        await anyio.lowlevel.checkpoint()
        return function(inputs)

    return task


both_kinds = pytest.mark.parametrize("kind", [lambda function: function, as_async], ids=["sync", "async"])


def wrapped_outage():
    try:
        raise httpx.ConnectError("down")
    except httpx.HTTPError as error:
        raise RuntimeError("the app failed") from error


@both_kinds
def test_outages_crashes_and_wrong_answers_are_kept_apart(kind):
    def task(number):
        faults = {1: ProviderError("quota"), 2: httpx.ReadTimeout("slow"), 3: KeyError("bug"), 4: SystemExit(3)}
        if number in faults:
            raise faults[number]
        return wrapped_outage() if number == 5 else -1 if number == 6 else number

    report = numbers(8, EqualsExpected(), lambda ctx: 1 / (ctx.inputs - 7) != 0).evaluate_sync(kind(task))
    outcomes = [case.error.source if case.error else case.status for case in report.cases]
    assert outcomes == ["passed", "provider", "provider", "task", "task", "provider", "failed", "evaluator"]
    assert report.exit_code == 100


def test_errors_never_pass_for_a_result():
    report = numbers(4).evaluate_sync(lambda number: 0 if number == 0 else 1 / 0)
    assert report.render().startswith("1 passed, 0 failed, 3 errors of 4; pass rate between 25.0% and 100.0%")
    assert report.exit_code == 101
    with pytest.raises(AssertionError, match="3 errors"):
        report.assert_passed(min_pass_rate=0.1)


@pytest.mark.parametrize("dataset", [numbers(0), Dataset(cases=[Case(inputs=1)])], ids=["empty", "unchecked"])
def test_a_report_with_no_verdict_does_not_pass(dataset):
    report = dataset.evaluate_sync(str)
    assert (report.summary.pass_rate, report.exit_code) == (None, 101)
    with pytest.raises(AssertionError):
        report.assert_passed()


def test_results_are_in_dataset_order():
    def slower_at_first(number):
        time.sleep(0.01 * (2 - number))
        return number

    report = numbers(3).evaluate_sync({"old": slower_at_first, "new": as_async(abs)}, repeat=2)
    found = [(case.inputs, case.variant, case.repeat) for case in report.cases]
    assert found == list(itertools.product(range(3), ["old", "new"], range(2)))
    assert report.variant("new").summary.passed == 6


def test_exactly_max_concurrency_sync_tasks_run_at_once():
    together, running, most = threading.Barrier(50, timeout=30), [], []

    def task(number):
        running.append(number)
        together.wait()
        most.append(len(running))
        together.wait()
        running.remove(number)
        return number

    numbers(150).evaluate_sync(task, max_concurrency=50).assert_passed()
    assert max(most) == 50


def test_async_tasks_are_bounded_too():
    running, most = [], []

    async def task(number):
        running.append(number)
        await asyncio.sleep(0.02)
        most.append(len(running))
        running.remove(number)
        return number

    numbers(60).evaluate_sync(task, max_concurrency=3).assert_passed()
    assert max(most) == 3


@both_kinds
def test_a_task_that_changes_its_inputs_affects_no_other_attempt(kind):
    dataset = Dataset(cases=[Case(inputs={"items": [1]}, expected_output=1)], evaluators=[EqualsExpected()])
    report = dataset.evaluate_sync(kind(lambda inputs: inputs["items"].pop()), repeat=3)
    assert (report.summary.passed, report.cases[0].inputs) == (3, {"items": [1]})


def test_at_concurrency_one_with_no_timeout_the_task_runs_on_the_callers_thread():
    report = numbers(2).evaluate_sync(lambda _: threading.get_ident(), max_concurrency=1, task_timeout=None)
    assert {case.output for case in report.cases} == {threading.get_ident()}


HANGS = """
import asyncio, time
from typed_evals import Case, Dataset

def blocks(n): return time.sleep(999) if n == 1 else n
async def waits(n): return await asyncio.sleep(999) if n == 1 else n
async def blocks_a_thread(n): return await asyncio.to_thread(blocks, n)
async def blocks_the_loop(n): return blocks(n)
def show(report): print([case.error.source if case.error else case.status for case in report.cases])

dataset = Dataset(cases=[Case(inputs=n) for n in range(3)], evaluators=[lambda ctx: True])
for task in (blocks, waits, blocks_a_thread, blocks_the_loop):
    show(dataset.evaluate_sync(task, task_timeout=0.5, max_concurrency=1))
dataset.evaluators = [lambda ctx: blocks(ctx.inputs) == ctx.inputs]
show(dataset.evaluate_sync(abs, evaluator_timeout=0.5))
"""


def test_what_never_returns_is_an_error_and_the_process_exits():
    done = subprocess.run([sys.executable, "-c", HANGS], capture_output=True, text=True, timeout=60, check=True)
    assert done.stdout.splitlines() == [str(["passed", each, "passed"]) for each in ("task",) * 4 + ("evaluator",)]


@both_kinds
def test_the_sync_entry_works_twice_plainly_and_inside_a_loop(kind):
    variable = contextvars.ContextVar("variable")
    variable.set(0)
    dataset = numbers(3, as_async(lambda ctx: ctx.output == ctx.expected_output))

    def twice():
        return [dataset.evaluate_sync(kind(lambda number: number + variable.get())).summary.passed for _ in range(2)]

    async def inside():
        return twice()

    assert twice() + asyncio.run(inside()) == [3, 3, 3, 3]


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_async_tasks_run_on_the_callers_loop(backend):
    pytest.importorskip(backend)

    async def main():
        return await numbers(2).evaluate(as_async(lambda _: threading.get_ident()))

    assert {case.output for case in anyio.run(main, backend=backend).cases} == {threading.get_ident()}


def test_a_cancelled_run_stores_the_calls_in_flight():
    async def main():
        started = asyncio.Event()

        async def task(number):
            started.set()
            await asyncio.sleep(0.2)
            return number

        running = asyncio.create_task(numbers(50).evaluate(task, max_concurrency=1))
        await started.wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    asyncio.run(main())
    stored = EvaluationReport.from_store()
    assert stored.summary == typed_evals.last_report().summary
    assert (stored.cases[0].status, stored.cases[-1].status, stored.summary.errors) == ("passed", "not_run", 0)


def test_a_run_inside_a_task():
    async def outer(number):
        return numbers(number).evaluate_sync(as_async(abs), store=False).summary.passed

    numbers(3).evaluate_sync(outer).assert_passed()


@both_kinds
def test_lifecycle_metrics_and_attributes(kind):
    events = []

    class Around(CaseLifecycle):
        async def setup(self):
            events.append("setup")

        async def teardown(self, result):
            events.append(result.status)

    def task(number):
        increment_eval_metric("lookups", 2)
        set_eval_attribute("route", "short")
        return 1 / (1 - number)

    dataset = numbers(2, lambda ctx: (ctx.metrics, ctx.attributes) == ({"lookups": 2}, {"route": "short"}))
    dataset.evaluate_sync(kind(task), lifecycle=Around, max_concurrency=1)
    assert events == ["setup", "passed", "setup", "error"]


def test_streamed_cases_are_read_lazily_and_a_long_report_reads_from_the_store(monkeypatch):
    monkeypatch.setattr("typed_evals.session.STREAMED_RESULTS_IN_MEMORY", 10)
    read, ahead = [], []

    def cases():
        for number in range(5000):
            read.append(number)
            yield Case(inputs=number, expected_output=number)

    dataset = Dataset(cases=cases(), evaluators=[EqualsExpected()])
    assert not read
    report = dataset.evaluate_sync(lambda number: ahead.append(len(read) - number) or number)
    assert ahead[0] < 4000
    assert not isinstance(report.cases, list)
    assert (report.summary.passed, report.cases[-1].output, report.exit_code) == (5000, 4999, 0)
    with pytest.raises(DatasetError, match="used up"):
        dataset.evaluate_sync(abs)


def test_a_bad_streamed_case_keeps_the_results_before_it_and_fails_the_gate():
    cases = (Case(name=name, inputs=1, expected_output=1) for name in "abca")
    with pytest.raises(DatasetError, match="Duplicate case name 'a'"):
        Dataset(cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(abs)
    for report in (typed_evals.last_report(), EvaluationReport.from_store()):
        assert (report.summary.passed, report.exit_code) == (3, 101)


def test_progress_goes_to_standard_error(capsys):
    numbers(2).evaluate_sync(lambda number: time.sleep(0.7 * number) or number, progress=True)
    captured = capsys.readouterr()
    assert ("/2" in captured.err, captured.out) == (True, "")


NO_EFFECTS = """
import os, socket, sys
socket.socket.connect = None
before = dict(os.environ)
import typed_evals, typed_evals.evaluators
for module in (typed_evals, typed_evals.evaluators):
    for name in module.__all__:
        getattr(module, name)
assert dict(os.environ) == before and not os.listdir() and "opentelemetry" not in sys.modules
"""


def test_every_public_name_imports_with_no_effects():
    assert subprocess.run([sys.executable, "-c", NO_EFFECTS]).returncode == 0


@both_kinds
def test_context_variables_do_not_pass_from_one_case_to_the_next(kind):
    variable = contextvars.ContextVar("variable", default=0)

    def task(number):
        left_over = variable.get()
        variable.set(1)
        return number + left_over

    numbers(20).evaluate_sync(kind(task)).assert_passed()


@both_kinds
def test_a_stream_is_read_on_the_callers_thread_and_may_wait_for_results(kind):
    answered = threading.Semaphore(0)

    def cases():
        for _ in range(3):
            yield Case(inputs=threading.get_ident(), expected_output=caller)
            assert answered.acquire(timeout=30)

    caller = threading.get_ident()
    dataset = Dataset(cases=cases(), evaluators=[EqualsExpected()])
    dataset.evaluate_sync(kind(lambda thread: answered.release() or thread)).assert_passed()


@pytest.mark.filterwarnings("ignore:coroutine .sleep. was never awaited")
def test_a_quick_check_may_later_start_a_loop_of_its_own():
    def guard_then_judge(ctx):
        return ctx.inputs < 100 or asyncio.run(asyncio.sleep(0, True))

    numbers(103, guard_then_judge).evaluate_sync(as_async(abs), max_concurrency=1).assert_passed()
