"""YAML 1.2, built from the events of PyYAML's parser.

PyYAML's own loaders follow YAML 1.1 (`no` is false), accept duplicate keys, and take several times as long.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from typed_evals.core.values import MAX_DEPTH, preview
from typed_evals.files.source import Keys, Spelling, StrPath, error_at

MIN_ALIAS_ALLOWANCE = 10_000_000
ALIAS_GROWTH = 200
"""Aliases may stand for this many times the text's own length, or for the allowance above if that is more."""

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STARTS = (yaml.MappingStartEvent, yaml.SequenceStartEvent)
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_TOO_DEEP = f"The nesting is deeper than the limit of {MAX_DEPTH} levels."
_ADVICE = {
    r"(?m)^ *\t": "Indent with spaces, not tabs.",
    r"(?m)(^ *|[:-])\xa0": "There is a no-break space here, where YAML needs an ordinary one.",
    r"(?m)^```": "Remove the code fence.",
    r"": "Check the indentation, and quote text that holds `: ` or starts with punctuation.",
}
_CORE_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"null": type(None), "bool": bool, "int": int, "float": float}


def _cased(word: str) -> tuple[str, str, str]:
    return word, word.title(), word.upper()


_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", *_cased("null")), None),
    **dict.fromkeys(_cased("true"), True),
    **dict.fromkeys(_cased("false"), False),
    **dict.fromkeys(_cased(".inf") + _cased("+.inf"), math.inf),
    **dict.fromkeys(_cased("-.inf"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    # These are text, but a field that is declared as a bool takes them when they are not quoted.
    **{text: text for word in ("yes", "no", "on", "off", "y", "n") for text in _cased(word)},
}
_NUMBER_STARTS = frozenset("0123456789+-.")
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,4000})|(?P<based>0o[0-7]{1,4000}|0x[0-9a-fA-F]{1,3000})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)


def parse_yaml(text: str, source: StrPath, spellings: dict[str, Spelling] | None = None) -> Any:
    """One document as dicts with text keys, lists and scalars; `None` if it is empty. An alias shares its object.

    Given `spellings`, unquoted scalars that may be other than text come as `Spelling`s, and are collected there.
    """
    try:
        return _Builder(text, source, spellings).document()
    except yaml.MarkedYAMLError as error:
        raise error_at(source, *_describe(error, text)) from None
    except (yaml.reader.ReaderError, UnicodeEncodeError) as error:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        if found is None:
            raise error_at(source, None, f"Not valid YAML: {error}") from None
        advice = "Remove it, or write it as an escape inside double quotes."
        line = text.count("\n", 0, found.start()) + 1
        raise error_at(source, line, f"YAML cannot hold the character {found[0]!a}. {advice}") from None


def _describe(error: yaml.MarkedYAMLError, text: str) -> tuple[int | None, str]:
    mark, context = error.problem_mark, error.context_mark
    if "nesting depth" in (error.problem or ""):
        return (mark.line + 1 if mark else None), _TOO_DEEP
    message = f"Not valid YAML: {error.problem}"
    if error.context and context:
        message += f", {error.context} that starts on line {context.line + 1}"
    if mark is None:
        return None, f"{message}."
    nearby = "\n".join(text.split("\n", mark.line + 1)[max(mark.line - 1, 0) : mark.line + 1])
    return mark.line + 1, f"{message}. {next(advice for cause, advice in _ADVICE.items() if re.search(cause, nearby))}"


def resolve(text: str) -> Any:
    """What an unquoted scalar means in YAML 1.2. A number too large to hold, such as the hash `12e4567`, is text."""
    if text in _WORDS:
        return _WORDS[text]
    found = _NUMBER.fullmatch(text)
    if found is None:
        return text
    if found.lastgroup:
        return int(text, 10 if found.lastgroup == "whole" else 0)
    return number if math.isfinite(number := float(text)) else text


def _height(value: Any) -> int:
    if type(value) is dict:
        value = list(value.values())
    return 1 + max(map(_height, value), default=0) if type(value) is list else 0


class _Builder:
    def __init__(self, text: str, source: StrPath, spellings: dict[str, Spelling] | None) -> None:
        self._next: Callable[[], Any] = _Parser(text).get_event
        self._source = source
        self._spellings = spellings
        self._anchors: dict[str, tuple[Any, int, int] | None] = {}
        """Each one's value, length with its own aliases spelt out, and height; `None` while it is still open."""
        self._aliased = 0
        self._allowance = max(MIN_ALIAS_ALLOWANCE, ALIAS_GROWTH * len(text))

    def _refusal(self, event: Any, message: str) -> Exception:
        return error_at(self._source, event.start_mark.line + 1, message)

    def document(self) -> Any:
        documents: list[Any] = []
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if type(event) is not yaml.DocumentStartEvent:
                continue
            first = self._next()
            if type(first) is yaml.ScalarEvent and not first.value and not first.style:
                continue
            if documents:
                raise self._refusal(event, "A second YAML document starts here. Remove the `---`, or split the file.")
            documents.append(self._node(first, 0))
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = None
        before = self._aliased
        if kind is yaml.ScalarEvent:
            value, last = self._scalar(event), event
        elif depth >= MAX_DEPTH:
            raise self._refusal(event, _TOO_DEEP)
        elif event.tag and event.tag not in ("!", f"{_CORE_TAG}map", f"{_CORE_TAG}seq"):
            raise self._unknown_tag(event)
        else:
            value, last = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._sequence(depth + 1)
        if event.anchor:
            length = last.end_mark.index - event.start_mark.index + self._aliased - before
            self._anchors[event.anchor] = (value, length, _height(value))
        return value

    def _sequence(self, depth: int) -> tuple[list[Any], Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, depth))
        return items, event

    def _mapping(self, depth: int) -> tuple[dict[str, Any], Any]:
        items: dict[str, Any] = {}
        merged: dict[str, Any] | None = None
        following, scalar = self._next, yaml.ScalarEvent
        while type(event := following()) is not yaml.MappingEndEvent:
            # Most of a large file is scalars with no anchor, so they skip the general route.
            if type(event) is scalar and not event.anchor:
                key = self._scalar(event) if self._spellings is not None and not event.tag else event.value
            else:
                key = self._key(event, depth)
            if key == "<<" and type(event) is scalar and not event.style:
                merged = self._merge(following(), depth) | (merged or {})
                continue
            if key in items:
                raise self._refusal(event, f"The key {preview(key)} appears twice in one mapping. Keep one of them.")
            event = following()
            items[key] = self._scalar(event) if type(event) is scalar and not event.anchor else self._node(event, depth)
        return (items if merged is None else merged | items), event

    def _key(self, event: Any, depth: int) -> str:
        key = self._node(event, depth)
        if isinstance(key, dict | list):
            advice = 'If this is text that starts with a bracket, quote it: "{{ name }}".'
            raise self._refusal(event, f"A mapping or a list cannot be a key. {advice}")
        return key if isinstance(key, str) else getattr(event, "value", None) or preview(key)

    def _merge(self, event: Any, depth: int) -> dict[str, Any]:
        given = self._node(event, depth)
        merged: dict[str, Any] = {}
        for mapping in given if type(given) is list else [given]:
            if type(mapping) is not dict:
                raise self._refusal(event, "`<<` merges a mapping or a list of mappings, as in `<<: *defaults`.")
            merged.update({key: value for key, value in mapping.items() if key not in merged})
        return merged

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if event.tag:
            return self._tagged(event)
        if event.style or not (text in _WORDS or text[0] in _NUMBER_STARTS):
            return text
        if self._spellings is None:
            return resolve(text)
        if (known := self._spellings.get(text)) is None:
            value = resolve(text)
            if value is text and text not in _WORDS:
                return text
            known = self._spellings[text] = Spelling.of(text, value)
        return known

    def _tagged(self, event: Any) -> Any:
        if event.tag in ("!", f"{_CORE_TAG}str", f"{_CORE_TAG}timestamp"):
            return event.value
        wanted = _TAGGED_TYPES.get(name := event.tag.removeprefix(_CORE_TAG))
        if wanted is None:
            raise self._unknown_tag(event)
        value = resolve(event.value)
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            raise self._refusal(event, f"{preview(event.value)} is not a valid !!{name}.")
        return float(event.value) if wanted is float and event.value.lstrip("+-").isdecimal() else value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            advice = f"Define it above as &{event.anchor}, or quote the text."
            raise self._refusal(event, f"The alias *{event.anchor} has no anchor. {advice}")
        if (anchored := self._anchors[event.anchor]) is None:
            raise self._refusal(event, f"The alias *{event.anchor} is inside the value that it names.")
        value, length, height = anchored
        self._aliased += length
        if self._aliased > self._allowance:
            limit = f"the limit of {self._allowance:,} characters"
            raise self._refusal(event, f"The aliases expand past {limit}. Use fewer aliases inside anchors.")
        if depth + height > MAX_DEPTH:
            raise self._refusal(event, _TOO_DEEP)
        return value

    def _unknown_tag(self, event: Any) -> Exception:
        tag = event.tag.replace(_CORE_TAG, "!!")
        return self._refusal(event, f"The tag {preview(tag)} is not supported. Remove it, or quote the text.")


def _children(following: Callable[[], Any], start: Any) -> Iterator[tuple[str | int, int, Any]]:
    """The key, line and first event of each child. A child is skipped when the next one is asked for."""
    index = 0
    while not isinstance(event := following(), _ENDS):
        line = event.start_mark.line + 1
        if type(start) is yaml.MappingStartEvent:
            yield getattr(event, "value", ""), line, (event := following())
        else:
            yield index, line, event
        index, open_nodes = index + 1, int(isinstance(event, _STARTS))
        while open_nodes:
            event = following()
            open_nodes += isinstance(event, _STARTS) - isinstance(event, _ENDS)


def _root(text: str) -> tuple[Callable[[], Any], Any]:
    following = _Parser(text).get_event
    while not isinstance(event := following(), (*_STARTS, yaml.StreamEndEvent)):
        pass
    return following, event


def line_of(text: str, keys: Keys) -> int | None:
    """In text that `parse_yaml` accepts, the line of the last of `keys` that is there."""
    (following, event), line = _root(text), None
    for key in keys:
        children = _children(following, event) if isinstance(event, _STARTS) else ()
        found = next((child for child in children if child[0] == key), None)
        if found is None:
            break
        _, line, event = found
    return line


def item_lines(text: str) -> list[int]:
    """The line on which each item of a top-level list starts."""
    return [line for _, line, _ in _children(*_root(text))]
