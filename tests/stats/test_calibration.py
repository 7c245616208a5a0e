import json
from pathlib import Path

import pytest
from support.model_server import Reply
from support.outcomes import QUIET, run

from typed_evals import (
    Case,
    Dataset,
    DatasetError,
    Label,
    Preference,
    RunStore,
    SetupError,
    calibrate,
    calibrate_pairwise,
    calibrate_report,
    set_eval_attribute,
)
from typed_evals.evaluators import LLMJudge, PairwiseJudge


def polite(ctx):
    return "please" in ctx.output


def says(ctx):
    return {"P": True, "F": False, "U": 0.5}[ctx.output]


def calibrated(labels, verdicts):
    pairs = zip(labels, verdicts, strict=True)
    return calibrate(says, [Label(passes=label == "P", output=verdict) for label, verdict in pairs], **QUIET)


def test_rates_and_disagreements():
    found = calibrated("PPPPFF", "PPPFPF")
    rates = (found.agreement, found.false_fail_rate, found.false_pass_rate)
    assert [(rate.value, rate.count) for rate in rates] == [(4 / 6, 6), (1 / 4, 4), (1 / 2, 2)]
    assert found.kappa == pytest.approx(0.25)
    assert [(each.name, each.passed) for each in found.disagreements] == [("Label 4", False), ("Label 5", True)]


def test_a_crash_or_a_bare_score_is_no_verdict():
    found = calibrated("PFFF", "PFEU")
    assert (found.agreement.value, found.agreement.count, len(found.unjudged)) == (1, 2, 2)
    assert str(found).startswith("2 judged, 2 with no verdict, of 4 labelled.")
    assert "KeyError" in found.to_markdown()


def test_what_the_labels_cannot_show_is_none():
    found = calibrated("PP", "PP")
    assert (found.kappa, found.false_pass_rate) == (None, None)
    assert calibrated("P", "E").agreement is None


@pytest.mark.parametrize(
    ("labels", "verdicts", "outcomes", "message"),
    [
        ("PPFF", "PFPF", "P", "no better than chance"),
        ("PF", "FP", "P", "no better than chance"),
        ("PP", "PP", "P", "labelled as failing"),
        ("PF", "PF", "E", "no graded result"),
    ],
)
def test_a_correction_is_refused(labels, verdicts, outcomes, message):
    with pytest.raises(SetupError, match=message):
        calibrated(labels, verdicts).corrected_pass_rate(run(outcomes))


def test_a_correction_stays_a_rate_and_gains_nothing_from_repeats():
    found = calibrated("P" * 20 + "F" * 20, "P" * 24 + "F" * 16)
    assert found.corrected_pass_rate(run("F" * 50)).value == 0
    once, repeated = (found.corrected_pass_rate(run(["P" * n, "P" * n, "F" * n] * 10)) for n in (1, 5))
    assert once.value == pytest.approx((2 / 3 - 0.2) / 0.8)
    assert repeated.interval == pytest.approx(once.interval)


def test_a_model_judge(server):
    server.respond = lambda request: (
        Reply(status=400) if "crash" in request.text else {"reason": "so", "pass": "Kindly" in request.text, "score": 1}
    )
    labels = [
        {"output": "Kindly wait", "passes": True},
        {"output": "No", "passes": True},
        Label(output="crash", passes=False),
    ]
    found = calibrate(LLMJudge("It is polite"), labels, judge=server.model(), **QUIET)
    assert [each.passed for each in found.results] == [True, False, None]
    assert found.disagreements[0].reason == "so"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", "\ufeffOutput,Label\r\nplease,PASS\r\nno,FALSE\r\n,fail\r\nlater,\r\n"),
        ("labels.csv", "output;passes\nplease;WAHR\nno;FALSCH\n;0\n"),
        ("labels.yaml", "- {output: please, passes: yes}\n- {output: no, passes: no}\n- {output: '', passes: false}\n"),
        (
            "labels.jsonl",
            "\n".join(json.dumps({"output": output, "passes": output == "please"}) for output in ("please", "no", "")),
        ),
    ],
)
def test_labels_from_a_file(name, text):
    Path(name).write_bytes(text.encode())
    found = calibrate(polite, name, **QUIET)
    assert [(each.label.output, each.label.passes) for each in found.results] == [
        ("please", True),
        ("no", False),
        ("", False),
    ]
    assert found.kappa == 1


def test_other_columns_are_the_inputs():
    Path("labels.csv").write_text("question,output,label\n2+2,4,yes\n")
    assert calibrate(lambda ctx: ctx.inputs == {"question": "2+2"}, "labels.csv", **QUIET).agreement.value == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("output,label\na,pass\nb,maybe\n", 'labels.csv:3: The label "maybe" is unclear'),
        ("output,grade\na,pass\n", "labels.csv: There are no labels.*passes or label"),
        ("answer,label\na,pass\n", "no `output`"),
    ],
)
def test_a_bad_file_says_where(text, message):
    Path("labels.csv").write_text(text)
    with pytest.raises(DatasetError, match=message):
        calibrate(polite, "labels.csv", **QUIET)


def replies(*outputs, **options):
    def task(number):
        set_eval_attribute("source", "faq")
        return outputs[number]

    cases = [Case(name=f"c{number}", inputs=number) for number in range(len(outputs))]
    return Dataset(cases=cases, evaluators=[polite, lambda ctx: {"short": len(ctx.output) < 9}]).evaluate_sync(
        task, **{**QUIET, **options}
    )


def test_labels_from_marks():
    reports = [replies("please", "no", store="runs"), replies("please", "go", store="runs")]
    store = RunStore("runs")
    for report, marks in zip(reports, [(False, False), (True, True)], strict=True):
        for case, correct in zip(report.cases, marks, strict=True):
            store.mark(report.run_id, case, correct)
    outage = run("E", store="runs")
    store.mark(outage.run_id, outage.cases[0], False)
    found = calibrate(lambda ctx: ctx.attributes["source"] == "faq" and polite(ctx), store, **QUIET)
    assert [(each.label.output, each.label.passes, each.passed) for each in found.results] == [
        ("please", True, True),
        ("no", False, False),
        ("go", True, False),
    ]
    in_report = calibrate_report(reports[1], store)
    assert [each.passed for each in in_report.results] == [True, None, False]


def test_the_verdicts_of_a_report_or_of_one_check():
    report, labels = replies("please do sit", "no"), {"c0": True, "c1": False}
    assert calibrate_report(report, labels).agreement.value == 0.5
    assert calibrate_report(report, labels, check="polite").agreement.value == 1
    with pytest.raises(SetupError, match="Did you mean 'polite'"):
        calibrate_report(report, labels, check="polit")
    with pytest.raises(DatasetError, match="several outputs"):
        calibrate_report(run(["PF"]), {"c0": True})


PAIRS = [Preference(first="good", second="bad", winner="first"), Preference(first="bad", second="good", winner=2)]


@pytest.mark.parametrize(("place", "bias"), [("first", 1), ("second", 0)])
def test_a_judge_that_always_picks_one_place(server, place, bias):
    server.respond = lambda request: {"reason": "so", "winner": place}
    found = calibrate_pairwise(PairwiseJudge("Helpful", model=server.model()), PAIRS, **QUIET)
    assert (found.agreement.value, found.consistency.value, found.position_bias.value) == (0.5, 0, bias)
    assert len(found.disagreements) == 2


def test_a_fair_judge_of_pairs_from_a_file():
    async def judge(inputs, first, second):
        return "neither" if inputs == "odd" else "first" if first == "good" else "second"

    Path("pairs.csv").write_text("input,first,second,winner\nq,good,bad,1\nq,bad,good,second\nodd,a,b,tie\n")
    found = calibrate_pairwise(judge, "pairs.csv", **QUIET)
    assert (found.kappa, found.consistency.value, found.position_bias, found.disagreements) == (1, 1, None, [])
    assert '"neither" is unclear' in found.unjudged[0].reason
    assert str(found).startswith("2 judged, 1 with no verdict")


def test_a_judge_of_single_outputs_is_refused_for_pairs():
    with pytest.raises(SetupError, match="PairwiseJudge"):
        calibrate_pairwise(LLMJudge("Polite"), PAIRS, **QUIET)


def test_a_calibration_does_not_become_the_latest_run():
    report = run("P", store=True)
    calibrate(lambda ctx: True, [Label(output="a", passes=True)], progress=False)
    assert [info.run_id for info in RunStore().runs()] == [report.run_id]
