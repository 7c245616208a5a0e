"""The environment variables of a project: the process's, then its env files', then the config's own."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typed_evals.core.secrets import register_secret
from typed_evals.files.source import StrPath, file_text
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.templating import to_js_text
from typed_evals.promptfoo.validation import expect

_SECRET_ENDINGS = ("_API_KEY", "_TOKEN")


def read_env_files(given: Sequence[str], folder: Path = Path()) -> dict[str, str]:
    """Files that are named override the process's variables. With none, `.env` here adds those that it lacks."""
    if paths := [folder / name.strip() for each in given for name in each.split(",") if name.strip()]:
        return {name: value for path in paths for name, value in _read(path).items()}
    found = _read(".env") if Path(".env").is_file() else {}
    return {name: value for name, value in found.items() if name not in os.environ}


def _read(path: StrPath) -> dict[str, str]:
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(file_text(path)), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def read_env(project: Project, variables: Any, where: Where) -> dict[str, str]:
    """An `env` mapping. A value that names a variable which is not set is left out."""
    filled = project.templates.fill_env(expect(variables, dict, where, "a mapping of names to values") or {})
    return {
        name: to_js_text(value)
        for name, value in filled.items()
        if value is not None and not project.templates.unset_env(value) and value != f"${{{name}}}"
    }


def register_secrets(env: Mapping[str, str]) -> None:
    for name, value in env.items():
        if name.upper().endswith(_SECRET_ENDINGS):
            register_secret(value)


@contextmanager
def exported(env: Mapping[str, str]) -> Iterator[None]:
    """Set the variables for a while, since the project's Python runs in this process and reads them there."""
    changed = {name: value for name, value in env.items() if os.environ.get(name) != value}
    before = {name: os.environ.get(name) for name in changed}
    register_secrets(changed)
    os.environ.update(changed)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
