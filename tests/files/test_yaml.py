import math

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from typed_evals import DatasetError
from typed_evals.files.yaml_reader import line_of, parse_yaml


def parsed(text):
    return parse_yaml(text, "f.yaml")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, text) for text in ("no", "on", "Yes", "12:30", "2024-01-31", "1_000", "0b11", "1.2.3", "tRUE", "٣")),
        ("1e3", 1000.0),
        ("010", 10),
        ("0o10", 8),
        ("0x1F", 31),
        ("-.5", -0.5),
        ("-.inf", -math.inf),
        ("12345678901234567890123", 12345678901234567890123),
        ("12e4567", "12e4567"),
        ("9" * 5000, "9" * 5000),
        ("TRUE", True),
        ("~", None),
        ("", None),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!int '1'", 1),
        ("!!float 1", 1.0),
        ("|\n  1\n", "1\n"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_scalars_follow_yaml_1_2(text, value):
    read = parsed(f"key: {text}")["key"]
    assert (read, type(read)) == (value, type(value))


def test_keys_are_text_as_written():
    assert parsed("007: a\ntrue: b\nnull: c") == {"007": "a", "true": "b", "null": "c"}


def test_own_keys_outrank_merged_ones_and_earlier_merges_outrank_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 0\n  <<: [*a, *b]\n'<<': text"
    assert parsed(text)["c"] == {"x": 0, "y": 1, "z": 2}
    assert parsed(text)["<<"] == "text"


@pytest.mark.parametrize("text", ["---\na: 1\n---\n", "%YAML 1.2\n---\na: 1\n...\n", "\ufeffa: 1\r\n"])
def test_document_markers(text):
    assert parsed(text) == {"a": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", r'f.yaml:3: The key "a" appears twice'),
        ("a: 1\n---\nb: 2", "f.yaml:2: A second YAML document"),
        ("a:\n\tb: 1", "f.yaml:2: .* not tabs"),
        ("я: я\nя2:\n\tb: 1", "f.yaml:3: .* not tabs"),
        ("a:\xa0b\nc: d", "f.yaml:2: .* no-break space"),
        ("```yaml\na: b\n```", "f.yaml:1: .* Remove the code fence"),
        ("a: b: c", "f.yaml:1: .* quote text"),
        ("a: 'open\nb: 1\n", "starts on line 1"),
        ("a: {{name}}", "f.yaml:1: .* quote it"),
        ("a: *b", r"\*b has no anchor"),
        ("a: &a [*a]", "inside the value that it names"),
        ("a: {<<: 1}", "merges a mapping"),
        ("a: !!python/name:os.getcwd ''", "tag .* is not supported"),
        ("a: !!set {x}", "tag .* is not supported"),
        ("a: !!int x", "not a valid !!int"),
        ("a: 1\nb: \x1b[0m", r"f.yaml:2: YAML cannot hold the character '\\x1b'"),
        ("a: \ud83d", "f.yaml:1: YAML cannot hold"),
        ("[" * 100_000, "deeper than the limit of 200"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_refusals_say_where_and_why(text, message):
    with pytest.raises(DatasetError, match=message):
        parsed(text)


def test_aliases_cannot_expand_without_end():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    with pytest.raises(DatasetError, match="aliases expand past"):
        parsed("\n".join(["l0: &l0 x", *levels]))


def test_aliases_cannot_nest_past_the_limit():
    with pytest.raises(DatasetError, match="deeper than the limit"):
        parsed("\n".join(["- &l0 x", *(f"- &l{n} [*l{n - 1}]" for n in range(1, 300))]))


def test_many_tests_may_share_a_long_rubric():
    text = f"rubric: &r {'x' * 2000}\ntests:\n" + "- {question: what is it, rubric: *r}\n" * 10_000
    assert len(parsed(text)["tests"]) == 10_000


def test_the_line_of_a_path():
    text = "a:\n- x: [1, {y: 2}]\n- y:\n    z: 1\n    w: 2\n"
    assert [line_of(text, keys) for keys in [("a", 1, "y", "w"), ("a", 1, "gone"), ("gone",)]] == [5, 3, None]


PIECES = [*"\n\n\n:-?,[]{}#|>'\"\t\r\\я1", ": ", "- ", "  ", "a", "b: ", "&a ", "*a ", "<<: ", "!!int ", "! ", "---\n"]
PIECES += ["null", "0x", "1e9", "%TAG ", "!%ff ", "\\U", "\\ud83d", "\x85", "\ufeff", "!!map ", "? "]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join))
def test_any_text_is_read_or_refused_clearly(text):
    try:
        data = parsed(text)
    except DatasetError as error:
        assert str(error).startswith("f.yaml")
    else:
        assert line_of(text, ("b", 0)) in (None, *range(1, len(text) + 2))
        assert data is None or type(data) in (dict, list, str, int, float, bool)


WORDS = st.text("abc яé😀:#'\"\n-", max_size=8)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=10,
)


@given(DATA, st.sampled_from([True, False, None]))
def test_reads_what_pyyaml_writes(data, flow):
    shared = {"first": data, "again": data}
    assert parsed(yaml.safe_dump(shared, default_flow_style=flow, allow_unicode=True)) == shared
