import dataclasses
import threading
import time

import pytest
from support.outcomes import QUIET, dataset_of, named, run, run_variants

from typed_evals import EvaluationReport, SetupError
from typed_evals.running import run_plan

BEFORE, AFTER = "PPPF" * 100, "PFFF" * 99 + "PFFP"


def stopped(outcomes, baseline, **options):
    return run(outcomes, baseline=baseline, stop_when_decided=True, **options)


def ran(report):
    return [case.name for case in report.cases if case.status != "not_run"]


def test_a_worse_run_stops_early_and_fails():
    report = stopped(AFTER, run(BEFORE))
    assert 5 < report.summary.graded < 60
    assert [case.name for case in report.cases] == list(named(AFTER))
    assert (report.exit_code, report.gate.rules) == (100, ["worse"])


def test_a_better_run_passes_though_cases_are_unrun():
    report = stopped(BEFORE, run(AFTER))
    assert report.summary.not_run > 300
    assert (report.exit_code, report.gate.comparison.verdict, report.gate.comparison.ungraded) == (0, "better", [])


def test_the_saved_report_is_compared_by_the_same_test():
    baseline = run(BEFORE)
    report = stopped(AFTER, baseline)
    report.save("report.json")
    comparison = EvaluationReport.load("report.json").compare(baseline)
    assert (comparison.verdict, comparison.paired) == ("worse", report.info.decision["weighed"])
    assert comparison.table.exact_p < comparison.p_value < 0.05
    assert comparison.interval[0] < -0.5 < comparison.interval[1] < 0
    assert "Tested sequentially" in str(comparison)


def test_a_run_that_was_never_decided_gets_no_second_chance():
    before, after = "P" * 30, "F" * 6 + "P" * 24
    assert run(after).compare(run(before)).verdict == "worse"
    report = stopped(after, run(before))
    assert (report.summary.not_run, report.compare(run(before)).verdict) == (0, "inconclusive")


def test_the_order_is_seeded():
    baseline = run(BEFORE)
    assert ran(stopped(AFTER, baseline)) == ran(stopped(AFTER, baseline))
    assert ran(stopped(AFTER, baseline, seed=1)) != ran(stopped(AFTER, baseline, seed=2))


def test_the_order_of_the_dataset_does_not_mislead():
    report = stopped("P" * 20 + "F" * 380, run("F" * 20 + "P" * 380))
    assert report.info.decision["verdict"] == "worse"


def test_slow_cases_do_not_bias_it():
    """Failures come back at once and passes take a while; as many cases improved as regressed."""
    outcomes, baseline = named("PF" * 60), run("FP" * 60)

    def task(name):
        time.sleep(0.004 if outcomes[name] == "P" else 0)
        return outcomes[name]

    for seed in range(3):
        options = {"baseline": baseline, "stop_when_decided": True, "seed": seed}
        crowded = dataset_of(outcomes).evaluate_sync(task, max_concurrency=32, **options, **QUIET)
        assert crowded.info.decision == run(outcomes, **options).info.decision


def test_workers_wait_for_a_case_that_hangs():
    started, seen_meanwhile, far_ahead = [], [], threading.Event()

    def task(name):
        started.append(name)
        if len(started) > 16:
            far_ahead.set()
        if name == started[0]:
            far_ahead.wait(0.3)
            seen_meanwhile.append(len(started))
        return "F"

    options = {"baseline": run("P" * 200), "stop_when_decided": True, "max_concurrency": 4}
    report = dataset_of(named("F" * 200)).evaluate_sync(task, **options, **QUIET)
    assert seen_meanwhile[0] <= 16
    assert report.compare(options["baseline"]).verdict == "worse"
    assert len(started) <= report.info.decision["weighed"] + 12


def test_critical_cases_always_run():
    critical = [f"c{number}" for number in range(0, 400, 10)]
    report = stopped("P" * 390 + "F" + "P" * 9, run("F" * 390 + "P" + "F" * 9), critical=critical)
    assert set(critical) <= set(ran(report))
    assert report.summary.not_run > 300
    assert (report.gate.comparison.verdict, report.gate.rules) == ("better", ["critical"])


def test_an_outage_is_never_decided_as_better():
    baseline = run("FP" * 100)
    report = stopped("PE" * 100, baseline)
    assert (report.summary.not_run, report.compare(baseline).verdict, report.exit_code) == (0, "inconclusive", 101)


def test_repeats_are_one_piece_of_evidence():
    with_repeats = stopped(["FFF"] * 100, run(["PPP"] * 100), seed=0)
    alone = stopped("F" * 100, run("P" * 100), seed=0)
    assert with_repeats.info.decision == alone.info.decision
    assert with_repeats.summary.graded == 3 * alone.summary.graded


@pytest.mark.parametrize(("second", "decided", "verdict"), [("F", True, "worse"), ("PF", False, "inconclusive")])
def test_with_variants_it_stops_when_one_is_worse_or_all_are_better(second, decided, verdict):
    baseline = run("PF" * 100)
    report = run_variants({"a": "P" * 200, "b": (second * 200)[:200]}, baseline=baseline, stop_when_decided=True)
    assert (report.info.decision["decided"], report.compare(baseline).verdict) == (decided, verdict)


def test_cases_that_skip_a_variant_hold_nothing_up():
    plan = dataset_of(named("F" * 100)).plan({"task": lambda name: "F"})
    plan = dataclasses.replace(plan, applies=lambda case, variant: case.name.endswith(("0", "5")))
    report = run_plan(plan, baseline=run("P" * 100), stop_when_decided=True, max_concurrency=1, **QUIET)
    assert report.gate.rules == ["worse"]


def test_a_resumed_run_makes_no_new_call():
    baseline = run(BEFORE)
    options = {"baseline": baseline, "stop_when_decided": True, "max_concurrency": 1, "progress": False}
    dataset, task = dataset_of(named(AFTER)), named(AFTER).get
    first = dataset.evaluate_sync(task, **options)
    again = dataset.evaluate_sync(task, resume="latest", **options)
    assert (again.info.decision, ran(again)) == (first.info.decision, ran(first))


def test_a_baseline_of_other_cases_is_refused_before_any_call():
    calls = []
    with pytest.raises(SetupError, match="nothing to compare"):
        dataset_of(["a"]).evaluate_sync(calls.append, baseline=run("PP"), stop_when_decided=True, **QUIET)
    assert not calls


def test_what_a_stopped_run_cannot_be_used_for():
    baseline = run(BEFORE)
    report = stopped(AFTER, baseline, metadata=lambda name: {"doc": 1})
    with pytest.raises(SetupError, match="independent"):
        report.compare(baseline, cluster_by="doc")
    assert "The baseline stopped early" in str(baseline.compare(report))
