"""Refuses an evaluator's bad settings when it is made, and not after the run has been paid for."""

from collections.abc import Collection, Sequence

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.evaluator import require_number


def texts(what: str, given: str | Sequence[str]) -> tuple[str, ...]:
    """One text or several, of which none is empty."""
    items = (given,) if isinstance(given, str) else tuple(given) if isinstance(given, Collection) else ()
    if not items or not all(isinstance(item, str) and item for item in items):
        raise SetupError(f"`{what}` must be text that is not empty, or a list of such texts, not {given!r}.")
    return items


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise SetupError(f"`{what}` must be one of {listed}, not {value!r}.{did_you_mean(str(value), choices)}")


def require_text(what: str, value: object) -> None:
    if not isinstance(value, str) or not value.strip():
        raise SetupError(f"`{what}` must be text that is not empty, not {value!r}.")


def require_share(value: float | None, what: str = "threshold") -> None:
    require_number(what, value, minimum=0)
    if value is not None and value > 1:
        raise SetupError(f"`{what}` must be from 0 to 1, as every score of this check is, not {value!r}.")


def require_names(what: str, value: object) -> None:
    if not isinstance(value, list | tuple) or not all(isinstance(name, str) for name in value):
        raise SetupError(f'`{what}` must be a list of names, such as ["search"], not {value!r}.')


def require_count(what: str, value: object, *, minimum: int = 0) -> None:
    if type(value) is not int or value < minimum:
        raise SetupError(f"`{what}` must be a whole number of at least {minimum}, not {value!r}.")


def require_list(what: str, value: object) -> None:
    """One text would be taken for a list of its characters."""
    if isinstance(value, str):
        raise SetupError(f"`{what}` must be a list, such as [{value!r}].")
