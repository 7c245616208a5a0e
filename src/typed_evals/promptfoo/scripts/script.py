"""A function of the user's, in any language, that takes and returns JSON data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from typed_evals.core.errors import TypedEvalsError

Language = Literal["python", "javascript", "ruby"]


class ScriptError(TypedEvalsError):
    """A script threw, hung or took its interpreter down. Python in this process raises its own exceptions instead."""


@dataclass(frozen=True)
class Source:
    """Which function: one in a file, or a body that was written in the config."""

    language: Language
    path: Path | None = None
    function: str | None = None
    body: str | None = None
    parameters: tuple[str, ...] = ()
    method: str | None = None
    construct: Sequence[Any] = ()

    def with_method(self, method: str, construct: Sequence[Any]) -> Self:
        return replace(self, method=method, construct=construct)


class Script(ABC):
    """Making one runs nothing. Any thread may call it."""

    @abstractmethod
    def prepare(self) -> None:
        """Load it now, so that a syntax error or a missing function is a `SetupError` before any paid call."""

    @abstractmethod
    def __call__(self, *arguments: Any) -> Any:
        """Blocks. An async Python function in this process gives an awaitable, which the engine knows how to await."""

    @abstractmethod
    def call_sync(self, *arguments: Any) -> Any:
        """Never gives an awaitable. Not for the event loop's thread."""

    @abstractmethod
    def call_changing(self, *arguments: Any) -> tuple[Any, list[Any]]:
        """As `call_sync`, with the arguments as the function left them."""
