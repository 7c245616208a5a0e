import functools
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import BaseModel

from typed_evals import Case, Dataset, DatasetError, EvaluationReport, ProviderError, SetupError, strict_json
from typed_evals.evaluators import Contains, Equals, EqualsExpected, IsInstance, LLMJudge


class Access(BaseModel):
    can_edit: bool | None


class Task:
    """Doubles its input, counts its calls, and fails as it is told to."""

    def __init__(self, wrap=lambda value: value):
        self.wrap = wrap
        self.calls = []
        self.faults = {}

    def __call__(self, number):
        self.calls.append(number)
        if fault := self.faults.pop(number, None):
            raise fault
        return self.wrap(number * 2)


def doubles(numbers, *evaluators):
    cases = [Case(name=f"n{number}", inputs=number, expected_output=number * 2) for number in numbers]
    return Dataset(name="doubles", cases=cases, evaluators=evaluators or [EqualsExpected()])


def interrupted(dataset, task, at, **options):
    task.faults[at] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt) as caught:
        dataset.evaluate_sync(task, max_concurrency=1, **options)
    task.calls.clear()
    return caught.value.report


@pytest.mark.parametrize("streamed", [False, True])
def test_resume_repeats_only_what_is_missing(streamed, capsys):
    def dataset():
        listed = doubles(range(100))
        return Dataset(name="doubles", cases=iter(listed.cases), evaluators=listed.evaluators) if streamed else listed

    task = Task()
    partial = interrupted(dataset(), task, 60)
    assert (partial.summary.passed, partial.exit_code) == (60, 101)
    assert f'resume="{partial.run_id}"' in capsys.readouterr().err
    report = dataset().evaluate_sync(task, resume="latest")
    assert sorted(task.calls) == list(range(60, 100))
    assert (report.run_id, report.summary.passed, report.info.finished) == (partial.run_id, 100, True)
    assert list(EvaluationReport.from_store().cases) == report.cases


def test_errors_are_kept_unless_they_are_to_be_retried():
    task = Task()
    task.faults[1] = ProviderError("down")
    run_id = doubles(range(3)).evaluate_sync(task).run_id
    task.calls.clear()
    assert doubles(range(3)).evaluate_sync(task, resume=run_id).summary.errors == 1
    assert doubles(range(3)).evaluate_sync(task, resume=run_id, retry_errors=True).summary.passed == 3
    assert task.calls == [1]


def test_retrying_a_failed_judge_repeats_neither_the_task_nor_the_other_judge():
    asked = []

    def steady(ctx):
        asked.append("steady")
        time.sleep(0.005)
        return True

    def shaky(ctx):
        asked.append("shaky")
        return 1 / (asked.count("shaky") - 1) > 0

    task, dataset = Task(), doubles([1], steady, shaky)
    assert dataset.evaluate_sync(task).summary.errors == 1
    assert dataset.evaluate_sync(task, resume="latest", retry_errors=True).summary.passed == 1
    assert (task.calls, asked) == ([1], ["steady", "shaky", "shaky"])


def test_edited_and_added_cases_run_again_and_removed_ones_leave():
    task = Task()
    doubles(range(4)).evaluate_sync(task)
    task.calls.clear()
    edited = doubles([9, 3, 2])
    edited.add_case(name="n1", inputs=7, expected_output=14)
    report = edited.evaluate_sync(task, resume="latest")
    assert (sorted(task.calls), report.summary.passed) == ([7, 9], 4)
    assert [case.name for case in EvaluationReport.from_store().cases] == ["n9", "n3", "n2", "n1"]


def test_cases_with_no_name_keep_their_outputs_and_verdicts_when_they_move():
    task, judged = Task(), []

    def judge(ctx):
        judged.append(ctx.inputs)
        time.sleep(0.002)
        return ctx.output == ctx.inputs * 2

    def run(numbers, **options):
        task.calls.clear()
        judged.clear()
        dataset = Dataset(cases=[Case(inputs=number) for number in numbers], evaluators=[judge])
        report = dataset.evaluate_sync(task, repeat=2, **options)
        assert [case.output for case in EvaluationReport.from_store().cases[::2]] == [each * 2 for each in numbers]
        assert report.summary.passed == len(numbers) * 2
        return sorted(task.calls), sorted(judged)

    run([1, 2, 3, 4])
    assert run([0, 1, 3, 4, 4], resume="latest") == ([0, 0, 4, 4], [0, 0, 4, 4])
    assert run([4, 4, 3, 1], resume="latest") == ([], [])


def test_changed_evaluators_grade_again_with_no_task_call():
    task = Task()
    doubles(range(3)).evaluate_sync(task)
    report = doubles(range(3), Equals(2)).evaluate_sync(task, resume="latest")
    assert ([case.status for case in report.cases], len(task.calls)) == (["failed", "passed", "failed"], 3)


def test_an_output_that_was_not_stored_exactly_is_made_again_rather_than_graded_from_the_store():
    task = Task(wrap=lambda _: object())
    doubles([1], IsInstance("object")).evaluate_sync(task)
    assert (
        doubles([1], IsInstance("object")).evaluate_sync(task, resume="latest").summary.passed == len(task.calls) == 1
    )
    assert doubles([1], ~IsInstance("str")).evaluate_sync(task, resume="latest").summary.passed == 1
    assert len(task.calls) == 2


NOTEBOOK_CELL = """
PROMPT = "Be brief"
def helper(text): return text.strip()
def task(number, tone="dry"):
    helper.PROMPT = PROMPT.split().pop()
    return helper(PROMPT + tone)
"""


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [("brief", "long", "PROMPT"), ("strip", "lower", "helper"), ("dry", "warm", "the code of task")],
)
def test_a_changed_task_is_refused_by_what_changed_unless_the_user_insists(old, new, named):
    def defined(source):
        namespace = {}
        exec(compile(source, "<cell>", "exec"), namespace)
        return namespace["task"]

    first = doubles([1]).evaluate_sync(defined(NOTEBOOK_CELL))
    assert doubles([1]).evaluate_sync(defined("\n\n# moved" + NOTEBOOK_CELL), resume="latest").run_id == first.run_id
    changed = defined(NOTEBOOK_CELL.replace(old, new))
    with pytest.raises(SetupError, match=named):
        doubles([1]).evaluate_sync(changed, resume="latest")
    assert doubles([1]).evaluate_sync(changed, resume="latest", force_resume=True).cases == first.cases


def test_what_a_task_changes_as_it_runs_is_no_part_of_its_identity():
    seen, by_default, by_partial = [], [], {}

    def note(number):
        seen.append(number)

    def task(counts, number, log=by_default):
        log.append(number)
        counts[number] = len(seen)
        note(number)
        return number * 2

    bound = functools.partial(task, by_partial)
    assert doubles([1]).evaluate_sync(bound).run_id == doubles([1]).evaluate_sync(bound, resume="latest").run_id


def test_latest_is_the_last_run_of_this_dataset_and_task():
    wanted = doubles([1]).evaluate_sync(abs)
    doubles([1]).evaluate_sync(str)
    Dataset(name="other", cases=[Case(inputs=1)]).evaluate_sync(abs)
    assert doubles([1]).evaluate_sync(abs, resume="latest").run_id == wanted.run_id
    with pytest.raises(SetupError, match="no run of the dataset 'third'"):
        Dataset(name="third", cases=[Case(inputs=1)]).evaluate_sync(abs, resume="latest")


def typed(*evaluators):
    cases = [Case(name=name, inputs=name, expected_output=Access(can_edit=None)) for name in ("null", "0")]
    return Dataset[str, Access](cases=cases, evaluators=evaluators)


def test_resumed_outputs_are_typed():
    def task(text):
        return f'{{"can_edit": {text}}}'

    typed(EqualsExpected()).evaluate_sync(task, parse=strict_json(Access))
    report = typed(EqualsExpected()).evaluate_sync(task, parse=strict_json(Access), resume="latest")
    assert report.cases[0].output == Access(can_edit=None)


@pytest.mark.parametrize("source", ["live", "file", "store"])
@pytest.mark.parametrize("parse", [None, strict_json(Access)])
def test_rescore_restores_typed_outputs_and_keeps_format_failures(source, parse):
    report = typed().evaluate_sync(lambda text: f'{{"can_edit": {text}}}', parse=strict_json(Access))
    report.save("r.json")
    given = {"live": report, "file": "r.json", "store": report.run_id}[source]
    again = typed(lambda ctx: ctx.output.can_edit is None).rescore(given, parse=parse)
    assert [(case.status, case.kind) for case in again.cases] == [("passed", None), ("failed", "format")]
    assert again.cases[0].duration == report.cases[0].duration


def test_rescore_gives_no_verdict_where_it_has_no_fitting_output():
    task = Task(wrap=lambda value: object() if value == 4 else value)
    task.faults[1] = ProviderError("down")
    doubles(range(4)).evaluate_sync(task).save("r.json")
    dataset = doubles([0, 1, 2, 9], ~Equals("anything"))
    dataset.add_case(name="n3", inputs="edited")
    found = [case.error.source if case.error else case.status for case in dataset.rescore("r.json").cases]
    assert found == ["passed", "provider", "evaluator", "not_run", "not_run"]


def test_a_rescored_run_that_stopped_early_keeps_its_test_but_not_its_verdict():
    baseline = doubles(range(300)).evaluate_sync(Task())
    stopped = doubles(range(300)).evaluate_sync(str, baseline=baseline, stop_when_decided=True)
    again = doubles(range(300), IsInstance("str")).rescore(stopped, baseline=baseline)
    assert (stopped.exit_code, again.exit_code) == (100, 101)
    assert again.info.decision["seed"] == stopped.info.decision["seed"]


def test_outputs_recorded_elsewhere_are_graded():
    report = typed(EqualsExpected()).rescore({"null": '{"can_edit": false}'})
    assert [(case.status, case.kind) for case in report.cases] == [("failed", "unknown"), ("not_run", None)]
    Path("outputs.jsonl").write_text('{"name": "n2", "output": "b"}\n{"name": "n1", "output": "a"}\n')
    assert [case.status for case in doubles([1, 2], Contains("a")).rescore("outputs.jsonl").cases] == [
        "passed",
        "failed",
    ]
    with pytest.raises(DatasetError, match="no case 'n2'"):
        doubles([1]).rescore("outputs.jsonl")
    Path("outputs.jsonl").write_text('{"output": "b"}\n')
    with pytest.raises(DatasetError, match="1 outputs for 2 cases"):
        doubles([1, 2]).rescore("outputs.jsonl")


def test_datasets_with_no_name_are_told_apart_by_their_cases():
    first, second, third = (Dataset(cases=[Case(name=name, inputs=1)]) for name in "abc")
    run_id = first.evaluate_sync(abs).run_id
    second.evaluate_sync(abs)
    assert first.evaluate_sync(abs, resume="latest").run_id == run_id
    with pytest.raises(SetupError, match="no run"):
        third.evaluate_sync(abs, resume="latest")


def test_a_resumed_run_keeps_its_repeats_and_is_not_compared_with_itself():
    task = Task()
    run_id = doubles(range(3)).evaluate_sync(task, repeat=2, store="moved").run_id
    report = doubles(range(3), Equals(-1)).evaluate_sync(task, resume=run_id, baseline=run_id, store="moved")
    assert (report.summary.failed, report.exit_code, len(task.calls)) == (6, 100, 6)


class Document:
    def __init__(self, text):
        self.text = text


def test_arbitrary_objects_as_inputs_are_known_by_their_content():
    calls = []

    def task(document):
        calls.append(document.text)

    for text, resume in (("old", None), ("old", "latest"), ("new", "latest")):
        Dataset(cases=[Case(inputs=Document(text))]).evaluate_sync(task, resume=resume)
    assert calls == ["old", "new"]


def test_a_rescore_goes_on_where_it_stopped_and_notices_other_outputs():
    judge = Task()
    judge.faults[2] = KeyboardInterrupt()
    dataset = doubles(range(3), lambda ctx: judge(ctx.output) >= 0)
    with pytest.raises(KeyboardInterrupt):
        dataset.rescore({"n0": 0, "n1": 1, "n2": 2}, max_concurrency=1)
    report = dataset.rescore({"n0": 0, "n1": -1, "n2": 2}, resume="latest", max_concurrency=1)
    assert (judge.calls, report.summary.failed) == ([0, 1, 2, -1, 2], 1)


def test_rescore_follows_unnamed_cases_that_moved_and_uses_each_output_once():
    def unnamed(letters):
        return Dataset(cases=[Case(inputs=letter) for letter in letters], evaluators=[IsInstance("str")])

    numbers = iter(range(4))
    report = unnamed("aabc").evaluate_sync(lambda letter: f"{letter}{next(numbers)}", max_concurrency=1)
    for source in (report, report.run_id):
        cases = unnamed("xcaaab").rescore(source).cases
        assert [case.output if case.status == "passed" else case.status for case in cases] == [
            "not_run",
            "c3",
            "a0",
            "a1",
            "not_run",
            "b2",
        ]
    with pytest.raises(SetupError, match="dict of outputs"):
        unnamed("a").rescore(["a0"])


def test_what_a_task_did_to_its_own_data_is_no_edit():
    def record(log, number):
        log.append(number)
        return log.count(number)

    def task(number):
        if record(history, number) == 1 and number == 1:
            raise ProviderError("down")
        return number * 2

    history = []
    first = doubles(range(3)).evaluate_sync(task, max_concurrency=1)
    doubles(range(3)).evaluate_sync(task, resume="latest", retry_errors=True).assert_passed()
    assert history == [0, 1, 2, 1]
    history.append("Be brief.")
    with pytest.raises(SetupError, match="history"):
        doubles(range(3)).evaluate_sync(task, resume="latest")
    history.clear()  # As in a new process.
    assert doubles(range(3)).evaluate_sync(task, resume="latest").run_id == first.run_id
    assert history == []


def test_what_a_judge_did_to_its_own_data_is_no_edit():
    asked = []

    def judge(prompt):
        asked.append(prompt)
        if sum(1 for _ in asked) == 2:
            raise ProviderError("down")
        return '{"reason": "fine", "pass": true, "score": 1}'

    task, options = Task(), {"judge": judge, "max_concurrency": 1}
    doubles(range(3), LLMJudge(rubric="Is even")).evaluate_sync(task, **options)
    for rubric, total in (("Is even", 4), ("Is even", 4), ("Is odd", 7)):
        dataset = doubles(range(3), LLMJudge(rubric=rubric))
        dataset.evaluate_sync(task, resume="latest", retry_errors=True, **options).assert_passed()
        assert len(asked) == total


def test_a_file_that_is_edited_during_a_run_is_a_change():
    class Reader:
        def __call__(self, number):
            return Path("prompt.txt").write_text("Be thorough.")

        def __fingerprint__(self):
            return Path("prompt.txt").read_text()

    Path("prompt.txt").write_text("Be brief.")
    doubles([1]).evaluate_sync(Reader())
    with pytest.raises(SetupError, match="cannot be resumed"):
        doubles([1]).evaluate_sync(Reader(), resume="latest")


def test_a_local_class_is_found_through_the_expected_output():
    class Local(BaseModel):
        access: Access

    answer = Local(access=Access(can_edit=None))
    dataset = Dataset(cases=[Case(inputs=1, expected_output=answer)], evaluators=[lambda ctx: ctx.output == answer])
    dataset.rescore(dataset.evaluate_sync(lambda _: answer).run_id).assert_passed()


@pytest.mark.parametrize("damage", ["results SET record = '{'", "results SET record = 7", "runs SET info = '[]'"])
def test_a_damaged_record_is_named(damage):
    report = doubles([1]).evaluate_sync(abs)
    with closing(sqlite3.connect(".typed_evals/runs.sqlite", isolation_level=None)) as connection:
        connection.execute(f"UPDATE {damage}")
    with pytest.raises(SetupError, match=r"runs\.sqlite holds a damaged record"):
        doubles([1]).evaluate_sync(abs, resume="latest")
    with pytest.raises(SetupError, match="damaged record"):
        list(EvaluationReport.from_store(report.run_id).cases)


def test_a_number_as_a_name_or_a_flag_leaves_a_readable_run():
    dataset = Dataset(name=1, cases=[Case(inputs=1, critical=1)], evaluators=[Equals(1).using(name=2), Equals(1, 3)])
    (case,) = EvaluationReport.from_store(dataset.evaluate_sync(abs).run_id).cases
    assert (case.critical, [check.name for check in case.checks]) == (True, ["2", "3"])
