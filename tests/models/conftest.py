import pytest

from typed_evals import Case, Dataset
from typed_evals.evaluators import EqualsExpected


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr("typed_evals.models.endpoint._FIRST_BACKOFF", 0.002)


@pytest.fixture
def run():
    """Evaluates a task on so many cases, each of which passes if its input comes back."""

    def evaluate(task, count=1, evaluators=None, **options):
        cases = [Case(inputs=f"q{number}", expected_output=f"q{number}") for number in range(count)]
        dataset = Dataset(cases=cases, evaluators=evaluators or [EqualsExpected()])
        return dataset.evaluate_sync(task, **{"store": False, "progress": False, **options})

    return evaluate
