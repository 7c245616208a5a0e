from dataclasses import dataclass

import pytest
from support.model_server import Reply

from typed_evals import Case, Dataset, Image, SetupError, grid


@dataclass
class Ticket:
    title: str
    tags: list[str]


def attempt(task, inputs):
    return Dataset(cases=[Case(inputs=inputs)]).evaluate_sync(task, store=False, progress=False).cases[0]


@pytest.mark.parametrize(
    ("template", "inputs", "prompt"),
    [
        ("Q: {{q}}", {"q": "{# {{x}}", "x": "no"}, "Q: {# {{x}}"),
        ("Q: {{ q }}", "plain", "Q: plain"),
        ("{{inputs}}", {"a": [True, None, "é"]}, '{"a":[true,null,"é"]}'),
        ("{{input}}", {"input": "field"}, "field"),
        ("{{title}} {{tags.0}} {{inputs.tags}}", Ticket("T", ["x"]), 'T x ["x"]'),
        ("{{title}}", "text has a method of that name", "text has a method of that name"),
        ('Answer {"a": {"b": 1}} to {{q}}', "it", 'Answer {"a": {"b": 1}} to it'),
        (lambda ticket: ticket.title.lower(), Ticket("T", []), "t"),
    ],
)
def test_a_template_is_filled_once(server, template, inputs, prompt):
    case = attempt(server.model().task(template), inputs)
    assert server.requests[0].prompt == case.prompt == case.output == prompt


def test_chat_templates_hold_quotes_and_images(server):
    template = [{"role": "system", "content": "Be {{tone}}."}, {"role": "user", "content": "See {{photo}} now"}]
    case = attempt(
        server.model().task(template), {"tone": '"calm"\n', "photo": Image.from_bytes(b"1" * 999, "image/png")}
    )
    system, user = server.requests[0].body["messages"]
    assert (system["content"], [part["type"] for part in user["content"]]) == (
        'Be "calm"\n.',
        ["text", "image_url", "text"],
    )
    assert len(str(case.prompt)) < 500


def test_an_undefined_name_makes_no_call(server):
    case = attempt(server.model().task("{{qestion}}"), {"question": "q"})
    assert (case.status, server.requests) == ("error", []) and "Did you mean 'question'?" in case.error.message


@pytest.mark.parametrize("template", ["Q: {question}", "{{ q | upper }} {{r}}", "{% if q %}{{q}}{% endif %}"])
def test_a_template_that_would_mislead_is_refused(server, template):
    with pytest.raises(SetupError):
        server.model().task(template)


def test_a_refusal_is_the_output(server):
    server.script(Reply(refusal="I will not."))
    assert attempt(server.model().task(), "q").output == "I will not."


def test_a_grid_has_a_variant_for_each_pair(server, run):
    models = [server.model(), server.model("anthropic:claude-sonnet-5")]
    report = run(grid({"bare": "{{q}}", "polite": "Please: {{q}}"}, models))
    assert {case.variant: case.status for case in report.cases} == {
        "bare / openai:chat:gpt-4.1": "passed",
        "bare / anthropic:claude-sonnet-5": "passed",
        "polite / openai:chat:gpt-4.1": "failed",
        "polite / anthropic:claude-sonnet-5": "failed",
    }
    with pytest.raises(SetupError, match="as a mapping"):
        grid(["{{q}}"], [server.model(), server.model(temperature=1)])


def test_a_run_resumes_with_another_key_but_not_with_other_settings(server, run):
    run(server.model(temperature=0).task(), store=True)
    run(server.model(temperature=0, api_key="another-key-0123", retries=1).task(), store=True, resume="latest")
    for changed in (server.model(temperature=1).task(), server.model(temperature=0).task("Q: {{q}}")):
        with pytest.raises(SetupError, match="changed"):
            run(changed, store=True, resume="latest")
    assert len(server.requests) == 1
