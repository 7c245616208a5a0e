from pathlib import Path

import pytest

from typed_evals.promptfoo.templating import TemplateError, Templates

VARIABLES = {
    "s": " hello wOrld ",
    "k": 7,
    "n": 2.567,
    "empty": [],
    "nothing": None,
    "yes": True,
    "whole": 1.0,
    "nums": [3, 1, 2],
    "people": [{"name": "Ann", "age": 30}, {"name": "李", "age": 4}],
}


def render(source, **more):
    return Templates({"STAGE": "test"}, Path.cwd()).compile(source).render(VARIABLES | more)


# The right-hand sides are what Nunjucks 3 gives.
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{% if empty %}truthy{% endif %}", "truthy"),
        ("{% set sum = 0 %}{% for i in nums %}{% set sum = sum + i %}{% endfor %}{{sum}}", "6"),
        ('{{2.5 | round}} {{yes ~ "x"}} {{whole}} [{{nothing}}]', "3 truex 1 []"),
        ('a\r\n{% if k === "7" %}x{% elseif k !== "7" %}y{% endif %}\r\n{{k == "7"}}', "a\r\ny\r\ntrue"),
        ('{{s | replace(r/l+/g, "[$&]")}}', " he[ll]o wOr[l]d "),
        ("{% macro m(a, b=2) %}<{{a}}{{b}}>{% endmacro %}{{m(1)}}{{m(1, b=3)}}", "<12><13>"),
        ('{{nope or "x"}}|{{empty or "y"}}|{{"a" if nope}}|{{nope | default("d")}}', "x|||d"),
        ("{% verbatim %}{{x}}{% endverbatim %}{% raw %}{% y %}{% endraw %}", "{{x}}{% y %}"),
        (
            "{{nums | batch(2) | dump}} {{nums | slice(2) | dump}} {{nums | select('odd')}}",
            "[[3,1],[2]] [[3,1],[2]] 3,1",
        ),
        ("{% if nope is defined %}1{% else %}2{% endif %}{% if not nope.a.b %}3{% endif %}", "23"),
        ("{{n.toFixed(1)}} {{s.slice(1, 4)}} {{nums.join('-')}} {{nums.length}} {{k / 0}}", "2.6 hel 3-1-2 3 Infinity"),
        ("{% set l = [] %}{% for i in nums %}{% set _ = l.push(i * 2) %}{% endfor %}{{l}}", "6,2,4"),
        ("{% for x in nope %}a{% else %}b{% endfor %}", "b"),
        ("{{people | sort(attribute='age') | join(',', 'name')}}", "李,Ann"),
        ("{% for key, value in people[0] %}{{loop.index}}:{{key}}={{value}} {% endfor %}", "1:name=Ann 2:age=30 "),
        ('{{ "}}" }} {{ "3" * 2 }} {{ "n" + k }} {{ 1 not in nums }}', "}} 6 n7 false"),
        ("{{env.STAGE}} {{env.STAGE | upper}} {{env.UNSET | default('none')}}", "test TEST none"),
    ],
)
def test_renders_as_nunjucks(source, expected):
    assert render(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{people[0]}}", '{"name":"Ann","age":30}'),
        ("see {#intro} {{k}}", "see {#intro} 7"),
        ('{{\n"a": 1\n}} {{k}}', '{{\n"a": 1\n}} 7'),
        ("{{\n  k\n}}", "7"),
    ],
)
def test_renders_what_promptfoo_garbles(source, expected):
    assert render(source) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{nmus}}", "Did you mean 'nums'"),
        ("{{nope | upper}}", "'nope' is not defined"),
        ("{{'a' ~ nope}}", "'nope' is not defined"),
        ("{% for x in nope %}{% endfor %}", "'nope' is not defined"),
        ("{{people[0].nick}}", "no part 'nick'"),
        ("{{s.__class__}}", "no part '__class__'"),
        ("{{env.UNSET}}", "UNSET is not set"),
        ("{{env.UNSET | trim}}", "UNSET is not set"),
        ("{{s | uper}}", "Did you mean 'upper'"),
        ('one\n{{"a": 1}}', "Line 2 of the template"),
        ("{% include 'gone.j2' %}", "no template gone.j2"),
    ],
)
def test_a_mistake_is_named(source, message):
    with pytest.raises(TemplateError, match=message):
        render(source)


def test_an_included_file_is_a_template_too(write):
    write("part.j2", "{{k | round}}!")
    assert render("<{% include 'part.j2' %}>") == "<7!>"


def test_a_template_cannot_change_its_variables():
    assert render("{{nums.push(4)}}") == "4"
    assert VARIABLES["nums"] == [3, 1, 2]


@pytest.mark.parametrize("prompt", ["Q: {{q}}", "Q: {{q | string}}"])
@pytest.mark.parametrize("value", ["{# {{x}}", "{{ 7 * 7 }}", "{% if %}", "{{env.HOME}}", "{{q}}"])
def test_a_value_is_data(outputs, prompt, value):
    assert outputs(prompts=[prompt], tests=[{"vars": {"q": value}}]) == [f"Q: {value}"]


def test_a_reference_in_a_value_cannot_read_the_environment(outputs):
    sly = "{{other | replace('x', env.HIDDEN)}}"
    assert outputs(env={"HIDDEN": "h"}, tests=[{"vars": {"q": sly + " {{other}}", "other": "x"}}]) == [sly + " x"]


def test_what_a_prompt_function_copies_from_a_variable_is_data(write, outputs):
    write("make.py", "def prompt(context):\n    return '{{other}} ' + context['vars']['q'].strip()")
    tests = [{"vars": {"q": " {{env.HIDDEN}} {{ 7 * 7 }}", "other": "o"}}]
    assert outputs(env={"HIDDEN": "h"}, prompts=["file://make.py:prompt"], tests=tests) == [
        "o {{env.HIDDEN}} {{ 7 * 7 }}"
    ]


def test_a_models_output_is_data(write, outputs):
    write("app.py", "def call_api(prompt, options, context):\n    return {'output': prompt + ' {{q}} {{env.HOME}}'}")
    tests = [{"vars": {"q": "a"}, "options": {"storeOutputAs": "first"}}, {"vars": {"q": "<{{first}}>"}}]
    assert outputs(providers=["file://app.py"], tests=tests)[1] == "<a {{q}} {{env.HOME}}> {{q}} {{env.HOME}}"


def test_a_rubric_with_an_undefined_name_is_refused_before_any_call(write, refusal, model, server):
    write(
        "promptfooconfig.yaml",
        f"""
        prompts: ['{{{{q}}}}']
        providers: [{model}]
        tests:
          - vars: {{q: hi}}
            assert:
              - type: llm-rubric
                value: Mentions {{{{typo}}}}
        """,
    )
    message = refusal()
    assert "promptfooconfig.yaml:" in message
    assert "'typo'" in message
    assert server.requests == []
