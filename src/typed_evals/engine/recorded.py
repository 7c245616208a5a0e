"""A plan that grades outputs which exist already, and calls no task."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from typed_evals.core.declared import DeclaredType
from typed_evals.core.records import CaseResult
from typed_evals.core.strict_json import strict_json
from typed_evals.engine.cells import NOT_GRADED
from typed_evals.engine.plan import AnyCase, Plan


@dataclasses.dataclass(frozen=True)
class TextAsJson:
    """The default parser of recorded outputs: text is read as strict JSON where the output type is not text."""

    output_type: DeclaredType
    inline = True

    def __call__(self, output: Any) -> Any:
        if type(output) is not str or self.output_type.admits(output):
            return output
        return strict_json(self.output_type.annotation)(output)

    def __fingerprint__(self) -> None:
        """The output type is part of a run's identity already."""


def recorded_output(inputs: Any) -> NoReturn:
    raise LookupError("This run grades recorded outputs, and has no task to call.")


def to_grade(output: Any, repeat: int = 0) -> CaseResult:
    """An attempt with nothing known of it but its output. Its cell fills in the case."""
    return CaseResult("", "", repeat, "not_run", output=output, stop_reason=NOT_GRADED)


def recorded_plan(
    plan: Plan, variants: Iterable[str], recorded: Callable[[AnyCase, str, int], CaseResult | None], **changes: Any
) -> Plan:
    parse = plan.parse or (None if plan.output_type.is_any else TextAsJson(plan.output_type))
    tasks = dict.fromkeys(variants, recorded_output)
    return dataclasses.replace(plan, variants=tasks, recorded=recorded, parse=parse, **changes)
