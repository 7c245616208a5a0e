"""A case and its controls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, get_args

from typed_evals.core.errors import DatasetError
from typed_evals.core.missing import MISSING, Missing
from typed_evals.core.records import FailureKind, InputsT_co, MetadataT_co, OutputT_co

if TYPE_CHECKING:
    from typed_evals.core.evaluator import EvaluatorLike


@dataclass(frozen=True, kw_only=True)
class Control:
    """An answer whose verdict is known, to test the evaluators with. `kind` also pins how it must fail."""

    output: Any
    passes: bool
    kind: FailureKind | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.passes, bool):
            raise DatasetError(f"A control's `passes` must be True or False, not {self.passes!r}.")
        if self.kind not in (None, *get_args(FailureKind)):
            raise DatasetError(f"A control's `kind` must be 'format', 'meaning' or 'unknown', not {self.kind!r}.")
        if self.passes and self.kind:
            raise DatasetError(f"A control that passes cannot have the failure kind {self.kind!r}. Remove `kind`.")


@dataclass(frozen=True, init=False)
class Case(Generic[InputsT_co, OutputT_co, MetadataT_co]):
    """One input, and what is known about its right answer.

    A `critical` case fails a baseline gate if it regressed, or if it fails and has no verdict in the baseline.
    """

    name: str | None
    inputs: InputsT_co
    expected_output: OutputT_co | Missing
    metadata: MetadataT_co | None = None
    evaluators: tuple[EvaluatorLike[Any, Any, Any], ...] = ()
    controls: tuple[Control, ...] = ()
    critical: bool = False

    def __init__(
        self,
        *,
        inputs: InputsT_co,
        name: str | None = None,
        expected_output: OutputT_co | Missing = MISSING,
        metadata: MetadataT_co | None = None,
        evaluators: Sequence[EvaluatorLike[InputsT_co, OutputT_co, MetadataT_co]] = (),
        controls: Sequence[Control] = (),
        critical: bool = False,
    ) -> None:
        # A frozen dataclass's own __init__ takes three times as long, and datasets hold a million of these.
        fields = self.__dict__
        fields["name"] = name
        fields["inputs"] = inputs
        fields["expected_output"] = expected_output
        if metadata is not None:
            fields["metadata"] = metadata
        if evaluators:
            fields["evaluators"] = tuple(evaluators)
        if controls:
            fields["controls"] = tuple(controls)
        if critical:
            fields["critical"] = True
