"""Sends a finished report to Logfire."""

import importlib.util
import sys
from collections.abc import Sequence

from typed_evals.core.errors import SetupError, TypedEvalsError
from typed_evals.core.records import CaseResult, RunInfo


def to_logfire(info: RunInfo, cases: Sequence[CaseResult]) -> None:
    """The run is shown as having just ended, since its records hold durations and no times."""
    if "opentelemetry.trace" not in sys.modules:
        raise _not_set_up()
    from typed_evals.tracing.emitter import Emitter, flush, is_configured
    from typed_evals.tracing.experiments import Experiments

    if not is_configured():
        raise _not_set_up()
    experiments = Experiments(Emitter(), info, None, info.duration)
    try:
        experiments.summarise(info, cases)
    finally:
        experiments.end()
    if not flush():
        raise TypedEvalsError("The exporter did not finish in time, so Logfire may lack some of the spans.")


def _not_set_up() -> SetupError:
    if importlib.util.find_spec("logfire") is None:
        return SetupError(
            "to_logfire() needs the `logfire` extra. Install it with `pip install logfire`, or from this project's "
            'folder with `pip install ".[logfire]"`, and then call `logfire.configure()`.'
        )
    return SetupError("Call `logfire.configure()` before to_logfire(): nothing is sent where you have not said.")
