import subprocess
import sys
import tracemalloc
from collections.abc import Sequence

import pytest
from support.outcomes import run, run_scores

from typed_evals import Case, CaseResult, Check, Dataset, SetupError, Summary


def width(interval):
    return interval[1] - interval[0]


def test_errors_are_neither_passes_nor_failures():
    summary = run("PEEEU").summary
    assert (summary.total, summary.passed, summary.failed, summary.errors, summary.unchecked) == (5, 1, 0, 3, 1)
    assert (summary.pass_rate, summary.pass_rate_range) == (1.0, (0.2, 1.0))
    assert summary.interval == run("P").summary.interval


def test_nothing_graded_has_no_rate():
    summary = run("EE").summary
    assert (summary.pass_rate, summary.interval, summary.score, summary.pass_at(1)) == (None, (0, 1), None, None)
    assert Summary([]).pass_rate_range is None


def test_three_passes_are_no_proof():
    assert run("PPP").summary.interval == pytest.approx((0.4385, 1), abs=1e-4)


@pytest.mark.parametrize("letters", ["PPF", "PPPP", "FFF", "PF" * 20])
def test_repeats_that_agree_add_nothing(letters):
    repeated = run([letter * 10 for letter in letters]).summary
    assert repeated.interval == pytest.approx(run(letters).summary.interval)


def test_repeats_that_differ_add_something_but_no_more_than_new_cases():
    repeated = width(run(["PFPF"] * 30).summary.interval)
    assert width(run("PF" * 60).summary.interval) <= repeated < width(run("PF" * 15).summary.interval)


def test_cases_that_share_a_key_are_one_cluster():
    summary = run("PPF" * 10, metadata=lambda name: {"doc": int(name[1:]) % 3}).summary
    assert summary.clustered_by("doc").interval == pytest.approx(run("PPF").summary.interval)
    assert summary.clustered_by("doc").score.interval == pytest.approx(run("PPF").summary.interval)
    with pytest.raises(SetupError, match="Did you mean 'doc'"):
        summary.clustered_by("docs")


def test_slices_by_value_and_by_tag():
    tags = {"c0": {"tags": ["a", "b"]}, "c1": {"tags": "a"}, "c2": {"tags": 7}}
    slices = run("PFPE", metadata=tags.get).summary.slices("tags")
    assert {tag: (each.passed, each.total) for tag, each in slices.items()} == {
        "a": (1, 2),
        "b": (1, 1),
        "7": (1, 1),
        None: (0, 1),
    }


def test_an_outage_is_no_failed_try():
    summary = run(["PPE", "PFP", "EEP"]).summary
    assert summary.flaky == ["c1"]
    assert summary.pass_all(2) == pytest.approx((1 + 1 / 3) / 2)
    assert summary.pass_all_estimate(2).count == 2


@pytest.mark.parametrize(("k", "message"), [(3, "repeat=3"), (0, "from 1 up"), (1.5, "whole number")])
def test_a_k_that_the_run_cannot_answer(k, message):
    with pytest.raises(SetupError, match=message):
        run(["PF"]).summary.pass_at(k)


def test_equal_scores_on_few_cases_leave_room():
    low, high = run_scores([0.9] * 3).summary.scores["quality"].interval
    assert low < 0.7 < 0.9 < high <= 1


def test_latency_leaves_out_what_never_answered():
    results = [CaseResult(f"c{seconds}", "task", 0, "passed", duration=seconds) for seconds in range(1, 102)]
    latency = Summary([*results, CaseResult("unrun", "task", 0, "not_run")]).latency
    assert (latency.p50, latency.p90, latency.p99, latency.max, latency.count) == (51, 91, 100, 101, 101)


class Lazy(Sequence):
    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        if index >= len(self):
            raise IndexError
        score = index / len(self)
        status = "passed" if index % 4 else "failed"
        return CaseResult(f"c{index}", "task", 0, status, score=score, checks=(Check("quality", status, score),))


def test_memory_does_not_grow_with_a_lazy_run():
    tracemalloc.start()
    try:
        summary = Summary(Lazy())
        figures = (summary.pass_rate, summary.pass_at(1), summary.score.value, summary.scores["quality"].value)
        assert (summary.flaky, summary.cache_hits) == ([], 0)
        assert width(summary.interval) < 0.02
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert figures == pytest.approx((0.75, 0.75, 0.5, 0.5), abs=1e-4)
    assert peak < 100_000


def test_statistics_import_nothing_heavy():
    heavy = {"anyio", "httpx", "numpy", "pydantic", "rich", "scipy", "statsmodels", "yaml"}
    code = "import sys, typed_evals.gate, typed_evals.comparison, typed_evals.stats.steering; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "typed_evals.stats.summary" in loaded
    assert not heavy.intersection(loaded)


def test_a_failure_to_parse_is_no_score():
    dataset = Dataset(cases=[Case(inputs=text) for text in ("1", "one")], evaluators=[lambda ctx: {"size": ctx.output}])
    summary = dataset.evaluate_sync(str, parse=int, store=False).summary
    assert (summary.format_failures, list(summary.scores)) == (1, ["size"])
