"""Which tests did badly in an earlier run, for `--filter-failing` and its kin."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from typed_evals.core.encoding import canonical
from typed_evals.files.source import reading
from typed_evals.promptfoo.cases.drafts import Draft
from typed_evals.promptfoo.project import is_file_reference
from typed_evals.promptfoo.settings import Settings
from typed_evals.report import as_report

_ERROR = 2


class _Row(msgspec.Struct, rename="camel"):
    success: bool
    failure_reason: int = 0
    name: str | None = None
    vars: dict[str, Any] = {}


class _Rows(msgspec.Struct):
    results: list[_Row]


class _ResultsFile(msgspec.Struct):
    results: _Rows


class EarlierResults:
    """A test is known by its name. A file that promptfoo wrote has no names, so there it is known by its variables."""

    def __init__(self, settings: Settings) -> None:
        self._names: set[str] = set()
        self._variables: dict[tuple[str, ...], set[bytes]] = {}
        for source, wanted in (
            (settings.filter_failing, ("failed", "error")),
            (settings.filter_failing_only, ("failed",)),
            (settings.filter_errors_only, ("error",)),
        ):
            for status, name, variables in _outcomes(source) if source else ():
                if status in wanted and name:
                    self._names.add(name.partition(" (repeat ")[0])
                elif status in wanted:
                    self._add(variables)

    def _add(self, variables: dict[str, Any]) -> None:
        """promptfoo records a variable from a file as its path, and adds some of its own."""
        keys = tuple(key for key, value in variables.items() if key[:1] != "_" and not is_file_reference(value))
        values = [each.removesuffix("\n") if isinstance(each, str) else each for each in map(variables.get, keys)]
        self._variables.setdefault(keys, set()).add(canonical(values))

    def holds(self, case: Draft) -> bool:
        own = case.spec.variables
        return case.name in self._names or any(
            canonical([own.get(key) for key in keys]) in values for keys, values in self._variables.items()
        )


def _outcomes(source: str) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
    if Path(source).is_file():
        try:
            with reading(source):
                rows = msgspec.json.decode(Path(source).read_bytes(), type=_ResultsFile).results.results
        except msgspec.DecodeError:
            pass  # It may be a saved report.
        else:
            statuses = (
                "passed" if row.success else "error" if row.failure_reason == _ERROR else "failed" for row in rows
            )
            return ((status, row.name, row.vars) for status, row in zip(statuses, rows, strict=True))
    return (("error" if each.status == "not_run" else each.status, each.name, {}) for each in as_report(source).cases)
