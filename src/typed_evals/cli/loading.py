"""Finds the user's tasks, evaluators and datasets by the names given on the command line."""

import functools
import importlib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from typed_evals.core.errors import SetupError, TypedEvalsError, did_you_mean
from typed_evals.core.faults import describe_error
from typed_evals.dataset import Dataset


def load_object(reference: str) -> Any:
    """`package.module:name`, found from the working folder, or `path/file.py:name`."""
    place, _, name = reference.rpartition(":")
    if not (place and name):
        raise SetupError(f"{reference!r} must be written as module:name or file.py:name.")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise SetupError(f"There is no file {place}.")
    for folder in (Path.cwd(), *[Path(place).absolute().parent] * is_file):
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    module = _import(Path(place).stem if is_file else place)
    if is_file and not Path(place).samefile(getattr(module, "__file__", None) or "."):
        raise SetupError(f"{place} has the name of a module that is already in use. Rename the file.")
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise SetupError(f"{place} has no {name!r}.{did_you_mean(name, dir(module))}") from None


def _import(name: str) -> Any:
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except TypedEvalsError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise SetupError(f"There is no module {name!r} in this folder or among the installed ones.") from None
        raise SetupError(f"{name} could not be imported.\n{describe_error(error, 'task').traceback}") from error


def load_tasks(references: Sequence[str]) -> dict[str, Any]:
    """Each is a task, `NAME=` before one, or a mapping of names to tasks."""
    tasks: dict[str, Any] = {}
    for reference in references:
        name, _, target = reference.rpartition("=")
        found = load_object(target)
        named = found if isinstance(found, Mapping) else {name or target.rpartition(":")[2]: found}
        for twice in tasks.keys() & named.keys():
            raise SetupError(f"Two tasks are called {twice!r}. Name them, as in --task old={target}.")
        tasks |= named
    return tasks


def load_dataset(source: str, evaluators: Sequence[str], *, stream: bool) -> Dataset:
    """A file, or a `Dataset` in the user's code, which is how it gets its types."""
    if Path(source).exists() or not source.rpartition(":")[2].isidentifier() or ":" not in source:
        from typed_evals.evaluators.analyses import ReportEvaluator

        custom = list(map(load_object, evaluators))
        of_reports = [each for each in custom if isinstance(each, type) and issubclass(each, ReportEvaluator)]
        of_cases = [each for each in custom if each not in of_reports]
        return Dataset.from_file(
            source, stream=stream, custom_evaluator_types=of_cases, custom_report_evaluator_types=of_reports
        )
    dataset = load_object(source)
    if not isinstance(dataset, Dataset):
        raise SetupError(f"{source} is not a Dataset, but {type(dataset).__name__}.")
    return dataset
