"""What `eval` needs of the thing that it runs: a promptfoo config, or a dataset with its task."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path

from typed_evals.options import RunOptions
from typed_evals.promptfoo.settings import Settings
from typed_evals.report import EvaluationReport

MOST_PREVIEWED = 20


def sources_of(arguments: argparse.Namespace) -> list[str]:
    return [*filter(None, [arguments.file]), *arguments.config]


class Job(ABC):
    settings: Settings
    env: Mapping[str, str] = {}
    """Where promptfoo's own variables are looked up."""
    files: Collection[Path]
    shows_grid: bool

    @abstractmethod
    def evaluate(self, options: RunOptions) -> EvaluationReport: ...

    @abstractmethod
    def write(self, report: EvaluationReport, path: str) -> None: ...

    @abstractmethod
    def dry_run(self) -> int: ...
