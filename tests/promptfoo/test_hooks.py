import json
from pathlib import Path

ONE = [{"vars": {"q": "a"}}]


def test_all_four_hooks_in_python(write, config, cli):
    write(
        "hooks.py",
        """
        import json, pathlib
        seen = []

        def hook(name, context):
            seen.append(name)
            if name == "beforeAll":
                context["suite"]["tests"].append({"vars": {"q": "added"}})
                context["suite"]["defaultTest"]["assert"].append({"type": "contains", "value": "!"})
            elif name == "beforeEach":
                context["test"]["vars"]["mark"] = "!"
                context["test"]["assert"].append({"type": "starts-with", "value": "ad"})
            elif name == "afterEach":
                context["result"]["namedScores"]["length"] = len(context["result"]["response"]["output"])
            else:
                pathlib.Path("seen.json").write_text(json.dumps([seen, [row["success"] for row in context["results"]]]))
            return context
        """,
    )
    config(prompts=["{{q}}{{mark}}"], tests=ONE, extensions=["file://hooks.py:hook"], maxConcurrency=1)
    assert cli("eval", "-o", "out.json").code == 100
    each = ["beforeEach", "afterEach"]
    assert json.loads(Path("seen.json").read_text()) == [["beforeAll", *each, *each, "afterAll"], [False, True]]
    assert json.loads(Path("out.json").read_text())["results"]["prompts"][0]["metrics"]["namedScores"] == {"length": 8}


def test_a_javascript_hook_by_its_name_may_change_its_argument(write, outputs):
    write("hooks.js", "module.exports = {beforeEach(context) { context.test.vars.q += '?'; }};")
    assert outputs(tests=ONE, extensions=["file://hooks.js:beforeEach"]) == ["a?"]


def test_a_failing_before_all_stops_the_run(write, refusal):
    write("hooks.py", "def beforeAll(context, info):\n    raise OSError('no database')")
    assert "beforeAll failed: OSError: no database" in refusal(tests=ONE, extensions=["file://hooks.py:beforeAll"])


def test_a_failing_after_all_costs_no_result_and_does_not_pass(write, config, cli):
    write("hooks.py", "def afterAll(context, info):\n    raise OSError('no upload')")
    config(tests=ONE, extensions=["file://hooks.py:afterAll"])
    done = cli("eval", "-o", "out.json")
    assert (done.code, "no upload" in done.out) == (101, True)
    assert json.loads(Path("out.json").read_text())["results"]["stats"]["successes"] == 1
