"""All that the page shows of one result.

A user's value is sent as text, as `{"json": text}`, or as `{"chat": messages}` made of those. Parsed in a browser,
`1.0` would become `1`, a long integer would lose its last digits, and keys that are numbers would change places.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import msgspec

from typed_evals.core.equality import Comparer
from typed_evals.core.errors import EvaluatorError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import CaseResult, Check, ErrorInfo, Mismatch, ModelCall, walk_checks
from typed_evals.core.span_tree import SpanTree
from typed_evals.core.values import shallow
from typed_evals.evaluators.agents.trajectory import tool_calls_of
from typed_evals.evaluators.agents.transcripts import RECORDED, ToolUse
from typed_evals.render.text import Cleaner

_MESSAGE_BODIES = frozenset({"content", "parts", "tool_calls"})


def detail_of(result: CaseResult, clean: Cleaner) -> dict[str, Any]:
    return _present(
        inputs=_value_or_chat(result.inputs, clean),
        output=_value_or_chat(result.output, clean),
        expected=_value_or_chat(result.expected_output, clean),
        wanted=_value(_wanted_by_a_check(result), clean),
        raw=_value(result.raw_output, clean),
        metadata=None if result.metadata is None else _value(result.metadata, clean),
        prompt=None if result.prompt is None else _value_or_chat(result.prompt, clean),
        differences=[_mismatch(each, clean) for each in _differences(result)],
        checks=[_check(check, clean) for check in result.checks],
        error=_error(result.error, clean),
        stopReason=result.stop_reason and clean.plain(result.stop_reason),
        critical=result.critical or None,
        tools=[_tool(tool, clean) for tool in _tool_calls(result)],
        calls=[_call(call, clean) for call in result.calls],
        metrics=_fields(result.metrics, clean),
        attributes=_fields(result.attributes, clean),
        spans=_spans(SpanTree(result.spans), clean) if result.spans else None,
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


def _value_or_chat(value: Any, clean: Cleaner) -> str | dict[str, Any] | None:
    items = shallow(value)
    if not (type(items) is list and items and all(map(_is_message, map(shallow, items)))):
        return _value(value, clean)
    return {"chat": [_message(shallow(item), clean) for item in items]}


def _is_message(fields: Any) -> bool:
    return type(fields) is dict and isinstance(fields.get("role"), str) and not _MESSAGE_BODIES.isdisjoint(fields)


def _message(fields: dict[Any, Any], clean: Cleaner) -> dict[str, Any]:
    """Its text, then its other fields but for those that are unset."""
    rest = {key: value for key, value in fields.items() if value is not None and value is not False}
    role, text = rest.pop("role"), rest.pop("content") if isinstance(rest.get("content"), str) else MISSING
    parts = (_value(text, clean), _value(rest or MISSING, clean))
    return {"role": clean.plain(role), "parts": [part for part in parts if part is not None]}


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
    )


def _tool_calls(result: CaseResult) -> list[ToolUse]:
    """Those that the checks saw. A transcript that is the output shows its own."""
    if result.spans or result.calls or RECORDED in result.attributes:
        with suppress(EvaluatorError):
            return tool_calls_of(cast("Any", result))
    return [ToolUse(call.name, call.arguments) for call in result.tool_calls]


def _tool(tool: ToolUse, clean: Cleaner) -> dict[str, Any]:
    arguments, result = _value(tool.arguments, clean), _value(tool.result, clean)
    return _present(name=clean.plain(tool.name), arguments=arguments, result=result, failed=tool.failed or None)


def _spans(tree: SpanTree, clean: Cleaner) -> list[dict[str, Any]]:
    """Each span before its children, with times in seconds from the start of the first."""
    first = min(span.start_time for span in tree)
    return [
        _present(
            name=clean.plain(span.name),
            depth=len(span.ancestors),
            start=(span.start_time - first) / 1e9,
            duration=span.duration.total_seconds(),
            error=clean.plain(span.status_message or "") if span.status == "error" else None,
            attributes=_fields(span.attributes, clean),
        )
        for root in tree.roots
        for span in (root, *root.walk_down())
    ]
