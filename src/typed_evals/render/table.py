"""Results as a flat table, for spreadsheets and data frames."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check
from typed_evals.core.values import key_text, shallow
from typed_evals.render.wording import reason_of
from typed_evals.stats.scores import check_scores

MOST_SPREAD = 200
"""Past this many different names, metadata, checks or scores take one column of JSON and not one each."""

_VERDICTS = {"passed": True, "failed": False}
_GRAVITY = ("skipped", "unchecked", "passed", "not_run", "error", "failed")

RESULT_COLUMNS: dict[str, type] = {
    "name": str,
    "variant": str,
    "repeat": int,
    "status": str,
    "passed": bool,
    "kind": str,
    "score": float,
    "inputs": object,
    "output": object,
    "expected_output": object,
    "reason": str,
    "error_source": str,
    "duration": float,
    "input_tokens": int,
    "output_tokens": int,
    "cost": float,
    "judge_cost": float,
}
CHECK_COLUMNS: dict[str, type] = {
    "name": str,
    "variant": str,
    "repeat": int,
    "check": str,
    "status": str,
    "passed": bool,
    "kind": str,
    "score": float,
    "label": str,
    "weight": float,
    "reason": str,
}


def metadata_fields(metadata: Any) -> dict[str, Any]:
    """Metadata that has no fields of its own is one field, called `value`."""
    if metadata is None:
        return {}
    opened = shallow(metadata)
    return {key_text(key): value for key, value in opened.items()} if type(opened) is dict else {"value": opened}


def check_statuses(result: CaseResult) -> dict[str, str]:
    """By name, or `group/name`. Where several checks share one, the gravest status among them."""
    statuses: dict[str, str] = {}
    for path, check in _with_paths(result.checks):
        known = statuses.get(path)
        statuses[path] = check.status if known is None else max(known, check.status, key=_GRAVITY.index)
    return statuses


def _spread(result: CaseResult) -> tuple[dict[str, Any], ...]:
    return metadata_fields(result.metadata), check_statuses(result), check_scores(result), result.metrics


_SPREAD_GROUPS: dict[str, type] = {"metadata": object, "checks": str, "scores": float, "metrics": float}


class ResultTable:
    """One row for each result. A column of type `object` holds users' values, and `MISSING` where there is none."""

    def __init__(self, cases: Sequence[CaseResult]) -> None:
        self._cases = cases
        names: list[dict[str, Any]] = [{} for _ in _SPREAD_GROUPS]
        for result in cases:
            for found, values in zip(names, _spread(result), strict=True):
                if len(found) <= MOST_SPREAD:
                    found.update(values)
        self._names = [list(found) if len(found) <= MOST_SPREAD else None for found in names]
        self.columns = dict(RESULT_COLUMNS)
        for (group, kind), keys in zip(_SPREAD_GROUPS.items(), self._names, strict=True):
            self.columns |= {group: object} if keys is None else {f"{group}.{key}": kind for key in keys}

    def __iter__(self) -> Iterator[list[Any]]:
        absent = [MISSING if kind is object else None for kind in _SPREAD_GROUPS.values()]
        for result in self._cases:
            usage = result.usage
            row = [
                result.name,
                result.variant,
                result.repeat,
                result.status,
                _VERDICTS.get(result.status),
                result.kind,
                result.score,
                result.inputs,
                result.output,
                result.expected_output,
                reason_of(result) or None,
                result.error.source if result.error else None,
                result.duration,
                usage.input_tokens,
                usage.output_tokens,
                usage.cost,
                result.judge_usage.cost,
            ]
            for keys, values, default in zip(self._names, _spread(result), absent, strict=True):
                row += [values] if keys is None else [values.get(key, default) for key in keys]
            yield row


class CheckTable:
    """One row for each check of each result. A check inside a group is named `group/check`."""

    def __init__(self, cases: Sequence[CaseResult]) -> None:
        self._cases = cases
        self.columns = CHECK_COLUMNS

    def __iter__(self) -> Iterator[list[Any]]:
        for result in self._cases:
            for path, check in _with_paths(result.checks):
                verdict = (check.status, _VERDICTS.get(check.status), check.kind, check.score, check.label)
                reason = check.reason or (check.error.message if check.error else None)
                yield [result.name, result.variant, result.repeat, path, *verdict, check.weight, reason]


def _with_paths(checks: Iterable[Check], prefix: str = "") -> Iterator[tuple[str, Check]]:
    for check in checks:
        yield prefix + check.name, check
        if check.children:
            yield from _with_paths(check.children, f"{prefix}{check.name}/")
