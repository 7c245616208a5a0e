"""The ways in which two runs differ, other than in their results, that a reader of the verdict must know."""

from collections.abc import Collection, Iterable

from typed_evals.core.records import RunInfo, walk_checks
from typed_evals.stats.pairing import Repeats
from typed_evals.stats.run import was_decided


def of_runs(info: RunInfo, baseline: RunInfo) -> Iterable[str]:
    now, then = info.evaluator_fingerprints, baseline.evaluator_fingerprints
    kinds = {
        "added": [name for name in now if name not in then],
        "removed": [name for name in then if name not in now],
        "changed": [name for name in now if name in then and now[name] != then[name]],
    }
    if changes := [f"{kind} {', '.join(names)}" for kind, names in kinds.items() if names]:
        yield f"The evaluators differ from the baseline's ({'; '.join(changes)}). Rescore it to compare like with like."
    if was_decided(baseline):
        yield "The baseline stopped early, so its cases lean towards its own verdict. Save a full run instead."


def of_judges(
    info: RunInfo, current: dict[str, Repeats], baseline: RunInfo, earlier: dict[str, Repeats]
) -> Iterable[str]:
    """By the models that really answered, and else by the judges that the runs were given."""
    for now, then in ((_judges(current), _judges(earlier)), (info.judge, baseline.judge)):
        if now and then:
            if now != then:
                yield f"The judge differs: {then} in the baseline, {now} now."
            elif len({info.judge_fingerprint, baseline.judge_fingerprint} - {None}) > 1:
                yield f"The judge is {now} in both runs, but its settings or its code differ."
            return


def _judges(variants: dict[str, Repeats]) -> str:
    results = (result for cases in variants.values() for repeats in cases.values() for result in repeats)
    checks = (check for result in results for check in result.checks if check.calls or check.children)
    return ", ".join(sorted({call.model for check in walk_checks(checks) for call in check.calls if not call.failed}))


def of_variants(
    current: Collection[str], earlier: Collection[str], counterparts: dict[str, str | None]
) -> Iterable[str]:
    if unpaired := [name for name in current if counterparts.get(name) is None]:
        yield f"The baseline has no variant to compare with {', '.join(map(repr, unpaired))}."
    if unused := [name for name in earlier if name not in counterparts.values()]:
        yield f"Not in this run: the baseline's variant {', '.join(map(repr, unused))}."
