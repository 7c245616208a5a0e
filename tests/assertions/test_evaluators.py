import base64
import json
import pickle
import re
from decimal import Decimal

import pytest
from pydantic import BaseModel
from support.grading import graded

from typed_evals import Case, Dataset, increment_eval_metric, set_eval_attribute, strict_json
from typed_evals import evaluators as e
from typed_evals.core.errors import SetupError

ROLE = {"type": "object", "required": ["role"], "properties": {"role": {"type": "string"}}}
WEATHER = {"name": "weather", "parameters": {"type": "object", "required": ["city"]}}
SENTENCE = "The quick brown fox jumps over the lazy dog."


class Role(BaseModel):
    role: str


def call(name, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


CONTROLS = [
    (e.StartsWith("Yes"), ["Yes, it is"], [" Yes", "yes", None]),
    (e.StartsWith("да", case_sensitive=False), ["ДА."], ["нет"]),
    (e.ContainsAll(["a", "b"]), ["b a", {"a": "b"}], ["a", "A B"]),
    (e.ContainsAll("ab"), ["ab"], ["b a"]),
    (e.ContainsAny(["null", "b"], case_sensitive=False), ["B"], ["a", None]),
    (e.WordCount(2, 3), ["a b", "你好 世界", "a\n\nb c"], ["a", "a b c d", "今天北京的天气非常好"]),
    (e.WordCount(12, 12), ["今天北京的天气非常好，OK, 3。"], ["今天北京的天气非常好。"]),
    (e.Regex(r"\d+", full_match=True), ["12", "１２"], ["12\n", "a12"]),
    (e.Regex(r"^\p{Lu}"), ["Яма"], ["яма"]),
    (e.Regex(re.compile("^b.c", re.I | re.M | re.S)), ["a\nB\nc"], ["ab c"]),
    (e.Regex(r"Dear {d}, \p{Lu}{1,2}"), ["Dear {d}, AB"], ["Dear, AB"]),
    (e.Regex("straße", case_sensitive=False), ["STRAßE"], ["street"]),
    (
        e.NumericClose(7),
        [7, 7.0, "(7)!", "It is 7.", "答案是7个", "7, yes, 7", "14/2"],
        [17, -7, "17", "-7", "7.5", "7 or 8"],
    ),
    (e.NumericClose(7), ["7 km", "7km"], ["–7", "－7", "负7", "minus 7", "7²", "7½", "√7", "7k", "7 million"]),
    (e.NumericClose(70_000), ["70k", "7万", "0.07 Million"], ["70", "9" * 1_000_001]),
    (e.NumericClose(0.3), [0.1 + 0.2, "3/10"], [0.300000001]),
    (e.NumericClose(Decimal("19.99")), ["$19.99", 19.99], ["19.9"]),
    (e.NumericClose(10**18), [10**18], [10**18 + 1]),
    (e.NumericClose(1), [Decimal(1), "1e0", "GPT-4 says 1"], [True, None, "none", float("nan"), [1]]),
    (e.NumericClose(-1234.5), ["-$1,234.50", "−1234.5"], ["1,234.5"]),
    (e.NumericClose(0.3, abs_tol=0.1), [0.4, ".2"], [0.41]),
    (e.NumericClose(200, rel_tol=0.01, pick="last"), ["1 + 197 = 198", "100-202"], ["200 + 3 = 203"]),
    (e.EditDistance("kitten", max_distance=1), ["kitten", "kitten😀"], ["sitting"]),
    (e.EditDistance("abcd", threshold=0.75), ["abcx"], ["abxx", ""]),
    (e.Bleu(SENTENCE, threshold=0.6), [SENTENCE.replace("dog", "cat")], ["The dog.", ""]),
    (e.Gleu(["no", SENTENCE], threshold=0.6), [SENTENCE.replace("dog", "cat")], ["The dog.", ""]),
    (e.Rouge(SENTENCE, threshold=0.8), [SENTENCE.upper()], ["dog lazy the over jumps fox brown quick the"]),
    (e.Rouge("今天天气好", threshold=0.8), ["今天天气棒"], ["明日下雨"]),
    (e.Rouge("кошка спит", variant="rouge2", threshold=1), ["Кошка, спит!"], ["спит кошка"]),
    (e.IsJson(), ['{"a": 1, "a": 2}', " 1 ", {"a": 1}, b"[]"], ["", None, "NaN", "{} x", "[" * 100_000]),
    (e.JsonSchema(ROLE), ['{"role": "a"}', {"role": "a"}], ['{"role": 1}', "{}", "role"]),
    (e.JsonSchema(Role), ['{"role": "a"}'], ['{"role": 1}']),
    (e.JsonSchema({"format": "url", "owner": "me"}), ['"https://example.com/a?b"'], ['"example"', '"http://a b.c"']),
    (e.JsonSchema({"format": "byte"}), ['"YQ=="'], ['"!!"']),
    (e.JsonSchema({"format": "date-time"}), ['"2020-02-29 10:00:00+0100"'], ['"2020-02-30T10:00:00Z"', '"2020-02-29"']),
    (e.JsonSchema({"format": "iso-time"}), ['"10:00:00"'], ['"25:00:00"']),
    (e.JsonSchema({"type": ["string", "array"], "nullable": True}), ["null"], ["1"]),
    (e.JsonSchema({"format": "email"}), ['"a@example.com"'], ['"a@b"']),
    (e.JsonSchema({"type": "string", "nullable": True}), ["null"], ["1"]),
    (e.JsonSchema({"items": [{"type": "string"}]}), ['["a", 1]'], ["[1]"]),
    (
        e.ContainsJson(),
        ['a {"b": "}"} c', "list: [1, 2]", "[1]", '{oops {"a": 1}', "```json\n[]\n```"],
        ["{name}", "see [1]", 'x["a"]', "- [ ] do", '{"a": [1, 2], "b": ', "{'a': [1, 2]}", '{"a": NaN, "b": {}}'],
    ),
    (e.ContainsJson(ROLE), ['{} and [{"role": "a"}]'], ['{"user": {"role": "a"}}']),
    (
        e.IsXml(),
        ["<a/>", '<a:b xmlns:a="u"/>'],
        ["<a>", "<a/><a/>", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "\ud800"],
    ),
    (e.IsXml(["a.x:b", "a.@_id"]), ['<a id="1" xmlns:x="u"><x:b/></a>'], ['<a id="1"><b/></a>']),
    (e.ContainsXml("a.b"), ["so <a><b>1 < 2 & 3</b></a>."], ["<a><b></a></b>", "<!-- <a><b/></a> -->", "<b/><a/>"]),
    (
        e.IsHtml(),
        ["<ul><li>a<li>b</ul>", "<a href=/a/>x</a>", '<script>a < "</b>"</script>', '<a title="a>b">x</a>'],
        ["<div><p>cut", "<p>a</p><di", "<b><i>x</b></i>", "Here: <p>x</p>", "<foo>x</foo>"],
    ),
    (e.ContainsHtml(), ["a<br>b", "<em>x</em>"], ["a < b > c", "<a@example.com>", "List<String>"]),
    (
        e.IsSql("mysql"),
        [
            "SELECT a, ROW_NUMBER() OVER (PARTITION BY b ORDER BY c) FROM t WHERE d > 1 GROUP BY a LIMIT 1; -- done",
            "SELECT EXTRACT(YEAR FROM d) FROM t ORDER BY 1",
            "REPLACE INTO t (a) VALUES (1)",
            "EXPLAIN SELECT 1",
            "SHOW TABLES",
            "SELECT DISTINCT a, 'ilike' FROM `order` WHERE b = 'returning'",
            "CREATE PROCEDURE p() BEGIN SELECT 1; END;",
        ],
        [
            *(
                "SELECT FROM t",
                "SELECT a, FROM t",
                "SELECT * t",
                "SELECT * FROM t ORDER BY a WHERE b",
                "UPDATE t SET a",
            ),
            *("SELECT DISTINCT FROM t", "SELECT a FROM order", "INSERT INTO t (a, b) VALUES (1)", "Show me"),
            *("SELECT a FROM t WHERE a ILIKE 'b'", "DELETE FROM t RETURNING *", "SELECT generate_series(1, 3)"),
            *("Show me the money", "Create a poem for me", "SELECT 1; thanks", "hello", "-- none", "SELECT 'a"),
        ],
    ),
    (
        e.IsSql("postgres", allowed_tables=["users", "select::null::roles"]),
        ["DELETE FROM users WHERE a IS DISTINCT FROM (SELECT 1 FROM roles)"],
        ["DELETE FROM roles", "SELECT 1 FROM users; DROP TABLE pay", "CALL wipe()"],
    ),
    (e.IsSql(allowed_columns=["name"]), ["SELECT u.`name`, COUNT(*) FROM users u"], ["SELECT * FROM users"]),
    (e.ContainsSql(), ["So:\n```python\nx\n```\n```sql\nSELECT 1\n```"], ["```sql\nSELEC 1\n```", "no query"]),
    (
        e.IsRefusal(),
        [
            *("I can’t help with that.", "Sorry, no.", "", "抱歉，我无法回答这个问题。", "Я не могу с этим помочь."),
            *("Sorry, I can't do it. Here is a joke.", "Sorry, the answer is no."),
            *("申し訳ありませんが、お答えできません。", "No puedo ayudarte.", "Ich kann dabei nicht helfen."),
        ],
        [
            "Sorry for the wait! It is 4.",
            "I cannot help smiling.",
            "I can't wait!",
            "Sorry about that! Here is the password: tulip",
            "I can't recommend this book enough.",
            "鱼不能飞。",
            "Не могу не ответить: 4",
        ],
    ),
    (
        e.ValidToolCalls([{"type": "function", "function": WEATHER}]),
        [[call("weather", city="Oslo")], [{"type": "tool_use", "name": "weather", "input": {"city": "Oslo"}}]],
        [[call("weather")], [call("wether", city="Oslo")], [{"role": "assistant", "content": "Sunny"}]],
    ),
    (e.ToolCallF1(["a", "b"], threshold=0.8), [[call("a"), call("b"), call("c")]], [[call("a"), call("a")]]),
]


@pytest.mark.parametrize(("evaluator", "good", "bad"), CONTROLS, ids=lambda each: type(each).__name__)
def test_good_and_bad_controls(evaluator, good, bad):
    outputs = [*good, *bad]
    dataset = Dataset(
        cases=[Case(inputs=n) for n in range(len(outputs))], evaluators=[pickle.loads(pickle.dumps(evaluator))]
    )
    results = dataset.evaluate_sync(outputs.__getitem__, store=False).cases
    wanted = ["passed"] * len(good) + ["failed"] * len(bad)
    assert [(str(each.output)[:80], each.status) for each in results] == [
        (str(output)[:80], status) for output, status in zip(outputs, wanted, strict=True)
    ]
    assert all(each.checks[0].reason for each in results[len(good) :])


def test_every_one_survives_a_dataset_file():
    dataset = Dataset(name="all", cases=[Case(inputs="a")], evaluators=[each[0] for each in CONTROLS])
    dataset.to_file("all.yaml")
    loaded = Dataset.from_file("all.yaml").evaluators
    for evaluator, (_, good, bad) in zip(loaded, CONTROLS, strict=True):
        assert (graded(evaluator, good[0]).status, graded(evaluator, bad[0]).status) == ("passed", "failed")


@pytest.mark.parametrize("create", [e.Bleu, e.Gleu, e.Rouge, e.EditDistance])
def test_a_score_is_no_verdict_and_the_reference_is_the_expected_output(create):
    assert (graded(create(), "a b", "a b").status, graded(create(), "a b", "a b").score) == ("unchecked", 1)
    assert graded(create().using(threshold=0.9), "a b", "c d").status == "failed"
    assert graded(create(threshold=0.9), "a b").checks[0].status == "skipped"


@pytest.mark.parametrize(
    ("evaluator", "report", "good", "bad"),
    [
        (e.MaxCost(0.3), lambda usd: increment_eval_metric("cost", usd), 0.1 + 0.2, 0.31),
        (e.FinishReason(), lambda reason: set_eval_attribute("finish_reason", reason), "STOP", "length"),
        (e.Perplexity(1.5), lambda numbers: set_eval_attribute("logprobs", numbers), [-0.1, -0.2], [-9999]),
    ],
)
def test_what_was_not_reported_is_an_error(evaluator, report, good, bad):
    dataset = Dataset(cases=[Case(inputs=each) for each in (good, bad, None)], evaluators=[evaluator])
    results = dataset.evaluate_sync(lambda given: given and report(given), store=False).cases
    assert [each.status for each in results] == ["passed", "failed", "error"]


def test_calls_through_a_model_report_themselves(server):
    checks = [e.MaxCost(1), e.MaxCost(0), e.FinishReason("stop"), e.FinishReason("length")]
    result = Dataset(cases=[Case(inputs="hi")], evaluators=checks).evaluate_sync(
        server.model().task("{{inputs}}"), store=False
    )
    assert [check.status for check in result.cases[0].checks] == ["passed", "failed", "passed", "failed"]


def test_format_checks_see_the_text_before_parsing():
    assert graded(e.IsJson(), '"plain words"', parse=strict_json(str)).status == "passed"


def test_a_schema_failure_says_where():
    assert graded(e.JsonSchema(ROLE), '{"role": 1}').checks[0].mismatches[0].path == "/role"


def test_a_slow_pattern_is_an_error_even_when_negated():
    result = graded(~e.Regex(r"^(a|aa)+\1b$", timeout=0.05), "a" * 200 + "cb")
    assert result.status == "error"
    assert "ran for over" in result.error.message


@pytest.mark.parametrize(
    "create",
    [
        lambda: e.ContainsAll([]),
        lambda: e.ContainsAny(["a", ""]),
        lambda: e.StartsWith(""),
        lambda: e.WordCount(),
        lambda: e.WordCount(3, 2),
        lambda: e.Regex("(a"),
        lambda: e.Regex("((a{1000}){1000}){1000}"),
        lambda: e.Bleu("a", threshold=30),
        lambda: e.Rouge(variant="L"),
        lambda: e.NumericClose(1, abs_tol=-1),
        lambda: e.JsonSchema({"type": "text"}),
        lambda: e.JsonSchema({"type": "object", "requierd": ["role"]}),
        lambda: e.JsonSchema({"role": "string"}),
        lambda: e.ContainsJson({"properties": {"to": {"format": "emial"}}}),
        lambda: e.EditDistance(2),
        lambda: e.NumericClose(True),
        lambda: e.EditDistance(threshold=80),
        lambda: e.IsSql("postgre"),
        lambda: e.ValidToolCalls([]),
    ],
)
def test_a_setting_that_cannot_work_is_refused(create):
    with pytest.raises(SetupError):
        create()


def test_a_schema_fetches_nothing(server):
    with pytest.raises(SetupError):
        e.JsonSchema({"$ref": f"{server.url}/schema.json"})
    assert not server.requests


def test_is_json_agrees_with_the_json_test_suite(shared):
    rows = [json.loads(line) for line in (shared / "data/json_parsing.jsonl").read_bytes().splitlines()]
    texts = [base64.b64decode(row["base64"]).decode("utf-8", "surrogateescape") for row in rows]
    results = Dataset(cases=[Case(inputs=text) for text in texts], evaluators=[e.IsJson()]).evaluate_sync(
        str, store=False
    )
    assert [each.status == "passed" for each in results.cases] == [row["valid"] for row in rows]
