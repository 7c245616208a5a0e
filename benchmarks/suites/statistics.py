"""How often verdicts and intervals are wrong, how soon a run is decided, and how long a large comparison takes."""

import json
import statistics
import time

from harness import ROOT, Command
from simulation import CHANGED, UNCHANGED, measure

from typed_evals import Case, Dataset
from typed_evals.evaluators import EqualsExpected

SIZES = (3, 10, 30, 100)
SEQUENTIAL_SIZES = (30, 300)
TRIALS, SEQUENTIAL_TRIALS = 2000, 500
GSM8K = ROOT.parent / "shared" / "data" / "gsm8k_solutions.jsonl"
QUIET = {"store": False, "progress": False}


def run(bench):
    for name, world in {**UNCHANGED, **CHANGED}.items():
        kind = "no change" if name in UNCHANGED else "real change"
        simulated(bench, f"{kind}, {name}", world, SIZES, TRIALS)
        if not world.scored and max(world.cluster_sizes) == 1:
            simulated(bench, f"stopping early, {kind}, {name}", world, SEQUENTIAL_SIZES, SEQUENTIAL_TRIALS, True)
    if bench.wants("GSM8K") and GSM8K.exists():
        gsm8k(bench)
    if bench.wants("compare 100,000 cases"):
        large_comparison(bench)


def simulated(bench, title, world, sizes, trials, sequential=False):
    for size in sizes if bench.wants(title) else ():
        rates = measure(world, size, trials, sequential=sequential)
        bench.note(
            f"{title}, n={size}",
            f"verdicts {rates.verdicts:.1%}; gate fails {rates.gate_failures:.1%}; "
            f"intervals hold the change {rates.difference_covered:.1%}, the level {rates.level_covered:.1%}",
        )


def gsm8k(bench):
    rows = [json.loads(line) for line in GSM8K.read_bytes().splitlines()]
    cases = [Case(inputs=number, expected_output=True) for number in range(len(rows))]
    dataset = Dataset(cases=cases, evaluators=[EqualsExpected()])
    baseline = dataset.evaluate_sync(lambda number: rows[number]["175b_verification"]["is_correct"], **QUIET)
    options = {"baseline": baseline, "stop_when_decided": True, "max_concurrency": 1, **QUIET}
    reports = [
        dataset.evaluate_sync(lambda number: rows[number]["6b_verification"]["is_correct"], seed=seed, **options)
        for seed in range(200)
    ]
    calls = sorted(report.summary.graded for report in reports)
    worse = sum(report.compare(baseline).verdict == "worse" for report in reports)
    bench.note(
        "GSM8K, 6b_verification against 175b_verification",
        f"worse in {worse} of 200 orders, after a median of {statistics.median(calls):g} calls of {len(rows):,} "
        f"(nine in ten within {calls[179]}; goal 90)",
    )


def large_comparison(bench):
    cases = [Case(inputs={"question": f"q{number}", "id": number}, expected_output=True) for number in range(100_000)]
    dataset, folder = Dataset(cases=cases, evaluators=[EqualsExpected()]), bench.folder()
    dataset.evaluate_sync(lambda inputs: inputs["id"] % 7 > 0, **QUIET).save(folder / "old.json")
    report = dataset.evaluate_sync(lambda inputs: inputs["id"] % 5 > 0, **QUIET)
    report.save(folder / "new.json")
    baseline = report.load(folder / "old.json")
    started = time.process_time()
    verdict = report.compare(baseline).verdict
    bench.note("compare 100,000 cases, in memory", f"{verdict} in {time.process_time() - started:.2f} CPU s")
    command = Command([bench.typed_evals, "compare", "old.json", "new.json"], folder, exit_codes=[100], prints="worse")
    bench.race("compare 100,000 cases, from files", {"typed-evals": command})
