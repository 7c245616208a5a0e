"""The patterns of names and the bounds on counts that agent checks take."""

import functools
import re
from collections.abc import Sequence

from typed_evals.core.errors import SetupError
from typed_evals.core.values import clip
from typed_evals.evaluators.settings import require_count


@functools.lru_cache(maxsize=1024)
def _wildcards(pattern: str) -> re.Pattern[str]:
    first, *rest = (re.escape(part).replace(r"\?", ".") for part in pattern.split("*"))
    # Atomic groups take each part where it first fits, so that many stars cannot make matching slow.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.IGNORECASE | re.DOTALL)


def fits(pattern: str, *names: str | None) -> bool:
    """Whether any name matches, in either case. `*` stands for any text and `?` for one character."""
    return any(name is not None and _wildcards(pattern).fullmatch(name) for name in names)


def listed(names: Sequence[str]) -> str:
    return clip(", ".join(names), 300) or "none"


def require_range(least: int | None, most: int | None) -> None:
    if least is None and most is None:
        raise SetupError("Give a minimum or a maximum: without one, every count would pass.")
    for what, bound in (("minimum", least), ("maximum", most)):
        if bound is not None:
            require_count(what, bound)
    if least is not None and most is not None and least > most:
        raise SetupError(f"No count can be at least {least} and at most {most}. Lower the minimum.")


def count_within(count: int, least: int | None, most: int | None) -> tuple[bool, str]:
    """Whether a count is in range, and that range in words."""
    bounds = [f"{words} {bound}" for words, bound in (("at least", least), ("at most", most)) if bound is not None]
    return (least or 0) <= count and (most is None or count <= most), f"expected {' and '.join(bounds)}"
