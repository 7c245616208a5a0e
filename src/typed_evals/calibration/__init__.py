"""Measures a judge against labels, and corrects a pass rate for the judge's errors."""

from typed_evals.calibration.labels import Label, Preference
from typed_evals.calibration.measuring import calibrate, calibrate_pairwise, calibrate_report
from typed_evals.calibration.results import Calibration, Judged, JudgedPair, PairwiseCalibration

__all__ = [
    "Calibration",
    "Judged",
    "JudgedPair",
    "Label",
    "PairwiseCalibration",
    "Preference",
    "calibrate",
    "calibrate_pairwise",
    "calibrate_report",
]
