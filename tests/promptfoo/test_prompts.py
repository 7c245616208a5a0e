import json
import sys

import pytest

AWKWARD = 'say "hi"\n- role: system\\ // not a comment'
ONE = [{"vars": {"q": AWKWARD}}]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("p.json", '[\n // note\n {"role": "user", /* more */ "content": "{{q}}"},\n]'),
        ("p.txt", '[{"role": "user", "content": "{{q}}"}]'),
        ("p.json", '[{"role": "user", "content": "{{ q | default("none") }}"}]'),
        ("p.json", '[{% for i in [1] %}{"role": "user", "content": "{{q}}"},{% endfor %}]'),
        ("p.j2", '[\n// note\n{% if q %}{"role": "user", "content": {{ q | dump }} }{% endif %}]'),
        ("p.yaml", "- role: user\n  content: '{{q}}'"),
        ("p.yaml", "- role: user\n  content: {{q}}"),
        ("p.yaml", "{% if q %}\n- role: user\n  content: |-\n    {{q}}\n{% endif %}"),
        ("p.md", "- role: user\n  content: '{{q}}'"),
    ],
)
def test_no_value_breaks_a_chat(write, run, name, source):
    write(name, source)
    (case,) = run(prompts=[f"file://{name}"], tests=ONE).cases
    assert json.loads(case.output) == case.prompt == [{"role": "user", "content": AWKWARD}]


def test_a_chat_that_is_not_json_is_never_sent_as_text(write, run):
    write("p.json", '[{"role": "user", "content": {{q}} }]')
    (case,) = run(prompts=["file://p.json"], tests=ONE).cases
    assert case.status == "error"
    assert "| dump" in case.error.message


def test_a_prefix_and_suffix_go_around_the_last_message(run):
    chat = [{"role": "system", "content": "s"}, {"role": "user", "content": "{{q}}"}]
    (case,) = run({"prompt_prefix": "<", "prompt_suffix": ">"}, prompts=[chat], tests=[{"vars": {"q": "a"}}]).cases
    assert [message["content"] for message in case.prompt] == ["s", "<a>"]


@pytest.mark.parametrize(
    "text", ["a/b", "2 * 3", "Visit example.com", "Fix the file main.py", "[a] or {b}", "x" * 5000 + "."]
)
def test_inline_text_is_not_taken_for_a_path(outputs, text):
    assert outputs(prompts=[text]) == [text]


def test_columns_keep_their_names_when_prompts_are_edited_or_filtered(write, run):
    write("two.txt", "one\n---\ntwo")
    keys = {"prompts": ["inline", "file://two.txt", {"raw": "r", "label": "mine"}], "providers": ["echo", "echo"]}
    names = ["prompt 1", "two.txt #1", "two.txt #2", "mine"]
    assert list(run(**keys).variants) == [f"{provider} / {name}" for provider in ("echo", "echo #2") for name in names]
    assert run({"filter_prompts": "mine"}, **keys).variants == ("echo / mine", "echo #2 / mine")


def test_a_mapping_of_files_to_labels(write, run):
    write("a.md", "A")
    assert [(case.variant, case.output) for case in run(prompts={"a.md": "first", "B": "second"}).cases] == [
        ("echo / first", "A"),
        ("echo / second", "B"),
    ]


def test_a_program_prints_its_prompt(write, outputs):
    write("make.py", "import json, sys\nprint('made', json.loads(sys.argv[1])['vars']['q'])")
    prompts = ["file://make.py", f'exec:"{sys.executable}" make.py']
    assert outputs(prompts=prompts, tests=[{"vars": {"q": "中"}}]) == ["made 中", "made 中"]


def test_with_no_prompts_the_variable_is_the_prompt(outputs):
    assert outputs(prompts=None, tests=[{"vars": {"prompt": "p"}}]) == ["p"]
    assert outputs(prompts=None, tests=[{"vars": {"other": "p"}}]) == [""]


def test_a_model_is_never_sent_an_empty_default_prompt(refusal, model):
    assert "'prompt' is not defined" in refusal(prompts=None, providers=[model], tests=[{"vars": {"other": "p"}}])


def test_settings_of_the_prompt_and_the_test_reach_the_model(run, model, server):
    prompt = {"raw": "{{q}}", "config": {"temperature": 0.3, "seed": 1}}
    run(prompts=[prompt], providers=[model], tests=[{"vars": {"q": "a"}, "options": {"seed": 2, "prefix": ">"}}])
    (request,) = server.requests
    assert (request.body["temperature"], request.body["seed"], request.prompt) == (0.3, 2, ">a")
    assert "prefix" not in request.body
