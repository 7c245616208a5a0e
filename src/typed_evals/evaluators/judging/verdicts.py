"""How a judge's answer becomes a result."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from typed_evals.core.result import Result
from typed_evals.core.values import to_text
from typed_evals.evaluators.judging.forms import REASON, Form, Unreadable, number, reasoned, yes_or_no
from typed_evals.evaluators.results import scored

VERDICT_FIELDS = reasoned(
    {
        "pass": yes_or_no("whether the requirement is met"),
        "score": number("how fully it is met, from 0 for not at all to 1 for wholly", 0, 1),
    }
)


def reason_of(answer: Mapping[str, Any]) -> str | None:
    reason = answer.get(REASON)
    return None if reason is None else to_text(reason)


def rated(score: float, threshold: float | None, answer: Mapping[str, Any], **details: Any) -> Result:
    """The judge's reason stands as it was given, unless the threshold is what fails the output."""
    result = scored(score, threshold, reason_of(answer), **details)
    return replace(result, reason=reason_of(answer)) if result.passed else result


def read_verdict(answer: Mapping[str, Any], threshold: float | None) -> Result:
    """`pass` alone scores 1 or 0. A score alone needs a threshold. With both, each must agree to a pass."""
    passed, score = answer.get("pass"), answer.get("score")
    if passed is None and (score is None or threshold is None):
        raise Unreadable("has no `pass`" + ("" if score is None else ", and no threshold is set for its `score`"))
    score = float(passed is True) if score is None else score
    if passed is False or threshold is None:
        return Result(passed, score, reason=reason_of(answer))
    return rated(score, threshold, answer)


@functools.lru_cache(maxsize=64)
def verdict_form(threshold: float | None = None) -> Form[Result]:
    """Asks for `{reason, pass, score}`."""
    return Form(VERDICT_FIELDS, lambda answer: read_verdict(answer, threshold), optional=("pass", "score"))


@functools.lru_cache(maxsize=64)
def own_scale_form(threshold: float | None) -> Form[Result]:
    """The same with a score on the rubric's own scale, where `pass` cannot stand in for it."""
    fields = {**VERDICT_FIELDS, "score": {"type": "number", "description": "on the scale that the rubric sets"}}
    return Form(fields, lambda answer: read_verdict(answer, threshold), optional=("pass",))
