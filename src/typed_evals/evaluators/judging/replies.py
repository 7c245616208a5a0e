"""Finds the one answer in a judge's reply. Nothing is repaired, and whatever leaves a doubt is refused."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from typed_evals.core.errors import FormatError
from typed_evals.core.strict_json import parse_json
from typed_evals.core.values import preview, to_text
from typed_evals.evaluators.judging.forms import Unreadable
from typed_evals.models.completion import Completion

_THOUGHT = re.compile(r"\s*<(think|thinking|reasoning)>", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
_PADDING = re.compile(r"[\s\\]+")
_AMBIGUOUS = "is ambiguous: it holds more than one answer"


def finished_text(reply: Completion) -> str:
    """What the judge said after thinking. A reply that was cut short is refused, however complete it looks."""
    if reply.truncated:
        raise Unreadable("was truncated at the output limit")
    if reply.refusal or reply.finish_reason == "content_filter":
        raise Unreadable(f"was a refusal: {preview(reply.refusal or reply.finish_reason)}")
    said = reply.text
    if opening := _THOUGHT.match(said):
        _, closed, said = said.partition(f"</{opening[1]}>")
        if not closed:
            raise Unreadable("was truncated: its thinking never ends")
    if not said.strip():
        raise Unreadable("is empty")
    return said


def find_answer(said: str, keys: Collection[str], shown: Iterable[Any]) -> dict[str, Any]:
    """The reply itself if it is JSON; else the only object in its prose that has any of `keys`.

    `shown` is what the judge was given to grade. An object in prose that is also there may be a mere quotation.
    """
    try:
        whole = parse_json(said, allow_fence=True)
    except FormatError:
        answer, spelling = _only_answer(said, keys)
        if any(_PADDING.sub("", spelling) in _PADDING.sub("", to_text(each)) for each in shown):
            raise Unreadable("is ambiguous: its only answer is quoted from the text that it was to grade") from None
        return answer
    if not isinstance(whole, dict):
        raise Unreadable(f"is not a JSON object: {preview(whole)}")
    return whole


def _only_answer(said: str, keys: Collection[str]) -> tuple[dict[str, Any], str]:
    answers, rest, position = [], [], 0
    while start := _OBJECT_START.search(said, position):
        try:
            end = json.JSONDecoder().raw_decode(said, start.start())[1]
            found = parse_json(said[start.start() : end])
        except (ValueError, RecursionError):
            raise Unreadable("holds JSON that is malformed, has a key twice, or was truncated") from None
        is_answer = any(key in found for key in keys)
        if is_answer:
            answers.append((found, said[start.start() : end]))
        rest.append(said[position : start.start() if is_answer else end])
        position = end
    if not answers:
        raise Unreadable("holds no JSON object with an answer")
    prose = "\n".join([*rest, said[position:]])
    names = "|".join(map(re.escape, keys))
    # Another answer may be spelt loosely, as in {pass: no} or **pass**: false, or be cut off after its first brace.
    loose = rf"""["'{{](?:{names})["']?\s*:|\b(?:{names})\W{{1,6}}(?:true|false)\b|\{{\s*\Z"""
    if len(answers) > 1 or re.search(loose, prose, re.IGNORECASE):
        raise Unreadable(_AMBIGUOUS)
    return answers[0]
