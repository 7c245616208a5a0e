"""Numbers in an answer."""

import decimal
import re
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import require_number
from typed_evals.core.missing import MISSING
from typed_evals.core.result import Result, Skip
from typed_evals.core.values import preview, shallow
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, bare_answer
from typed_evals.evaluators.results import NO_EXPECTATION, wrong_format, wrong_meaning
from typed_evals.evaluators.settings import require_choice

_SCALES = {"k": 3, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "萬": 4, "亿": 8, "億": 8}
_POWERS_AND_PARTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻¼½¾⅓⅔⅛⅜⅝⅞"
# Not the digits of a name (H2O, GPT-4), and a hyphen between two numbers is no sign. Only ASCII letters make a name,
# since Chinese puts no space before a number.
_NUMBER = (
    r"(?<![A-Za-z_\d√])(?<![A-Za-z]-)(?<!\d\.)(?P<sign>(?:[-−–‐‑－负負]|(?i:minus|negative) )[$€£¥]?)?"
    r"(?P<digits>(?>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?+|(?<![A-Za-z.])\.\d++)"
    r"(?:(?P<exponent>[eE][-+]?\d{1,4})(?!\d)|/(?P<divisor>[1-9]\d{0,17})(?![\d/]))?"
    rf"(?![{_POWERS_AND_PARTS}])(?P<scale>k(?![A-Za-z])| ?[万萬亿億]| (?i:thousand|million|billion|trillion)\b)?"
)
_FLOAT_NOISE = Decimal("1e-15")
_UNBOUNDED = decimal.Context(prec=100, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


def _numbers_in(value: Any) -> list[Decimal]:
    value = shallow(value)
    if type(value) is str:
        return [_read(found) for found in re.finditer(_NUMBER, value)]
    if isinstance(value, Fraction):
        return [Decimal(value.numerator) / value.denominator]
    if type(value) not in (int, float, Decimal):
        return []
    # A float stands for the decimal that it prints as.
    number = Decimal(repr(value) if type(value) is float else value)
    return [number] if number.is_finite() else []


def _read(found: re.Match[str]) -> Decimal:
    number = Decimal("-" * bool(found["sign"]) + found["digits"].replace(",", "") + (found["exponent"] or ""))
    if found["scale"]:
        number *= 10 ** _SCALES[found["scale"].strip().lower()]
    return number / int(found["divisor"]) if found["divisor"] else number


@dataclass(frozen=True)
class NumericClose(AnyOutputEvaluator):
    """The output is, or its text holds, a number near `value`; by default the expected output."""

    value: float | Decimal | None = None
    _: KW_ONLY
    abs_tol: float = 0.0
    rel_tol: float = 0.0
    """As a share of the expected number."""
    pick: Literal["only", "first", "last"] = "only"
    """Which number of a text counts. With `"only"`, a text that holds different numbers fails."""
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        if self.value is not None and (isinstance(self.value, str) or not _numbers_in(self.value)):
            raise SetupError(f"`value` must be a finite number, not {self.value!r}.")
        require_number("abs_tol", self.abs_tol, minimum=0)
        require_number("rel_tol", self.rel_tol, minimum=0)
        require_choice("pick", self.pick, ("only", "first", "last"))

    def evaluate(self, ctx: Context) -> Result | Skip | bool:
        expected = ctx.expected_output if self.value is None else self.value
        if expected is MISSING:
            return NO_EXPECTATION
        with decimal.localcontext(_UNBOUNDED):
            return self._compare(bare_answer(ctx.output), bare_answer(expected))

    def _compare(self, output: object, expected: object) -> Result | bool:
        if (wanted := self._picked(_numbers_in(expected))) is None:
            raise EvaluatorError(f"The expected output {preview(expected)} is not one number.")
        numbers = _numbers_in(output)
        if (number := self._picked(numbers)) is None:
            return wrong_format(f"{preview(output)} holds {'several numbers' if numbers else 'no number'}")
        allowed = max(Decimal(str(self.abs_tol)), Decimal(str(self.rel_tol)) * abs(wanted))
        within = f" within {allowed:g}" if allowed else ""
        if wanted != wanted.to_integral_value():
            allowed = max(allowed, _FLOAT_NOISE * abs(wanted))
        return abs(number - wanted) <= allowed or wrong_meaning(f"expected {wanted:.50g}{within}, got {number:.50g}")

    def _picked(self, numbers: list[Decimal]) -> Decimal | None:
        if not numbers or (self.pick == "only" and len(set(numbers)) > 1):
            return None
        return numbers[-1 if self.pick == "last" else 0]
