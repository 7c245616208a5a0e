"""Seeded simulations in which the truth is known: how often is a verdict wrong, and does an interval hold it?"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from typed_evals import Case, check_gate
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.stats.run import RunRecords
from typed_evals.stats.steering import steering_for


@dataclass(frozen=True)
class World:
    """A population of cases. `draw` gives the chances that one case, or one cluster, passes before and after."""

    draw: Callable[[random.Random], tuple[float, float]]
    before: float
    after: float
    repeats: tuple[int, int] = (1, 1)
    cluster_sizes: Sequence[int] = (1,)
    variants: int = 1
    scored: bool = False
    """Whether a result is a score near the case's chance, and not a pass or a failure."""


def mixed(rng: random.Random) -> tuple[float, float]:
    """Most cases are nearly always right or nearly always wrong."""
    chance = rng.betavariate(0.6, 0.4)
    return chance, chance


def reshuffled(rng: random.Random) -> tuple[float, float]:
    """Single cases change a lot, but the rate does not."""
    return mixed(rng)[0], mixed(rng)[0]


def weakened(rng: random.Random) -> tuple[float, float]:
    chance = mixed(rng)[0]
    return chance, 0.75 * chance


UNCHANGED = {
    "coin tosses": World(lambda rng: (0.5, 0.5), 0.5, 0.5),
    "90% pass": World(lambda rng: (0.9, 0.9), 0.9, 0.9),
    "easy and hard cases": World(mixed, 0.6, 0.6),
    "5 repeats": World(mixed, 0.6, 0.6, repeats=(5, 5)),
    "5 repeats, cases trade places": World(reshuffled, 0.6, 0.6, repeats=(5, 5)),
    "1 repeat against 10, 90% pass": World(lambda rng: (0.9, 0.9), 0.9, 0.9, repeats=(1, 10)),
    "3 variants": World(mixed, 0.6, 0.6, variants=3),
    "clusters of 1 to 8 that trade places": World(reshuffled, 0.6, 0.6, cluster_sizes=range(1, 9)),
    "scores": World(lambda rng: (rng.uniform(0.2, 0.8),) * 2, 0.5, 0.5, scored=True),
}
CHANGED = {
    "60% to 45%": World(weakened, 0.6, 0.45),
    "95% to 70%": World(lambda rng: (0.95, 0.7), 0.95, 0.7),
    "60% to 45%, 5 repeats": World(weakened, 0.6, 0.45, repeats=(5, 5)),
    "60% to 45%, clusters of 1 to 8": World(weakened, 0.6, 0.45, cluster_sizes=range(1, 9)),
    "scores, 0.5 to 0.45": World(lambda rng: (rng.uniform(0.3, 0.7), rng.uniform(0.2, 0.7)), 0.5, 0.45, scored=True),
}


def simulate(world: World, size: int, rng: random.Random) -> tuple[RunRecords, RunRecords]:
    """A baseline and a new run, of `size` cases or clusters."""
    chances = [world.draw(rng) for _ in range(size)]
    sizes = rng.choices(world.cluster_sizes, k=size)

    def result(name: str, variant: str, repeat: int, cluster: int, chance: float) -> CaseResult:
        status = "passed" if rng.random() < chance else "failed"
        score = chance + rng.uniform(-0.2, 0.2) if world.scored else None
        return CaseResult(name, variant, repeat, status, metadata={"cluster": cluster}, score=score)

    def run(side: int, variants: Sequence[str]) -> RunRecords:
        results = [
            result(f"{cluster}.{member}", variant, repeat, cluster, chances[cluster][side])
            for cluster in range(size)
            for member in range(sizes[cluster])
            for variant in variants
            for repeat in range(world.repeats[side])
        ]
        info = RunInfo("run", "run", "cases", tuple(variants), "", world.repeats[side], len(results), finished=True)
        return RunRecords(info, results)

    return run(0, ["baseline"]), run(1, [f"variant {number}" for number in range(world.variants)])


def stopped_early(report: RunRecords, baseline: RunRecords, seed: int) -> RunRecords:
    """What the run would have been with `stop_when_decided`."""
    by_name: dict[str, list[CaseResult]] = {}
    for result in report.cases:
        by_name.setdefault(result.name, []).append(result)
    cases = [Case(name=name, inputs=results[0].inputs) for name, results in by_name.items()]
    steering = steering_for(baseline.cases, report.info.variants, report.info.repeat, seed)
    ran = []
    for rank, index in enumerate(steering.order(cases)):
        results = by_name[str(cases[index].name)]
        ran += results
        if any(steering.observe(rank, result) for result in results):
            break
    return RunRecords(replace(report.info, decision=steering.state(), planned=len(ran)), ran)


@dataclass(frozen=True)
class Rates:
    verdicts: float
    """The share of trials with a verdict. Where nothing changed, each is a wrong one."""
    difference_covered: float
    gate_failures: float
    level_covered: float
    """The share in which the baseline's own interval held its true rate or mean."""


def measure(world: World, size: int, trials: int, *, sequential: bool = False) -> Rates:
    rng = random.Random(size)
    cluster_by = "cluster" if max(world.cluster_sizes) > 1 else None
    verdicts = differences = failures = levels = 0
    for trial in range(trials):
        baseline, report = simulate(world, size, rng)
        if sequential:
            report = stopped_early(report, baseline, trial)
        gate = check_gate(report, baseline, cluster_by=cluster_by)
        failures += not gate.passed
        changes = [part.score if world.scored else part.pass_rate for part in gate.comparison.parts]
        verdicts += any(change.verdict != "inconclusive" for change in changes)
        differences += all(change.interval[0] <= world.after - world.before <= change.interval[1] for change in changes)
        summary = baseline.summary.clustered_by(cluster_by) if cluster_by else baseline.summary
        low, high = summary.score.interval if world.scored else summary.interval
        levels += low <= world.before <= high
    return Rates(verdicts / trials, differences / trials, failures / trials, levels / trials)
