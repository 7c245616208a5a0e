"""What every part of one config shares: its folder, environment, files, templates and warnings."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from typed_evals.promptfoo.exchange import Provider
from typed_evals.promptfoo.location import Where, shown_path
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import Template, TemplateError, Templates

T = TypeVar("T")

FILE = "file://"
_SCRIPT = re.compile(r"(.+\.(?:py|[cm]?[jt]s|rb))(?::([\w.$:]+))?", re.IGNORECASE | re.DOTALL)


def is_file_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def split_script(reference: str) -> tuple[str, str | None] | None:
    """The file and function of `file://checks.py:name`; `None` if it is no Python, JavaScript or Ruby file."""
    found = _SCRIPT.fullmatch(reference.removeprefix(FILE))
    return (found[1], found[2]) if found else None


@dataclass(eq=False)
class Project:
    folder: Path
    env: dict[str, str] = field(default_factory=dict)
    """The process's environment, then `--env-file`, then the config's `env`."""
    runs_code: bool = True
    """False under `validate`: nothing of the user's may be imported or run."""
    providers: dict[str, Provider] = field(default_factory=dict)
    """By variant name. Filled before any assertion is compiled."""
    labels: dict[str, str] = field(default_factory=dict)
    """By variant name, the provider's label, else its id."""
    tests: dict[str, TestSpec] = field(default_factory=dict)
    """By case name. Filled before the run."""
    warnings: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Said before the first call and kept in the report, such as which judge was chosen."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.templates = Templates(self.env, self.folder)

    def __fingerprint__(self) -> None:
        """What was read from it is part of whatever read it."""

    def warn(self, where: Where, message: str) -> None:
        """Each message is given once, with the first place that drew it."""
        if message not in self.warnings:
            self.warnings[message] = f"{where}: {message}"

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

    def path(self, reference: str, where: Where) -> Path:
        """The file that `file://name`, or a bare name, refers to. It must exist."""
        path = self.folder / self.templates.fill_env(reference.removeprefix(FILE))
        if not path.is_file():
            raise where.error(f"There is no file {shown_path(path)}. Paths start at the config's folder.")
        return path

    def read_text(self, reference: str, where: Where) -> str:
        """Untrimmed."""
        return self.shared(("text", reference), lambda: _read_text(self.path(reference, where), where))

    def read_data(self, reference: str, where: Where) -> Any:
        """JSON and YAML parsed, and anything else as trimmed text. The value is shared: do not change it."""
        return self.shared(("data", reference), lambda: self._read_data(reference, where))

    def _read_data(self, reference: str, where: Where) -> Any:
        path = self.path(reference, where)
        if path.suffix.lower() not in (".json", ".yaml", ".yml"):
            return self.read_text(reference, where).strip()
        from typed_evals.files.yaml_reader import read_yaml

        return read_yaml(path)

    def with_files(self, value: Any, where: Where) -> Any:
        """A copy with every `file://` at any depth loaded, except scripts."""
        if isinstance(value, dict):
            return {key: self.with_files(item, where / key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.with_files(item, where / index) for index, item in enumerate(value)]
        return self.read_data(value, where) if is_file_reference(value) and not split_script(value) else value


def _read_text(path: Path, where: Where) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise where.error(f"{shown_path(path)} cannot be read as UTF-8 text: {error}") from None
