import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from typed_evals import EvaluationReport

RUN = [sys.executable, str(Path(__file__).with_name("paid_run.py"))]
UNBROKEN = ["passed" if number % 3 and number % 4 else "failed" for number in range(24)]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def calls(folder):
    log = folder / "calls.log"
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def started(folder, after_calls, *arguments, **options):
    process = subprocess.Popen([*RUN, *arguments], cwd=folder, **options)
    while len(calls(folder)) < after_calls and process.poll() is None:
        time.sleep(0.004)
    return process


def kill_and_resume(folder, seed):
    """Returns the calls that were lost though they had finished in time, and the statuses after resuming."""
    folder.mkdir()
    moment = random.Random(seed)
    process = started(folder, moment.randrange(1, 66))
    time.sleep(moment.uniform(0, 0.02))
    process.kill()
    process.wait()
    before = calls(folder)
    # By the run's own clock, since on a busy machine it may have had no turn just before the signal.
    killed_at = max(float(when) for _, _, when in before)
    assert EvaluationReport.from_store(store=folder / ".typed_evals").summary.total == 24
    subprocess.run([*RUN, "resume"], cwd=folder, check=True)
    made = Counter((kind, number) for kind, number, _ in calls(folder))
    lost = [(kind, number) for kind, number, when in before if made[kind, number] > 1 and float(when) < killed_at - 0.1]
    return lost, [case.status for case in EvaluationReport.load(folder / "report.json").cases]


def test_a_kill_at_any_moment_costs_only_the_calls_in_flight(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda seed: kill_and_resume(tmp_path / str(seed), seed), range(50)))
    assert outcomes == [([], UNBROKEN)] * 50


@pytest.mark.parametrize("how", ["plain", "pool", "loop"])
def test_ctrl_c_drains_stores_and_says_how_to_resume(tmp_path, how):
    process = started(tmp_path, 6, how, stderr=subprocess.PIPE, text=True, process_group=0)
    os.killpg(process.pid, signal.SIGINT)
    message = process.communicate(timeout=30)[1]
    stored = EvaluationReport.from_store()
    assert process.returncode in (130, -signal.SIGINT)
    assert f'resume="{stored.run_id}"' in message
    assert f"{stored.summary.not_run} not run of 24" in message
    subprocess.run([*RUN, "resume"], check=True)
    assert len(calls(tmp_path)) == 24 * 3
    assert [case.status for case in EvaluationReport.load("report.json").cases] == UNBROKEN


def test_a_second_ctrl_c_does_not_wait_for_a_slow_call(tmp_path):
    script = (
        f"import runpy, typed_evals.engine.run as run; run.DRAIN = 999; runpy.run_path({RUN[1]!r}, run_name='__main__')"
    )
    environment = {**os.environ, "HANG": "999"}
    process = subprocess.Popen([sys.executable, "-c", script], env=environment)
    while len(calls(tmp_path)) < 30:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) in (130, -signal.SIGINT)
    assert EvaluationReport.from_store().cases[5].status == "not_run"
