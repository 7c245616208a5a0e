"""The exceptions of the library.

TypedEvalsError
├── SetupError          nothing could start; the command line exits 1
│   ├── DatasetError    a dataset, report or config holds something wrong
│   └── StoreError      the run store cannot be used
├── ProviderError       the provider failed, so nothing is known about the answer
├── FormatError         a parser refused an output: a wrong answer
├── EvaluatorError      a check could not tell
└── RunStopped          a call was not made: budget, dead key or Ctrl-C
"""

import difflib
from collections.abc import Iterable, Sequence

from typed_evals.core.records import Mismatch


class TypedEvalsError(Exception):
    """The base of every error that this library raises on purpose."""


class SetupError(TypedEvalsError, ValueError):
    """Something must be mended before any call is made. The message says what and how."""


class DatasetError(SetupError):
    """A dataset, report or config holds something wrong."""


class StoreError(SetupError):
    """The run store cannot be opened, read or written."""


class ProviderError(TypedEvalsError):
    """The provider failed. Raise it in a task to keep an outage apart from a wrong answer."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class FormatError(TypedEvalsError, ValueError):
    """An output does not have the required form."""

    def __init__(self, message: str, mismatches: Sequence[Mismatch] = ()) -> None:
        super().__init__(message)
        self.mismatches = tuple(mismatches)


class EvaluatorError(TypedEvalsError):
    """A check could not tell. `raw` keeps what it could not read, such as a judge's reply."""

    def __init__(self, message: str, *, raw: str | None = None) -> None:
        super().__init__(message)
        self.raw = raw


class RunStopped(TypedEvalsError):
    """A call was refused because the run is stopping. The case becomes `not_run`."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, with a leading space; empty if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def refuse_unknown(given: Iterable[str], known: type) -> None:
    """For keyword arguments that a `TypedDict` describes."""
    for name in given:
        if name not in known.__annotations__:
            raise TypeError(f"There is no option {name!r}.{did_you_mean(name, known.__annotations__)}")
