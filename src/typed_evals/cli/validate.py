"""`typed-evals validate`: check a config or a dataset. None of its code is run, and nothing is called."""

import argparse
from pathlib import Path

from typed_evals.cli.eval_flags import add_sources
from typed_evals.cli.jobs import sources_of
from typed_evals.files.documents import Document
from typed_evals.files.source import file_text, format_of
from typed_evals.promptfoo.project import DATA_SUFFIXES, split_script
from typed_evals.promptfoo.settings import Settings
from typed_evals.promptfoo.suite import Suite
from typed_evals.render.terminal import show

_CONFIG_KEYS = frozenset({"prompts", "providers", "targets", "tests", "scenarios", "defaultTest", "redteam"})


def configure(parser: argparse.ArgumentParser) -> None:
    add_sources(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.file == "config" and not Path("config").exists():
        arguments.file = None  # promptfoo's `validate config`.
    sources = sources_of(arguments)
    if len(sources) == 1 and _is_dataset(sources[0]):
        summary = _check_dataset(sources[0])
    else:
        summary = _check_config(sources, arguments.env_path)
    show([(summary, "green")])
    return 0


def _is_dataset(source: str) -> bool:
    if not Path(source).is_file() or split_script(source):
        return False
    if not source.lower().endswith(DATA_SUFFIXES):
        return True
    data = Document(file_text(source), format_of(source), source).data
    return isinstance(data, list) or (isinstance(data, dict) and _CONFIG_KEYS.isdisjoint(data))


def _check_dataset(source: str) -> str:
    from typed_evals.dataset import Dataset

    return f"The dataset is valid. Cases: {len(Dataset.from_file(source).cases):,}."


def _check_config(sources: list[str], env_files: list[str] | None) -> str:
    suite = Suite(sources, Settings(env_path=env_files or []), runs_code=False)
    suite.announce()
    columns = suite.layout.columns
    prompts, providers = len({id(each.prompt) for each in columns}), len({id(each.entry) for each in columns})
    summary = f"The config is valid. Prompts: {prompts}, providers: {providers}, tests: {len(suite.layout.tests):,}."
    return summary + " Its test generators were not run." * suite.skipped_generators
