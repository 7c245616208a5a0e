"""The adapter, with real DeepEval. Its judged metrics get a scripted model."""

import json
import os
import sys
import threading

import pytest

from typed_evals import Case, Dataset, SetupError
from typed_evals.core.fingerprint import fingerprint
from typed_evals.evaluators import DeepEvalMetric, RagOutput, converse

# For the whole process: DeepEval reads this again as the interpreter exits, after every fixture has been undone.
os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = "1"


@pytest.fixture
def metrics(monkeypatch):
    """Imported here, once the folder in which it writes is a temporary one."""
    monkeypatch.setenv("DEEPEVAL_DISABLE_DOTENV", "1")
    return pytest.importorskip("deepeval.metrics")


@pytest.fixture
def llm(metrics):
    from deepeval.models import DeepEvalBaseLLM

    class Scripted(DeepEvalBaseLLM):
        def __init__(self, respond):
            self.respond, self.client = respond, threading.Lock()
            super().__init__("scripted")

        def load_model(self):
            return self

        def get_model_name(self):
            return "scripted"

        def generate(self, prompt):
            return json.dumps(self.respond(prompt))

        async def a_generate(self, prompt):
            return self.generate(prompt)

    return Scripted


def test_a_built_in_metric(grade, metrics, capsys):
    evaluator = DeepEvalMetric(metrics.ExactMatchMetric())
    checks = [grade(evaluator, output, expected_output="a").checks[0] for output in ("a", "b")]
    assert [(c.name, c.status, c.score) for c in checks] == [("Exact Match", "passed", 1), ("Exact Match", "failed", 0)]
    assert grade(evaluator, "a").status == "error"
    assert tuple(capsys.readouterr()) == ("", "")


@pytest.mark.parametrize(("verdict", "status"), [("yes", "passed"), ("no", "failed")])
def test_a_judged_metric_gets_the_context_and_agrees_with_deepeval(grade, metrics, llm, verdict, status):
    from deepeval.test_case import LLMTestCase

    prompts, reply = [], {"truths": ["t"], "claims": ["c"], "verdicts": [{"verdict": verdict}], "reason": "why"}
    metric = metrics.FaithfulnessMetric(model=llm(lambda prompt: prompts.append(prompt) or reply), async_mode=False)
    (check,) = grade(DeepEvalMetric(metric), RagOutput("ANSWER", ["PASSAGE"])).checks
    assert "PASSAGE" in "".join(prompts)
    assert metric.score is None
    metric.measure(LLMTestCase(input="q", actual_output="ANSWER", retrieval_context=["PASSAGE"]))
    assert (check.status, check.score, check.reason) == (status, metric.score, metric.reason)


def test_an_unreadable_judge_is_an_error(grade, metrics, llm):
    assert grade(DeepEvalMetric(metrics.AnswerRelevancyMetric(model=llm(lambda _: "prose")))).status == "error"


def test_cases_that_run_together_share_no_state(metrics):
    together = threading.Barrier(4, timeout=30)

    class Even(metrics.BaseMetric):
        def __init__(self):
            self.threshold, self.seen = 0.5, []

        def measure(self, test_case):
            self.seen.append(test_case.actual_output)
            self.score = float(int(test_case.actual_output) % 2 == 0)
            together.wait()
            self.reason = " ".join(self.seen)
            return self.score

    dataset = Dataset(name="d", cases=[Case(inputs=n) for n in range(8)], evaluators=[DeepEvalMetric(Even())])
    report = dataset.evaluate_sync(str, max_concurrency=4, progress=False)
    assert [(case.status, case.checks[0].reason) for case in report.cases] == [
        ("failed" if n % 2 else "passed", str(n)) for n in range(8)
    ]


def test_an_async_metric_where_lower_is_better(grade, metrics):
    class Length(metrics.BaseMetric):
        threshold = 3

        async def a_measure(self, test_case):
            self.score = len(test_case.actual_output)
            self.success = self.score <= self.threshold
            self.error = "nothing to measure" if not self.score else None

    assert [grade(DeepEvalMetric(Length()), said).status for said in ("ab", "abcd", "")] == [
        "passed",
        "failed",
        "error",
    ]


def test_a_decision_graph_is_walked_afresh_for_each_case(grade, metrics, llm):
    from deepeval.metrics.dag import BinaryJudgementNode, DeepAcyclicGraph
    from deepeval.test_case import SingleTurnParams

    node = BinaryJudgementNode(criteria="Is it good?", evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT])
    node.add_verdict(True, score=10)
    node.add_verdict(False, score=0)
    model = llm(lambda prompt: {"verdict": "GOOD" in prompt, "reason": "why"})
    evaluator = DeepEvalMetric(metrics.DAGMetric("graph", DeepAcyclicGraph(root_nodes=[node]), model=model))
    assert [grade(evaluator, output).status for output in ("GOOD", "POOR", "GOOD")] == ["passed", "failed", "passed"]
    before = fingerprint(evaluator)
    evaluator.metric.dag.root_nodes[0].criteria = "Is it poor?"
    assert fingerprint(evaluator) != before


@pytest.mark.parametrize(("called", "status"), [("search", "passed"), ("delete", "failed")])
def test_tools(grade, metrics, llm, called, status):
    evaluator = DeepEvalMetric(metrics.ToolCorrectnessMetric(model=llm(None)))
    output = {"role": "assistant", "content": "", "tool_calls": [{"name": called, "arguments": {}}]}
    assert grade(evaluator, output, metadata={"expected_tools": ["search"]}).status == status


@pytest.mark.parametrize(("verdict", "status"), [("yes", "passed"), ("no", "failed")])
def test_a_conversational_metric(grade, metrics, llm, verdict, status):
    metric = metrics.TurnRelevancyMetric(model=llm(lambda _: {"verdict": verdict, "reason": "why"}))
    assert grade(DeepEvalMetric(metric), task=converse(lambda _: "Hello"), inputs=["a", "b"]).status == status


def test_a_changed_setting_changes_the_fingerprint(metrics):
    patterns = ("a", "a", "b")
    first, same, other = (fingerprint(DeepEvalMetric(metrics.PatternMatchMetric(pattern))) for pattern in patterns)
    assert first == same != other


def test_the_adapter_turns_telemetry_off(grade, metrics, monkeypatch):
    from deepeval.telemetry import telemetry_opt_out

    evaluator = DeepEvalMetric(metrics.ExactMatchMetric(), test_case=lambda _: 1 / 0)  # So that nothing is measured.
    monkeypatch.delenv("DEEPEVAL_TELEMETRY_OPT_OUT")
    grade(evaluator)
    assert telemetry_opt_out()


def test_a_class_is_refused(metrics):
    with pytest.raises(SetupError, match="instance"):
        DeepEvalMetric(metrics.ExactMatchMetric)


class OnlyAsync:
    threshold = 0.5

    def measure(self, test_case):
        raise NotImplementedError

    async def a_measure(self, test_case):
        return float(test_case.actual_output == test_case.expected_output)


def test_a_metric_of_the_same_shape_needs_no_deepeval(grade, monkeypatch):
    monkeypatch.setitem(sys.modules, "deepeval", None)
    statuses = [grade(DeepEvalMetric(OnlyAsync()), output, expected_output="a").status for output in "ab"]
    assert statuses == ["passed", "failed"]
