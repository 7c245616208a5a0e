"""Set-up and tear-down around each case."""

from typing import Any, Generic

from typed_evals.core.case import Case
from typed_evals.core.context import EvaluatorContext
from typed_evals.core.evaluator import InputsT, MetadataT, OutputT
from typed_evals.core.records import CaseResult


class CaseLifecycle(Generic[InputsT, OutputT, MetadataT]):
    """Pass a subclass as `lifecycle=`. One is made for each attempt, so it may keep state."""

    def __init__(self, case: Case[InputsT, OutputT, MetadataT]) -> None:
        self.case = case

    async def setup(self) -> None:
        """Before the task. If it raises, the case is a task error."""

    async def prepare_context(
        self, ctx: EvaluatorContext[InputsT, OutputT, MetadataT]
    ) -> EvaluatorContext[Any, Any, Any]:
        """Before the evaluators, which see the context that it returns."""
        return ctx

    async def teardown(self, result: CaseResult | None) -> None:
        """Last, whatever the outcome, also after a failed set-up. If it raises, the case is a task error."""
