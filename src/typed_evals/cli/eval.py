"""`typed-evals eval`: run a promptfoo config, or a dataset with `--task`."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from typed_evals.cli.compare import apply_gate
from typed_evals.cli.eval_flags import add_flags
from typed_evals.cli.jobs import Job
from typed_evals.core.errors import SetupError, TypedEvalsError
from typed_evals.files.source import without_collecting
from typed_evals.gate import FAILED, INCOMPLETE, require_pass_rate
from typed_evals.options import RunOptions
from typed_evals.promptfoo.settings import Settings
from typed_evals.render.exports import require_known_suffix
from typed_evals.render.terminal import show
from typed_evals.report import EvaluationReport, as_report
from typed_evals.running import Interrupted

Writer = Callable[[EvaluationReport, str], None]
_COULD_NOT_WRITE = 1


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    flags = _settings_of(arguments)
    if arguments.watch:
        from typed_evals.cli.watch import watch

        return watch(arguments, flags)
    with without_collecting():
        job = _load(arguments, flags)
        gc.freeze()  # What was loaded lasts as long as the process, so no collection need look at it.
    _read_promptfoos_gate(arguments, job.env)
    require_pass_rate(arguments.min_pass_rate)
    options = _run_options(arguments)
    writers: dict[str, Writer] = dict.fromkeys(job.settings.output, job.write)
    _require_writable(writers, arguments.save, job.files)
    if arguments.save:
        writers[arguments.save] = EvaluationReport.save
    if arguments.dry_run:
        return job.dry_run()
    try:
        report = job.evaluate(options)
    except Interrupted as interrupted:
        # Half a run replaces the files of a whole one only if it would otherwise be lost.
        if job.settings.write is False:
            _write(interrupted.report, writers)
        raise KeyboardInterrupt from None
    is_written = _write(report, writers)
    code = _conclude(report, job, arguments)
    return code if is_written else _COULD_NOT_WRITE


def _load(arguments: argparse.Namespace, flags: Settings) -> Job:
    if arguments.task:
        from typed_evals.cli.dataset_job import DatasetJob

        return DatasetJob(arguments, flags)
    from typed_evals.cli.config_job import ConfigJob

    return ConfigJob(arguments, flags)


def _settings_of(arguments: argparse.Namespace) -> Settings:
    given = {name: getattr(arguments, name, None) for name in Settings.__struct_fields__}
    given |= {name: dict(given[name] or ()) for name in ("var", "tags")}
    if arguments.timeout is not None and not arguments.timeout > 0:
        raise SetupError("--timeout must be above 0 seconds.")
    return Settings.checked(given | {"timeout_ms": arguments.timeout and arguments.timeout * 1000})


def _run_options(arguments: argparse.Namespace) -> RunOptions:
    options: RunOptions = {
        "resume": arguments.resume or ("latest" if arguments.retry_errors or arguments.force_resume else None),
        "retry_errors": arguments.retry_errors,
        "force_resume": arguments.force_resume,
        "stop_when_decided": arguments.stop_when_decided,
        "seed": arguments.seed,
    }
    if options["resume"] and arguments.write is False:
        raise SetupError("A run is resumed from the store. Leave out --no-write.")
    if arguments.store and arguments.write is not False:
        options["store"] = arguments.store
    if arguments.baseline:
        options["baseline"] = as_report(arguments.baseline, arguments.store)
    elif arguments.stop_when_decided or arguments.strict:
        raise SetupError(f"{'--strict' if arguments.strict else '--stop-when-decided'} needs --baseline.")
    caps = (arguments.budget_usd, arguments.budget_tokens, arguments.budget_calls)
    if any(cap is not None for cap in caps):
        from typed_evals.models.budget import Budget

        options["budget"] = Budget(usd=caps[0], tokens=caps[1], calls=caps[2])
    return options


def _read_promptfoos_gate(arguments: argparse.Namespace, env: Mapping[str, str]) -> None:
    percentage, code = env.get("PROMPTFOO_PASS_RATE_THRESHOLD"), env.get("PROMPTFOO_FAILED_TEST_EXIT_CODE")
    try:
        arguments.failure_code = int(code) if code else None
        arguments.pools = False
        if percentage and arguments.min_pass_rate is None:
            arguments.min_pass_rate, arguments.pools = float(percentage) / 100, True
    except ValueError as error:
        raise SetupError(
            f"PROMPTFOO_PASS_RATE_THRESHOLD and PROMPTFOO_FAILED_TEST_EXIT_CODE are numbers: {error}."
        ) from None


def _require_writable(outputs: Iterable[str], save: str | None, inputs: Collection[Path]) -> None:
    """Before the run, so that a mistake in a name costs no call."""
    for name in outputs:
        require_known_suffix(name)
    if save and Path(save).resolve() in {Path(name).resolve() for name in outputs}:
        raise SetupError(f"--save and --output both name {save}. Give each its own file.")
    for name in (*outputs, *filter(None, [save])):
        path = Path(name).resolve()
        folder = next(each for each in path.parents if each.exists())
        if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
            raise SetupError(f"{name} is read by this run, so it cannot also be written. Choose another name.")
        if path.is_dir() or not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise SetupError(f"{name} cannot be written. Name a file in a folder that you may write to.")


def _write(report: EvaluationReport, writers: Mapping[str, Writer]) -> bool:
    """One file that fails does not cost the others."""
    failures = []
    for name, write in writers.items():
        try:
            write(report, name)
        except (OSError, TypedEvalsError) as error:
            failures.append((f"error: {name} could not be written: {error}", "red"))
    if failures:
        show(failures, sys.stderr)
    return not failures


def _conclude(report: EvaluationReport, job: Job, arguments: argparse.Namespace) -> int:
    if job.shows_grid:
        from typed_evals.cli.grid import print_grid

        print_grid(report, job.settings.table_cell_max_length)
    baseline, report.baseline = report.baseline, None
    report.print()
    has_gate = baseline is not None or arguments.min_pass_rate is not None or arguments.markdown
    code = apply_gate(report, baseline, arguments, pools=arguments.pools) if has_gate else report.exit_code
    return arguments.failure_code if code in (FAILED, INCOMPLETE) and arguments.failure_code is not None else code
