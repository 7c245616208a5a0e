"""Forms in which a judge labels items one by one. The score is then counted here, not guessed by the judge."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from typed_evals.core.result import Result
from typed_evals.core.values import preview, shallow
from typed_evals.evaluators.judging.forms import Form, choice, listing, reasoned, record, text, yes_or_no
from typed_evals.evaluators.judging.verdicts import reason_of
from typed_evals.evaluators.results import scored

_NAMED_FAULTS = 3


@dataclass(frozen=True)
class Item:
    text: str
    verdict: str
    is_good: bool
    reason: str | None

    def __str__(self) -> str:
        return f"{preview(self.text, 120)} is {self.verdict}" + (f" ({self.reason})" if self.reason else "")


def listed_form(
    noun: str, meaning: str, good: Mapping[str, str], bad: Mapping[str, str], *, at_least: int = 0
) -> Form[list[Item]]:
    """The judge finds the items itself, and gives each one of the labels, which map to what they mean."""
    fields = {noun: text(meaning), **reasoned({"verdict": choice({**good, **bad})})}
    return Form(
        {f"{noun}s": listing(f"one for each {noun}", fields, at_least=at_least)},
        lambda answer: [
            Item(each[noun], each["verdict"], each["verdict"] in good, reason_of(each)) for each in answer[f"{noun}s"]
        ],
    )


@functools.lru_cache(maxsize=256)
def keyed_form(names: tuple[str, ...], quality: str, meaning: str) -> Form[list[Item]]:
    """Whether each of the named items has a quality. A key for each leaves no room to skip one or to answer twice."""

    def item(name: str, part: dict[str, Any]) -> Item:
        return Item(name, quality if part[quality] else f"not {quality}", part[quality], reason_of(part))

    fields = dict.fromkeys(names, record(reasoned({quality: yes_or_no(meaning)})))
    return Form(fields, lambda answer: [item(name, answer[name]) for name in names])


def numbered(noun: str, values: Sequence[Any]) -> dict[str, Any]:
    return {f"{noun}_{place}": value for place, value in enumerate(values, 1)}


def share(items: Sequence[Item]) -> float:
    return sum(item.is_good for item in items) / len(items)


def describe_tally(items: Sequence[Item], counted: str) -> str:
    """Such as "2 of 3 claims are supported", followed by the first few that are not."""
    faults = [str(item) for item in items if not item.is_good]
    more = [f"and {len(faults) - _NAMED_FAULTS} more"] if len(faults) > _NAMED_FAULTS else []
    return "; ".join([f"{len(items) - len(faults)} of {len(items)} {counted}", *faults[:_NAMED_FAULTS], *more])


def as_details(items: Sequence[Item]) -> list[dict[str, Any]]:
    return [{"text": item.text, "verdict": item.verdict, "reason": item.reason} for item in items]


def tally(items: Sequence[Item], counted: str, threshold: float | None, score: float | None = None) -> Result:
    """Scores the share of good items, unless `score` is given, and keeps every item in the details."""
    reason = describe_tally(items, counted)
    return scored(share(items) if score is None else score, threshold, reason, items=as_details(items))


def is_blank(value: Any) -> bool:
    """An empty answer has no item to fault, so counting would pass it."""
    opened = shallow(value)
    return opened is None or (type(opened) is str and not opened.strip()) or opened in ([], {})
