"""All that the page shows of one result.

A user's value is sent as text, or as `{"json": text}`. Parsed in a browser, `1.0` would become `1`, a long integer
would lose its last digits, and keys that are numbers would change places.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from typed_evals.core.equality import Comparer
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check, ErrorInfo, Mismatch, ModelCall, walk_checks
from typed_evals.core.values import shallow
from typed_evals.render.text import Cleaner


def detail_of(result: CaseResult, clean: Cleaner) -> dict[str, Any]:
    return _present(
        inputs=_value(result.inputs, clean),
        output=_value(result.output, clean),
        expected=_value(result.expected_output, clean),
        wanted=_value(_wanted_by_a_check(result), clean),
        raw=_value(result.raw_output, clean),
        metadata=None if result.metadata is None else _value(result.metadata, clean),
        prompt=None if result.prompt is None else _messages(result.prompt, clean),
        differences=[_mismatch(each, clean) for each in _differences(result)],
        checks=[_check(check, clean) for check in result.checks],
        error=_error(result.error, clean),
        stopReason=result.stop_reason and clean.plain(result.stop_reason),
        critical=result.critical or None,
        calls=[_call(call, clean) for call in result.calls],
        metrics=_fields(result.metrics, clean),
        attributes=_fields(result.attributes, clean),
        spans=[[clean.plain(span.get("name", "span")), _value(span, clean)] for span in result.spans or ()],
    )


def searchable_text(result: CaseResult, clean: Cleaner) -> str:
    """In lower case. `source.js` looks in the same fields of a report's details."""
    values = [result.inputs, result.output, result.expected_output, result.raw_output]
    values += filter(None, [result.prompt, result.error and result.error.message])
    values += [check.reason for check in walk_checks(result.checks) if check.reason]
    if result.metadata is not None:
        values.append(result.metadata)
    return "\n".join(map(clean.exact, values)).lower()


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value != []}


def _value(value: Any, clean: Cleaner) -> str | dict[str, str] | None:
    if value is MISSING:
        return None
    return clean.plain(value) if isinstance(shallow(value), str) else {"json": clean.plain(value)}


def _fields(values: Mapping[str, Any], clean: Cleaner) -> list[list[Any]]:
    return [[clean.plain(name), _value(value, clean)] for name, value in values.items()]


def _messages(prompt: Any, clean: Cleaner) -> list[dict[str, Any]]:
    if not (isinstance(prompt, list | tuple) and all(isinstance(each, dict) and "role" in each for each in prompt)):
        return [{"content": _value(prompt, clean)}]
    messages = []
    for message in prompt:
        rest = {key: value for key, value in message.items() if key != "role"}
        content = rest["content"] if list(rest) == ["content"] else rest
        messages.append({"role": clean.plain(message["role"]), "content": _value(content, clean)})
    return messages


def _failed_mismatches(result: CaseResult) -> list[Mismatch]:
    checks = walk_checks(result.checks) if result.status == "failed" else ()
    return [each for check in checks if check.status == "failed" for each in check.mismatches]


def _wanted_by_a_check(result: CaseResult) -> Any:
    """A check such as `Equals` holds its own expected value."""
    if result.expected_output is not MISSING:
        return MISSING
    return next((each.expected for each in _failed_mismatches(result) if not each.path), MISSING)


def _differences(result: CaseResult) -> list[Mismatch]:
    """What the checks found. If they name no places, where a structured output differs from the expected one."""
    if result.status != "failed":
        return []
    found = {str(each): each for each in _failed_mismatches(result) if each.path}
    if found or type(shallow(result.expected_output)) not in (dict, list):
        return list(found.values())
    # Text that is no JSON has no structure to compare, and a user's object may refuse to be read.
    with suppress(Exception):
        if isinstance(result.output, str):
            return Comparer(from_json=True).differences(result.expected_output, msgspec.json.decode(result.output))
        return Comparer().differences(result.expected_output, result.output)
    return []


def _mismatch(mismatch: Mismatch, clean: Cleaner) -> dict[str, Any]:
    return _present(
        path=clean.plain(mismatch.path),
        kind=mismatch.kind,
        message=clean.plain(mismatch.message),
        expected=_value(mismatch.expected, clean),
        actual=_value(mismatch.actual, clean),
    )


def _check(check: Check, clean: Cleaner) -> dict[str, Any]:
    return _present(
        name=clean.plain(check.name),
        status=check.status,
        kind=check.kind,
        score=check.score,
        label=check.label and clean.plain(check.label),
        weight=None if check.weight == 1 else check.weight,
        reason=clean.plain(check.reason or "\n".join(map(str, check.mismatches))) or None,
        error=None if check.children else _error(check.error, clean),
        details=_fields(check.metrics | check.details, clean),
        calls=[_call(call, clean) for call in check.calls],
        children=[_check(child, clean) for child in check.children],
    )


def _error(error: ErrorInfo | None, clean: Cleaner) -> dict[str, Any] | None:
    if error is None:
        return None
    texts = {"message": error.message, "traceback": error.traceback, "raw": error.raw}
    return {"source": error.source, **{name: clean.plain(text) for name, text in texts.items() if text is not None}}


def _call(call: ModelCall, clean: Cleaner) -> dict[str, Any]:
    flags = {"cached": call.cached, "cut off": call.truncated, "failed": call.failed}
    return _present(
        model=clean.plain(call.model),
        latency=call.latency,
        inputTokens=call.usage.input_tokens,
        outputTokens=call.usage.output_tokens,
        cost=call.usage.cost,
        flags=[name for name, is_set in flags.items() if is_set],
        reasoning=call.reasoning and clean.plain(call.reasoning),
        tools=[[clean.plain(tool.name), _value(tool.arguments, clean)] for tool in call.tool_calls],
    )
