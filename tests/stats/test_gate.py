import io
import json
import runpy
from pathlib import Path

import pytest
from support.model_server import KEY
from support.outcomes import QUIET, run, run_variants

from typed_evals import Case, Dataset, EvaluationReport, Result, SetupError, check_gate, check_variants

WORSE = ("P" * 20 + "F", "F" * 12 + "P" * 9)


@pytest.mark.parametrize(
    ("outcomes", "minimum", "code", "rules"),
    [
        ("PP", None, 0, []),
        ("PF", None, 100, ["failed"]),
        ("FE", None, 100, ["failed", "incomplete"]),
        ("PE", None, 101, ["incomplete"]),
        ("PU", None, 101, ["incomplete"]),
        ("PEEE", 0.9, 101, ["incomplete"]),
        ("P" * 7 + "FFF", 0.7, 0, []),
        ("P" * 7 + "FFF", 0.71, 100, ["min_pass_rate"]),
        ("PF" + "E" * 8, 0.9, 101, ["incomplete"]),
        ("PFF" + "E" * 7, 0.9, 100, ["min_pass_rate", "incomplete"]),
        ("FF", 0, 0, []),
    ],
)
def test_without_a_baseline(outcomes, minimum, code, rules):
    gate = run(outcomes).check_gate(min_pass_rate=minimum)
    assert (gate.exit_code, gate.rules, gate.passed, bool(gate)) == (code, rules, code == 0, code == 0)


def test_a_good_variant_does_not_hide_a_bad_one():
    report = run_variants({"bad": "PPFF", "good": "PPPP"})
    gate = report.check_gate(min_pass_rate=0.7)
    assert [each.message for each in gate.findings] == [
        'in variant "bad", the pass rate is 50% (2 passed of 4), below the minimum of 70%'
    ]
    assert check_gate(report, min_pass_rate=0.7, pool_variants=True).passed
    assert check_variants(report, "bad", min_pass_rate=0.7).passed
    assert "min_pass_rate" in check_variants(report, "good", min_pass_rate=0.7).rules


def test_results_that_a_killed_run_never_wrote_could_still_pass():
    report = run_variants({"old": "FPPP", "new": "PPPP"})
    killed = EvaluationReport(report.info, report.cases[:2])
    assert [killed.check_gate(min_pass_rate=rate).exit_code for rate in (0.7, 0.8)] == [101, 100]


def test_an_empty_report_never_passes():
    empty = Dataset(cases=[]).evaluate_sync(str, **QUIET)
    assert [empty.check_gate(min_pass_rate=0).exit_code, empty.check_gate(run("P")).exit_code] == [101, 101]
    assert "nothing to compare" in str(empty.check_gate(run("P")))
    assert run("P").check_gate(empty).rules == ["nothing_compared"]


@pytest.mark.parametrize("minimum", [90, -0.1, float("nan"), "0.9"])
def test_a_minimum_that_is_no_rate(minimum):
    with pytest.raises(SetupError, match="min_pass_rate"):
        run("P").check_gate(min_pass_rate=minimum)


@pytest.mark.parametrize(
    ("before", "after", "code", "rules"),
    [
        ("PPF", "PPF", 0, []),
        ("PPF", "PPP", 0, []),
        ("PPF", "PFP", 0, []),
        ("PPF", "PPFF", 0, []),
        ("PPF", "PFF", 100, ["only_regressions"]),
        (*WORSE, 100, ["worse"]),
        ("PPF", "PEF", 101, ["incomplete"]),
        ("PPF", "FEF", 100, ["only_regressions", "incomplete"]),
        ("PPE", "PPF", 0, []),
        ("EEE", "PPP", 101, ["nothing_compared"]),
        ({"a": "P"}, {"b": "P"}, 101, ["nothing_compared"]),
        (["PPP", "PPP"], ["PPF", "PPP"], 0, []),
        (["PPF", "PPP"], ["FFF", "PPP"], 0, []),
        (["PPP", "PPP"], ["FFF", "PPP"], 100, ["only_regressions"]),
        (["PPP", "PFF"], ["FFF", "PPF"], 100, ["only_regressions"]),
        (["PPP", "FFF"], ["FFF", "PPP"], 0, []),
        (["PPP", "PPF", "PFF", "PPP"], ["FFF", "PPP", "PPP", "PPF"], 0, []),
        (["PPP", "PFF", "PFF"], ["FFF", "PPP", "PPP"], 0, []),
    ],
)
def test_against_a_baseline(before, after, code, rules):
    gate = run(after).check_gate(run(before))
    assert (gate.exit_code, gate.rules) == (code, rules)


def test_a_critical_case_fails_a_run_that_is_better():
    baseline = run("P" + "F" * 20)
    assert run("F" + "P" * 20).check_gate(baseline).passed
    gate = run("F" + "P" * 20, critical=["c0"]).check_gate(baseline)
    assert (gate.comparison.verdict, gate.exit_code) == ("better", 100)
    assert gate.message == 'Gate failed: 1 critical case regressed ("c0").'


def test_a_critical_case_may_not_start_to_wobble_but_may_go_on_failing():
    assert run(["PPF"], critical=["c0"]).check_gate(run(["PPP"])).rules == ["critical"]
    assert run("FP", critical=["c0"]).check_gate(run("FP")).passed


@pytest.mark.parametrize(("before", "after"), [("PP", "PPF"), ("PPE", "PPF"), (["PP", "PP"], ["PP", "PP", "PF"])])
def test_a_critical_case_with_no_verdict_in_the_baseline_must_pass(before, after):
    gate = run(after, critical=["c2"]).check_gate(run(before))
    assert (gate.exit_code, gate.message) == (100, 'Gate failed: 1 critical case failed and cannot be compared ("c2").')
    assert run("PPP", critical=["c2"]).check_gate(run(before)).passed
    ordinary = run(after).check_gate(run(before))
    assert ordinary.passed
    assert "Failing, with no verdict in the baseline (1): c2" in str(ordinary)


def test_an_edit_does_not_excuse_a_critical_case():
    def report(text):
        cases = [Case(name="a", inputs="ok"), Case(name="b", inputs=text, critical=True)]
        return Dataset(cases=cases, evaluators=[lambda ctx: ctx.output == "ok"]).evaluate_sync(str, **QUIET)

    assert report("bad").check_gate(report("ok")).rules == ["critical"]
    assert report("bad").check_gate(report("worse")).rules == ["critical"]


def test_a_new_variant_does_not_excuse_a_critical_case():
    baseline = run_variants({"a": "PP", "b": "PP"})
    assert run_variants({"a": "PP", "b": "PP", "c": "FP"}, critical=["c0"]).check_gate(baseline).rules == ["critical"]
    assert run_variants({"a": "PP", "b": "PP", "c": "PF"}, critical=["c0"]).check_gate(baseline).passed


def test_an_early_verdict_excuses_unrun_cases_only_where_it_holds():
    poor, good = run("F" * 60), run("P" * 60)
    stopped = run("P" * 60, baseline=poor, stop_when_decided=True)
    assert stopped.summary.not_run
    assert (stopped.check_gate(poor).rules, stopped.check_gate(good).rules) == ([], ["incomplete"])


@pytest.mark.parametrize("has_baseline", [True, False])
def test_a_misspelt_option_is_refused(has_baseline):
    with pytest.raises(TypeError, match="Did you mean 'cluster_by'"):
        run("P").check_gate(run("P") if has_baseline else None, clusterby="doc")


def test_the_strict_gate_fails_on_any_regression():
    assert run("FPP").check_gate(run("PFF"), strict=True).rules == ["strict"]
    assert run("PPF").check_gate(run("PFF"), strict=True).passed


def test_a_baseline_and_a_minimum_both_apply():
    assert run("PF").check_gate(run("PF"), min_pass_rate=0.9).rules == ["min_pass_rate"]


def test_each_variant_is_gated():
    gate = run_variants({"a": "PP", "b": "FF"}).check_gate(run_variants({"a": "PF", "b": "PF"}))
    assert gate.message == 'Gate failed: in variant "b", 1 case regressed and none improved ("c0").'


def test_assert_passed_says_which_rule_fired():
    run("PF").check_gate(run("PF")).assert_passed()
    with pytest.raises(AssertionError, match="1 case regressed and none improved"):
        run("FF").check_gate(run("PF")).assert_passed()


def failing_with(text, count=1):
    def report(passes):
        cases = [Case(name=f"{text}{number}", inputs=0) for number in range(count)]
        dataset = Dataset(cases=cases, evaluators=[lambda ctx: {text: Result(passes, 0.3 + passes / 2, reason=text)}])
        return dataset.evaluate_sync({text: str}, **QUIET)

    return report(False).check_gate(report(True))


def test_users_text_stays_text(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "canary-0123456789")
    gate = failing_with("a|b\n<img src=x> [link](x) @team \x1b[2J canary-0123456789")
    markdown, text = gate.to_markdown(), str(gate)
    assert not [part for part in ("a|b", "<img", "[link](", "@team", "\x1b", "canary") if part in markdown]
    assert "a|b <img src=x>" in text
    assert not [part for part in ("\x1b", "canary") if part in text + gate.message]


def test_the_markdown_fits_in_a_comment():
    markdown = failing_with("<&>" * 500, count=300).to_markdown()
    assert "And 280 more." in markdown
    assert len(markdown) < 65_000


def test_printing_needs_no_utf8():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    failing_with("你好").print(stream)
    stream.seek(0)
    assert "Gate failed" in stream.read()


def test_the_command(cli):
    run(WORSE[0]).save("old.json")
    run(WORSE[1]).save("new.json")
    done = cli("compare", "old.json", "new.json", "--markdown", "out/summary.md")
    assert done.code == 100
    assert "Pass rate 95.2% to 42.9% over 21 paired cases: -52.4 points" in done.out
    markdown = Path("out/summary.md").read_text(encoding="utf-8")
    assert markdown.startswith("## Gate failed\n")
    assert "| c0 | passed | failed | verdict: failed |" in markdown
    assert cli("compare", "new.json", "--baseline", "old.json").out == done.out
    assert cli("compare", "new.json", "old.json").code == 0
    assert cli("compare", "new.json", "old.json", "--strict").code == 100
    assert cli("compare", "new.json", "old.json", "--min-pass-rate", "0.99").code == 100


def test_the_command_takes_stored_runs(cli):
    baseline = run("PP", store="runs")
    run("PE", store="runs")
    assert cli("compare", baseline.run_id, "latest", "--store", "runs").code == 101


def test_the_command_compares_the_variants_of_one_report(cli):
    run_variants({"old": "PP", "new": "PF"}).save("both.json")
    done = cli("compare", "both.json")
    assert (done.code, "new against old" in done.out) == (100, True)
    assert cli("compare", "both.json", "--against", "new").code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run.json"], "needs a baseline"),
        (["absent.json", "run.json"], "absent.json"),
        (["run.json"] * 3, "one baseline and one new run"),
        (["run.json", "run.json", "--against", "task"], "--against"),
        (["run.json", "run.json", "--min-pass-rate", "90"], "write 0.9"),
        (["run.json", "run.json", "--cluster-by", "doc"], "'doc'"),
        (["run.json", "run.json", "--markdown", "run.json/summary.md"], "cannot be written"),
    ],
)
def test_the_command_refuses(cli, arguments, message):
    run("P").save("run.json")
    done = cli("compare", *arguments)
    assert (done.code, message in done.err) == (1, True)


def test_the_example_sends_its_prompt_to_a_model(server, monkeypatch):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "compare_prompts.py"))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.respond = lambda request: "billing\n" if "refund, charged" in request.prompt else "unknown"

    def main(*arguments):
        monkeypatch.setattr("sys.argv", ["compare_prompts.py", "--model", "openai:chat:mock", *arguments])
        return example["main"]()

    assert main("current", "--save", "baseline.json") == 0
    assert main("clearer", "--baseline", "baseline.json") == 0
    assert main("shorter", "--baseline", "baseline.json") == 100


def test_a_config_is_gated_after_its_prompt_changed(cli):
    def evaluate(prompt, *options):
        tests = [{"vars": {"n": n}, "assert": [{"type": "contains", "value": f"<{n}>"}]} for n in range(100)]
        Path("config.json").write_text(json.dumps({"prompts": [prompt], "providers": ["echo"], "tests": tests}))
        return cli("eval", "-c", "config.json", *options)

    assert evaluate("Say <{{n}}>", "--save", "baseline.json").code == 0
    assert evaluate("Please say <{{n}}>", "--baseline", "baseline.json").code == 0
    done = evaluate("Say {{n}}", "--baseline", "baseline.json", "--stop-when-decided")
    assert done.code == 100
    assert "Tested sequentially" in done.out
    assert "the pass rate is worse" in done.out
