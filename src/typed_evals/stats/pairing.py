"""Finds, for each variant and case of a run, its counterpart in a baseline."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import msgspec

from typed_evals.core.encoding import TAG, encode
from typed_evals.core.records import CaseResult
from typed_evals.core.secrets import known_secrets, scrub_data

Repeats = dict[str, list[CaseResult]]
"""The results of one variant, by case name."""

_ADDRESS = re.compile(rb" at 0x[0-9a-fA-F]+>")
_to_json = msgspec.json.Encoder().encode


class Content(Protocol):
    """A case, or a result of one."""

    @property
    def inputs(self) -> Any: ...

    @property
    def expected_output(self) -> Any: ...


@dataclass(frozen=True)
class Matching:
    pairs: dict[str, str]
    """For each case that has one, the name of its counterpart."""
    added: list[str]
    removed: list[str]
    edited: list[str]


def by_variant(results: Iterable[CaseResult]) -> dict[str, Repeats]:
    variants: dict[str, Repeats] = defaultdict(dict)
    for result in results:
        variants[result.variant].setdefault(result.name, []).append(result)
    return dict(variants)


def first_results(repeats: Repeats) -> dict[str, CaseResult]:
    return {name: results[0] for name, results in repeats.items()}


def match_variants(current: Collection[str], baseline: Collection[str]) -> dict[str, str | None]:
    """A lone baseline serves every variant. Otherwise they pair by name, and the renamed ones in order.

    A variant that was simply added is left out. One whose counterpart cannot be told has `None`.
    """
    if len(baseline) == 1:
        return dict.fromkeys(current, next(iter(baseline)))
    new = [name for name in current if name not in baseline]
    gone = [name for name in baseline if name not in current]
    renamed = dict(zip(new, gone, strict=True)) if len(new) == len(gone) else {}
    return {name: name if name in baseline else renamed.get(name) for name in current if name in baseline or gone}


def match_cases(current: Mapping[str, Content], baseline: Mapping[str, Content]) -> Matching:
    """Cases pair by name, unless their inputs or expected output differ."""
    secrets = known_secrets()
    pairs = {
        name: name
        for name, case in current.items()
        if (earlier := baseline.get(name)) is not None and _is_same(case, earlier, secrets)
    }
    new = [name for name in current if name not in pairs]
    gone = [name for name in baseline if name not in pairs]
    if any(name in baseline for name in new):
        pairs |= _renumbered(current, baseline, new, gone, secrets)
    taken = {pairs[name] for name in new if name in pairs}
    edited = dict.fromkeys(name for name in new if name not in pairs and name in baseline and name not in taken)
    added = [name for name in new if name not in pairs and name not in edited]
    return Matching(pairs, added, [name for name in gone if name not in taken and name not in edited], list(edited))


def _renumbered(
    current: Mapping[str, Content],
    baseline: Mapping[str, Content],
    new: Sequence[str],
    gone: Sequence[str],
    secrets: Sequence[str],
) -> dict[str, str]:
    """Unnamed cases are numbered, so one insertion hands each later case the name of another. Follow their content."""
    waiting: dict[bytes, deque[str]] = defaultdict(deque)
    for name in gone:
        waiting[_content_key(baseline[name], secrets)].append(name)
    moved = {}
    for name in new:
        earlier = waiting.get(_content_key(current[name], secrets))
        if earlier and (name in baseline or earlier[0] in current):
            moved[name] = earlier.popleft()
    return moved


def _is_same(first: Content, second: Content, secrets: Sequence[str]) -> bool:
    if first.inputs is second.inputs and first.expected_output is second.expected_output:
        return True
    ours, theirs = (first.inputs, first.expected_output), (second.inputs, second.expected_output)
    try:
        # To `==` alone, 1 is True. Plain data is settled here, several times sooner than by its key.
        if ours == theirs and _to_json(ours) == _to_json(theirs):
            return True
    except Exception:
        pass
    return _content_key(first, secrets) == _content_key(second, secrets)


def _content_key(case: Content, secrets: Sequence[str]) -> bytes:
    """The same for a live case and its stored copy, which is scrubbed, and has a `repr` for an opaque object."""
    data = _by_json_type(encode([case.inputs, case.expected_output]))
    return _ADDRESS.sub(b">", msgspec.json.encode(scrub_data(data, secrets) if secrets else data, order="sorted"))


def _by_json_type(data: Any) -> Any:
    """A dataset that moves from Python to a file is not edited by it: 1.0 is 1, and a tuple is a list."""
    if type(data) is list:
        return [_by_json_type(item) for item in data]
    if type(data) is dict:
        if data.get(TAG) == "tuple":
            return _by_json_type(data["value"])
        return {key: _by_json_type(item) for key, item in data.items()}
    return int(data) if type(data) is float and data.is_integer() else data
