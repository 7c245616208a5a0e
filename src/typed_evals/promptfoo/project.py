"""What every part of one config shares: its folder, environment, files, templates and warnings."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from typed_evals.core.errors import DatasetError
from typed_evals.files.documents import Document
from typed_evals.files.source import file_text, format_of
from typed_evals.promptfoo.exchange import Provider
from typed_evals.promptfoo.location import Where, shown_path
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import Template, TemplateError, Templates

if TYPE_CHECKING:
    from typed_evals.promptfoo.providers.entries import ProviderEntry

T = TypeVar("T")

FILE = "file://"
DATA_SUFFIXES = (".json", ".yaml", ".yml")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_WILDCARD = re.compile(rf"[*?\[]|{_BRACES.pattern}")
_SCRIPT = re.compile(r"(.+\.(?:py|[cm]?[jt]s|rb))(?::([\w.$:]+))?", re.IGNORECASE | re.DOTALL)


def is_file_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def split_script(reference: str) -> tuple[str, str | None] | None:
    """The file and function of `file://checks.py:name`; `None` if it is no Python, JavaScript or Ruby file."""
    found = _SCRIPT.fullmatch(reference.removeprefix(FILE))
    return (found[1], found[2]) if found else None


def is_javascript(reference: str) -> bool:
    return (split_script(reference) or ("",))[0].lower().endswith(("js", "ts"))


@dataclass(eq=False)
class Project:
    folder: Path
    env: dict[str, str] = field(default_factory=dict)
    """The process's environment, then `--env-file`, then the config's `env`."""
    runs_code: bool = True
    """False under `validate`: nothing of the user's may be imported or run."""
    safe_mode: bool = False
    """True if JavaScript that is written inline must be refused."""
    timeout: float = 600
    """Seconds for one call of a provider."""
    entries: list[ProviderEntry] = field(default_factory=list)
    """The providers under test, before any filter."""
    providers: dict[str, Provider] = field(default_factory=dict)
    """By variant name. Filled before any assertion is compiled."""
    labels: dict[str, str] = field(default_factory=dict)
    """By variant name, the provider's label, else its id."""
    tests: dict[str, TestSpec] = field(default_factory=dict)
    """By case name. Filled before the run."""
    warnings: dict[str, str] = field(default_factory=dict)
    mistakes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Said before the first call and kept in the report, such as which judge was chosen."""
    unset_env: list[str] = field(default_factory=list)
    """Settings that name an environment variable which is not set. They stop a run, but not a preview."""
    config_files: list[Path] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)
    """Those that have been referred to."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.templates = Templates(self.env, self.folder)

    def __fingerprint__(self) -> None:
        """What was read from it is part of whatever read it."""

    def warn(self, where: Where, message: str) -> None:
        """Each message is given once, with the first place that drew it."""
        if message not in self.warnings:
            self.warnings[message] = f"{where}: {message}"

    def refuse(self, where: Where, message: str) -> None:
        """Note a mistake and read on, so that one message can name them all."""
        if message not in self.mistakes:
            self.mistakes[message] = f"{where}: {message}"

    def note_unset_env(self, filled: Any, where: Where) -> None:
        """Note each `{{ env.NAME }}` that is left in what was filled in."""
        self.unset_env += [
            f"{where}: {reference} names an environment variable that is not set. Set it, or add `| default(...)`."
            for reference in self.templates.unset_env(filled)
        ]

    def raise_mistakes(self) -> None:
        if self.mistakes:
            raise DatasetError("\n".join(self.mistakes.values()))

    def shared(self, key: Hashable, create: Callable[[], T]) -> T:
        """This project's one object for `key`, such as a script's worker."""
        if key not in self._shared:
            self._shared[key] = create()
        found: T = self._shared[key]
        return found

    def template(self, source: str, where: Where) -> Template:
        try:
            return self.templates.compile(source)
        except TemplateError as error:
            raise where.error(str(error)) from None

    def has_file(self, reference: str) -> bool:
        # Unlike `Path.is_file`, this does not raise for text that is too long to be a name.
        return os.path.isfile(self.folder / self.templates.fill_env(reference.removeprefix(FILE)))  # noqa: PTH113

    def path(self, reference: str, where: Where) -> Path:
        """The file that `file://name`, or a bare name, refers to. It must exist."""
        path = self.shared(("path", self.folder, reference), lambda: self._find(reference, where))
        self.files.add(path)
        return path

    def _find(self, reference: str, where: Where) -> Path:
        path: Path = self.folder / self.templates.fill_env(reference.removeprefix(FILE))
        if not self.has_file(reference):
            raise where.error(f"There is no file {shown_path(path)}. Paths start at the config's folder.")
        return path

    def matches(self, reference: str, where: Where) -> list[str]:
        """The reference itself or, for a glob, each file that it matches, in promptfoo's order: Z to A."""
        name = self.templates.fill_env(reference.removeprefix(FILE))
        file, function = split_script(name) or (name, None)
        if not _WILDCARD.search(file) or self.has_file(file):
            return [name]
        found = self.glob(file)
        if not found:
            raise where.error(f"The pattern {file!r} matches no file. Paths start at the config's folder.")
        return [f"{each}:{function}" if function else each for each in found]

    def glob(self, pattern: str) -> list[str]:
        import glob

        found = {
            Path(name).as_posix()
            for each in _alternatives(pattern)
            for name in glob.glob(each, root_dir=self.folder, recursive=True)  # noqa: PTH207  (patterns may be absolute)
            if (self.folder / name).is_file()
        }
        return sorted(found, reverse=True)

    def is_on(self, variable: str) -> bool:
        """Whether one of promptfoo's switches is set in the environment."""
        return self.env.get(variable, "").lower() in ("1", "true", "yes")

    def read_text(self, reference: str, where: Where) -> str:
        """Untrimmed."""
        path = self.path(reference, where)
        return self.shared(("text", path), lambda: file_text(shown_path(path)))

    def read_data(self, reference: str, where: Where) -> Any:
        """JSON and YAML parsed, and anything else as trimmed text. The value is shared: do not change it."""
        return self.shared(("data", self.path(reference, where)), lambda: self._read_data(reference, where))

    def _read_data(self, reference: str, where: Where) -> Any:
        path = self.path(reference, where)
        text = self.read_text(reference, where)
        if path.suffix.lower() not in DATA_SUFFIXES:
            return text.strip()
        return Document(text, format_of(path), shown_path(path)).data

    def with_files(self, value: Any, where: Where, *, if_present: bool = False) -> Any:
        """A copy with every `file://` at any depth loaded, except scripts.

        `if_present` is for the user's own data, where it may be a mere URL: one that names no file is kept.
        """
        if isinstance(value, dict):
            return {key: self.with_files(item, where / key, if_present=if_present) for key, item in value.items()}
        if isinstance(value, list):
            return [self.with_files(item, where / index, if_present=if_present) for index, item in enumerate(value)]
        if not is_file_reference(value) or split_script(value):
            return value
        if if_present and not self.has_file(value):
            self.warn(where, f"There is no file at {value}, so that stays as text.")
            return value
        return self.read_data(value, where)


def _alternatives(pattern: str) -> list[str]:
    """`*.{yaml,yml}` as two patterns."""
    found = _BRACES.search(pattern)
    if found is None:
        return [pattern]
    before, after = pattern[: found.start()], pattern[found.end() :]
    return [each for choice in found[1].split(",") for each in _alternatives(before + choice + after)]
