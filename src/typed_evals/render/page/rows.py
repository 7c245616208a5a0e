"""The little that the grid needs of each result, to show, filter and sort it."""

from typing import Any

from msgspec import Struct

from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult
from typed_evals.render.table import check_statuses, metadata_fields
from typed_evals.render.text import Cleaner
from typed_evals.render.wording import reason_of

_PREVIEW = 160
_LONGEST_LABEL = 80


class Row(Struct, array_like=True, gc=False):
    """Sent as an array, which `results.js` reads in this order."""

    id: int
    name: str
    variant: str
    repeat: int
    status: str
    kind: str | None
    score: float | None
    duration: float
    cost: float | None
    inputs: str
    output: str | None
    expected: str | None
    reason: str
    checks: dict[str, str]
    labels: dict[str, list[str]] | None


def row_of(result_id: int, result: CaseResult, clean: Cleaner) -> Row:
    plain = clean.plain
    return Row(
        result_id,
        plain(result.name),
        plain(result.variant),
        result.repeat,
        result.status,
        result.error.source if result.status == "error" and result.error else result.kind,
        result.score,
        round(result.duration, 6),
        result.usage.cost if result.calls else None,
        plain(result.inputs, _PREVIEW),
        None if result.output is MISSING else plain(result.output, _PREVIEW),
        None if result.expected_output is MISSING else plain(result.expected_output, _PREVIEW),
        "" if result.status == "passed" else plain(reason_of(result), _PREVIEW),
        check_statuses(result),
        None if result.metadata is None else _labels(result.metadata, clean),
    )


def _labels(metadata: Any, clean: Cleaner) -> dict[str, list[str]]:
    """A list, such as tags, gives a label for each item."""
    return {
        key: [
            clean.plain(item, _LONGEST_LABEL) for item in (value if isinstance(value, list | tuple | set) else [value])
        ]
        for key, value in metadata_fields(metadata).items()
    }
