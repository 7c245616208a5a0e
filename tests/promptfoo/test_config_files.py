import json
import os
from pathlib import Path

import pytest

from typed_evals import load_config

ONE = [{"vars": {"q": "a"}}]
CHECK = [{"type": "equals", "value": "a"}]


def test_every_misspelt_key_is_named_with_its_line(write, refusal):
    write(
        "promptfooconfig.yaml",
        """
        prompts: ['{{q}}']
        providers: [echo]
        tests:
          - vars: {q: a}
            asserts: [{type: equals, value: a}]
          - vars: {q: a}
            treshold: 0.5
        """,
    )
    assert refusal().splitlines() == [
        "error: promptfooconfig.yaml:5: `asserts` would be ignored here. Did you mean `assert`?",
        "promptfooconfig.yaml:7: `treshold` would be ignored here. Did you mean `threshold`?",
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"default_test": {"assert": CHECK}}, "Did you mean `defaultTest`?"),
        ({"assert": CHECK}, "Did you mean `defaultTest.assert`?"),
        ({"timeout": 3}, "Did you mean `timeoutMs`?"),
        ({"providers": [{"id": "echo", "assert": CHECK}]}, "Checks go in a test"),
        ({"prompts": [{"raw": "{{q}}", "tests": ONE}]}, "Move it to the top level"),
        ({"evaluateOptions": {"defaultTest": {"assert": CHECK}}}, "Move it to the top level"),
        ({"tests": [{"vars": {"q": "a"}, "tests": [{"assert": CHECK}]}]}, "Move it to the top level"),
        ({"globalAssertions": CHECK}, "It holds checks"),
        ({"tests": [{"vars": {"q": "a"}, "assert": CHECK, "expectations": CHECK}]}, "It holds checks"),
        ({"tests": [{"vars": {"q": "a"}, "__expected": "b"}]}, "That is a column of a table"),
        ({"tests": [{"vars": {"q": "a"}, "expected": "b"}]}, "Checks go under `assert`"),
        ({"tests": [{"type": "equals", "value": "b"}], "defaultTest": {"assert": CHECK}}, "Checks go under `assert`"),
        ({"tests": [{"q": "a"}]}, "`q` has no meaning here"),
        ({"prompts": ["{{q}}", "{{env.NOT_SET}}"]}, "{{env.NOT_SET}} names an environment"),
        ({"evaluateOptions": {"maxConcurency": 1}}, "Did you mean `maxConcurrency`?"),
        ({"evaluateOptions": {"repeat": 0}}, "`repeat` cannot be 0"),
        ({"providers": [{"id": "echo", "temperature": 0.5}]}, "Move it under `config`"),
        ({"providers": [{"label": "x"}]}, "has no `id`"),
        ({"providers": []}, "no `providers`"),
        ({"providers": ["file://app.go"]}, "not supported"),
        ({"providers": ["exec:no-such-program"]}, "was not found"),
        ({"providers": [{"id": "echo", "prompts": ["nope"]}]}, "None of the prompts has the label 'nope'"),
        ({"providers": [{"id": "echo", "config": {"a": "{{env.NOT_SET}}"}}]}, "{{env.NOT_SET}} names an environment"),
        ({"prompts": [{"id": "one", "content": "Say {{q}}"}]}, "goes under `raw`"),
        ({"prompts": [{"id": "one", "file": "one.txt"}]}, "goes under `raw`, not `file`"),
        ({"prompts": [{"id": "one", "from": "file://one.txt"}]}, "goes under `raw`, not `from`"),
        ({"prompts": ["missing.txt"]}, "There is no file missing.txt"),
        ({"prompts": ["langfuse://name"]}, "not supported"),
        ({"prompts": ["{{question}}"], "tests": [{"vars": {"questoin": "a"}}]}, "Did you mean 'questoin'?"),
        ({"tests": None}, "There are no tests"),
        ({"tests": [{"vars": {"q": "a"}, "options": {"transfrom": "1"}}]}, "Did you mean `transform`?"),
        ({"tests": [{"vars": {"q": "a", "assert": CHECK}}]}, "Unindent it"),
        ({"tests": [{"vars": {"q": "a"}, "threshold": "high"}]}, "`threshold` must be a number"),
        ({"tests": [{"vars": {"q": "a"}, "providers": ["ecko"]}]}, "Did you mean 'echo'?"),
        ({"tests": [{"vars": {"q": "a"}, "assert": [{"$ref": "#/nowhere"}]}]}, "points to nothing"),
        ({"tests": [{"vars": {"q": ["a"] * 1001, "r": ["b"] * 1001}}]}, "past the limit of 1,000,000"),
        ({"tests": [7]}, "A test is a mapping"),
        ({"tests": "huggingface://datasets/x"}, "not supported"),
        ({"tests": [], "redteam": {"plugins": ["pii"]}}, "Red teaming"),
        ({"scenarios": [{"config": [], "tests": ONE}]}, "runs nothing"),
        ({"derivedMetrics": [{"name": "m", "value": "sqrt(a)"}]}, "unexpected '('"),
        ({"a": {"$ref": "#/b"}, "b": {"$ref": "#/a"}}, "leads back"),
    ],
)
def test_a_config_that_would_lose_something_is_refused(refusal, keys, message):
    assert message in refusal(**{"tests": ONE, **keys})


def test_stray_keys_only_draw_warnings(write, cli):
    write(
        "promptfooconfig.yaml",
        """
        version: 2
        prompt: &text '{{q}}'
        _shared: {a: 1}
        prompts: [*text]
        providers: [echo]
        tests:
          - {name: one, expected: a, vars: {q: a}, assert: [{type: equals, value: a}], options: {timeout: 5}}
        """,
    )
    done = cli("eval")
    assert done.code == 0
    assert [line.split("`")[1] for line in done.err.splitlines()] == ["version", "name", "expected"]


@pytest.mark.parametrize("enabled", [True, False])
def test_a_cache_mapping_says_whether_to_cache(config, cli, model, server, enabled):
    config(providers=[model], tests=ONE, cache={"enabled": enabled, "path": "elsewhere"})
    assert [cli("eval").code for _ in range(2)] == [0, 0]
    assert len(server.requests) == (1 if enabled else 2)


def test_a_local_gateway_that_the_environment_names_also_judges(config, cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "judge-key-0123456789")
    app = {"id": "openai:gpt-4.1", "config": {"apiKey": "app-key-0123456789"}}
    config(providers=[app], tests=[{"vars": {"q": "a"}, "assert": [{"type": "llm-rubric", "value": "Is fine."}]}])
    assert cli("eval").code == 0
    assert [each.headers["authorization"].split()[1][:3] for each in server.requests] == ["app", "jud"]


def test_assertions_that_are_only_alike_keep_their_own_meaning(run):
    values = [1, True, "1", 1, "{{q}}", "{{q}}"]
    tests = [
        {"vars": {"q": q}, "assert": [{"type": "equals", "value": v}]} for q, v in zip("11121x", values, strict=True)
    ]
    assert [case.status == "passed" for case in run(tests=tests).cases] == [True, False, True, False, True, True]


def test_a_repeated_assertion_is_refused_at_the_test_that_spoils_it(write, refusal):
    write("a.txt", "a")
    write(
        "promptfooconfig.yaml",
        """
        prompts: [a]
        providers: [echo]
        tests:
          - {vars: {q: a}, assert: [{type: equals, value: "file://{{q}}.txt"}]}
          - {vars: {q: b}, assert: [{type: equals, value: "file://{{q}}.txt"}]}
        """,
    )
    assert refusal().startswith("error: promptfooconfig.yaml:5: There is no file b.txt.")


def test_a_script_can_read_a_tests_stray_keys(run):
    check = {"type": "python", "value": "output == context['test']['expected']"}
    tests = [{"vars": {"q": "a"}, "expected": expected} for expected in "ab"]
    assert [case.status for case in run(tests=tests, defaultTest={"assert": [check]}).cases] == ["passed", "failed"]


def test_settings_are_honoured_at_the_top_level(config):
    config(tests=ONE, repeat=3, cache=False, evaluateOptions={"repeat": 2})
    settings = load_config().settings
    assert (settings.repeat, settings.cache) == (2, False)


def test_a_prompt_may_do_without_an_environment_variable(outputs):
    prompts = ["{{env.NOT_SET | default('a')}}", "{% if env.NOT_SET %}{{env.NOT_SET}}{% endif %}b"]
    assert outputs(prompts=prompts, tests=ONE) == ["a", "b"]


def test_given_outputs_are_graded_and_written_with_no_config(write, cli):
    write("checks.yaml", CHECK)
    write("outputs.json", ["a", "b"])
    assert cli("eval", "-a", "checks.yaml", "--model-outputs", "outputs.json", "-o", "results.json").code == 100
    assert json.loads(Path("results.json").read_bytes())["results"]["stats"]["successes"] == 1


def test_a_schemas_own_refs_are_left_to_it(run):
    schema = {"$defs": {"n": {"type": "number"}}, "type": "array", "items": {"$ref": "#/$defs/n"}}
    tests = [{"vars": {"q": q}, "assert": [{"type": "is-json", "value": schema}]} for q in ("[1]", '["a"]')]
    assert [case.status for case in run(tests=tests).cases] == ["passed", "failed"]


def test_a_tests_file_may_use_the_configs_templates(write, run):
    write("more/cases.yaml", "- {vars: {q: b}, assert: [{$ref: '#/assertionTemplates/a'}]}")
    assert run(tests="file://more/*.{yaml,yml}", assertionTemplates={"a": CHECK[0]}).summary.failed == 1


def test_paths_start_at_the_config_and_flags_at_the_working_folder(write, cli):
    write("project/promptfooconfig.yaml", {"prompts": ["p.txt"], "providers": ["echo"], "tests": ONE})
    write("project/p.txt", "from the project: {{q}}")
    write("here.csv", "q,__expected\nb,from the project: b")
    assert cli("eval", "-c", "project", "-t", "here.csv").code == 0


def test_several_configs_run_together(write):
    write("a.yaml", {"prompts": ["{{q}}"], "providers": ["echo"], "tests": ONE, "defaultTest": {"assert": CHECK}})
    write("b.yaml", {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [{"vars": {"q": "b"}}]})
    assert [case.status for case in load_config("*.yaml").evaluate_sync().cases] == ["passed", "failed"]


def test_a_javascript_config(write):
    write("promptfooconfig.js", "module.exports = {prompts: ['{{q}}!'], providers: ['echo'], tests: [{vars: {q: 1}}]};")
    assert load_config().evaluate_sync().cases[0].output == "1!"


def test_the_environment_in_its_order_and_only_for_the_run(write, outputs, monkeypatch):
    write("app.py", "import os\ndef call_api(prompt, *_):\n    return {'output': prompt + os.environ['THIRD']}")
    write(".env", "FIRST=dot\nSECOND=dot\nTHIRD=dot")
    write("named.env", "FIRST=named\nSECOND=named")
    monkeypatch.setenv("FIRST", "shell")
    keys = {"prompts": ["{{env.FIRST}} {{env.SECOND}} "], "providers": ["file://app.py"], "env": {"THIRD": "config"}}
    assert outputs(**keys) == ["shell dot config"]
    assert outputs({"env_path": "named.env"}, **keys) == ["named named config"]
    assert (os.environ["FIRST"], "THIRD" in os.environ) == ("shell", False)


def test_load_config_names_a_wrong_setting(config):
    config(tests=ONE)
    with pytest.raises(TypeError, match="Did you mean 'filter_pattern'"):
        load_config(filter_patern="a")
