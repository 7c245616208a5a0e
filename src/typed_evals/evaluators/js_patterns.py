"""Rewrites a JavaScript regular expression for the `regex` library, which can be given a time limit."""

import functools
import re
from typing import NamedTuple

_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_BREAKS = r"\n\r\u2028\u2029"
_WORD = "0-9A-Z_a-z"
_SETS = {"d": "[0-9]", "w": f"[{_WORD}]", "s": f"[{_SPACES}]"}
_SETS |= {letter.upper(): f"[^{members[1:]}" for letter, members in _SETS.items()}
_CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r"}
_ANCHORS = {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", r"\A": r"\A", r"\Z": r"\Z", r"\z": r"\Z"}
_ESCAPE = r"\\(?:u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|[pP]\{[\w=]+\}|[0-3]?[0-7]{1,2}|.)"
_PIECE = (
    rf"\\k<[\w$]+>|\\[1-9][0-9]*|{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:[:=!]|<[=!]|P?<[\w$]+>|[ims]*(?:-[ims]+)?:)"
    r"|(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??|."
)
_ASTRAL = "[\U00010000-\U0010ffff]"


class Translation(NamedTuple):
    pattern: str
    on_units: bool
    """Whether it is to be matched against `utf16_units` of the text."""
    liberty: str | None
    """What was read as its writer meant it, where JavaScript would have refused it or taken it literally."""


def utf16_units(text: str) -> str:
    """With each character beyond the first 65,536 as two, as JavaScript counts."""

    def pair(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return text if text.isascii() else re.sub(_ASTRAL, pair, text)


@functools.lru_cache(maxsize=16)
def translate(source: str) -> Translation:
    """Raises `ValueError` for what is no pattern. The result needs the flag `VERSION1`."""
    flags, liberty = "", None
    if literal := re.fullmatch(r"/(.+)/(?!.*(.).*\2)([gimsu]+)|/(\^.*|.*[^\\]\$)/", source, re.DOTALL):
        source, flags, liberty = literal[1] or literal[4], literal[3] or "", "/.../ as a pattern with its flags"
    elif prefix := re.match(r"\(\?([ims]+)\)", source):
        source, flags, liberty = source[prefix.end() :], prefix[1], f"{prefix[0]} as flags"
    pieces = re.findall(_PIECE, source, re.DOTALL)
    if anchor := next((piece for piece in pieces if piece in (r"\A", r"\Z", r"\z")), None):
        liberty = liberty or f"{anchor} as an anchor"
    wide = any(_needs_unicode(piece) for piece in pieces)
    if wide:
        liberty = liberty or r"\p{...}, \u{...} and emoji in brackets as Unicode"
    on_units = not wide and "u" not in flags
    if on_units:
        pieces = re.findall(_PIECE, utf16_units(source), re.DOTALL)
    body = _Rewriter(pieces, flags).rewrite()
    return Translation(f"(?i-f:{body})" if "i" in flags else body, on_units, liberty)


def _needs_unicode(piece: str) -> bool:
    if not piece.startswith("["):
        return re.match(r"\\[pPu]\{", piece) is not None
    return any(re.match(rf"\\[pPu]\{{|{_ASTRAL}", item) for item in re.findall(rf"{_ESCAPE}|.", piece, re.DOTALL))


def _literal(character: str) -> str:
    return character if character.isascii() and character.isalnum() else f"\\U{ord(character):08x}"


def _member(item: str) -> str:
    """One character or one set, from something that may stand inside brackets."""
    if len(item) == 1:
        return _literal(item)
    kind, rest = item[1], item[2:].strip("{}")
    if kind in "pP" and rest:
        return item
    if kind in "ux" and rest:
        return _literal(chr(int(rest, 16)))
    if kind in "01234567":
        return _literal(chr(int(item[1:], 8)))
    if kind == "c" and rest:
        return _literal(chr(ord(rest) % 32))
    return _SETS.get(kind) or _literal("\b" if kind == "b" else _CONTROLS.get(kind, kind))


def _brackets(piece: str) -> str:
    negated = piece.startswith("[^")
    items = re.findall(rf"{_ESCAPE}|.", piece[1 + negated : -1], re.DOTALL)
    if not items:
        return "(?s:.)" if negated else "(?!)"
    members = []
    while items:
        first = _member(items.pop(0))
        if len(items) > 1 and items[0] == "-":
            last = _member(items[1])
            is_range = not any(end.startswith(("[", r"\p", r"\P")) for end in (first, last))
            first += ("-" if is_range else _literal("-")) + last
            del items[:2]
        members.append(first)
    return f"[{'^' * negated}{''.join(members)}]"


class _Rewriter:
    def __init__(self, pieces: list[str], flags: str) -> None:
        self._pieces = pieces
        self._flags = [set(flags)]
        """For each group that is open."""
        openings = [piece for piece in pieces if piece == "(" or (piece.startswith("(?") and piece.endswith(">"))]
        self._names = [opening.partition("<")[2][:-1] for opening in openings]

    def rewrite(self) -> str:
        written, may_repeat = [], False
        for piece in self._pieces:
            is_repeat = piece[0] in "*+?" or (piece[0] == "{" and len(piece) > 1)
            if is_repeat and not may_repeat:
                raise ValueError(f"nothing to repeat before {piece}")
            written.append(piece if is_repeat else self._piece(piece))
            may_repeat = not (is_repeat or piece[0] in "(|^$" or piece in _ANCHORS)
        return "".join(written)

    def _piece(self, piece: str) -> str:
        flags = self._flags[-1]
        if piece in ("[", "\\"):
            raise ValueError("a bracket is not closed" if piece == "[" else "it ends with a backslash")
        if piece == ".":
            return "(?s:.)" if "s" in flags else f"[^{_BREAKS}]"
        if piece == "^":
            return f"(?<![^{_BREAKS}])" if "m" in flags else r"\A"
        if piece == "$":
            return f"(?![^{_BREAKS}])" if "m" in flags else r"\Z"
        if piece[0] == "(":
            return self._opening(piece)
        if piece == ")":
            self._flags = self._flags[:-1] or self._flags
        if piece in ("|", ")"):
            return piece
        if piece[0] == "[":
            return _brackets(piece)
        if re.match(r"\\(?:k<|[1-9])", piece):
            return self._reference(piece)
        return _ANCHORS.get(piece) or _member(piece)

    def _opening(self, piece: str) -> str:
        if not piece.endswith(":"):
            self._flags.append(self._flags[-1])
            return "(" if piece.endswith(">") else piece
        on, _, off = piece[2:-1].partition("-")
        self._flags.append((self._flags[-1] | set(on)) - set(off))
        return "(?i-f:" if "i" in on else "(?-i:" if "i" in off else "(?:"

    def _reference(self, piece: str) -> str:
        """A group that took no part in the match stands for nothing."""
        if piece[1] == "k":
            if piece[3:-1] not in self._names:
                raise ValueError(f"there is no group {piece[3:-1]}")
            number = self._names.index(piece[3:-1]) + 1
        elif (number := int(piece[1:])) > len(self._names):
            return "".join(map(_member, re.findall(rf"{_ESCAPE}|.", piece)))
        return rf"(?({number})\g<{number}>|)"
