"""`eval` on a dataset, with `--task`."""

import argparse
import os
from pathlib import Path
from typing import Any

from typed_evals.cli.jobs import MOST_PREVIEWED, Job, sources_of
from typed_evals.cli.loading import load_dataset, load_object, load_tasks
from typed_evals.core.errors import SetupError
from typed_evals.core.values import preview, shallow
from typed_evals.options import RunOptions
from typed_evals.promptfoo.cases.drafts import Draft
from typed_evals.promptfoo.cases.selection import select
from typed_evals.promptfoo.environment import exported, read_env_files
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.settings import Settings
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.render.terminal import show
from typed_evals.report import EvaluationReport
from typed_evals.running import run_plan

_ONLY_FOR_CONFIGS = (
    *("prompts", "providers", "tests", "assertions", "model_outputs", "var", "prompt_prefix", "prompt_suffix"),
    *("extension", "delay", "safe_mode", "filter_prompts", "filter_providers"),
)


class DatasetJob(Job):
    def __init__(self, arguments: argparse.Namespace, flags: Settings) -> None:
        for name in _ONLY_FOR_CONFIGS:
            if getattr(flags, name):
                raise SetupError(f"--{name.replace('_', '-')} is for a promptfoo config, and cannot go with --task.")
        if len(sources := sources_of(arguments)) != 1:
            raise SetupError("--task needs one dataset: typed-evals eval cases.yaml --task module:function")
        self.settings, self.files, self.shows_grid = flags, [Path(sources[0])], bool(flags.table)
        self._env = {**os.environ, **read_env_files(flags.env_path)}
        with exported(self._env):
            dataset = load_dataset(sources[0], arguments.evaluator, stream=arguments.stream)
            self._plan = dataset.plan(load_tasks(arguments.task), arguments.parse and load_object(arguments.parse))
        if any(getattr(flags, name) for name in Settings.__struct_fields__ if name.startswith("filter_")):
            self._plan.cases = self._selected(list(self._plan.cases))

    def _selected(self, cases: list[Any]) -> list[Any]:
        from typed_evals.promptfoo.cases.earlier import EarlierResults

        where, earlier = Where("The dataset"), EarlierResults(self.settings)
        drafts = [
            Draft(case.name, TestSpec(where, description=case.name, metadata=fields if type(fields) is dict else {}))
            for case in cases
            for fields in [shallow(case.metadata)]
        ]
        chosen = {
            draft.name for draft in select(drafts, self.settings, earlier.holds if self.settings.looks_back else None)
        }
        return [case for case in cases if case.name in chosen]

    def evaluate(self, options: RunOptions) -> EvaluationReport:
        settings = self.settings
        given: dict[str, Any] = {
            "name": settings.description,
            "max_concurrency": settings.max_concurrency,
            "repeat": settings.repeat,
            "task_timeout": settings.timeout_ms and settings.timeout_ms / 1000,
            "judge": settings.grader,
            "cache": settings.cache,
            "store": settings.write,
            "progress": settings.progress_bar,
            "metadata": settings.tags,
        }
        chosen: Any = {name: value for name, value in given.items() if value is not None}
        with exported(self._env):
            return run_plan(self._plan, **chosen | options)

    def write(self, report: EvaluationReport, path: str) -> None:
        report.export(path)

    def dry_run(self) -> int:
        cases, variants = list(self._plan.cases), list(self._plan.variants)
        lines = [(f"{case.name}: {preview(case.inputs, 200)}", "") for case in cases[:MOST_PREVIEWED]]
        calls = len(cases) * len(variants) * (self.settings.repeat or 1)
        lines += [("", ""), (f"Task calls: {calls:,} ({', '.join(variants)}, on {len(cases):,} cases)", "bold")]
        show([*lines, ("Nothing was called. What a task sends, and so its cost, is known only by running it.", "dim")])
        return 0
