from typing import Any, assert_type

from pydantic import BaseModel

from typed_evals import Case, Dataset, EvaluationReport, Evaluator, EvaluatorContext, Group, strict_json
from typed_evals.evaluators import EqualsExpected, LLMJudge, StrictJson


class Access(BaseModel):
    role: str


def returns_access(context: str) -> Access:
    return Access(role=context)


async def awaits_access(context: str) -> Access:
    return Access(role=context)


def returns_text(context: str) -> str:
    return context


def takes_a_number(number: int) -> Access:
    return Access(role=str(number))


def has_role(ctx: EvaluatorContext[str, Access]) -> bool:
    return bool(ctx.output.role)


def is_positive(ctx: EvaluatorContext[str, int]) -> bool:
    return ctx.output > 0


class IsPositive(Evaluator[str, int]):
    def evaluate(self, ctx: EvaluatorContext[str, int]) -> bool:
        return ctx.output > 0


dataset = Dataset[str, Access](
    cases=[Case(inputs="", expected_output=Access(role="")), Case(inputs="")],
    evaluators=[EqualsExpected(), ~StrictJson().using(weight=2), has_role, Group([has_role]), LLMJudge(rubric="kind")],
)
mixed = Dataset[str, bool | None](cases=[Case(inputs="", expected_output=False), Case(inputs="", expected_output=None)])
inferred = Dataset(cases=[Case(inputs="", expected_output=False), Case(inputs="", expected_output=None)])

assert_type(dataset.evaluate_sync(returns_access), EvaluationReport[str, Access, Any])
dataset.evaluate_sync(awaits_access, repeat=2)
dataset.evaluate_sync({"old": returns_access, "new": awaits_access})
dataset.evaluate_sync(returns_text, parse=strict_json(Access))
dataset.evaluate_sync(returns_text, parse=returns_access)
print(dataset.evaluate_sync(returns_access).cases[0].output.role)

dataset.evaluate_sync(returns_text)  # rejected
dataset.evaluate_sync(takes_a_number)  # rejected
dataset.evaluate_sync({"old": returns_access, "new": returns_text})  # rejected
dataset.evaluate_sync(returns_text, parse=strict_json(int))  # rejected
dataset.evaluate_sync(returns_access, repeats=2)  # rejected
dataset.add_evaluator(is_positive)  # rejected
dataset.add_evaluator(IsPositive())  # rejected
dataset.add_case(inputs=1)  # rejected
print(dataset.evaluate_sync(returns_access).cases[0].output.rule)  # rejected
Dataset[str, Access](cases=[Case(inputs="", expected_output="text")])  # rejected
Dataset[str, Access](cases=[Case(inputs="", evaluators=[IsPositive()])])  # rejected
Dataset[str, Access](evaluators=[IsPositive()])  # rejected
