"""pydantic-evals writes a dataset file, both libraries run it, and their verdicts are compared."""

from dataclasses import dataclass
from datetime import timedelta

import pytest

import typed_evals

pe = pytest.importorskip("pydantic_evals")
ev = pytest.importorskip("pydantic_evals.evaluators")
pytestmark = pytest.mark.filterwarnings("ignore:Could not determine the generic parameters")

TOOL = {"name_contains": "execute_tool"}
QUERIES = [
    {"name_equals": "execute_tool search"},
    {"name_matches_regex": "tool"},
    {"name_matches_regex": "execute_tool b"},
    {"has_attributes": {"gen_ai.tool.call.arguments": {"city": "Oslo", "limit": 1}}},
    {"has_attributes": {"gen_ai.tool.call.arguments": {"city": "Oslo", "limit": True}}},
    {"has_attribute_keys": ["gen_ai.tool.name"], "has_status": "error"},
    {"max_duration": timedelta(minutes=1), "min_child_count": 4},
    {"min_duration": 60},
    {"or_": [{"name_contains": "book"}, {"and_": [TOOL, {"has_status": "error"}]}]},
    {"not_": TOOL, "min_depth": 1, "max_depth": 1, "max_child_count": 0},
    {"min_descendant_count": 1, "max_descendant_count": 3},
    {"some_child_has": TOOL, "no_child_has": {"name_contains": "book"}},
    {"min_child_count": 1, "all_children_have": {"name_contains": "chat"}},
    {"some_descendant_has": TOOL, "all_descendants_have": {"has_status": "unset"}},
    {"min_child_count": 1, "no_descendant_has": TOOL, "stop_recursing_when": {"name_contains": "chat"}},
    {**TOOL, "some_ancestor_has": {"name_contains": "agent"}, "all_ancestors_have": {"max_depth": 0}},
    {**TOOL, "no_ancestor_has": {"name_contains": "agent"}},
]
SCRIPTS = {
    "none": [],
    "right": [("search", {"city": "Oslo", "limit": 1}), ("book", {"seat": "4A"})],
    "reversed": [("book", {"seat": "4B"}), ("search", {"city": "Oslo"})],
    "retried": [("search", {"city": ""}), ("search", {"city": "Oslo", "limit": 1}), ("book", {"seat": "4A"})],
    "twice": [("search", {"city": "Bergen"}), ("search", {"city": "Oslo"})],
}


def tool_checks():
    return [
        *(ev.ToolCorrectness(["search", "book"], extra, failed) for extra in (False, True) for failed in (False, True)),
        *(ev.TrajectoryMatch(["search", "book"], order) for order in ("exact", "in_order", "any_order")),
        ev.TrajectoryMatch(["search", "book"], include_failed=True),
        *(
            ev.ArgumentCorrectness("search", {"city": "Oslo"}, mode, occurrence, failed)
            for mode in ("subset", "exact")
            for occurrence in ("first", "last", 1)
            for failed in (False, True)
        ),
        ev.MaxToolCalls(2),
        ev.MaxToolCalls(2, include_failed=False, evaluation_name="few"),
        ev.MaxModelRequests(3),
    ]


def make_agent(instrumented):
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.messages import ModelResponse, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def reply(messages, info):
        script = [*SCRIPTS[messages[0].parts[0].content], ("final_result", {"response": 1})]
        return ModelResponse(parts=[ToolCallPart(*script[len(messages) // 2])])

    agent = Agent(FunctionModel(reply), output_type=int)
    agent.instrument = instrumented

    @agent.tool_plain
    def search(city: str, limit: int = 5) -> str:
        if not city:
            raise ModelRetry("Which city?")
        return "SK1"

    @agent.tool_plain
    def book(seat: str) -> str:
        return "booked"

    return agent


def their_values(dataset, task):
    report = dataset.evaluate_sync(task, progress=False)
    assert not report.failures
    return [{name: each.value for name, each in {**case.assertions, **case.scores}.items()} for case in report.cases]


def our_values(dataset, task, suffix="yaml"):
    dataset.to_file(f"cases.{suffix}")
    report = typed_evals.Dataset.from_file(f"cases.{suffix}").evaluate_sync(task, store=False)
    values = {"passed": True, "failed": False, "error": "error"}
    return [
        {
            check.name: values.get(check.status, pytest.approx(check.score))
            for check in case.checks
            if check.status != "skipped"
        }
        for case in report.cases
    ]


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_agent_and_span_checks_agree_on_a_real_agent(exported, suffix):
    agent = make_agent(instrumented=True)
    checks = [*tool_checks(), *map(ev.HasMatchingSpan, QUERIES)]
    dataset = pe.Dataset(name="agent", cases=[pe.Case(name=name, inputs=name) for name in SCRIPTS], evaluators=checks)

    async def task(name):
        return (await agent.run(name)).output

    theirs = their_values(dataset, task)
    assert our_values(dataset, task, suffix) == theirs
    assert sum(len({case[name] for case in theirs}) > 1 for name in theirs[0]) > 25

    # The messages of an agent that is not instrumented tell the same story.
    dataset.evaluators = tool_checks()
    assert our_values(dataset, make_agent(instrumented=False).run, suffix) == their_values(dataset, task)


@dataclass
class Access:
    role: str
    can_edit: bool | None


def compared(evaluator, output, **case):
    dataset = pe.Dataset(name="d", cases=[pe.Case(name="c", inputs=1, **case)], evaluators=[evaluator])
    return [list(values(dataset, lambda _: output)[0].values()) for values in (their_values, our_values)]


OUTPUTS = ["Guest may read", "guest", "", 2, 2.0, None, ["guest", 2], {"role": "guest", "can_edit": None}]


@pytest.mark.parametrize(
    "build",
    [
        *(lambda value=value: ev.Equals(value) for value in OUTPUTS if value is not None),
        *(lambda value=value: ev.Contains(value) for value in ("read", "role", 2, {"role": "guest"}, {"role": "x"})),
        lambda: ev.Contains("MAY", case_sensitive=False),
        lambda: ev.Contains(2, as_strings=True),
        *(lambda name=name: ev.IsInstance(name) for name in ("str", "int", "dict", "object")),
        lambda: ev.MaxDuration(60),
        lambda: ev.MaxDuration(timedelta(minutes=1)),
        lambda: ev.MaxDuration(0),
        ev.EqualsExpected,
    ],
)
def test_checks_of_outputs_agree(build):
    cases = [pe.Case(name=str(n), inputs=n, expected_output=2) for n in range(len(OUTPUTS))]
    dataset = pe.Dataset(name="d", cases=cases, evaluators=[build()])
    assert our_values(dataset, OUTPUTS.__getitem__) == their_values(dataset, OUTPUTS.__getitem__)


def test_the_differences_that_the_docs_list(exported):
    assert compared(ev.EqualsExpected(), {"can_edit": 0}, expected_output={"can_edit": False}) == [[True], [False]]
    assert compared(ev.Contains(1), [True]) == [[True], [False]]
    assert compared(ev.Contains("A", case_sensitive=False), ["a"]) == [[False], [True]]
    assert compared(ev.Contains("true", as_strings=True), [True]) == [[False], [True]]
    assert compared(ev.Contains("guest"), ["guest"]) == [[True], [True]]
    assert compared(ev.Contains("guest"), Access("guest", None)) == [[False], [True]]
    assert compared(ev.IsInstance("int"), True) == [[True], [False]]
    assert compared(ev.EqualsExpected(), (1, 2), expected_output=[1, 2]) == [[False], [True]]
    guest = {"role": "guest", "can_edit": None}
    assert compared(ev.EqualsExpected(), Access(**guest), expected_output=guest) == [[False], [True]]
    assert compared(ev.MaxToolCalls(1), "no trace") == [[False], ["error"]]
    assert compared(ev.HasMatchingSpan({"name_equals": "x"}), "no trace") == [[False], ["error"]]


def test_a_file_with_every_built_in_evaluator_loads():
    scored = {"score_key": "s", "positive_from": "assertions", "positive_key": "Equals"}
    written = pe.Dataset(
        name="all",
        cases=[pe.Case(inputs=1, expected_output=1)],
        evaluators=[
            *(ev.Equals(1), ev.EqualsExpected(), ev.Contains("a"), ev.IsInstance("int"), ev.MaxDuration(1)),
            ev.LLMJudge("kind", "openai:gpt-4.1", True, True, {"temperature": 0}, {"include_reason": True}, False),
            ev.GEval("kind", ["read it"], score_range=(1, 10)),
            ev.StructuredJudge("Is it kind?"),
            ev.HasMatchingSpan(TOOL),
            *tool_checks(),
        ],
        report_evaluators=[
            ev.ConfusionMatrixEvaluator(title="Roles"),
            *(
                kind(**scored)
                for kind in (ev.PrecisionRecallEvaluator, ev.ROCAUCEvaluator, ev.KolmogorovSmirnovEvaluator)
            ),
        ],
    )
    assert {type(each) for each in written.evaluators} == set(ev.common.DEFAULT_EVALUATORS)
    written.to_file("all.yaml")
    loaded = typed_evals.Dataset.from_file("all.yaml")
    for kind in ("evaluators", "report_evaluators"):
        ours, theirs = ([type(each).__name__ for each in getattr(dataset, kind)] for dataset in (loaded, written))
        assert ours == theirs
