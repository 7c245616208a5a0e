"""What the conformance suites leave out."""

import shutil

import pytest
from support.model_server import Reply

from typed_evals.core.errors import SetupError
from typed_evals.promptfoo.assertions import component_results, named_scores
from typed_evals.promptfoo.assertions.registry import TYPES, kind_of


def check(kind, value=None, **keys):
    return {"type": kind, **({} if value is None else {"value": value}), **keys}


YES, NO = check("contains", "x"), check("contains", "absent")
CALL = [{"type": "function", "function": {"name": "f", "arguments": '{"n": 1}'}}]
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"properties": {"n": {"type": "integer"}}}}}]


@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        (check("equals", True), True, "True"),
        (check("equals", {"a": 1}), {"a": 1.0}, '{"a": true}'),
        (check("contains", '{"a":1}'), {"a": 1.0}, {"a": 1.5}),
        (check("contains", "ﬁ", normalizeUnicode="NFKC"), "fish", "dish"),
        (check("contains", "a", transform=""), "a", "b"),
        (check("tool-call-f1", "f"), CALL, {"toolCall": "f"}),
        (check("rouge-l", "One\nTwo\nThree", threshold=1), "Three\nTwo\nOne", "Three Two"),
        (check("regex", "/secret/i"), "SECRET", "public"),
        (check("regex", "/api/v1/"), "/api/v1/", "api/v1"),
        (check("regex", r"(?i)\Aabc\Z"), "ABC", "ABC\n"),
        (check("regex", r"\p{Script=Han}"), "汉", "p{Script=Han}"),
        (check("regex", "[😀-😎]"), "😁", "🙈"),
        (check("word-count", {"max": "{{ 1 + 1 }}"}), "a b", "a b c"),
        (check("is-valid-function-call"), {"name": "f", "arguments": "{}"}, {"name": "g", "arguments": "{}"}),
        (check("is-valid-openai-tools-call"), {"content": "Let me see.", "tool_calls": CALL}, "f(1)"),
        (
            check("tool-call-f1", "f"),
            'Sure.\n{"type": "tool_use", "name": "f"}',
            '```\n{"type": "tool_use", "name": "f"}\n```',
        ),
        (check("javascript", "context.provider.id().endsWith(output)"), "reply.py", "other.py"),
        (check("javascript", "(text, { prompt }) => text === prompt"), "ask", "tell"),
        (check("python", "{'score': len(output)}", threshold=2), "ab", "a"),
        pytest.param(
            check("ruby", "output == context['prompt']"),
            "ask",
            "tell",
            marks=pytest.mark.skipif(not shutil.which("ruby"), reason="needs ruby"),
        ),
    ],
)
def test_exactly_one_of_a_type_and_its_negation_passes(grade, assertion, good, bad):
    both = (assertion, {**assertion, "type": "not-" + assertion["type"]})
    for output, statuses in ((good, ["passed", "failed"]), (bad, ["failed", "passed"])):
        assert [each.status for each in grade(output, *both, provider={"tools": TOOLS}).checks] == statuses


def test_every_type_has_a_builder_or_is_refused_by_name():
    refused = set()
    for name in TYPES:
        try:
            kind_of(name)
        except SetupError as error:
            assert f"`{name}` is not supported" in str(error)
            refused.add(name)
    assert refused == {"meteor", "human"}


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        (check("contians", "x"), "Did you mean 'contains'"),
        (check("promptfoo:redteam:pii"), "no red teaming"),
        (check("classifier", "x"), "`classifier` is not supported"),
        (check("not-max-score"), "cannot be negated"),
        ({"value": "x"}, "no `type`"),
        ("contains x", "is a mapping"),
        (check("equals"), "needs what is expected"),
        (check("contains", ["a", "b"]), "contains-all"),
        (check("contains", "x", wieght=2), "Did you mean `weight`"),
        (check("contains", "x", weight="heavy"), "finite number"),
        (check("contains", "{{nobody}}"), "'nobody' is not defined"),
        (check("latency", 500), "needs a `threshold`"),
        (check("word-count", {"maximum": 3}), "no setting 'maximum'"),
        (check("is-json", {"requried": ["a"]}), "Did you mean 'required'"),
        (check("is-json", {"name": "string"}), "no keyword 'name'"),
        (check("max-score"), "it has none"),
        (check("assert-set", **{"assert": [YES, check("max-score")]}), "cannot be in an `assert-set`"),
        (check("python", "output =="), "SyntaxError"),
        (check("javascript", "file://absent.js"), "no file"),
        (check("contains", "x", transform="output."), "SyntaxError"),
    ],
)
def test_a_mistake_is_refused_with_its_line_before_any_call(grade, assertion, message):
    with pytest.raises(SetupError, match=r"promptfooconfig\.json:\d+") as refusal:
        grade("x", assertion, files={"reply.py": "def call_api(*_): raise SystemError"})
    assert message in str(refusal.value)


def test_a_stray_key_only_draws_a_warning(load):
    assert "`note`" in load("x", {**YES, "note": "why"}).warnings[0]


@pytest.mark.parametrize("assertion", [check("not-contains", "{{v}}"), check("not-python", "output == {{v}}")])
def test_a_variable_that_spoils_an_assertion_concerns_its_own_test(load, assertion):
    tests = [{"vars": {"v": v}, "assert": [assertion]} for v in ("", "1")]
    report = load("", config={"providers": ["echo"], "tests": tests}).evaluate_sync(store=False)
    assert [case.status for case in report.cases] == ["error", "passed"]


def test_data_names_no_file(grade):
    keys = {"vars": {"v": "file", "w": "//a.txt"}, "files": {"a.txt": "x"}}
    assert grade("x", check("equals", "{{v}}:{{w}}"), **keys).status == "failed"


def test_values_from_files(grade):
    files = {"ada.txt": "Hello {{who}} {{other}}\n", "more.yaml": "- {type: starts-with, value: Hello}"}
    result = grade(
        "Hello ada {{other}}",
        check("equals", "file://{{who}}.txt"),
        "file://more.yaml",
        vars={"who": "ada"},
        files=files,
    )
    assert [each.status for each in result.checks] == ["passed", "passed"]


def test_values_and_metrics_see_variables_that_come_at_run_time(grade):
    options = {"transformVars": "({v: vars.v + '!'})"}
    result = grade("a!", check("equals", "{{v}}", metric="is {{v}}"), vars={"v": "a"}, options=options)
    assert (result.status, list(named_scores(result.checks))) == ("passed", ["is a!"])


@pytest.mark.parametrize(
    "code", ["None", "'yes'", "[1]", "{'pass': 'false'}", "{'pass': True, 'score': None}", "1e999", "exit()"]
)
def test_an_unclear_result_is_an_error_however_it_is_wrapped(grade, code):
    inner = check("assert-set", threshold=0, weight=0, **{"assert": [check("not-python", code)]})
    assert grade("x", YES, inner, threshold=0).status == "error"


def test_a_script_that_gives_a_verdict_is_no_value(grade):
    assert (
        grade("x", check("not-equals", "file://a.py"), files={"a.py": "def get_assert(*_): return False"}).status
        == "error"
    )


def test_python_that_hangs_is_an_error(grade):
    config = {"env": {"TYPED_EVALS_SCRIPT_TIMEOUT": "0.3"}}
    result = grade("x", check("python", "import time\ntime.sleep(30)"), YES, config=config)
    assert [each.status for each in result.checks] == ["error", "passed"]


def test_a_script_cannot_change_what_the_next_one_sees(grade):
    change = check(
        "python", "output['a'] = context['vars']['v']['a'] = context['config']['a'] = 2\nreturn True", config={"a": 1}
    )
    see = check(
        "python", "output['a'] == context['vars']['v']['a'] == context['test']['assert'][0]['config']['a'] == 1"
    )
    assert grade({"a": 1}, change, see, vars={"v": {"a": 1}}).status == "passed"


@pytest.mark.parametrize(("score", "status"), [("0.9", "failed"), ("0.1", "passed")])
def test_a_threshold_follows_the_verdict_of_a_negated_score(grade, score, status):
    inner = check("assert-set", **{"assert": [check("not-python", score, threshold=0.5)]})
    result = grade("x", inner, threshold=0.5)
    assert (result.status, result.score) == (status, float(score))


def test_a_scoring_function_decides_unless_a_part_is_unknown(grade):
    code = "module.exports = (s, c) => ({pass: s.a > s.b, score: c.componentResults.length, namedScores: {c: 3}})"
    keys = {"files": {"s.js": code}, "assertScoringFunction": "file://s.js"}
    parts = ({**YES, "metric": "a"}, {**NO, "metric": "b"})
    result = grade("x", *parts, **keys)
    assert (result.status, result.score, list(named_scores(result.checks))) == ("passed", 2, ["c"])
    assert grade("x", *parts, check("python", "1 / 0"), **keys).status == "error"


def test_resume_grades_again_when_a_scripts_helper_was_edited(load):
    def run(verdict, **options):
        files = {"a.py": "import b\ndef get_assert(*_): return b.VERDICT", "b.py": f"VERDICT = {verdict}"}
        return load("x", check("python", "file://a.py"), files=files).evaluate_sync(**options)

    first = run(True)
    resumed = run(False, resume=first.run_id)
    assert resumed.cases[0].status == "failed"


def columns(load, *assertions):
    config = {"prompts": ["a", "b", "b c"], "providers": ["echo"]}
    return [case.status for case in load("", *assertions, config=config).evaluate_sync(store=False).cases]


def test_max_score(load):
    parts = (check("contains", "a", weight=0), check("icontains", "b", weight=0))
    assert columns(load, *parts, check("max-score")) == ["passed", "failed", "failed"]
    assert columns(load, *parts, check("max-score", {"weights": {"icontains": 2}})) == ["failed", "passed", "failed"]
    assert columns(load, *parts, check("max-score", {"method": "sum", "threshold": 1.5})) == ["failed"] * 3
    assert columns(load, check("python", "1 / (len(output) - 3) < 9"), check("max-score")) == ["error"] * 3


@pytest.mark.parametrize(
    ("assertion", "status"),
    [
        (check("skill-used", {"pattern": "re*", "min": 2}), "passed"),
        (check("skill-used", "Review"), "failed"),
        (check("skill-used", "deploy"), "failed"),
        (check("not-skill-used", ["review", "other"]), "failed"),
    ],
)
def test_skills(grade, assertion, status):
    calls = [{"name": "review"}, {"name": "read"}, {"name": "deploy", "is_error": True}]
    assert grade("x", assertion, reply={"metadata": {"skillCalls": calls}}).status == status


@pytest.mark.parametrize(
    ("reply", "status", "score"),
    [
        ({"pass": True, "score": 0.25}, "failed", 0.75),
        ({"pass": False}, "passed", 1),
        ({"ok": True}, "error", None),
        ({"pass": False, "score": 7}, "error", None),
    ],
)
def test_webhook(grade, server, reply, status, score):
    server.script(Reply(body=reply))
    result = grade("北京", check("not-webhook", f"{server.url}/check"), vars={"v": 1})
    assert (result.status, result.score) == (status, score)
    assert server.requests[0].body == {"output": "北京", "context": {"prompt": "ask", "vars": {"v": 1}}}


def test_results_keep_no_key_of_an_assertions_own(grade):
    result = grade("x", check("python", "True", config={"token": "private"}, metric="m"))
    assert component_results(result.checks)[0]["assertion"] == {"type": "python", "value": "True", "metric": "m"}
