"""Regular expressions, under a time limit."""

import functools
import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.core.result import Result
from typed_evals.core.values import clip, preview
from typed_evals.evaluators.js_patterns import translate, utf16_units
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, text_of
from typed_evals.evaluators.results import wrong_meaning
from typed_evals.evaluators.settings import require_choice

MOST_REPEATS = 100_000
"""The matcher unrolls `{n}`, so its memory grows with the product of nested counts."""


@functools.lru_cache(maxsize=1024)
def _compile(pattern: str, syntax: str, case_sensitive: bool) -> tuple[Any, bool]:
    import regex

    try:
        source, on_units, _ = translate(pattern) if syntax == "javascript" else (_as_in_re(pattern), False, None)
        if _unrolled_size(source) > MOST_REPEATS:
            raise ValueError(f"it asks for more than {MOST_REPEATS:,} repeats")
        version = regex.VERSION1 if syntax == "javascript" else regex.VERSION0
        return regex.compile(
            source, version | (0 if case_sensitive else regex.IGNORECASE), cache_pattern=False
        ), on_units
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise SetupError(f"The pattern {clip(pattern, 200)} cannot be used: {getattr(error, 'msg', error)}.") from None


def _as_in_re(pattern: str) -> str:
    """The `regex` library would take the braces of `Dear {d}` as leave to match loosely."""
    return re.sub(r"(\\[pPN]\{|\\.)|\{(?![0-9]*,?[0-9]*\})", lambda found: found[1] or r"\{", pattern)


def _unrolled_size(source: str) -> int:
    if "{" not in source:
        return 1
    largest, last = [1], 1
    for piece in re.findall(r"\\.|\[(?:\\.|[^\]\\])*\]|\{[0-9]+|.", source, re.DOTALL):
        if piece == "(":
            largest.append(1)
        elif piece == ")" and len(largest) > 1:
            last = largest.pop()
        else:
            last = last * max(int(piece[1:]), 1) if piece[0] == "{" and piece[1:] else 1
        largest[-1] = max(largest[-1], last if piece != "(" else 1)
    return max(largest)


@dataclass(frozen=True)
class Regex(AnyOutputEvaluator):
    """The pattern matches somewhere in the text or, with `full_match`, all of it."""

    pattern: str | re.Pattern[str]
    _: KW_ONLY
    full_match: bool = False
    case_sensitive: bool = True
    syntax: Literal["python", "javascript"] = "python"
    timeout: float = 2.0
    """Seconds; after them the check is an error."""
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        if isinstance(self.pattern, re.Pattern):
            flags = "".join(letter for letter in "aimsx" if self.pattern.flags & re.RegexFlag[letter.upper()])
            object.__setattr__(self, "pattern", f"(?{flags}){self.pattern.pattern}" if flags else self.pattern.pattern)
        if not isinstance(self.pattern, str) or not self.pattern:
            raise SetupError(f"Regex needs a pattern as text that is not empty, not {self.pattern!r}.")
        require_choice("syntax", self.syntax, ("python", "javascript"))
        require_number("timeout", self.timeout, minimum=0)
        self.__dict__["_compiled"] = _compile(self.pattern, self.syntax, self.case_sensitive)

    def evaluate(self, ctx: Context) -> Result | bool:
        compiled, on_units = self.__dict__["_compiled"]
        text, pattern = text_of(ctx.output), str(self.pattern)
        find = compiled.fullmatch if self.full_match else compiled.search
        try:
            found = find(utf16_units(text) if on_units else text, timeout=self.timeout, concurrent=len(text) > 10_000)
        except TimeoutError:
            advice = "Avoid a repeat inside a repeat, as in (a+)+."
            raise EvaluatorError(f"{clip(pattern, 80)} ran for over {self.timeout:g} s. {advice}") from None
        return found is not None or wrong_meaning(f"{preview(text)} does not match {clip(pattern, 200)}")
