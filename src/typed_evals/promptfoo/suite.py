"""A promptfoo config, loaded and ready to run."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import msgspec

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.faults import describe_error
from typed_evals.core.records import Analysis
from typed_evals.engine.plan import Plan
from typed_evals.files.source import StrPath, without_collecting
from typed_evals.options import RunOptions
from typed_evals.promptfoo.checks import compile_cases
from typed_evals.promptfoo.config import read_config
from typed_evals.promptfoo.definition import Definition, read_definition
from typed_evals.promptfoo.derived import read_derived_metrics
from typed_evals.promptfoo.environment import exported
from typed_evals.promptfoo.layout import Layout, lay_out
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.results import SUFFIXES, Results
from typed_evals.promptfoo.settings import Settings
from typed_evals.promptfoo.totals import derived_analyses
from typed_evals.promptfoo.traced import receiving_spans
from typed_evals.render.terminal import show
from typed_evals.report import EvaluationReport
from typed_evals.running import Interrupted, run_plan, run_plan_async

if TYPE_CHECKING:
    from typed_evals.promptfoo.hooks import Hooks

DEFAULT_CONCURRENCY = 4
_GRACE = 1.0
"""Seconds by which the engine's deadline is later than a script's own, which also ends the script."""


def load_config(*paths: StrPath, **settings: Any) -> Suite:
    """Load a promptfoo config; by default the one in the working folder. This runs its test generators.

    `settings` are the flags of `typed-evals eval`, such as `filter_pattern="refund"` or `var={"tone": "calm"}`.
    """
    for name in settings.keys() - Settings.__struct_fields__:
        raise TypeError(f"There is no setting {name!r}.{did_you_mean(name, Settings.__struct_fields__)}")
    return Suite(paths, Settings.checked(settings))


class Suite:
    """With `runs_code=False` it can only be inspected: nothing of the user's is imported or run."""

    def __init__(self, paths: Sequence[StrPath], flags: Settings, *, runs_code: bool = True) -> None:
        with without_collecting():
            self.config = config = read_config(paths, flags, runs_code=runs_code)
            with exported(config.project.env), _with_warnings(config.project):
                self._hooks = self._read_hooks()
                self._metrics = read_derived_metrics(config.project, config.section("derivedMetrics"))
                self._definition = read_definition(config)
                self._compile(self._definition, awaits_hook=bool(self._hooks and self._hooks.has("beforeAll")))

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def warnings(self) -> list[str]:
        return list(self.config.project.warnings.values())

    @property
    def skipped_generators(self) -> bool:
        return self._definition.reader.skipped_generators

    def announce(self) -> None:
        """Print the warnings, and the notes that are due before the first call, such as which judge was chosen."""
        project = self.config.project
        warnings = [(f"warning: {each}", "yellow") for each in (*self.warnings, *dict.fromkeys(project.unset_env))]
        if lines := [*warnings, *((note, "") for note in project.notes)]:
            show(lines, sys.stderr)

    def _read_hooks(self) -> Hooks | None:
        if not any(value for value, _ in self.config.section("extensions")):
            return None
        from typed_evals.promptfoo.hooks import Hooks

        return Hooks(self.config)

    def _compile(self, definition: Definition, *, awaits_hook: bool) -> None:
        project, hooks = self.config.project, self._hooks
        before_each = hooks.before_each if hooks and hooks.has("beforeEach") else None
        self.layout = layout = lay_out(self.config, definition, has_hooks=awaits_hook, before_each=before_each)
        cases, checks_digest = compile_cases(project, layout.tests)
        self.plan = plan = Plan(self.config.name, cases, {column.name: column for column in layout.columns})
        plan.evaluator_fingerprints = {"assertions": checks_digest}
        plan.notes = [*project.notes, *_unchecked_note(layout)]
        if any(len(column.tests) < len(cases) for column in layout.columns):
            pairs = {(test.name, column.name) for column in layout.columns for test in column.tests}
            plan.applies = lambda case, variant: (case.name, variant) in pairs
        if self._metrics:
            plan.analyse = functools.partial(derived_analyses, self._metrics)
        if hooks:
            from typed_evals.promptfoo.hooks import add_to_plan

            add_to_plan(hooks, plan, layout)

    def evaluate_sync(self, **options: Unpack[RunOptions]) -> EvaluationReport:
        """Run it. `options` are those of `Dataset.evaluate_sync`, and override the config's."""
        with self._hooked() as reports:
            reports.append(run_plan(self.plan, **self._options(options)))
        return reports[-1]

    async def evaluate(self, **options: Unpack[RunOptions]) -> EvaluationReport:
        with self._hooked() as reports:
            reports.append(await run_plan_async(self.plan, **self._options(options)))
        return reports[-1]

    def write_results(self, report: EvaluationReport, path: StrPath) -> None:
        """JSON, JSON Lines and YAML in promptfoo's shape; any other suffix as `report.export` writes it."""
        if Path(path).suffix.lower() in SUFFIXES:
            with without_collecting():
                self._results(report).write(path)
        else:
            report.export(path)

    def _results(self, report: EvaluationReport) -> Results:
        return Results(self.config, self.layout, self._metrics, report)

    @contextmanager
    def _hooked(self) -> Iterator[list[EvaluationReport]]:
        """Around a run, whose report goes in the list."""
        project, hooks = self.config.project, self._hooks
        if not project.runs_code:
            raise SetupError("This config was loaded only to be checked.")
        reports: list[EvaluationReport] = []
        with exported(project.env):
            definition = hooks.before_all(self._definition) if hooks else self._definition
            try:
                if hooks and hooks.has("beforeAll"):
                    self._compile(definition, awaits_hook=False)
                if project.unset_env:
                    raise SetupError("\n".join(dict.fromkeys(project.unset_env)))
                self.announce()
                with receiving_spans(self.config, self.plan):
                    yield reports
            except Interrupted as interrupted:
                reports.append(interrupted.report)
                raise
            finally:
                if hooks:
                    self._after_all(hooks, definition, reports)

    def _after_all(self, hooks: Hooks, definition: Definition, reports: list[EvaluationReport]) -> None:
        """A hook that fails now must not cost the report."""
        report = reports[-1] if reports else None
        try:
            hooks.after_all(definition, self._results(report) if report else None, report.run_id if report else None)
        except SetupError as error:
            if report is not None:
                failed = Analysis("note", "afterAll", error=describe_error(error, "task"))
                report.info = msgspec.structs.replace(report.info, analyses=(*report.analyses, failed))

    def _options(self, given: RunOptions) -> RunOptions:
        settings, shared = self.settings, self.layout.shared
        if given.get("repeat", self.layout.repeat) != self.layout.repeat:
            raise SetupError("Give `repeat` to `load_config`, since tests may set their own.")
        slowest_delay = max([shared.delay, *(column.target.delay for column in self.layout.columns)])
        width = len(self.layout.columns)
        options: RunOptions = {
            "name": settings.description or (f"{width} columns" if width > 1 else None),
            "max_concurrency": settings.max_concurrency or DEFAULT_CONCURRENCY,
            "repeat": self.layout.repeat,
            "task_timeout": self.config.project.timeout + slowest_delay + _GRACE,
            "cache": settings.cache is not False,
            "store": settings.write is not False,
            "progress": settings.progress_bar and None,
            "metadata": settings.tags,
        }
        options |= given
        if shared.memory is not None:
            shared.memory.clear()
            if options.get("resume") or options.get("stop_when_decided"):
                raise SetupError(
                    "These tests build on each other's outputs, so they must all be run, in order: they cannot be "
                    "resumed or stopped once decided. Run them again; the cache serves the calls that were made."
                )
        if shared.memory is not None or shared.delay:
            options["max_concurrency"] = 1
        return options


@contextmanager
def _with_warnings(project: Project) -> Iterator[None]:
    """A key that was ignored is often the cause of the refusal that follows it."""
    try:
        yield
    except SetupError as error:
        for warning in project.warnings.values():
            error.add_note(f"warning: {warning}")
        raise


def _unchecked_note(layout: Layout) -> list[str]:
    count = sum(not test.spec.assertions for test in layout.tests)
    return [f"{count:,} of {len(layout.tests):,} tests have no assertions, so any output passes them."] * bool(count)
