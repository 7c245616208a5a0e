"""Reads what a script returned as a verdict. Anything that is not clearly one is an error."""

import json
import math
import re
from typing import Any

from typed_evals.core.errors import EvaluatorError
from typed_evals.core.result import Result
from typed_evals.core.values import preview, to_text
from typed_evals.core.verdict import describe_threshold, reaches

COMPONENTS = "components"


def read_result(returned: Any, threshold: float | None, who: str) -> Result | bool:
    value = _from_text(returned) if isinstance(returned, str) else returned
    if isinstance(value, bool):
        return value
    if isinstance(value, dict):
        return _from_mapping(value, threshold, who)
    if not _is_number(value):
        got = "nothing (or null, or NaN)" if returned is None else preview(returned)
        advice = "Code of several lines needs a `return`. " if returned is None else ""
        raise EvaluatorError(f"{who} returned {got}. {advice}Return a boolean, a number, or {{pass, score, reason}}.")
    if threshold is None:
        return Result(value > 0, value, reason=f"{who} returned {value:g}")
    return Result(reaches(value, threshold), value, reason=describe_threshold(value, threshold))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < math.inf


def _from_text(text: str) -> Any:
    """The whole text must be the result: "3 problems found" is not 3."""
    try:
        return json.loads(text.lower() if re.fullmatch(r"(?i)\s*(?:true|false)\s*", text) else text)
    except (ValueError, RecursionError):
        return text


def _field(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _from_mapping(fields: dict[str, Any], threshold: float | None, who: str) -> Result:
    passed = _field(fields, "pass", "pass_")
    score = fields.get("score", passed)
    score = float(score) if isinstance(score, bool) else score
    if passed is None and threshold is not None and _is_number(score):
        passed = True
    if not isinstance(passed, bool):
        raise EvaluatorError(f"{who} returned {preview(fields, 200)}, whose `pass` is not true or false.")
    if not _is_number(score):
        raise EvaluatorError(f"{who} returned {preview(fields, 200)}, whose `score` is not a finite number.")
    reason = to_text(fields["reason"]) if fields.get("reason") else None
    if threshold is not None and not reaches(score, threshold):
        passed, reason = False, describe_threshold(score, threshold) + (f": {reason}" if reason else "")
    components = _field(fields, "componentResults", "component_results")
    return Result(
        passed,
        score,
        reason=reason,
        metrics=_named_scores(_field(fields, "namedScores", "named_scores") or {}, who),
        details={COMPONENTS: list(map(_component, components))} if isinstance(components, list) and components else {},
    )


def _named_scores(given: Any, who: str) -> dict[str, float]:
    """One that is null was not measured."""
    if isinstance(given, dict):
        scores = {name: _from_text(item) if isinstance(item, str) else item for name, item in given.items()}
        if all(item is None or isinstance(item, bool) or _is_number(item) for item in scores.values()):
            return {name: float(item) for name, item in scores.items() if item is not None}
    raise EvaluatorError(f"{who} returned the named scores {preview(given, 200)}, which must be finite numbers.")


def _component(given: Any) -> dict[str, Any]:
    fields = given if isinstance(given, dict) else {"reason": given}
    passed = _field(fields, "pass", "pass_") is True
    score = fields["score"] if _is_number(fields.get("score")) else float(passed)
    own = {"assertion": fields["assertion"]} if isinstance(fields.get("assertion"), dict) else {}
    return {"pass": passed, "score": score, "reason": to_text(fields.get("reason") or ""), **own}
