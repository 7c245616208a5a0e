"""Reports with chosen outcomes, made by real runs."""

import json

from typed_evals import Case, Dataset, ProviderError, Result

QUIET = {"store": False, "progress": False}


def verdict(ctx):
    return {"P": True, "F": False, "U": Result(label="no verdict")}[ctx.output]


def scripted(outcomes):
    """A task that gives each case its letters in turn: P passes, F fails, E is an outage, U gets no verdict."""
    letters = {name: iter(each) for name, each in outcomes.items()}

    def task(name):
        if (letter := next(letters[name])) == "E":
            raise ProviderError("503")
        return letter

    return task


def named(outcomes):
    return outcomes if isinstance(outcomes, dict) else {f"c{number}": each for number, each in enumerate(outcomes)}


def dataset_of(names, critical=(), metadata=lambda name: None):
    cases = [Case(name=name, inputs=name, critical=name in critical, metadata=metadata(name)) for name in names]
    return Dataset(name="outcomes", cases=cases, evaluators=[verdict])


def run_variants(variants, critical=(), metadata=lambda name: None, **options):
    variants = {name: named(outcomes) for name, outcomes in variants.items()}
    first = next(iter(variants.values()))
    options = {**QUIET, "max_concurrency": 1, "repeat": len(next(iter(first.values()))), **options}
    tasks = {name: scripted(outcomes) for name, outcomes in variants.items()}
    return dataset_of(first, critical, metadata).evaluate_sync(tasks, **options)


def run(outcomes, **options):
    """`"PPF"` is three cases, `["PPF", "FFF"]` two cases with three repeats, and a dict names its cases."""
    return run_variants({"task": outcomes}, **options)


def run_table(both, improved, regressed, neither):
    """The new run and its baseline."""
    after = "P" * (both + improved) + "F" * (regressed + neither)
    return run(after), run("P" * both + "F" * improved + "P" * regressed + "F" * neither)


def run_scores(scores, **options):
    dataset = Dataset(
        cases=[Case(inputs=number) for number in range(len(scores))],
        evaluators=[lambda ctx: {"quality": ctx.output}],
    )
    return dataset.evaluate_sync(lambda number: scores[number], **QUIET, **options)


def rows_of(shared, name):
    return [json.loads(line) for line in (shared / "data" / f"{name}.jsonl").read_bytes().splitlines()]
