"""A short run of the benchmark's seeded simulation."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

simulation = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "simulation.py")))
# With 400 trials, a true 5% is measured as more than 7.5% about one time in a hundred.
TRIALS, MOST_WRONG = 400, 0.075


@pytest.mark.parametrize("name", simulation.UNCHANGED)
def test_no_change_seldom_gets_a_verdict(name):
    rates = simulation.measure(simulation.UNCHANGED[name], 20, TRIALS)
    assert rates.verdicts <= MOST_WRONG
    assert rates.level_covered >= 0.91


@pytest.mark.parametrize("name", simulation.CHANGED)
def test_intervals_hold_a_real_change_on_ten_cases(name):
    assert simulation.measure(simulation.CHANGED[name], 10, TRIALS).difference_covered >= 1 - MOST_WRONG


def test_a_real_change_is_found():
    assert simulation.measure(simulation.CHANGED["95% to 70%"], 100, 50).verdicts > 0.9


def test_looking_after_every_case_adds_no_wrong_verdicts():
    assert simulation.measure(simulation.UNCHANGED["coin tosses"], 150, 150, sequential=True).verdicts <= 0.05
