"""Seeded property tests of what reads a CSV cell or a model's text."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from typed_evals import evaluators as e
from typed_evals.core.errors import SetupError
from typed_evals.evaluators.json_format import find_json
from typed_evals.promptfoo import spec
from typed_evals.promptfoo.assertions import compile_test, parse_cell
from typed_evals.promptfoo.assertions.registry import TYPES
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project

HERE = Where("cases.csv")
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
OBJECTS = st.dictionaries(st.text(), VALUES, min_size=1, max_size=3)


def made_of(pieces):
    return st.lists(st.sampled_from(pieces), max_size=12).map("".join)


def cell(text):
    return parse_cell(Project(Path()), text, HERE)


@pytest.mark.parametrize(
    ("text", "assertion"),
    [
        ("Note: hi", {"type": "equals", "value": "Note: hi"}),
        ("python", {"type": "equals", "value": "python"}),
        ("is-json", {"type": "is-json"}),
        ('contains-all:"2,500",left', {"type": "contains-all", "value": ["2,500", "left"]}),
        ("not-fn: a ? b : c", {"type": "not-javascript", "value": "a ? b : c"}),
        ("similar:dot(.5): a", {"type": "similar:dot", "value": "a", "threshold": 0.5}),
        ("similar:dotted line", {"type": "similar", "value": "dotted line", "threshold": 0.8}),
        ("latency: 500", {"type": "latency", "threshold": 500}),
        ("file://a.py:check", {"type": "python", "value": "file://a.py:check"}),
        ("file://a.txt", {"type": "equals", "value": "file://a.txt"}),
    ],
)
def test_cells(text, assertion):
    assert cell(text) == assertion


@pytest.mark.parametrize("text", ["similar(0,8): a", 'contains-any: "a', 'contains-any: "a" b'])
def test_a_malformed_cell_is_refused_with_its_place(text):
    with pytest.raises(SetupError, match=r"cases\.csv"):
        cell(text)


def test_a_misspelt_type_draws_a_warning():
    project = Project(Path())
    parse_cell(project, "Note: fine", HERE)
    parse_cell(project, "contians: a", HERE)
    assert ["`contains`" in warning for warning in project.warnings] == [True]


@given(st.lists(st.text(min_size=1), min_size=1), st.sampled_from([",", " , "]))
def test_quoted_items_come_back(items, comma):
    quoted = ['"' + item.replace("\\", "\\\\").replace('"', '""') + '"' for item in items]
    assert cell("contains-all: " + comma.join(quoted))["value"] == items


@settings(max_examples=600)
@given(
    st.sampled_from(["", "not-"]),
    st.sampled_from(sorted(TYPES)),
    st.sampled_from(["", ":", ": ", "(1):", "(0.5)", "(x):"]),
    made_of([*'a1 ,"\\(){}[]:*\n²中', "{{", "}}", "file://", "type", "\0", "\ud800"]),
)
def test_any_cell_compiles_or_is_refused(prefix, name, separator, value):
    project = Project(Path())
    with suppress(SetupError):
        assertion = parse_cell(project, prefix + name + separator + value, HERE)
        assert compile_test(project, spec.TestSpec(HERE, assertions=((assertion, HERE),))) or project.mistakes


@settings(max_examples=60)
@given(
    st.lists(OBJECTS, max_size=3),
    st.text(st.characters(exclude_characters="{["), max_size=9),
    st.sampled_from([None, 400]),
)
def test_objects_are_found_in_any_prose(objects, prose, indent):
    text = prose + prose.join(json.dumps(each, indent=indent, ensure_ascii=False) for each in objects) + prose
    assert list(find_json(text)) == objects


@settings(max_examples=60)
@given(OBJECTS, st.data())
def test_an_object_that_is_cut_off_holds_no_json(value, data):
    text = json.dumps(value)
    assert list(find_json(text[: data.draw(st.integers(0, len(text) - 1))])) == []


def test_a_string_that_is_cut_off_holds_no_json():
    assert list(find_json('{"code": "if (a) {}')) == []


@settings(max_examples=300)
@given(
    made_of(
        [
            *"{}[]\",:\\<>/&;'() \n*.1a\ud800\0",
            *(
                "NaN",
                "<a>",
                "</a>",
                "<p ",
                "<!--",
                "-->",
                "<script>",
                "```",
                "1e9999",
                "SELECT ",
                " FROM ",
                "SET ",
                "t",
            ),
        ]
    )
)
def test_no_text_crashes_a_format_check(text):
    schema = {"type": "object", "additionalProperties": {"maxLength": 1}}
    checks = (
        e.ContainsJson(schema),
        e.JsonSchema(schema),
        e.IsXml("a"),
        e.ContainsXml("a"),
        e.IsHtml(),
        e.ContainsHtml(),
    )
    for check in (*checks, e.ContainsSql(allowed_columns=["a"]), e.NumericClose(1), e.IsRefusal()):
        result = check.evaluate(e.EvaluatorContext("case", None, text))
        assert result is True or isinstance(result.passed, bool)
