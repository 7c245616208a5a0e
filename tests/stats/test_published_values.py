"""Figures from papers and public runs, reproduced through the public API."""

import itertools
import statistics

import pytest
from support.outcomes import QUIET, rows_of, run, run_table

from typed_evals import Case, Dataset, Label, Preference, calibrate, calibrate_pairwise
from typed_evals.comparison import cases_needed
from typed_evals.evaluators import EqualsExpected


@pytest.mark.parametrize(
    ("passed", "total", "interval"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_newcombes_wilson_intervals(passed, total, interval):
    assert run("P" * passed + "F" * (total - passed)).summary.interval == pytest.approx(interval, abs=5e-5)


@pytest.mark.parametrize(
    ("table", "exact", "mid", "delta", "newcombe"),
    [
        ((59, 6, 16, 80), 0.052479, 0.034690, -0.0621, (-0.1186, -0.0046)),
        ((1, 1, 7, 12), 0.0703125, 0.0390625, -0.2857, (-0.5069, -0.0256)),
    ],
)
def test_tables_on_which_the_exact_test_and_newcombes_interval_part(table, exact, mid, delta, newcombe):
    report, baseline = run_table(*table)
    comparison = report.compare(baseline)
    assert comparison.table == table
    assert (comparison.p_value, comparison.table.mid_p) == pytest.approx((exact, mid), abs=5e-7)
    assert comparison.delta == pytest.approx(delta, abs=5e-5)
    assert comparison.table.newcombe() == pytest.approx(newcombe, abs=5e-5)
    assert comparison.verdict == "inconclusive"
    assert comparison.interval[0] == comparison.table.newcombe()[0]
    assert 0 < comparison.interval[1] < 0.03


@pytest.mark.parametrize(
    ("regressed", "exact", "mid", "verdict"), [(5, 0.0625, 0.03125, "inconclusive"), (6, 0.03125, 0.015625, "worse")]
)
def test_six_regressions_are_the_fewest_that_give_a_verdict(regressed, exact, mid, verdict):
    report, baseline = run_table(20, 0, regressed, 5)
    comparison = report.compare(baseline)
    assert (comparison.p_value, comparison.table.mid_p) == pytest.approx((exact, mid))
    assert comparison.verdict == verdict


def test_sample_size():
    assert cases_needed(0.03, 1 / 9) == 969


def test_judge_correction():
    verdicts = [(True, True)] * 180 + [(True, False)] * 20 + [(False, False)] * 140 + [(False, True)] * 60
    labels = [Label(passes=label, output=said) for label, said in verdicts]
    corrected = calibrate(lambda ctx: ctx.output, labels, **QUIET).corrected_pass_rate(run("P" * 400 + "F" * 600))
    assert (corrected.value, *corrected.interval) == pytest.approx((0.1667, 0.0564, 0.2627), abs=5e-5)


def final_answer(solution):
    return solution.rpartition("A:")[2].replace(",", "").strip()


@pytest.fixture(scope="module")
def gsm8k(shared):
    rows = rows_of(shared, "gsm8k_solutions")
    cases = [Case(inputs=number, expected_output=final_answer(row["ground_truth"])) for number, row in enumerate(rows)]
    models = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
    tasks = {model: [final_answer(row[model]["solution"]) for row in rows].__getitem__ for model in models}
    dataset = Dataset(cases=cases, evaluators=[EqualsExpected()])
    return dataset, tasks, dataset.evaluate_sync(tasks, **QUIET)


def test_gsm8k_paired_table(gsm8k):
    report = gsm8k[2]
    assert [report.variant(name).summary.passed for name in report.variants] == [286, 515, 458, 742]
    comparison = report.variant("175b_finetuning").compare(report.variant("6b_verification"))
    assert (comparison.verdict, len(comparison.regressed), len(comparison.improved)) == ("worse", 209, 152)
    assert comparison.p_value == pytest.approx(0.00315, abs=5e-6)
    assert comparison.interval == comparison.table.newcombe()


def test_gsm8k_is_decided_in_a_median_of_at_most_90_calls(gsm8k):
    dataset, tasks, report = gsm8k
    baseline, calls = report.variant("175b_verification"), []
    for seed in range(200):
        stopped = dataset.evaluate_sync(
            tasks["6b_verification"], baseline=baseline, stop_when_decided=True, seed=seed, max_concurrency=1, **QUIET
        )
        assert stopped.info.decision["verdict"] == "worse"
        calls.append(stopped.summary.graded)
    assert statistics.median(calls) <= 90
    assert len(set(calls)) > 50


@pytest.fixture(scope="module")
def tau_bench(shared):
    """For each task, a letter for each trial."""
    trials = {}
    for row in sorted(rows_of(shared, "tau_bench_airline"), key=lambda row: row["trial"]):
        trials[f"task {row['task_id']}"] = trials.get(f"task {row['task_id']}", "") + "FP"[row["reward"] == 1]
    return trials


def test_tau_bench_pass_k(tau_bench):
    summary = run(tau_bench).summary
    assert [summary.pass_all(k) for k in (1, 2, 3, 4)] == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    assert [summary.pass_at(k) for k in (1, 2, 3, 4)] == pytest.approx([0.420, 0.567, 0.660, 0.720], abs=5e-4)
    assert len(summary.flaky) == 12 + 10 + 4


def test_the_gate_passes_one_model_against_itself(tau_bench):
    trials = [run({task: letters[trial] for task, letters in tau_bench.items()}) for trial in range(4)]
    gates = [report.check_gate(baseline) for report, baseline in itertools.permutations(trials, 2)]
    assert [gate.exit_code for gate in gates] == [0] * 12
    assert all(gate.comparison.regressed for gate in gates)


@pytest.mark.parametrize(
    ("judge", "right", "right_swapped", "same", "kappa"),
    [("GPT-4", 95, 96, 95, 0.8977), ("ChatGPT", 80, 83, 71, 0.6025)],
)
def test_llmbar(shared, judge, right, right_swapped, same, kappa):
    rows = rows_of(shared, "llmbar_natural")

    def recorded(number, first, second):
        picks = rows[number]["judges"][judge]
        return picks["winner"] if first == rows[number]["output_1"] else 3 - picks["winner_when_swapped"]

    labels = [
        Preference(inputs=number, first=row["output_1"], second=row["output_2"], winner=row["label"])
        for number, row in enumerate(rows)
    ]
    found = calibrate_pairwise(recorded, labels, **QUIET)
    shares = (found.agreement, found.agreement_when_swapped, found.consistency)
    assert [(round(share.value * 100), share.count) for share in shares] == [
        (right, 100),
        (right_swapped, 100),
        (same, 100),
    ]
    assert found.kappa == pytest.approx(kappa, abs=5e-5)
    assert found.position_bias.count == 100 - same
