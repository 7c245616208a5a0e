"""`eval` on a promptfoo config."""

import argparse
from typing import Any

from typed_evals.cli.jobs import MOST_PREVIEWED, Job, sources_of
from typed_evals.core.errors import SetupError
from typed_evals.core.values import preview
from typed_evals.gate import INCOMPLETE
from typed_evals.options import RunOptions
from typed_evals.promptfoo.settings import Settings
from typed_evals.promptfoo.suite import Suite
from typed_evals.render.terminal import Line, show
from typed_evals.report import EvaluationReport


class ConfigJob(Job):
    def __init__(self, arguments: argparse.Namespace, flags: Settings) -> None:
        if arguments.parse or arguments.evaluator or arguments.stream:
            raise SetupError("--parse, --evaluator and --stream are for a dataset. Name its --task as well.")
        self._suite = suite = Suite(sources_of(arguments), flags)
        self.settings, self.env, self.files = suite.settings, suite.config.project.env, suite.config.project.files
        self.shows_grid = suite.settings.table is not False

    def evaluate(self, options: RunOptions) -> EvaluationReport:
        return self._suite.evaluate_sync(**options)

    def write(self, report: EvaluationReport, path: str) -> None:
        self._suite.write_results(report, path)

    def dry_run(self) -> int:
        from typed_evals.promptfoo.preview import preview_of

        self._suite.announce()
        found = preview_of(self._suite, MOST_PREVIEWED)
        lines: list[Line] = []
        for case, column, prompt in found.prompts:
            said = [f"{each['role']}: {_text(each.get('content'))}" for each in prompt.messages or ()] or [prompt.text]
            lines += [
                (f"{case} [{column}]", "bold"),
                *(("  " + text.replace("\n", "\n  "), "") for text in said),
                ("", ""),
            ]
        if more := found.rendered - len(found.prompts):
            lines.append((f"Prompts not shown: {more:,}. Use the filters to see them.", "dim"))
        lines += [
            (f"ERROR {case} [{column}]: {message}", "yellow") for case, column, message in found.errors[:MOST_PREVIEWED]
        ]
        lines.append((f"Provider calls: {found.providers}", "bold"))
        if found.judges.calls:
            lines.append((f"Judge calls, at least: {found.judges}", "bold"))
        show(
            [*lines, ("Nothing was called. The cost assumes no cache hits, and replies as long as their limit.", "dim")]
        )
        return INCOMPLETE if found.errors else 0


def _text(content: Any) -> str:
    return content if isinstance(content, str) else preview(content, 2000)
