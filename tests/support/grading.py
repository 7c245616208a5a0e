from typed_evals import MISSING, Case, Dataset


def graded(evaluators, output, expected=MISSING, **options):
    """The result of one case whose task gives this output."""
    dataset = Dataset(
        cases=[Case(inputs="question", expected_output=expected)],
        evaluators=evaluators if isinstance(evaluators, list) else [evaluators],
    )
    return dataset.evaluate_sync(lambda inputs: output, store=False, **options).cases[0]
