"""The seam through which a run is traced. The engine opens these blocks; `tracing` makes spans of them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from typed_evals.core.case import Case
from typed_evals.core.records import CaseResult, Check, ModelCall, RunInfo
from typed_evals.core.scope import Recorder


class Tracer(Protocol):
    """Blocks nest through context variables. An exception of the user's code passes through its block."""

    def run(
        self, info: RunInfo, n_cases: int | None
    ) -> AbstractContextManager[Callable[[RunInfo, Sequence[CaseResult]], None]]:
        """Around the whole run. What it yields is called with the outcome, before the block ends."""
        ...

    def case(
        self, case: Case[Any, Any, Any], variant: str, repeat: int
    ) -> AbstractContextManager[Callable[[CaseResult], None]]:
        """Around one attempt and its grading. What it yields is called with the result, if there is one."""
        ...

    def task(self, recorder: Recorder) -> AbstractContextManager[object]:
        """Around the task call. On leaving, it may set `recorder.spans`."""
        ...

    def model_call(
        self, operation: str, provider: str, model: str, messages: Any
    ) -> AbstractContextManager[Callable[[ModelCall, str], None]]:
        """Around one call of a model, with its retries. What it yields is called with the record and the reply."""
        ...

    def evaluator(self, name: str) -> AbstractContextManager[Callable[[Sequence[Check]], None]]:
        """Around one evaluator. What it yields is called with its checks."""
        ...
