"""What a composite evaluator may ask of the engine."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.records import Check


class Grader(Protocol):
    """A worker thread has no event loop, so a composite awaits nothing but these two methods."""

    async def grade(
        self, evaluators: Sequence[Evaluator[Any, Any, Any]], ctx: EvaluatorContext[Any, Any, Any]
    ) -> list[Check]:
        """The checks of these evaluators, in order. One that crashes or hangs gives a check with an error."""
        ...

    async def call(
        self,
        function: Callable[[Any], Any | Awaitable[Any]],
        argument: Any,
        habit: object = None,
        time_limit: float | None = None,
    ) -> Any:
        """Run other code of the user's, sync or async, under the evaluators' deadline. Its exception passes on.

        `habit` is a key for that code: once it has always been quick, it is spared the hop to a thread.
        """
        ...
