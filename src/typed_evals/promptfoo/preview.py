"""What a run would send and cost, worked out with no call of a provider and no hook."""

from dataclasses import dataclass, field

from typed_evals.core.evaluator import RowEvaluator, walk_evaluators
from typed_evals.core.faults import describe_error
from typed_evals.evaluators.judging.base import Judge
from typed_evals.promptfoo.assertions.graded import Graded
from typed_evals.promptfoo.cases.expansion import Test
from typed_evals.promptfoo.column import Column
from typed_evals.promptfoo.environment import exported
from typed_evals.promptfoo.exchange import Request
from typed_evals.promptfoo.memory import CONVERSATION
from typed_evals.promptfoo.prompts.forms import Rendered
from typed_evals.promptfoo.suite import Suite

# The output that a judge will read is not known yet. This stands for its instructions and an answer of a page.
_GRADING = Request("x" * 5000, settings={"max_tokens": 300})


@dataclass
class Estimate:
    calls: int = 0
    cost: float = 0.0
    unpriced: int = 0
    """Calls that `cost` leaves out."""

    def add(self, cost: float | None, calls: int) -> None:
        self.calls += calls
        self.cost += (cost or 0) * calls
        self.unpriced += calls * (cost is None)

    def __str__(self) -> str:
        if self.calls and self.unpriced == self.calls:
            return f"{self.calls:,}, cost unknown"
        left_out = f" without {self.unpriced:,} of unknown price" if self.unpriced else ""
        return f"{self.calls:,}, about ${self.cost:.4f}{left_out}"


@dataclass
class Preview:
    prompts: list[tuple[str, str, Rendered]] = field(default_factory=list)
    """The first few, each with its case and column."""
    errors: list[tuple[str, str, str]] = field(default_factory=list)
    rendered: int = 0
    providers: Estimate = field(default_factory=Estimate)
    judges: Estimate = field(default_factory=Estimate)


def preview_of(suite: Suite, most_prompts: int) -> Preview:
    preview, layout = Preview(), suite.layout
    with exported(suite.config.project.env):
        for column in layout.columns:
            if column.prompt.program is not None:
                column.prompt.program.prepare()
        for test, case in zip(layout.tests, suite.plan.cases, strict=True):
            columns = [each for each in layout.columns if not suite.plan.applies or suite.plan.applies(case, each.name)]
            for column in columns:
                _add_call(preview, column, test, layout.repeat)
            del preview.prompts[most_prompts:]
            for evaluator in walk_evaluators(case.evaluators):  # type: ignore[arg-type]
                if isinstance(evaluator, Graded):
                    preview.judges.add(evaluator.grader.provider.estimate_cost(_GRADING), layout.repeat * len(columns))
                elif isinstance(evaluator, Judge):
                    preview.judges.add(
                        None, layout.repeat * (1 if isinstance(evaluator, RowEvaluator) else len(columns))
                    )
    return preview


def _add_call(preview: Preview, column: Column, test: Test, repeat: int) -> None:
    late = {
        name: f"<{name}, from an earlier test>"
        for name in test.spec.late_variables or ()
        if name not in test.spec.scripted
    }
    try:
        prompt, request = column.request(test, late | ({CONVERSATION: []} if column.converses(test) else {}))
    except Exception as error:
        preview.errors.append((test.name, column.name, describe_error(error, "task").message))
        return
    preview.rendered += 1
    preview.prompts.append((test.name, column.name, prompt))
    if test.handling.output is None:
        preview.providers.add((test.handling.target or column.target).provider.estimate_cost(request), repeat)
