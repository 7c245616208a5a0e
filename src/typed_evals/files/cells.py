"""Booleans, numbers and dates as people and spreadsheets spell them. What could mean two things is refused."""

import datetime
import re
from collections.abc import Collection
from typing import Any

from typed_evals.core.values import preview
from typed_evals.files.source import Misfit, Spelling


class Cell(Spelling):
    """A cell of a table, which has no type of its own: the declared type says how to read it."""

    decimal_comma = False


class SemicolonCell(Cell):
    """Spreadsheets part cells with semicolons where the comma is the decimal mark."""

    decimal_comma = True


class Fields(dict[str, Any]):
    """An object that is put together from a row. A key of `columns` that it lacks had an empty cell."""

    __slots__ = ("columns",)

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = columns


def to_cell(value: Any) -> Cell:
    """A value from a workbook or a data frame, with the text that a CSV file would have for it."""
    if isinstance(value, datetime.date | datetime.time):
        return Cell.of(value.isoformat(), value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return Cell.of(str(int(value)), value)
    return Cell.of(str(value).lower() if type(value) is bool else str(value), value)


# Excel writes TRUE and FALSE in the language of its menus.
_TRUE = ("true", "t", "yes", "y", "on", "1", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина")
_FALSE = ("false", "f", "no", "n", "off", "0", "0.0", "falsch", "faux", "falso", "onwaar", "ложь")
_YES, _NO = ("ja", "oui", "sí", "да", "是"), ("nein", "non", "нет", "否")
_BOOLEANS = dict.fromkeys(_TRUE + _YES, True) | dict.fromkeys(_FALSE + _NO, False)

_PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9][0-9]{0,2}([,. '’\xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_LONGEST_NUMBER = 400
_IN_ASCII = str.maketrans("−－＋．，０１２３４５６７８９", "--+.,0123456789")


def read_bool(text: str) -> bool | None:
    return _BOOLEANS.get(text.strip().casefold())


def read_number(text: str, *, whole: bool = False, decimal_comma: bool = False) -> str | None:
    """The number as Python spells it, or `None`. `whole` and `decimal_comma` help to tell what `1,234` means."""
    text = text.strip().translate(_IN_ASCII)
    if len(text) > _LONGEST_NUMBER:
        return None
    plain, grouped = _PLAIN_NUMBER.fullmatch(text), _GROUPED_NUMBER.fullmatch(text)
    if plain and grouped:
        if decimal_comma or grouped[1] != ("," if whole else "."):
            meanings = f"{text.replace(grouped[1], '')} or {text.replace(',', '.')}"
            advice = "Write it with no thousands mark, and give a fraction a fourth decimal."
            raise Misfit(f"{preview(text)} could mean {meanings}. {advice}")
        return text.replace(",", "")
    if grouped:
        text = text.replace(grouped[1], "")
    return text.replace(",", ".") if plain or grouped else None


_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.,+Z-]*)?")
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?(?P<second>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., ]{1,2}(?P<third>\d{1,4})"
    r"(?:[t, ]{1,2}(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|[-+][\d:]+)?)?",
    re.ASCII,
)


def read_date(text: str) -> str:
    """A date, with its time if it has one, in ISO 8601."""
    if _ISO_DATE.fullmatch(text):
        return text
    tidied = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", " ".join(text.lower().split()))
    found = _DATE.fullmatch(re.sub(r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3", tidied))
    dates = _possible_dates(found["first"], found["mark"], found["second"], found["third"]) if found else []
    if found is None or not dates:
        raise Misfit(f"{preview(text)} is not a date with a four-digit year. Write it as YYYY-MM-DD.")
    if len(dates) > 1:
        raise Misfit(f"{preview(text)} could mean {' or '.join(dates)}. Write it as YYYY-MM-DD.")
    if found["hour"] is None:
        return dates[0]
    hour = int(found["hour"]) % 12 + 12 * (found["half"] == "pm") if found["half"] else int(found["hour"])
    zone = "Z" if found["zone"] in ("z", "utc") else found["zone"] or ""
    return f"{dates[0]}T{hour:02}{found['rest']}{zone}"


def _possible_dates(first: str, mark: str, second: str, third: str) -> list[str]:
    if len(first) == 4 and first.isdigit():
        orders = [(first, second, third)]
    elif len(third) != 4:
        orders = []
    elif mark == "." and first.isdigit():
        orders = [(third, second, first)]
    else:
        orders = [(third, first, second), (third, second, first)]
    dates = set()
    for year, month, day in orders:
        try:
            dates.add(datetime.date(int(year), int(_MONTH_NUMBERS.get(month, month)), int(day)).isoformat())
        except ValueError:
            continue
    return sorted(dates)
