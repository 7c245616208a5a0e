import asyncio
import json
from pathlib import Path

import pytest

from typed_evals import SetupError, load_config

TESTS = [
    {"description": "add", "vars": {"q": "0"}, "metadata": {"topic": "math", "tags": ["fast", "a,b"]}},
    {"description": "paint", "vars": {"q": "1"}, "metadata": {"topic": "art", "tags": ["fast"]}},
    {"description": "add more", "vars": {"q": "2"}, "metadata": {"topic": "math"}},
    {"vars": {"q": "3"}},
]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"filter_first_n": 2}, "01"),
        ({"filter_pattern": "^add"}, "02"),
        ({"filter_range": "1:3"}, "12"),
        ({"filter_range": "2:"}, "23"),
        ({"filter_metadata": "topic=math,art"}, "012"),
        ({"filter_metadata": ["topic=math", "tags=fast"]}, "0"),
        ({"filter_metadata": r"tags=a\,b"}, "0"),
        ({"filter_metadata": "topic=math", "filter_first_n": 1}, "0"),
    ],
)
def test_filters(outputs, settings, expected):
    assert "".join(outputs(settings, tests=TESTS)) == expected


def test_a_seeded_sample_is_repeatable(outputs):
    tests = [{"vars": {"q": str(number)}} for number in range(50)]
    first, again, other = (outputs({"filter_sample": 5, "filter_sample_seed": seed}, tests=tests) for seed in (1, 1, 2))
    assert len(first) == 5
    assert first == again != other


@pytest.mark.parametrize(
    "flags", [("--filter-pattern", "nothing"), ("--filter-providers", "nothing"), ("--filter-range", "9:")]
)
def test_filters_that_leave_nothing_do_not_pass(refusal, flags):
    assert "The filters leave" in refusal(*flags, tests=TESTS)


@pytest.mark.parametrize("source", ["out.json", "theirs.json", "saved.json", "latest"])
@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("filter_failing", ["q=wrong", "q=crash"]),
        ("filter_failing_only", ["q=wrong"]),
        ("filter_errors_only", ["q=crash"]),
    ],
)
def test_filters_by_an_earlier_run(config, cli, write, source, flag, expected):
    write("app.py", "def call_api(prompt, *_):\n    return {'error' if prompt == 'crash' else 'output': prompt}")
    tests = [{"vars": {"q": q}, "assert": [{"type": "equals", "value": "right"}]} for q in ("right", "wrong", "crash")]
    config(providers=["file://app.py"], tests=tests)
    cli("eval", "-o", "out.json", "--save", "saved.json", "--no-table")
    document = json.loads(Path("out.json").read_text())
    for row in document["results"]["results"]:
        del row["name"]
        row["vars"]["_conversation"] = []
    write("theirs.json", document)
    assert [case.name for case in load_config(**{flag: source}).evaluate_sync().cases] == expected


def test_names_come_from_content_and_are_unique(run):
    tests = [{"description": "same", "vars": {"q": q}} for q in "ab"] + [{"vars": {"q": ["x", "y"], "n": 1}}]
    tests += [{"vars": {"q": "z" * 100 + end}} for end in "12"]
    names = [case.name for case in run(tests=tests).cases]
    assert names[:4] == ["same", "same #2", "n=1 (q=x)", "n=1 (q=y)"]
    assert [case.name for case in run(tests=tests[4:]).cases] == names[5:]


def test_a_glob_in_a_variable_makes_a_case_for_each_file(write, outputs):
    write("docs/a.txt", "A\n")
    write("docs/b.txt", "B\n")
    assert outputs(tests=[{"vars": {"q": "file://docs/*.txt"}}]) == ["B", "A"]


def test_an_image_is_a_data_url(outputs):
    Path("dot.png").write_bytes(b"\x89PNG")
    assert outputs(tests=[{"vars": {"q": "file://dot.png"}}]) == ["data:image/png;base64,iVBORw=="]


def test_variables_that_refer_to_each_other_end(outputs):
    assert outputs(tests=[{"vars": {"q": "a{{r}}", "r": "b{{q}}"}}]) == ["ab{{q}}"]


def test_var_is_a_default_that_a_test_overrides(outputs):
    keys = {"defaultTest": {"vars": {"q": "default"}}, "tests": [{"description": "none"}, {"vars": {"q": "own"}}]}
    assert outputs({"var": {"q": "flag"}}, **keys) == ["flag", "own"]


def test_a_column_of_a_table_sets_a_threshold(write, run):
    write(
        "t.csv",
        "q,__expected1,__expected2,__config:__expected2:threshold\nabc,,levenshtein: abd,0\nabc,,levenshtein: abd,1",
    )
    assert [case.status for case in run(tests="file://t.csv").cases] == ["failed", "passed"]


def test_a_generator_that_crashes_is_named(write, refusal):
    write("gen.py", "def generate_tests():\n    raise KeyError('gone')")
    assert "gen.py failed to make its tests: KeyError: 'gone'" in refusal(tests="file://gen.py")


def test_a_tests_own_provider_needs_no_key_for_the_other(outputs):
    assert outputs(providers=["openai:gpt-4.1"], tests=[{"vars": {"q": "a"}, "provider": "echo"}]) == ["a"]


def test_each_column_is_handed_its_own_stored_output(outputs):
    tests = [{"vars": {"q": "x"}, "options": {"storeOutputAs": "said"}}, {"vars": {"q": "({{said}})"}}]
    assert outputs(prompts=["A{{q}}", "B{{q}}"], tests=tests) == ["Ax", "Bx", "A(Ax)", "B(Bx)"]


def test_a_failed_call_stores_nothing_stale(write, run):
    write("app.py", "def call_api(prompt, *_):\n    return {'error' if prompt == 'crash' else 'output': prompt}")
    tests = [{"vars": {"q": q}, "options": {"storeOutputAs": "said"}} for q in ("fine", "crash")]
    report = run(providers=["file://app.py"], tests=[*tests, {"vars": {"q": "{{said}}"}}])
    assert [case.status for case in report.cases] == ["passed", "error", "error"]


def test_conversations_are_kept_apart_and_in_order(write, run, model, server):
    write(
        "chat.json",
        """
        [{% for turn in _conversation %}
          {"role": "user", "content": "{{ turn.input }}"}, {"role": "assistant", "content": "{{ turn.output }}"},
        {% endfor %}{"role": "user", "content": "{{ q }}"}]
        """,
    )
    server.respond = lambda request: f'"{request.prompt}"\n!'
    tests = [{"vars": {"q": q}, "metadata": {"conversationId": q[0]}} for q in ("a1", "b1", "a2")]
    run(prompts=["file://chat.json"], providers=[model], tests=tests)
    assert [[text for _, text in request.messages] for request in server.requests] == [
        ["a1"],
        ["b1"],
        ["a1", '"a1"\n!', "a2"],
    ]
    with pytest.raises(SetupError, match="cannot be resumed"):
        load_config().evaluate_sync(resume="latest")


@pytest.mark.parametrize("keys", [{"evaluateOptions": {"repeat": 3}}, {"defaultTest": {"options": {"repeat": 3}}}])
def test_repeats_are_separate_calls_and_then_cached(run, model, server, keys):
    for _ in range(2):
        assert run(providers=[model], tests=[{"vars": {"q": "a"}}], maxConcurrency=1, **keys).summary.passed == 3
        assert len(server.requests) == 3


def test_a_transform_that_throws_keeps_the_paid_output(run, model):
    (case,) = run(
        providers=[model], tests=[{"vars": {"q": "not json"}, "options": {"transform": "JSON.parse(output)"}}]
    ).cases
    assert (case.status, case.attributes["provider_output"], case.usage.requests) == ("error", "not json", 1)


def test_a_scripts_usage_is_counted(write, run):
    write(
        "app.py", "def call_api(*_):\n    return {'output': 'a', 'error': '', 'cost': 0.5, 'tokenUsage': {'total': 9}}"
    )
    usage = run(prompts=["p"], providers=["file://app.py"]).summary.usage
    assert (usage.cost, usage.total_tokens) == (0.5, 9)


def test_a_javascript_provider_class(write, outputs):
    write(
        "app.mjs",
        """
        export default class {
          constructor(options) { this.tag = options.config.tag; }
          async callApi(prompt, context) { return {output: this.tag + prompt + context.vars.q}; }
        }
        """,
    )
    assert outputs(providers=[{"file://app.mjs": {"config": {"tag": ">"}}}], tests=[{"vars": {"q": "a"}}]) == [">aa"]


def test_the_time_limit_of_a_run_leaves_the_rest_unrun(run):
    options = {"maxEvalTimeMs": 200, "delay": 250}
    report = run(evaluateOptions=options, tests=[{"vars": {"q": str(number)}} for number in range(3)])
    assert (report.cases[-1].status, report.exit_code) == ("not_run", 101)


def test_a_config_runs_from_async_code(config):
    config(tests=[{"vars": {"q": "a"}, "assert": [{"type": "equals", "value": "a"}]}])
    asyncio.run(load_config().evaluate()).assert_passed()


def test_an_answer_that_comes_after_the_timeout_is_an_error(write, run):
    write("app.py", "import time\ndef call_api(*_):\n    time.sleep(0.1)\n    return {'output': 'late'}")
    (case,) = run(prompts=["p"], providers=["file://app.py"], evaluateOptions={"timeoutMs": 20}).cases
    assert case.status == "error"


def test_a_given_output_needs_no_variables(outputs):
    assert outputs(tests=[{"providerOutput": "given"}]) == ["given"]


def test_references_that_multiply_are_refused(refusal):
    variables = {f"v{number}": f"{{{{v{number + 1}}}}}" * 100 for number in range(9)}
    assert "past the limit" in refusal(tests=[{"vars": {"q": "a", **variables, "v9": "x"}}])


def test_an_option_that_no_model_knows_is_not_sent(run, model, server):
    assert run(providers=[model], tests=[{"vars": {"q": "a"}, "options": {"timeout": 120000}}]).summary.passed == 1
    assert "timeout" not in server.requests[0].body


def test_a_test_that_no_column_runs_draws_a_warning(config):
    config(tests=[{"vars": {"q": "a"}}, {"vars": {"q": "b"}, "providers": []}])
    assert "'q=b' is not run" in load_config().warnings[0]
