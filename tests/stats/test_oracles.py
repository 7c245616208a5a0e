"""The same figures from SciPy, statsmodels and pydantic-evals."""

import random

import pytest
from support.outcomes import QUIET, run, run_scores, run_table

from typed_evals import Case, Dataset, Label, calibrate, evaluators

stats = pytest.importorskip("scipy.stats")


@pytest.mark.parametrize(("passed", "total"), [(0, 1), (3, 3), (2, 3), (81, 263), (999, 1000)])
def test_wilson(passed, total):
    expected = stats.binomtest(passed, total).proportion_ci(method="wilson")
    assert run("P" * passed + "F" * (total - passed)).summary.interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("table", [(59, 6, 16, 80), (1, 1, 7, 12), (3, 4, 4, 0), (0, 0, 1, 0), (306, 152, 209, 652)])
def test_mcnemar(table):
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    report, baseline = run_table(*table)
    assert report.compare(baseline).p_value == pytest.approx(tables.mcnemar([table[:2], table[2:]]).pvalue)


def sign_flip(differences):
    return stats.permutation_test(
        (differences,), lambda sample, axis: sample.sum(axis), permutation_type="samples"
    ).pvalue


@pytest.mark.parametrize("repeat", [2, 3, 7])
def test_repeats_get_the_exact_permutation_test_by_case(repeat):
    rng = random.Random(repeat)
    before, after = (["".join(rng.choices("PF", odds, k=repeat)) for _ in range(12)] for odds in ((3, 1), (1, 1)))
    expected = sign_flip([new.count("P") - old.count("P") for old, new in zip(before, after, strict=True)])
    assert run(after).compare(run(before)).p_value == pytest.approx(expected)


def test_scores_agree_with_the_permutation_test_when_few_and_with_students_when_many():
    rng = random.Random(0)
    before = [rng.gauss(50, 10) for _ in range(400)]
    after = [score + rng.gauss(0.3, 3) for score in before]
    few = run_scores(after[:12]).compare(run_scores(before[:12])).scores["quality"]
    assert few.p_value == pytest.approx(sign_flip([after[each] - before[each] for each in range(12)]), abs=0.01)
    many, paired = run_scores(after).compare(run_scores(before)).scores["quality"], stats.ttest_rel(after, before)
    assert many.p_value == pytest.approx(paired.pvalue, abs=0.005)
    assert many.interval == pytest.approx(tuple(paired.confidence_interval()), abs=0.01)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_an_unbounded_mean_has_students_interval(offset):
    scores = [offset + score for score in (3.0, 8.5, 4.0, 12.0, 7.0)]
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert run_scores(scores).summary.scores["quality"].interval == pytest.approx(tuple(expected), abs=1e-5, rel=0)


def test_a_clustered_mean_has_the_cluster_robust_error():
    regression = pytest.importorskip("statsmodels.regression.linear_model")
    rng = random.Random(1)
    groups = [rng.randrange(9) for _ in range(60)]
    scores = [group * 3 + rng.random() for group in groups]
    cases = [Case(inputs=score, metadata={"doc": group}) for score, group in zip(scores, groups, strict=True)]
    summary = Dataset(cases=cases, evaluators=[lambda ctx: ctx.output]).evaluate_sync(float, **QUIET).summary
    fit = regression.OLS(scores, [1] * 60).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    assert summary.clustered_by("doc").score.interval == pytest.approx(tuple(fit.conf_int()[0]))


def test_kappa():
    raters = pytest.importorskip("statsmodels.stats.inter_rater")
    table = {(True, True): 31, (True, False): 4, (False, True): 9, (False, False): 16}
    labels = [Label(passes=label, output=said) for (label, said), count in table.items() for _ in range(count)]
    found = calibrate(lambda ctx: ctx.output, labels, **QUIET)
    assert found.kappa == pytest.approx(raters.cohens_kappa([[31, 4], [9, 16]]).kappa)


def scored_cases():
    """With ties among the scores."""
    rng = random.Random(2)
    return [(round(rng.gauss(positive, 1), 1), positive) for positive in rng.choices([True, False], k=300)]


def analyses_by(library, built_ins, **options):
    arguments = {"score_key": "confidence", "positive_from": "expected_output", "n_thresholds": 20}
    kinds = (built_ins.ROCAUCEvaluator, built_ins.KolmogorovSmirnovEvaluator, built_ins.PrecisionRecallEvaluator)
    dataset = library.Dataset(
        name="spam",
        cases=[library.Case(inputs=score, expected_output=positive) for score, positive in scored_cases()],
        evaluators=[lambda ctx: {"confidence": ctx.inputs}],
        report_evaluators=[*(kind(**arguments) for kind in kinds), built_ins.ConfusionMatrixEvaluator()],
    )
    return dataset.evaluate_sync(lambda score: score > 0.5, name="filter", **options).analyses


def test_auc_and_ks():
    import typed_evals

    positives, negatives = ([score for score, kind in scored_cases() if kind is side] for side in (True, False))
    found = {each.title: each.data.get("value") for each in analyses_by(typed_evals, evaluators, **QUIET)}
    wins = stats.mannwhitneyu(positives, negatives).statistic
    assert found["ROC Curve AUC"] == pytest.approx(wins / len(positives) / len(negatives))
    assert found["KS Statistic"] == pytest.approx(stats.ks_2samp(positives, negatives).statistic)


def rounded(data):
    if isinstance(data, dict):
        return {key: rounded(value) for key, value in data.items()}
    return [*map(rounded, data)] if isinstance(data, list) else round(data, 9) if isinstance(data, float) else data


def test_analyses_hold_what_those_of_pydantic_evals_do():
    import typed_evals

    peer = pytest.importorskip("pydantic_evals")
    theirs = [each.model_dump(mode="json") for each in analyses_by(peer, peer.evaluators, progress=False)]
    ours = [
        {"type": each.type, "title": each.title, "description": each.description, **each.data}
        for each in analyses_by(typed_evals, evaluators, **QUIET)
    ]
    assert rounded(ours) == rounded(theirs)
