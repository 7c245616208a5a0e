import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from typed_evals import MISSING, Case, Dataset, EvaluationReport, RunStore, StoreError
from typed_evals.evaluators import EqualsExpected
from typed_evals.store import database

FIXTURES = Path(__file__).with_name("format_1")
STORE = Path(".typed_evals/runs.sqlite")


def numbers(count=3, name="numbers"):
    return Dataset(
        name=name, cases=[Case(inputs=n, expected_output=n) for n in range(count)], evaluators=[EqualsExpected()]
    )


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], capture_output=True, text=True, check=True).stdout.strip()


def test_a_run_is_stored_by_default_with_its_commit_and_stays_out_of_git():
    git("init")
    git("commit", "--allow-empty", "-m", "start")
    report = numbers().evaluate_sync(abs, metadata={"day": date(2027, 1, 5)})
    stored = EvaluationReport.from_store(report.run_id)
    assert (stored.info, list(stored.cases)) == (report.info, report.cases)
    assert (stored.info.git_commit, git("status", "--porcelain")) == (git("rev-parse", "HEAD"), "")


def test_the_store_can_be_moved_or_turned_off():
    numbers().evaluate_sync(abs, store=False)
    assert not list(Path().iterdir())
    Path("mine.txt").touch()
    numbers().evaluate_sync(abs, store=".")
    assert len(RunStore(".").runs()) == 1
    assert "*\n" not in Path(".gitignore").read_text().splitlines(keepends=True)


def newer_store():
    numbers().evaluate_sync(abs)
    with closing(sqlite3.connect(STORE)) as connection:
        connection.execute("PRAGMA user_version = 99")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def foreign_database():
    with closing(sqlite3.connect(STORE)) as connection:
        connection.execute("CREATE TABLE mine (x)")


@pytest.mark.parametrize("make", [newer_store, foreign_database, lambda: STORE.write_text("not a database" * 99)])
def test_a_store_that_cannot_be_used_is_refused_untouched_before_any_call(make):
    STORE.parent.mkdir()
    make()
    before = STORE.read_bytes()
    with pytest.raises(StoreError, match="store=False"):
        numbers().evaluate_sync(pytest.fail)
    assert STORE.read_bytes() == before


def test_migrations_run_in_order_and_keep_the_runs(monkeypatch):
    report = numbers().evaluate_sync(abs)
    added = (("CREATE TABLE later (x)",), ("INSERT INTO later VALUES (1)",))
    monkeypatch.setattr(database, "MIGRATIONS", database.MIGRATIONS + added)
    assert [RunStore().database.query("SELECT x FROM later") for _ in range(2)] == [[(1,)], [(1,)]]
    assert list(RunStore().results("latest")) == report.cases


FULL_DISK = """
import resource, time
from typed_evals import Case, Dataset
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
calls = []
def task(number):
    calls.append(number)
    time.sleep(0.01)
    return "x" * 20_000
report = Dataset(cases=[Case(inputs=n) for n in range(1000)], evaluators=[lambda ctx: True]).evaluate_sync(task)
assert 0 < len(calls) == report.summary.passed < 500, report.summary
assert report.summary.total == 1000 and "store" in report.info.stop_reason
"""


def test_a_full_disk_stops_new_calls_and_the_results_are_returned():
    pytest.importorskip("resource")
    assert subprocess.run([sys.executable, "-c", FULL_DISK]).returncode == 0


def test_several_processes_write_at_once():
    script = "from typed_evals import *; Dataset(cases=[Case(inputs=n) for n in range(2000)]).evaluate_sync(abs)"
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    store = RunStore()
    assert [store.counts(info.run_id) for info in store.runs()] == [{"unchecked": 2000}] * 4


@pytest.mark.parametrize("source", ["report", "store"])
def test_what_format_1_stored_opens_whole(source):
    shutil.copytree(FIXTURES, "kept")
    report = (
        EvaluationReport.load("kept/report.json") if source == "report" else EvaluationReport.from_store(store="kept")
    )
    passed, failed, errored, unchecked = report.cases
    assert (report.info.dataset_name, report.metadata, report.summary.total) == ("kept", {"day": date(2027, 1, 5)}, 4)
    assert (passed.status, passed.output, passed.raw_output) == ("passed", {"can_edit": None}, '{"can_edit":null}')
    assert (passed.inputs, passed.metadata, passed.critical) == ("Привет", {"blob": b"\xff"}, True)
    assert (passed.usage.input_tokens, passed.judge_usage.output_tokens, passed.metrics) == (10, 5, {"lookups": 1})
    assert (failed.kind, failed.checks[0].mismatches[0].path, failed.checks[0].mismatches[0].actual) == (
        "unknown",
        "/can_edit",
        False,
    )
    assert (errored.error.source, errored.output) == ("provider", MISSING)
    assert (unchecked.status, unchecked.expected_output) == ("unchecked", MISSING)
    assert [(mark.result.name, mark.correct) for mark in RunStore("kept").marks()] == [("failed", False)]


def test_runs_are_listed_shown_and_exported(cli):
    assert cli("runs").code == 1
    first = numbers().evaluate_sync(lambda number: 0)
    second = numbers().evaluate_sync(abs)
    assert [line.split()[0] for line in cli("runs").out.splitlines()] == ["run", second.run_id, first.run_id]
    assert cli("runs", "show", first.run_id[-6:]).out.startswith("1 passed, 2 failed")
    assert cli("runs", "export", "-o", "r.json", "-o", "r.csv").code == 0
    assert EvaluationReport.load("r.json").cases == second.cases
    assert "no run 'nope'" in cli("runs", "show", "nope").err


def test_nothing_is_pruned_unasked(cli):
    runs = [numbers(name=name).evaluate_sync(abs).run_id for name in ("a", "b", "b")]
    assert (cli("runs", "prune", "--yes").code, cli("runs", "prune", "--keep", "1").code) == (1, 1)
    assert cli("runs", "prune", "--older-than", "1", "--yes").code == 0
    assert len(RunStore().runs()) == 3
    assert cli("runs", "prune", "--keep", "1", "--yes").code == 0
    assert [info.run_id for info in RunStore().runs()] == [runs[2], runs[0]]
    assert RunStore().database.query("SELECT count(*) FROM results") == [(6,)]
