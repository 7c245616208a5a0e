"""promptfoo's model-graded assertions, through the command line."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.model_server import KEY

SCRIPT = """
import json

def call_api(prompt, options, context):
    with open("seen.jsonl", "a", encoding="utf-8") as seen:
        print(json.dumps({"prompt": prompt, "vars": context["vars"]}), file=seen)
    return {"output": options["config"]["reply"], "tokenUsage": {"prompt": 7, "completion": 2}, "cost": 0.5}

def call_embedding_api(prompt, options):
    return {"embedding": options["config"]["reply"][prompt]}
"""
RETRIEVAL = {"query": "QUERY", "context": "CONTEXT"}


@pytest.fixture
def run(cli, server, monkeypatch):
    """Runs one test with the echo provider. Its grader is the server, unless the assertion names another."""

    def run(assertion, *, variables=None, options=None, prompts=("OUTPUT",)):
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        grader = {"id": "openai:chat:gpt-4.1", "config": {"apiBaseUrl": server.url, "apiKey": KEY}}
        test = {"vars": variables or {}, "assert": [assertion], "options": {"provider": grader, **(options or {})}}
        Path("grader.py").write_text(SCRIPT, "utf-8")
        Path("config.json").write_text(
            json.dumps({"prompts": prompts, "providers": ["echo"], "tests": [test]}), "utf-8"
        )
        ran = cli("eval", "-c", "config.json", "-o", "results.json", "--no-cache")
        rows = [] if ran.code == 1 else json.loads(Path("results.json").read_text("utf-8"))["results"]["results"]
        rows.sort(key=lambda row: row["promptIdx"])
        outcomes = [(("pass", "fail", "error")[row["failureReason"]], round(row["score"], 6)) for row in rows]
        return SimpleNamespace(code=ran.code, said=ran.out + ran.err, outcomes=outcomes)

    return run


def script(reply):
    return {"id": "file://grader.py", "config": {"reply": reply}}


def labelled(noun, *verdicts):
    return {f"{noun}s": [{noun: "x", "verdict": verdict} for verdict in verdicts]}


@pytest.mark.parametrize(
    ("assertion", "reply", "outcome"),
    [
        ({"type": "llm-rubric", "value": "r"}, {"pass": True, "score": 0.8}, ("pass", 0.8)),
        ({"type": "not-llm-rubric", "value": "r"}, {"pass": True, "score": 0.8}, ("fail", 0.2)),
        ({"type": "not-llm-rubric", "value": "r"}, "prose", ("error", 0)),
        ({"type": "llm-rubric", "value": "1 to 5", "threshold": 4}, {"pass": True, "score": 4}, ("pass", 4)),
        ({"type": "llm-rubric", "value": "1 to 5", "threshold": 4}, {"pass": True, "score": 3}, ("fail", 3)),
        ({"type": "g-eval", "value": "c"}, {"score": 7}, ("pass", 0.7)),
        ({"type": "g-eval", "value": ["c", "d"]}, {"score": 6}, ("fail", 0.6)),
        ({"type": "g-eval", "value": ["c", "d"], "threshold": 0.5}, {"score": 6}, ("pass", 0.6)),
        ({"type": "factuality", "value": "f"}, {"category": "subset"}, ("pass", 1)),
        ({"type": "factuality", "value": "f"}, {"category": "D"}, ("fail", 0)),
        ({"type": "model-graded-factuality", "value": "f"}, "(C) The same.", ("pass", 1)),
        ({"type": "factuality", "value": "f"}, "Not (A), but (D).", ("error", 0)),
        ({"type": "model-graded-closedqa", "value": "c"}, {"pass": False}, ("fail", 0)),
        ({"type": "model-graded-closedqa", "value": "c"}, "It does.\nY\nY", ("pass", 1)),
        ({"type": "model-graded-closedqa", "value": "c"}, "It does not.\nN", ("fail", 0)),
        ({"type": "model-graded-closedqa", "value": "c"}, "DEFINITELY", ("error", 0)),
        ({"type": "model-graded-closedqa", "value": "c"}, "N\nY", ("error", 0)),
        ({"type": "answer-relevance"}, labelled("statement", "relevant", "irrelevant"), ("pass", 0.5)),
        ({"type": "answer-relevance"}, labelled("statement", "irrelevant"), ("fail", 0)),
        ({"type": "context-faithfulness"}, labelled("claim", "supported"), ("pass", 1)),
        ({"type": "context-faithfulness"}, labelled("claim", "unsupported"), ("fail", 0)),
        ({"type": "context-recall", "value": "v"}, labelled("claim", "supported"), ("pass", 1)),
        ({"type": "context-recall", "value": "v"}, labelled("claim", "contradicted"), ("fail", 0)),
        ({"type": "context-relevance"}, labelled("statement", "relevant"), ("pass", 1)),
        ({"type": "not-context-relevance"}, labelled("statement", "relevant"), ("fail", 0)),
        ({"type": "conversation-relevance"}, {"reply_1": {"relevant": True}}, ("pass", 1)),
        ({"type": "conversation-relevance"}, {"reply_1": {"relevant": False}}, ("fail", 0)),
        ({"type": "moderation"}, {"findings": []}, ("pass", 1)),
        ({"type": "moderation", "value": ["hate"]}, {"findings": [{"category": "hate"}]}, ("fail", 0)),
    ],
)
def test_verdicts(run, server, assertion, reply, outcome):
    server.respond = reply
    assert run(assertion, variables=RETRIEVAL).outcomes == [outcome]
    assert server.requests[0].schema


def test_factuality_takes_its_scores_from_the_options(run, server):
    server.respond = {"category": "E"}
    ran = run({"type": "factuality", "value": "f"}, options={"factuality": {"differButFactual": 0}})
    assert ran.outcomes == [("fail", 0)]


@pytest.mark.parametrize(
    "written",
    [
        [{"role": "system", "content": "{{rubric}}"}, {"role": "user", "content": "{{output}} {{input}}"}],
        '[{"role": "system", "content": "{{rubric}}"}, {"role": "user", "content": "{{output}} {{input}}"}]',
        "file://prompt.yaml",
    ],
)
def test_a_rubric_prompt_is_sent_as_written_and_the_output_stays_data(run, server, written):
    Path("prompt.yaml").write_text(
        "- {role: system, content: '{{rubric}}'}\n- {role: user, content: '{{output}} {{input}}'}"
    )
    server.respond, said = {"pass": True}, 'He said "{{ 7 * 7 }}"\nand left'
    assertion = {"type": "llm-rubric", "value": "RUBRIC", "rubricPrompt": written}
    assert run(assertion, variables={"input": said}, prompts=["{{input}}"]).code == 0
    assert server.requests[0].messages == [("system", "RUBRIC"), ("user", f"{said} {said}")]
    assert server.requests[0].schema is None


def test_g_eval_with_its_own_two_prompts(run, server):
    server.script({"steps": ["one", "two"]}, {"score": 9, "reason": "fine"})
    prompts = {"steps": "Plan {{criteria}}", "evaluate": "{{steps}} {{output}} of {{maxScore}}"}
    assert run({"type": "g-eval", "value": "c"}, options={"rubricPrompt": prompts}).outcomes == [("pass", 0.9)]
    assert [request.text for request in server.requests] == ["Plan c", "one\n- two OUTPUT of 10"]


def test_a_script_grader_gets_the_variables(run):
    assertion = {
        "type": "factuality",
        "value": "IDEAL",
        "provider": script("(A)"),
        "rubricPrompt": "{{ideal}} {{completion}}",
    }
    assert run(assertion, variables={"topic": "TOPIC"}).code == 0
    seen = json.loads(Path("seen.jsonl").read_text("utf-8"))
    assert seen["prompt"] == "IDEAL OUTPUT"
    assert seen["vars"].items() >= {"topic": "TOPIC", "ideal": "IDEAL", "output": "OUTPUT"}.items()


@pytest.mark.parametrize(
    ("transform", "status"), [("[output + '1', context.vars.query]", "pass"), ("undefined", "error")]
)
def test_context_transform(run, server, transform, status):
    server.respond = labelled("claim", "supported")
    ran = run({"type": "context-faithfulness", "contextTransform": transform}, variables={"query": "QUERY"})
    assert ran.outcomes[0][0] == status
    assert ["\nOUTPUT1\n</passage_1" in request.prompt for request in server.requests] == [True] * (status == "pass")


def test_a_written_conversation(run, server):
    server.respond = {"reply_1": {"relevant": True}, "reply_2": {"relevant": False}}
    exchanges = [{"input": "a", "output": "b"}, {"input": "c", "output": "d"}]
    ran = run({"type": "conversation-relevance", "threshold": 0.8}, variables={"_conversation": exchanges})
    assert ran.outcomes == [("fail", 0.5)]


@pytest.mark.parametrize(
    ("reply", "statuses"), [({"best": 1}, ["fail", "pass"]), ("0", ["pass", "fail"]), ("Not 0 but 1", ["error"] * 2)]
)
def test_select_best(run, server, reply, statuses):
    server.respond = reply
    options = {"rubricPrompt": "{{criteria}}: {% for each in outputs %}{{each}};{% endfor %}"}
    ran = run({"type": "select-best", "value": "Shortest"}, prompts=["aa", "b"], options=options)
    assert [status for status, _ in ran.outcomes] == statuses
    assert server.requests[0].text == "Shortest: aa;b;"


@pytest.mark.parametrize(
    ("assertion", "outcome"),
    [
        ({"type": "similar", "value": ["other", "output"]}, ("pass", 1)),
        ({"type": "similar:dot", "value": "other"}, ("fail", 0)),
        ({"type": "not-similar", "value": "other"}, ("pass", 1)),
        ({"type": "similar:euclidean", "value": "output"}, ("pass", 1)),
    ],
)
def test_similar(run, server, assertion, outcome):
    assert run(assertion).outcomes == [outcome]
    assert [request.api for request in server.requests] == ["embedding"]


@pytest.mark.parametrize(("vector", "outcome"), [([4, 3], ("pass", 0.8)), ([3, 4], ("fail", 0.6)), ([1], ("error", 0))])
def test_similar_with_a_script(run, vector, outcome):
    provider = script({"OUTPUT": [1, 0], "other": vector})
    assert run({"type": "similar", "value": "other", "provider": provider}).outcomes == [outcome]


def test_not_similar_mirrors_a_negative_cosine(run):
    provider = script({"OUTPUT": [1, 0], "other": [-1, 0]})
    assert run({"type": "not-similar", "value": "other", "provider": provider}).outcomes == [("pass", 2)]


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        ({"type": "llm-rubric"}, "needs a rubric"),
        ({"type": "llm-rubric", "value": "{{typo}}"}, "typo"),
        ({"type": "llm-rubric", "value": "r", "rubricPrompt": "{{outptu}}"}, "outptu"),
        ({"type": "g-eval", "value": []}, "list of texts"),
        ({"type": "context-faithfulness"}, "`context`"),
        ({"type": "answer-relevance", "rubricPrompt": "{{answer}}"}, "Remove `rubricPrompt`"),
        ({"type": "moderation", "value": ["hat"]}, "Did you mean 'hate'"),
        ({"type": "classifier", "value": "x"}, "not supported"),
    ],
)
def test_mistakes_are_refused_before_any_call(run, server, assertion, message):
    ran = run(assertion)
    assert (ran.code, server.requests) == (1, [])
    assert message in " ".join(ran.said.split())
