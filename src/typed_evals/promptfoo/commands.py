"""A program of the project's, run once for each call with its inputs as arguments, and never through a shell."""

import errno
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from typed_evals.core.errors import ProviderError
from typed_evals.core.values import clip
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project

_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"']+)""")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def split_command(line: str) -> list[str]:
    """Quotes group words. A backslash is an ordinary character, as Windows paths need."""
    return ["".join(parts) for parts in _WORD.findall(line)]


class Command:
    def __init__(self, project: Project, words: Sequence[str], where: Where, env: Mapping[str, str]) -> None:
        if not words:
            raise where.error("`exec:` needs a command.")
        self._project, self._words, self._where, self._env = project, list(words), where, env

    def __fingerprint__(self) -> Any:
        """Its words, and the contents of the project's files among them."""
        files = [self._project.folder / word for word in self._words if self._project.has_file(word)]
        return self._words, [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]

    def prepare(self) -> None:
        import shutil

        name, folder = self._words[0], self._project.folder
        found = shutil.which(folder / name) or (
            Path(name).name == name and shutil.which(name, path=self._env.get("PATH"))
        )
        if not found:
            problem = "is not executable" if (folder / name).is_file() else "was not found"
            raise self._where.error(f"The program {name!r} {problem}. Paths start at the config's folder.")
        self._program = os.fspath(found)

    def run(self, *arguments: str) -> tuple[str, str]:
        """What it wrote to its standard output and its standard error, trimmed."""
        import subprocess

        name, timeout = " ".join(self._words), self._project.timeout
        try:
            done = subprocess.run(
                [self._program, *self._words[1:], *arguments],
                cwd=self._project.folder,
                env={"PYTHONIOENCODING": "utf-8", **os.environ, **self._own_env()},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise ProviderError(f"`{name}` gave no answer within {timeout:g} s.") from None
        except (OSError, ValueError) as error:
            too_long = getattr(error, "errno", None) == errno.E2BIG
            advice = " The prompt is too long for an argument: use a `file://` script." if too_long else ""
            raise ProviderError(f"`{name}` could not be started: {error}.{advice}") from None
        out, err = (_COLOUR.sub("", each.decode("utf-8", "replace")).strip() for each in (done.stdout, done.stderr))
        if done.returncode or (err and not out):
            raise ProviderError(f"`{name}` ended with exit code {done.returncode}: {clip(err or out, 4000)}")
        return out, err

    def _own_env(self) -> dict[str, str]:
        """The project's variables are in the process's environment already, where a hook may have changed them."""
        return {name: value for name, value in self._env.items() if self._project.env.get(name) != value}
