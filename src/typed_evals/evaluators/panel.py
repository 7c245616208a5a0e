"""Several judges that vote."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from typed_evals.core.context import EvaluatorContext
from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import Composite, Evaluator, EvaluatorLike, as_evaluator
from typed_evals.core.grader import Grader
from typed_evals.core.records import Check
from typed_evals.core.verdict import group_check, is_cut_short
from typed_evals.evaluators.judging.base import Judge
from typed_evals.evaluators.judging.judge_models import JudgeLike
from typed_evals.models.model import Model


@dataclass(frozen=True)
class Panel(Composite[object, object, object]):
    """Passes if `quorum` of its judges do: by default more than half. Its score is the mean of theirs."""

    evaluators: Sequence[EvaluatorLike[Any, Any, Any]]
    quorum: int | None = None
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        members = self.evaluators if isinstance(self.evaluators, Sequence) else ()
        if not members or any(isinstance(each, str | Model) for each in members):
            raise SetupError("A Panel needs a list of evaluators. For one judge and several models, use Panel.of.")
        object.__setattr__(self, "evaluators", tuple(map(as_evaluator, members)))
        count = len(members)
        if self.quorum is not None and (type(self.quorum) is not int or not 1 <= self.quorum <= count):
            raise SetupError(f"`quorum` must be a number of judges from 1 to {count}, not {self.quorum!r}.")

    @classmethod
    def of(cls, judge: Judge, models: Sequence[JudgeLike], *, quorum: int | None = None) -> Self:
        """The same question, put to each of `models`."""
        return cls([dataclasses.replace(judge, model=model) for model in models], quorum)

    def parts(self) -> Sequence[Evaluator[Any, Any, Any]]:
        return tuple(map(as_evaluator, self.evaluators))

    async def grade(self, ctx: EvaluatorContext[Any, Any, Any], grader: Grader) -> Sequence[Check]:
        votes = []
        for judge in self.parts():
            checks = await grader.grade([judge], ctx)
            votes.append(checks[0] if len(checks) == 1 else group_check(judge.get_default_evaluation_name(), checks))
        return (self._count(tuple(votes)),)

    def _count(self, votes: tuple[Check, ...]) -> Check:
        name, quorum = self.get_default_evaluation_name(), self.quorum or len(votes) // 2 + 1
        if all(vote.status == "skipped" for vote in votes):
            return Check(name, "skipped", reason=votes[0].reason, children=votes)
        passes, failures = (sum(vote.status == status for vote in votes) for status in ("passed", "failed"))
        reason = f"{passes} of {len(votes)} judges passed it and {failures} failed it; {quorum} must pass it"
        error = next((vote.error for vote in votes if vote.error), None)
        is_whole = not error and not any(map(is_cut_short, votes))
        scores = [vote.score for vote in votes if vote.score is not None]
        score = fmean(scores) if scores and is_whole else None
        if len(votes) - failures < quorum:
            return Check(name, "failed", score, reason, error=error, children=votes)
        if not is_whole:
            # A judge that could not tell is never outvoted.
            return Check(name, "error" if error else "not_run", reason=reason, error=error, children=votes)
        return Check(name, "passed" if passes >= quorum else "unchecked", score, reason, children=votes)
