"""How a type of assertion says which evaluator it stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.values import preview
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import to_js_text

AnyEvaluator = Evaluator[Any, Any, Any]
Context = EvaluatorContext[Any, Any, Any]


class Assertion(Struct, gc=False):
    """One assertion of one test, as a builder sees it."""

    type: str
    """Without `not-`."""
    negated: bool
    value: Any
    """With files loaded, templates rendered and a script's result filled in. `None` when there is none."""
    threshold: float | None
    data: dict[str, Any]
    """As written: `provider`, `config`, `rubricPrompt`, `contextTransform` and so on. Shared, so do not change it."""
    where: Where
    test: TestSpec
    project: Project

    def text(self) -> str:
        """The value, which must be text that is not empty, or a number."""
        if type(self.value) not in (str, int, float) or self.value == "":
            raise self.needs("text")
        return self.value if type(self.value) is str else to_js_text(self.value)

    def needs(self, what: str) -> SetupError:
        got = "and has none" if self.value is None else f"not {preview(self.value)}"
        return SetupError(f"`{self.type}` needs {what} as its `value`, {got}.")

    def settings(self, *keys: str) -> dict[str, Any]:
        """The value as a mapping, without its nulls. A misspelt limit would be no limit, so other keys are refused."""
        if not isinstance(self.value, dict):
            raise self.needs(f"a mapping with keys among {', '.join(keys)}")
        for key in self.value:
            if key not in keys:
                raise SetupError(f"`{self.type}` has no setting {key!r}.{did_you_mean(str(key), keys)}")
        return {key: item for key, item in self.value.items() if item is not None}

    def threshold_or(self, default: float) -> float:
        return default if self.threshold is None else self.threshold


@dataclass(frozen=True)
class Kind:
    """A type of assertion. The compiler adds negation, weight, metric and transform to what `build` returns.

    `build` raises `SetupError` for a malformed assertion, and the compiler says where. When the value is known only at
    run time, `build` is called for each output, and its evaluator gets `prepare_run` then.
    """

    build: Callable[[Assertion], AnyEvaluator]
    reads_test: bool = False
    """True if `build` looks at `assertion.test`. Otherwise tests that share the assertion share its evaluator."""
    negates: bool = False
    """True if `build` deals with `assertion.negated` itself."""
    stand_in: Any = None
    """A valid value. With it, an assertion whose value comes at run time is still built and prepared before the run."""
    keeps_score: bool = False
    """True if `not-` turns the verdict round but leaves the score, as promptfoo does for this type."""
    runs_value: bool = False
    """True if the value is code: `build` gets a script's reference, and not what that script returns."""
