"""Results as JUnit XML: a suite for each variant, with wrong answers as failures and outages as errors."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, TextIO

from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, RunInfo
from typed_evals.render.text import Cleaner
from typed_evals.render.totals import Totals
from typed_evals.render.wording import reason_of, run_title, title_of
from typed_evals.stats.run import was_decided
from typed_evals.stats.summary import Summary

_LONGEST_MESSAGE = 500
# XML parsers refuse a text node of more than ten million bytes.
_LONGEST_VALUE = 100_000


def write_junit(info: RunInfo, cases: Sequence[CaseResult], stream: TextIO) -> None:
    totals, clean = Totals(info, cases), Cleaner()
    stream.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    unfinished = bool(totals.missing) or (info.planned is None and not info.finished and not was_decided(info))
    counts = _counts(totals.overall, len(cases), unfinished=unfinished)
    stream.write(f'<testsuites name="{clean.html(run_title(info))}" {counts} time="{info.duration:.6f}">\n')
    seconds = dict.fromkeys(totals.variants, 0.0)
    with ExitStack() as stack:
        # Results come case by case and are written variant by variant, so each suite waits in a file of its own.
        suites = {variant: stack.enter_context(_spool()) for variant in totals.variants}
        names = {variant: clean.html(f"{info.dataset_name}.{variant}") for variant in suites}
        for result in cases:
            name, outcome = clean.html(title_of(result, info)), _outcome(result, clean)
            start = f'    <testcase classname="{names[result.variant]}" name="{name}" time="{result.duration:.6f}"'
            suites[result.variant].write(f"{start}>\n      {outcome}\n    </testcase>\n" if outcome else f"{start}/>\n")
            seconds[result.variant] += result.duration
        for variant, suite in suites.items():
            counts = _counts(totals.variants[variant], len(totals.results[variant]))
            times = f'time="{seconds[variant]:.6f}" timestamp="{info.started_at[:19]}"'
            stream.write(f'  <testsuite name="{names[variant]}" {counts} {times}>\n')
            suite.seek(0)
            shutil.copyfileobj(suite, stream)
            stream.write("  </testsuite>\n")
    if unfinished:
        stream.write(_unfinished(totals.missing))
    stream.write("</testsuites>\n")


def _spool() -> IO[str]:
    return SpooledTemporaryFile(2**20, "w+", encoding="utf-8", newline="")


def _counts(summary: Summary, written: int, *, unfinished: bool = False) -> str:
    skipped = written - summary.graded - summary.errors
    tests, errors = written + unfinished, summary.errors + unfinished
    return f'tests="{tests}" failures="{summary.failed}" errors="{errors}" skipped="{skipped}"'


def _outcome(result: CaseResult, clean: Cleaner) -> str:
    if result.status == "passed":
        return ""
    reason = reason_of(result)
    message = clean.html(reason, _LONGEST_MESSAGE)
    if result.status in ("unchecked", "not_run"):
        return f'<skipped message="{result.status}: {message}"/>'
    values = {"Inputs": result.inputs, "Expected": result.expected_output, "Output": result.output}
    lines = [clean.html(reason, _LONGEST_VALUE)]
    lines += [
        f"{label}: {clean.html(value, _LONGEST_VALUE)}" for label, value in values.items() if value is not MISSING
    ]
    if result.error and result.error.traceback:
        lines.append(clean.html(result.error.traceback, _LONGEST_VALUE))
    body = "\n".join(lines)
    if result.status == "failed":
        return f'<failure type="{result.kind or "failed"}" message="{message}">{body}</failure>'
    return f'<error type="{result.error.source if result.error else "error"}" message="{message}">{body}</error>'


def _unfinished(missing: int) -> str:
    """What a killed run never wrote has no names, but it must not look like a clean pass."""
    message = f"{missing} planned results were never recorded" if missing else "the run stopped before its last case"
    return (
        '  <testsuite name="unfinished" tests="1" failures="0" errors="1" skipped="0">\n'
        '    <testcase classname="unfinished" name="the run finishes">\n'
        f'      <error type="not_run" message="{message}"/>\n'
        "    </testcase>\n"
        "  </testsuite>\n"
    )
