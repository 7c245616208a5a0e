"""A test as it is run: merged with `defaultTest` and its scenario, with its list variables expanded."""

from collections.abc import Container
from typing import Any

from msgspec import Struct

from typed_evals.promptfoo.location import Where

Located = tuple[Any, Where]
"""A piece of a config, and where it was written."""


class TestSpec(Struct, gc=False):
    __test__ = False

    where: Where
    variables: dict[str, Any] = {}
    """With data files loaded, and references to other variables filled in."""
    assertions: tuple[Located, ...] = ()
    """Those of `defaultTest` first. Tests that share an assertion hold the same object."""
    description: str | None = None
    threshold: float | None = None
    scoring_function: Located | None = None
    options: dict[str, Any] = {}
    """Among them `provider` (the grader, or `--grader`) and `rubricPrompt`."""
    metadata: dict[str, Any] = {}
    provider: Located | None = None
    provider_output: Any = None
    only_providers: tuple[str, ...] | None = None
    only_prompts: tuple[str, ...] | None = None
    stray: dict[str, Any] | None = None
    """Keys that mean nothing here, but that a script may read from `context.test`."""
    late_variables: frozenset[str] | None = frozenset()
    """Names that get their value only when the test runs. `None` when a script may add any name."""
    scripted: tuple[str, ...] = ()
    """The variables that a function works out, each time that the test is run."""
    repeat: int = 0
    """Which copy this is, of a test that sets its own `repeat`."""

    @property
    def known_names(self) -> Container[str] | None:
        """What `Template.require` takes."""
        if self.late_variables is None:
            return None
        return self.late_variables.union(self.variables) if self.late_variables else self.variables

    def as_data(self) -> dict[str, Any]:
        """In promptfoo's spelling, for scripts and the results file."""
        data: dict[str, Any] = {
            "vars": self.variables,
            "assert": [assertion for assertion, _ in self.assertions],
            "options": self.options,
            "metadata": self.metadata,
        }
        if self.description is not None:
            data["description"] = self.description
        if self.threshold is not None:
            data["threshold"] = self.threshold
        return self.stray | data if self.stray else data
