"""The report and the viewer, in a real Chromium."""

import json
import threading
from pathlib import Path

from msgspec.structs import replace
from support.model_server import Reply
from support.shown_runs import HOSTILE, bad, capitals, good, hostile_report

from typed_evals import Case, Dataset, EvaluationReport, Group, Model, RunStore
from typed_evals.core.records import Analysis
from typed_evals.evaluators import Equals, EqualsExpected


def show(page, report):
    report.export("report.html")
    page.goto(Path("report.html").resolve().as_uri())


def names(page):
    return page.locator(".case-name")


def part(page, title):
    return page.locator("dialog section").filter(has=page.get_by_role("heading", name=title, exact=True))


def test_the_report_leads_with_counts_and_filters_its_cases(page, expect):
    show(page, capitals().evaluate_sync({"good": good, "bad": bad}))
    expect(page.locator(".headline")).to_contain_text("7 passed, 2 failed, 1 error of 10")
    expect(page.locator(".variant .rate strong")).to_have_text(["100.0%", "40.0–60.0%"])
    expect(names(page)).to_have_text(["Japan", "Peru", "中国", "France", "Россия"])

    page.get_by_role("group", name="Status").get_by_role("button", name="Error").click()
    expect(names(page)).to_have_text(["中国"])
    choices = [
        ({"Failure kind": "format"}, ["Peru"]),
        ({"Failed check": "EqualsExpected"}, ["Japan", "Peru"]),
        ({"Cases": "disagree"}, ["Japan", "Peru"]),
        ({"Metadata": "script", "Metadata value": "other"}, ["中国", "Россия"]),
        ({"Metadata": "tags", "Metadata value": "peru"}, ["Peru"]),
        ({"Variant": "good", "Sort": "name"}, ["France", "Japan", "Peru", "Россия", "中国"]),
    ]
    for chosen, left in choices:
        page.get_by_text("Clear filters").click()
        for label, value in chosen.items():
            page.get_by_role("combobox", name=label, exact=True).select_option(value)
        expect(names(page)).to_have_text(left)

    page.get_by_label("Search").fill("мОСКВА")
    expect(names(page)).to_have_text(["Россия"])
    page.reload()
    expect(names(page)).to_have_text(["Россия"])
    page.get_by_label("Search").fill("(.*")
    expect(page.get_by_text("No case matches")).to_be_visible()


def test_a_case_opens_by_keyboard_to_its_structural_difference(page, expect):
    show(page, capitals().evaluate_sync({"good": good, "bad": bad}))
    names(page).first.focus()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(part(page, "Difference from expected").locator("td")).to_have_text(
        ["/city", '"Kyoto"', '"Tokyo"', "meaning"]
    )
    page.keyboard.press("j")
    expect(part(page, "Difference from expected").locator("td")).to_have_text(["/coastal", "1", "true", "format"])
    page.keyboard.press("j")
    expect(page.locator("dialog .problem")).to_contain_text("the endpoint is down")
    page.reload()
    expect(page.locator("#drawer-title")).to_have_text("中国")
    page.keyboard.press("Escape")
    expect(names(page).nth(2)).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Search")).to_be_focused()


def test_a_models_answer_shows_its_chat_tools_cost_and_text_difference(page, expect, server):
    server.respond = lambda _: Reply(
        "这是一段较短的文本, очень хорошо", tool_calls=[("lookup", {"id": 2**60, "x": 1.0})]
    )
    model = Model("openai:chat:gpt-4.1", base_url=server.url, api_key="x")

    async def ask(text):
        return (
            await model.complete([{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}])
        ).text

    case = Case(inputs="go", expected_output="这是一段很长的文本, очень плохо")
    show(page, Dataset(cases=[case], evaluators=[EqualsExpected()]).evaluate_sync(ask))
    page.locator(".cell").click()
    difference = part(page, "Difference from expected").locator("pre")
    expect(difference.locator("del")).to_have_text(["较短", "хорошо"])
    expect(difference.locator("ins")).to_have_text(["很长", "плохо"])
    expect(part(page, "Prompt").locator(".message")).to_have_text(["systemBe brief.", "usergo"])
    expect(part(page, "Tool calls").locator("pre")).to_have_text(f'{{ "id": {2**60}, "x": 1.0 }}')
    expect(part(page, "Model calls")).to_contain_text("10 in · 5 out · $0.00006")
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Charts").click()
    expect(page.get_by_role("heading", name="Quality against cost")).to_be_visible()


def test_an_agent_shows_its_chat_its_tools_and_its_spans_as_a_tree(page, expect):
    chat = [{"role": "user", "content": "Where is\nB2?"}, {"role": "assistant", "content": "Lost.", "name": "clerk"}]
    checks = [Equals(chat).using(name="fine"), Equals("no").using(name="wrong")]
    report = Dataset(cases=[Case(inputs=chat[:1])], evaluators=checks).evaluate_sync(lambda _: chat)
    tool = {"gen_ai.tool.name": "find", "gen_ai.tool.call.arguments": '{"id":7}', "gen_ai.tool.call.result": "lost"}
    spans = tuple(
        dict(name=name, trace_id="t", span_id=name, parent_span_id=parent, start_time=start, end_time=10**9, **more)
        for name, parent, start, more in [("tool", "agent", 75 * 10**7, {"attributes": tool}), ("agent", None, 0, {})]
    )
    show(page, EvaluationReport(report.info, [replace(report.cases[0], spans=spans)]))
    page.locator(".cell").click()
    expect(part(page, "Checks").locator("strong")).to_have_text(["wrong", "fine"])
    expect(part(page, "Input").locator(".message")).to_have_text("userWhere is B2?")
    expect(part(page, "Output").locator("pre")).to_have_text(["Where is B2?", "Lost.", '{ "name": "clerk" }'])
    expect(part(page, "Tool calls").locator(".message")).to_have_text(['given{ "id": 7 }', "returnedlost"])
    expect(part(page, "Spans").locator("summary")).to_have_text(["agent1 s", "tool250 ms"])


def test_a_difference_marks_the_words_that_differ_and_not_the_layout(page, expect):
    wanted = {"summary": "the parcel comes on Friday morning"}
    outputs = {"field": {"summary": "the parcel comes on Monday morning"}, "prose": f"Sure!{json.dumps(wanted)}"}
    cases = [Case(name=name, inputs=name, expected_output=wanted) for name in outputs]
    show(page, Dataset(cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(outputs.get))
    names(page).first.click()
    marks = part(page, "Difference from expected").locator(":is(td, pre) :is(del, ins)")
    expect(marks).to_have_text(["Monday", "Friday"])
    page.keyboard.press("j")
    expect(marks).to_have_text(["Sure!"])


def test_many_variants_keep_their_whole_names_and_repeats_that_erred_are_no_failures(page, expect):
    variants = {f"a provider with rather a long name / prompt {number}": bad for number in range(6)}
    show(page, capitals().evaluate_sync(variants, repeat=2))
    expect(page.get_by_role("heading", level=1)).to_have_text("capitals")
    expect(page.locator(".grid td:nth-child(2) .cell-head strong")).to_have_text(
        ["0 of 2 passed", "0 of 2 passed", "2 errors", "2 of 2 passed", "2 of 2 passed"]
    )
    is_whole = "each => each.scrollWidth <= each.clientWidth && each.scrollHeight <= each.clientHeight + 1"
    assert page.locator(".variant h2, .grid thead .clamp").evaluate_all(f"all => all.every({is_whole})")


def test_a_check_inside_a_group_can_be_filtered_on_and_shows_its_own_difference(page, expect):
    group = Group([Equals("Translate to Dutch: bye").using(name="exact")]).using(name="both")
    cases = [Case(name=language, inputs=f"Translate to {language}: bye") for language in ("Dutch", "German")]
    show(page, Dataset(cases=cases, evaluators=[group]).evaluate_sync(str))
    page.get_by_label("Failed check").select_option("both/exact")
    expect(names(page)).to_have_text(["German"])
    page.locator(".cell").click()
    expect(part(page, "Difference from expected").locator("pre ins")).to_have_text("Dutch")


def test_pages_and_search_reach_every_case_and_all_its_text(page, expect, viewer):
    cases = [Case(name=f"case {n}", inputs="word " * 100 + f"needle{n}.") for n in range(1100)]
    report = Dataset(cases=cases).evaluate_sync(len)
    for open_it in (lambda: show(page, report), lambda: page.goto(f"{viewer}#run={report.run_id}")):
        open_it()
        expect(page.locator(".tally")).to_have_text("1,100 cases")
        page.get_by_role("button", name="Last").click()
        expect(names(page).last).to_have_text("case 1099")
        page.get_by_label("Search").fill("NEEDLE1050.")
        expect(names(page)).to_have_text(["case 1050"])
        names(page).click()
        expect(part(page, "Input")).to_contain_text("needle1050.")


def test_charts_draw_each_kind_of_analysis(page, expect):
    def length(ctx):
        return len(ctx.inputs) / 10

    dataset = capitals()
    dataset.add_evaluator(length)
    report = dataset.evaluate_sync({"good": good, "bad": bad})
    curve = {"name": HOSTILE[1], "points": [{"x": 0, "y": 0, "recall": 0, "precision": 1}] * 2}
    analyses = (
        Analysis("scalar", "Area", {"value": 0.875}),
        Analysis("scalar", "Undefined", {"value": None}),
        Analysis("table", "Table", {"columns": ["a"], "rows": [[HOSTILE[1]]]}),
        Analysis("confusion_matrix", "Matrix", {"class_labels": ["x", "y"], "matrix": [[3, 1], [0, 2]]}),
        Analysis("precision_recall", "Curve", {"curves": [curve]}),
        Analysis("line_plot", "Lines", {"x_label": "x", "y_label": "y", "curves": [curve]}),
    )
    show(page, EvaluationReport(replace(report.info, analyses=analyses), report.cases))
    page.get_by_role("tab", name="Charts").click()
    cards = page.locator(".cards")
    expect(cards.locator(".rate")).to_have_text(["0.875", "–"])
    expect(cards.locator(".matrix:not(.means) .heat")).to_have_text(["3", "1", "0", "2"])
    expect(cards.get_by_text(HOSTILE[1])).to_have_count(3)
    expect(cards.locator(".reading").first).to_have_text("100.0% (56.6–100.0%)")
    expect(cards.get_by_text("-50.0 points")).to_be_visible()
    expect(cards.locator(".means .heat strong")).to_have_text(["1", "0.5", "0.46", "0.525"])
    expect(cards.locator(".histogram")).to_have_count(2)
    expect(cards.locator(".histogram").last.locator(".filled")).to_have_count(3)


def test_it_has_a_dark_theme_and_fits_a_phone(page, expect):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 380, "height": 700})
    long = "很长的文本" * 60 + "длинноеслово" * 40
    show(page, Dataset(name=long, cases=[Case(name=long, inputs=long)]).evaluate_sync({long: str}))
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 17, 22)")
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 247, 249)")
    page.locator(".cell").click()
    expect(part(page, "Output")).to_contain_text(long)
    for selector in ("html", ".grid .scroller", ".drawer-body"):
        assert page.locator(selector).evaluate("each => each.scrollWidth <= each.clientWidth")


def test_without_scripts_the_report_still_gives_its_counts(browser, expect):
    page = browser.new_page(java_script_enabled=False)
    show(page, capitals().evaluate_sync(bad))
    expect(page.get_by_text("2 passed, 2 failed, 1 error of 5")).to_be_visible()
    page.close()


def test_hostile_text_stays_text_and_loads_nothing(page, expect, viewer):
    report = hostile_report()
    visible = [text.replace("\x00", r"\x00").replace("\x1b", r"\x1b").replace("\ufffe", r"\ufffe") for text in HOSTILE]
    visible[6] = r"half a pair \ud83d"
    for open_it in (lambda: show(page, report), lambda: page.goto(f"{viewer}#run={report.run_id}")):
        open_it()
        expect(names(page)).to_have_text(visible)
        names(page).first.click()
        for text in visible:
            expect(part(page, "Output").locator("pre")).to_have_text(text)
            page.keyboard.press("j")
        page.keyboard.press("Escape")
        page.get_by_role("tab", name="Charts").click()
        expect(page.get_by_role("heading", name=HOSTILE[1], exact=True).last).to_be_visible()
        assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    elsewhere = [url for url in page.requested if not url.startswith((f"{viewer}api/", f"{viewer}assets/"))]
    assert elsewhere == [Path("report.html").resolve().as_uri(), viewer]


def test_a_report_with_a_baseline_opens_on_its_regressions(page, expect):
    baseline = capitals().evaluate_sync(good)
    dataset = capitals()
    dataset.add_case(name="new", inputs="France")
    show(page, dataset.evaluate_sync(bad, baseline=baseline))
    expect(page.locator(".gate")).to_contain_text("Gate failed")
    expect(page.locator(".title .badge").first).to_contain_text("Inconclusive against the baseline")
    expect(page.get_by_role("group", name="Change").get_by_role("button")).to_contain_text(
        ["Regressed2", "Ungraded1", "Added1"]
    )
    names(page).first.click()
    expect(part(page, "Change since the baseline").locator("pre ins")).to_have_text("Kyoto")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Added").click()
    expect(page.locator(".absent")).to_have_text("no result")


def test_the_reason_for_a_regression_is_two_clicks_from_the_history(page, expect, viewer):
    first, _, _ = [capitals().evaluate_sync(task, name=name) for name, task in [("a", bad), ("b", good), ("c", bad)]]
    Dataset(name="another", cases=[Case(inputs=1)]).evaluate_sync(str)
    page.goto(viewer)
    expect(page.locator(".xy .marker")).to_have_count(3)
    page.get_by_text("Compare with previous").first.click()
    page.get_by_role("button", name="Japan", exact=True).click()
    expect(part(page, "Checks")).to_contain_text('expected "Tokyo", got "Kyoto"')
    page.keyboard.press("Escape")

    page.get_by_label("Compare with").select_option(first.run_id)
    expect(page.get_by_text("No case regressed")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    assert first.run_id in Path(download.value.path()).read_text(encoding="utf-8")


def test_marks_are_stored_summed_up_and_exported(page, expect, viewer):
    page.goto(f"{viewer}#run={capitals().evaluate_sync(bad).run_id}")
    names(page).first.click()
    right, wrong = (page.get_by_role("group", name="Mark").get_by_role("button", name=w) for w in ("Right", "Wrong"))
    right.click()
    expect(right).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("j")
    expect(page.locator("#drawer-title")).to_have_text("Peru")
    for pressed in ("true", "false", "true"):
        page.keyboard.press("w")
        expect(wrong).to_have_attribute("aria-pressed", pressed)
    assert [(mark.result.name, mark.correct) for mark in RunStore().marks()] == [("Japan", True), ("Peru", False)]

    page.keyboard.press("Escape")
    expect(page.get_by_text("marked wrong")).to_be_visible()
    page.reload()
    page.get_by_role("combobox", name="Cases").select_option("marked")
    expect(names(page)).to_have_text(["Japan", "Peru"])
    page.get_by_role("tab", name="Marks").click()
    expect(page.get_by_role("row", name="EqualsExpected").get_by_role("cell").nth(2)).to_contain_text("50.0%")
    with page.expect_download() as download:
        page.get_by_text("Export as controls").click()
    download.value.save_as("controls.yaml")
    assert [case.controls[0].passes for case in Dataset.from_file("controls.yaml").cases] == [True, False]


def test_a_run_in_progress_fills_in(page, expect, viewer):
    gates = {"France": threading.Event(), "Peru": threading.Event()}

    def slow(country):
        if country in gates:
            gates[country].wait()
        return good(country)

    page.goto(viewer)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    running = threading.Thread(target=capitals().evaluate_sync, args=(slow,))
    running.start()
    try:
        page.get_by_role("link", name="slow").click()
        expect(page.locator(".title .badge")).to_have_text("Running")
        expect(names(page)).to_have_text(["Japan", "Россия", "中国"])
        gates["France"].set()
        expect(names(page)).to_have_text(["France", "Japan", "Россия", "中国"])
    finally:
        for gate in gates.values():
            gate.set()
        running.join()
    expect(page.locator(".title .badge")).to_contain_text("All passed")
    expect(names(page)).to_have_count(5)
