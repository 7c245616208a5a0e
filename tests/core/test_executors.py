import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import remote_tasks

from typed_evals import Budget, Case, Dataset, SetupError
from typed_evals.evaluators import EqualsExpected


def numbers(count, inputs=lambda number: number):
    return Dataset(
        cases=[Case(inputs=inputs(n), expected_output=n) for n in range(count)], evaluators=[EqualsExpected()]
    )


def outcomes(report):
    return [
        (c.name, c.variant, c.repeat, c.status, c.output, c.metrics, c.error and c.error.source) for c in report.cases
    ]


def process_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module")
def pool():
    with process_pool() as executor:
        yield executor


def test_a_process_pool_gives_the_local_results(pool):
    tasks = {"sync": remote_tasks.mixed, "async": remote_tasks.mixed_async}
    local, remote = (numbers(300).evaluate_sync(tasks, repeat=2, executor=each) for each in (None, pool))
    assert outcomes(remote) == outcomes(local)


def test_an_output_that_cannot_be_sent_back_fails_its_own_case_only(pool):
    summary = numbers(200).evaluate_sync(remote_tasks.unsendable_at_seven, executor=pool, max_concurrency=1).summary
    assert (summary.passed, summary.errors) == (199, 1)


def test_the_deadline_holds_in_a_worker(pool):
    report = numbers(3).evaluate_sync(remote_tasks.hangs_at_one, executor=pool, task_timeout=0.5)
    assert [case.status for case in report.cases] == ["passed", "error", "passed"]


def test_what_cannot_work_is_refused_before_any_call(pool):
    with pytest.raises(SetupError, match="top of a module"):
        numbers(1).evaluate_sync(lambda number: number, executor=pool)
    with pytest.raises(SetupError, match="budget"):
        numbers(1).evaluate_sync(abs, executor=pool, budget=Budget(calls=1))


@pytest.mark.parametrize(("seconds", "count", "batches"), [(0, 3000, range(1, 300)), (0.06, 16, [16])])
def test_quick_calls_go_in_batches_and_slow_ones_singly(seconds, count, batches):
    class Counting(ThreadPoolExecutor):
        submitted = 0

        def submit(self, *arguments):
            self.submitted += 1
            return super().submit(*arguments)

    with Counting(4) as executor:
        numbers(count).evaluate_sync(
            lambda n: (seconds and time.sleep(seconds)) or n, executor=executor
        ).assert_passed()
    assert executor.submitted in batches


def test_a_broken_pool_stops_the_run_which_can_be_resumed(tmp_path):
    dataset = numbers(60, lambda number: (number, str(tmp_path / "died")))
    with process_pool() as executor:
        partial = dataset.evaluate_sync(remote_tasks.dies_once, executor=executor)
    assert (partial.summary.total, partial.cases[20].status) == (60, "not_run")
    assert partial.summary.passed
    assert "executor" in partial.info.stop_reason
    resumed = dataset.evaluate_sync(remote_tasks.dies_once, resume="latest")
    assert outcomes(resumed) == outcomes(dataset.evaluate_sync(remote_tasks.dies_once))


def test_dask_gives_the_local_results_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    dataset = numbers(60, lambda number: (number, str(tmp_path / "died")))
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, distributed.Client(cluster) as client:
        remote = dataset.evaluate_sync(remote_tasks.dies_once, executor=client.get_executor())
    assert (tmp_path / "died").exists()
    assert outcomes(remote) == outcomes(dataset.evaluate_sync(remote_tasks.dies_once))
