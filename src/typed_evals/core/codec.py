"""Records as scrubbed JSON, for report files and the run store."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from typed_evals.core.encoding import canonical, decode, encode, is_plain
from typed_evals.core.fingerprint import content_fingerprint
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check, Mismatch, ModelCall, RunInfo
from typed_evals.core.restoring import INEXACT, shape_of
from typed_evals.core.secrets import known_secrets, scrub_data
from typed_evals.core.values import encodable

Convert = Callable[[Any], Any]
T = TypeVar("T")

_to_json = msgspec.json.Encoder().encode
_SAME_IN_JSON = frozenset({bool, type(None), type(MISSING)})
_AS_RETURNED = (("output", "output_shape"),)
_AS_PARSED = (("raw_output", "output_shape"), ("output", "parsed_shape"))
_LONG_TEXT = 200


def _each(convert: Convert, values: dict[str, Any]) -> dict[str, Any]:
    return {str(key): convert(value) for key, value in values.items()}


def _given(convert: Convert, value: Any) -> Any:
    return value if value is MISSING else convert(value)


def _map_calls(convert: Convert, calls: Iterable[ModelCall]) -> tuple[ModelCall, ...]:
    return tuple(
        replace(call, tool_calls=tuple(replace(tool, arguments=convert(tool.arguments)) for tool in call.tool_calls))
        if call.tool_calls
        else call
        for call in calls
    )


def _map_checks(convert: Convert, checks: Sequence[Check]) -> tuple[Check, ...]:
    return tuple([_map_check(convert, check) for check in checks])


def _map_check(convert: Convert, check: Check) -> Check:
    if not (check.mismatches or check.details or check.children or check.calls):
        return check
    return replace(
        check,
        mismatches=tuple(
            replace(each, expected=_given(convert, each.expected), actual=_given(convert, each.actual))
            for each in check.mismatches
        ),
        details=_each(convert, check.details),
        children=_map_checks(convert, check.children),
        calls=_map_calls(convert, check.calls),
    )


def _is_plain(result: CaseResult) -> bool:
    """Whether the record is JSON as it stands. Most are, and copying them would double the cost of a quick run."""
    values = [result.inputs, result.output, result.expected_output, result.metadata, result.raw_output, result.prompt]
    if result.attributes or result.metrics or result.spans or result.calls:
        values += (result.attributes, result.metrics, *(result.spans or ()))
        values += [tool.arguments for call in result.calls for tool in call.tool_calls]
    for check in result.checks:
        if check.mismatches or check.details or check.children or check.calls:
            _add_values(check, values)
    doubtful = []
    for value in values:
        if not (type(value) in _SAME_IN_JSON or (type(value) is str and value.isascii())):
            doubtful.append(value)
    return not doubtful or is_plain(doubtful)


def _add_values(check: Check, values: list[Any]) -> None:
    values.append(check.details)
    for mismatch in check.mismatches:
        values += (mismatch.expected, mismatch.actual)
    for call in check.calls:
        values += [tool.arguments for tool in call.tool_calls]
    for child in check.children:
        _add_values(child, values)


def _map_result(convert: Convert, result: CaseResult, **changes: Any) -> CaseResult:
    """The record with `convert` applied to each field that can hold any value, but for those in `changes`."""
    for name in ("inputs", "output", "expected_output", "metadata", "raw_output", "prompt"):
        if name not in changes and (value := getattr(result, name)) is not MISSING and value is not None:
            changes[name] = convert(value)
    if result.attributes:
        changes["attributes"] = _each(convert, result.attributes)
    if result.spans:
        changes["spans"] = tuple(_each(convert, span) for span in result.spans)
    if result.calls:
        changes["calls"] = _map_calls(convert, result.calls)
    return replace(result, checks=_map_checks(convert, result.checks), **changes)


def _inputs_digest(inputs: Any, encoded: Any) -> str | None:
    """The `repr` of an object may leave out an edit, or hold an address that is new in each process."""
    if encoded is inputs or shape_of(inputs) != INEXACT:
        return None
    return content_fingerprint(inputs) or INEXACT


def _pack(result: CaseResult) -> CaseResult:
    changes: dict[str, Any] = {}
    for field, noted_in in _AS_RETURNED if result.raw_output is MISSING else _AS_PARSED:
        if (value := getattr(result, field)) is not MISSING:
            changes[field] = encode(value)
            changes[noted_in] = getattr(result, noted_in) or shape_of(value)
    changes["inputs"] = encode(result.inputs)
    changes["inputs_digest"] = result.inputs_digest or _inputs_digest(result.inputs, changes["inputs"])
    if result.metrics:
        changes["metrics"] = {str(key): float(value) for key, value in result.metrics.items() if math.isfinite(value)}
    return _map_result(encode, result, **changes)


def _map_mismatches(change: Callable[[Mismatch], Mismatch], checks: Sequence[Check]) -> tuple[Check, ...]:
    return tuple(
        replace(
            check, mismatches=tuple(map(change, check.mismatches)), children=_map_mismatches(change, check.children)
        )
        for check in checks
    )


def _sides(result: CaseResult) -> dict[str, Any]:
    return {"expected": result.expected_output, "actual": result.output}


def _elide(result: CaseResult) -> CaseResult:
    """A wrong text is its own mismatch, so it would be written again for each check that it failed."""
    texts = {side: value for side, value in _sides(result).items() if type(value) is str and len(value) > _LONG_TEXT}
    if not texts:
        return result

    def elide(mismatch: Mismatch) -> Mismatch:
        sides = [side for side, text in texts.items() if type(own := getattr(mismatch, side)) is str and own == text]
        return replace(mismatch, elided=tuple(sides), **dict.fromkeys(sides, MISSING))

    return replace(result, checks=_map_mismatches(elide, result.checks))


def _fill_in(result: CaseResult) -> CaseResult:
    def fill_in(mismatch: Mismatch) -> Mismatch:
        return replace(mismatch, elided=(), **{side: _sides(result)[side] for side in mismatch.elided})

    return replace(result, checks=_map_mismatches(fill_in, result.checks))


def _with_encodable_text(data: Any) -> Any:
    if isinstance(data, dict):
        return {encodable(key): _with_encodable_text(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_with_encodable_text(item) for item in data]
    return encodable(data) if isinstance(data, str) else data


class RecordWriter:
    """Encodes records with no secret in them. It reads the environment once, so make one for each batch."""

    def __init__(self) -> None:
        self._secrets = known_secrets()
        self._needles = [_to_json(encodable(secret))[1:-1] for secret in self._secrets]

    def result(self, result: CaseResult) -> bytes:
        return self.spelt_out(_elide(result) if result.status == "failed" else result)

    def spelt_out(self, result: CaseResult) -> bytes:
        """For other programs to read: each mismatch holds its own values."""
        return self.json(result if _is_plain(result) else _pack(result))

    def checks(self, checks: Sequence[Check]) -> bytes:
        return self.json(_map_checks(encode, checks))

    def info(self, info: RunInfo) -> bytes:
        return self.json(_map_info(encode, info))

    def cell(self, result: CaseResult) -> bytes:
        """A key for the result's case, variant and repeat, equal for a live result and its stored copy."""
        return self.json([result.name, result.variant, result.repeat])

    def has_inputs(self, stored: CaseResult, inputs: Any) -> bool:
        """Whether a result, live or stored, was made from these inputs."""
        if stored.inputs is inputs:
            return True
        then = stored.inputs_digest or _inputs_digest(stored.inputs, None)
        if then is None:
            return self.is_same(stored.inputs, inputs)
        return then != INEXACT and then == _inputs_digest(inputs, None)

    def is_same(self, stored: Any, live: Any) -> bool:
        """Whether a value is what was stored, but for the secrets that were scrubbed from it."""
        before = canonical(stored)
        return before == canonical(live) or before == canonical(decode(scrub_data(encode(live), self._secrets)))

    def json(self, record: Any) -> bytes:
        """Any records or JSON data."""
        try:
            written = _to_json(record)
        except UnicodeEncodeError:
            written = _to_json(_with_encodable_text(msgspec.to_builtins(record)))
        for needle in self._needles:
            if needle in written:
                return _to_json(scrub_data(msgspec.json.decode(written), self._secrets))
        return written


def _map_info(convert: Convert, info: RunInfo) -> RunInfo:
    return replace(
        info,
        metadata=_each(convert, info.metadata),
        decision=info.decision and _each(convert, info.decision),
        analyses=tuple(replace(each, data=_each(convert, each.data)) for each in info.analyses),
    )


def read_result(written: bytes | msgspec.Raw) -> CaseResult:
    result = msgspec.json.decode(written, type=CaseResult)
    if b'"$type"' in (written := bytes(written)):
        result = _map_result(decode, result)
    return _fill_in(result) if result.status == "failed" and b'"elided"' in written else result


def read_checks(written: str | bytes) -> tuple[Check, ...]:
    return _map_checks(decode, msgspec.json.decode(written, type=list[Check]))


def read_info(written: str | bytes | msgspec.Raw) -> RunInfo:
    return _map_info(decode, msgspec.json.decode(written, type=RunInfo))
