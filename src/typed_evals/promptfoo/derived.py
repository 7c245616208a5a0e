"""Derived metrics: arithmetic over the totals of a column's named scores."""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from typed_evals.core.errors import did_you_mean
from typed_evals.promptfoo import keys
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.references import listed
from typed_evals.promptfoo.spec import Located
from typed_evals.promptfoo.templating import to_js_text
from typed_evals.promptfoo.validation import check_keys, expect

Formula = Callable[[Mapping[str, float]], float]

_LONGEST = 200
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[\w$]+|[=!]==?|[<>]=|\S")
_LOOSEST_FIRST: Sequence[dict[str, Callable[[float, float], float]]] = (
    {"==": operator.eq, "===": operator.eq, "!=": operator.ne, "!==": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda left, right: left / right if right else left * math.inf},
)


@dataclass(frozen=True)
class DerivedMetric:
    name: str
    formula: Formula


class _Parser:
    def __init__(self, source: str, where: Where) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(source))]
        self._source, self._where = source, where
        if len(self._tokens) > _LONGEST:
            raise where.error(f"A formula may have at most {_LONGEST} terms and signs. Split it into several metrics.")

    def whole(self) -> Formula:
        formula = self._choice()
        self._take("")
        return formula

    def _take(self, wanted: str) -> None:
        if self._tokens[-1] != wanted:
            raise self._refusal(self._tokens[-1])
        self._tokens.pop()

    def _refusal(self, token: str) -> Exception:
        found = f"an unexpected {token!r}" if token else "an unexpected end"
        return self._where.error(
            f"The formula {self._source!r} has {found}. It may use + - * /, comparisons and `? :`."
        )

    def _choice(self) -> Formula:
        condition = self._binary(0)
        if self._tokens[-1] != "?":
            return condition
        self._take("?")
        first = self._choice()
        self._take(":")
        second = self._choice()
        return lambda scores: first(scores) if (truth := condition(scores)) and truth == truth else second(scores)

    def _binary(self, level: int) -> Formula:
        if level == len(_LOOSEST_FIRST):
            return self._term()
        formula = self._binary(level + 1)
        while self._tokens[-1] in _LOOSEST_FIRST[level]:
            formula = _applied(_LOOSEST_FIRST[level][self._tokens.pop()], formula, self._binary(level + 1))
        return formula

    def _term(self) -> Formula:
        token = self._tokens.pop()
        if token == "(":
            inner = self._choice()
            self._take(")")
            return inner
        if token in ("+", "-"):
            return _applied(_LOOSEST_FIRST[2][token], lambda _: 0.0, self._term())
        if re.match(r"\.?[0-9]", token):
            return lambda _: float(token)
        if token.replace("$", "_").isidentifier():
            return operator.itemgetter(token)
        raise self._refusal(token)


def _applied(operation: Callable[[float, float], float], left: Formula, right: Formula) -> Formula:
    return lambda scores: operation(left(scores), right(scores))


def read_derived_metrics(project: Project, parts: Sequence[Located]) -> list[DerivedMetric]:
    metrics = []
    for data, where in (each for value, place in parts for each in listed(project, value, place)):
        check_keys(project, expect(data, dict, where, "a mapping"), where, keys.DERIVED_METRIC)
        if not data.get("name") or data.get("value") is None:
            raise where.error("A derived metric needs a `name`, and a formula as its `value`.")
        metrics.append(
            DerivedMetric(to_js_text(data["name"]), _Parser(to_js_text(data["value"]), where / "value").whole())
        )
    return metrics


def derive(metrics: Sequence[DerivedMetric], totals: Mapping[str, float], count: int) -> dict[str, float | str]:
    """Each metric's value, or why it has none."""
    known = {**totals, "__count": float(count)}
    derived: dict[str, float | str] = {}
    for metric in metrics:
        try:
            derived[metric.name] = known[metric.name] = float(metric.formula(known))
        except KeyError as error:
            derived[metric.name] = f"no check gave the score {error}.{did_you_mean(error.args[0], known)}"
    return derived
