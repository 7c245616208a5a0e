import csv
import io
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from typed_evals import MISSING, Control, Dataset, DatasetError, SetupError
from typed_evals.evaluators import Contains, EqualsExpected
from typed_evals.files.rows import read_rows


class Question(BaseModel):
    text: str
    asked_on: date | None = None


class Access(BaseModel):
    role: str
    can_edit: bool | None


Roles = Dataset[Question, Access]
CLEAN = 'name,text,asked_on,role,can_edit\nviewer,"Hi, Привет",2024-01-31,007,false\nguest,"a\nb",,guest,\n'
CASES = [
    ("viewer", Question(text="Hi, Привет", asked_on=date(2024, 1, 31)), Access(role="007", can_edit=False)),
    ("guest", Question(text="a\nb"), Access(role="guest", can_edit=None)),
]
HEADER, BODY = CLEAN.split("\n", 1)


def written(name, text):
    Path(name).write_bytes(text.encode())
    return name


def held(dataset):
    return [(case.name, case.inputs, case.expected_output) for case in dataset.cases]


def delimited(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"Hi{delimiter}", "Hi,")


SAVED_AS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "spaces after commas": delimited(", "),
    "excel's hint": "sep=;\n" + delimited(";"),
    "header in other letters": "Name , TEXT,Asked On,role,Can-Edit\n" + BODY,
    "header in full": "name,inputs.text,Inputs.Asked on,expected_output.role,expected.can_edit\n" + BODY,
    "a column of remarks": f"{HEADER},Remarks\n" + BODY.replace("false", "false,checked"),
    "spaces around a name": CLEAN.replace("viewer", " viewer "),
    "synonym": CLEAN.replace("name", "ID"),
    "title": "Access roles\n" + CLEAN,
    "title with a comma": "Roles, v2\nExported,2024\n\n" + delimited(";"),
    "blank rows": f"\n{HEADER}\n,,,,\n{BODY} \n\n",
    "trailing commas": f"{HEADER},,\n" + BODY.replace("false", "false,,"),
    "short row": CLEAN.replace("guest,\n", "guest\n"),
    "row numbers": "," + CLEAN.replace("viewer", "0,viewer").replace("\nguest", "\n1,guest"),
    "other spellings": CLEAN.replace("false", " FALSCH").replace("2024-01-31", "31/1/2024"),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_as_people_save_it_gives_the_clean_result(text):
    assert held(Roles.from_file(written("roles.CSV", text))) == CASES


def cell(annotation, text, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([["name", "inputs"], ["a", text]])
    return Dataset[annotation].from_text(stream.getvalue(), "csv").cases[0].inputs


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (Any, "007", "007"),
        (Any, "true", "true"),
        (str, " padded ", " padded "),
        (str, "x" * 200_000, "x" * 200_000),
        (str | None, "null", "null"),
        (int | None, "NULL", None),
        (int | str, "7", 7),
        (int | str, "007", "007"),
        (bool, "Y", True),
        (bool, "0", False),
        (int, "3.0", 3),
        (int, "1,234", 1234),
        (int, "12345678901234567890", 12345678901234567890),
        (float, "1.234", 1.234),
        (float, "0,125", 0.125),
        (float, "−1 234,5", -1234.5),
        (float, "1,234.5", 1234.5),
        (float, "1.234.567,8", 1234567.8),
        (Decimal, "1,10", Decimal("1.10")),
        (Literal["low", "high"], "High ", "high"),
        (Literal[1, 2], "2", 2),
        (bool | Literal["unknown"], "no", False),
        (date, "2.1.2024", date(2024, 1, 2)),
        (date, "1/31/2024", date(2024, 1, 31)),
        (date, "Wednesday, January 31st, 2024", date(2024, 1, 31)),
        (date, "2024-01-31 00:00:00", date(2024, 1, 31)),
        (datetime, "2024/1/31 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        (list[int], "[1, 2]", [1, 2]),
        (Access, '{"role": "a", "can_edit": null}', Access(role="a", can_edit=None)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_cell_is_read_as_its_declared_type(annotation, text, value):
    read = cell(annotation, text)
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(
    ("annotation", "text", "delimiter", "message"),
    [
        (float, "1,234", ",", "could mean 1234 or 1.234"),
        (float, "1.234", ";", "could mean 1234 or 1.234"),
        (int, "1.000", ",", "could mean 1000 or 1.000"),
        (int, "1.23457E+17", ",", "lost its last digits"),
        (int, "1.23457E+11", ",", "lost its last digits"),
        (int, "2.5", ",", "valid integer"),
        (float, "50%", ",", "valid number"),
        (float, "1e999", ",", "valid number"),
        (bool, "maybe", ",", "valid boolean"),
        (date, "01/02/2024", ",", "could mean 2024-01-02 or 2024-02-01"),
        (date, "31/01/24", ",", "four-digit year"),
        (list[str], "a, b", ",", "expected JSON"),
        (Access, "{'role': 'a'}", ",", "not strict JSON"),
        (Access, '{"role": "a", "can_edit": "false"}', ",", "valid boolean"),
        (str, " ", ",", "`inputs` is missing or empty"),
    ],
)
def test_a_cell_that_is_ambiguous_or_wrong_is_refused(annotation, text, delimiter, message):
    with pytest.raises(DatasetError, match=f":2: .*{message}"):
        cell(annotation, text, delimiter)


def test_an_empty_cell_is_missing_and_never_false():
    dataset = Dataset[str, bool | None].from_text("inputs,expected_output\na,\nb,null\nc,no", "csv")
    assert [case.expected_output for case in dataset.cases] == [MISSING, None, False]


def test_evaluators_controls_and_critical_in_cells():
    text = "inputs\tevaluators\tcontrols\tcritical\n"
    text += 'a\t[EqualsExpected, Contains: b]\t[{"output": "c", "passes": false}]\tyes'
    (case,) = Dataset.from_text(text, "tsv").cases
    assert case.evaluators == (EqualsExpected(), Contains("b"))
    assert (case.controls, case.critical) == ((Control(output="c", passes=False),), True)


def test_columns_are_mapped_in_one_argument_and_the_rest_are_left_out():
    text = "Question,Answer,Topic,name,Notes\n2+2,4,sums,Ada,easy"
    columns = {"question": "inputs.q", "Answer": "expected_output", "Topic": "metadata.topic", "name": "inputs.asker"}
    (case,) = Dataset[Any, int].from_text(text, "csv", columns=columns).cases
    assert (case.inputs, case.expected_output, case.metadata) == ({"q": "2+2", "asker": "Ada"}, 4, {"topic": "sums"})
    assert type(case.inputs) is dict


def test_columns_map_the_keys_of_json_lines_at_any_depth():
    path = written("d.jsonl", '{"q": "a", "gold": {"answer": 1, "why": ""}, "other": 2}\n{"q": "b"}')
    dataset = Dataset[str, int].from_file(path, columns={"q": "inputs", "gold.answer": "expected_output"})
    assert held(dataset) == [("Case 1", "a", 1), ("Case 2", "b", MISSING)]
    with pytest.raises(DatasetError, match=r"no column 'gold\.anser'"):
        Dataset.from_file(path, columns={"q": "inputs", "gold.anser": "expected_output"})


class Person(BaseModel):
    name: str


@pytest.mark.parametrize(
    ("dataset", "text", "columns", "message"),
    [
        (Dataset, "question,answer\na,b", None, r":1: Unknown column 'question'.*columns=\{'question': 'inputs'\}"),
        (Dataset, "inputs,answer\na,b", None, r"columns=\{'answer': 'expected_output'\}"),
        (Roles, "text,when,role,can_edit\na,2024-01-31,b,no", None, "'when': 'inputs.asked_on'"),
        (Dataset, "inputs,expected,critcal\na,b,yes", None, "Did you mean 'critical'"),
        (Dataset, "inputs,expected_ouput\na,b", None, "Did you mean 'expected_output'"),
        (Dataset, "q,expected_ouput\na,b", {"q": "inputs"}, "Did you mean 'expected_output'"),
        (Roles, "q,role,can_edt\na,b,no", {"q": "inputs.text"}, "Did you mean 'can_edit'"),
        (Dataset, "question\na", {"qestion": "inputs"}, "no column 'qestion'.*Did you mean 'question'"),
        (Dataset, "question\na", {"inputs": "question"}, r"Write \{'question': 'inputs'\}"),
        (Dataset, "inputs,inputs.a\na,b", None, "both give inputs"),
        (Dataset[Person], "name\na", None, "could be inputs.name or name"),
        (Dataset, "inputs,Inputs\na,b", None, "appears twice"),
        (Dataset, "inputs\nHello, world\nfoo, bar", None, ":2: Cell 2 .*put double quotes around"),
        (Dataset, 'name,inputs\na,"open\nb,c', None, ":2: The quotes in this row do not match"),
        (Dataset, "name,inputs\na,b\nname,inputs\nc,d", None, ":3: The header appears again"),
        (Dataset, "```csv\ninputs,expected\na,b\n```", None, "inside a code fence"),
        (Dataset, "| inputs | expected |\n|---|---|\n| a | b |", None, "Markdown table"),
        (Dataset[dict[str, str], str], "q,c,expected\na,b,c", None, "columns={'q': 'inputs.q'}"),
        (Dataset, "name,inputs\n", None, "It has no cases"),
        (Roles, "text,role\na,b", None, ":2: expected_output.can_edit: missing"),
        (Roles, CLEAN + "third,c,,,true", None, ":5: expected_output.role: missing"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(dataset, text, columns, message):
    with pytest.raises(SetupError, match=message):
        dataset.from_text(text, "csv", columns=columns)


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        ("t.csv", "\ufeffq\nhi", [(2, {"q": "hi"})]),
        ("t.csv", "q\na;b\nc;d", [(2, {"q": "a;b"}), (3, {"q": "c;d"})]),
        ("t.csv", "My tests\nq,a\n1,", [(3, {"q": "1"})]),
        ("t.csv", "Tests;\nq;a\n1,5;2", [(3, {"q": "1,5", "a": "2"})]),
        ("t.tsv", "q\nHello, world", [(2, {"q": "Hello, world"})]),
        ("t.json", '[\n{"q": 1},\n\n{"q": [2]}]', [(2, {"q": 1}), (4, {"q": [2]})]),
        ("t.yaml", "- q: 1\n  a: no\n- q: 2", [(1, {"q": 1, "a": "no"}), (3, {"q": 2})]),
    ],
)
def test_rows_of_a_file_whose_columns_are_not_known(name, text, rows):
    assert list(read_rows(written(name, text))) == rows


CELLS = st.text(',;\t|" \nая1', max_size=6).filter(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_cells_come_back_whatever_the_delimiter(rows, delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("inputs", "expected_output"), *rows])
    cases = Dataset[str, str].from_text(stream.getvalue(), "csv").cases
    assert [(case.inputs, case.expected_output) for case in cases] == rows


def workbook(rows, change=lambda sheet: None):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.title = "Empty"
    sheet = book.create_sheet("Cases")
    for row in rows:
        sheet.append(row)
    change(sheet)
    book.save("book.xlsx")
    return "book.xlsx"


def test_a_workbook_gives_what_its_csv_does():
    rows = [["Roles"], [], HEADER.split(","), ["viewer", "Hi, Привет", date(2024, 1, 31), "007", False]]
    path = workbook([*rows, ["guest", "a\nb", None, "guest"]], lambda sheet: sheet.merge_cells("A1:E1"))
    assert held(Roles.from_file(path)) == held(Roles.from_file(path, sheet="Cases")) == CASES
    with pytest.raises(DatasetError, match="no sheet 'cases'"):
        Roles.from_file(path, sheet="cases")


def test_numbers_and_merged_cells_in_a_workbook():
    rows = [["name", "inputs", "expected_output"], [1, 42, 0.1 + 0.2], [2, None, 1.234]]
    path = workbook(rows, lambda sheet: sheet.merge_cells("B2:B3"))
    assert held(Dataset[str, float].from_file(path)) == [("1", "42", 0.3), ("2", "42", 1.234)]
    assert repr(Dataset.from_file(path).cases[0].inputs) == "42"


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [("B2", "#N/A", ":2: .*error #N/A"), ("B2", "=1+1", "B2 is a formula"), ("CZ900000", 1, "limit of 10,000,000")],
)
def test_a_workbook_that_would_be_misread_is_refused(place, value, message):
    path = workbook([["inputs", "expected_output"], ["a", "b"]], lambda sheet: sheet.__setitem__(place, value))
    with pytest.raises(DatasetError, match=message):
        Dataset.from_file(path)


def test_the_sheet_with_the_cases_is_found_and_a_choice_between_two_is_not_guessed():
    rows = [["inputs", "expected_output"], ["a", "b"]]
    path = workbook(rows, lambda sheet: sheet.parent["Empty"].append(["Name", "=1+1"]))
    assert held(Dataset.from_file(path)) == [("Case 1", "a", "b")]
    with pytest.raises(DatasetError, match="Say which to read"):
        Dataset.from_file(workbook(rows, lambda sheet: sheet.parent.copy_worksheet(sheet)))


def test_text_named_as_a_workbook():
    pytest.importorskip("python_calamine")
    with pytest.raises(DatasetError, match="Not a readable workbook"):
        Dataset.from_file(written("d.xlsx", CLEAN))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames(library):
    make = pytest.importorskip(library).DataFrame
    columns = {"name": ["viewer", "guest"], "text": ["Hi, Привет", "a\nb"], "asked_on": [datetime(2024, 1, 31), None]}
    assert held(Roles.from_frame(make(columns | {"role": ["007", "guest"], "can_edit": [False, None]}))) == CASES
    frame = make({"q": [[1, 2], [3]], "a": [1, None]})
    dataset = Dataset[list[int], int].from_frame(frame, columns={"q": "inputs", "a": "expected_output"})
    assert repr(held(dataset)) == repr([("Case 1", [1, 2], 1), ("Case 2", [3], MISSING)])
    with pytest.raises(DatasetError, match="row 1: inputs: expected a valid integer"):
        Dataset[int].from_frame(make({"inputs": ["1", "x"]}))


@pytest.mark.parametrize("last", ["Total,1230", 'Grand total:,"1,230"', "TOTAL,", "Average,615.00", "合计,１２３０"])
def test_a_row_of_totals_is_no_case(last):
    with pytest.raises(SetupError, match=r":4: The last row, .* looks like a row of totals"):
        Dataset.from_text(f"input,expected\na,1200\nb,30\n{last}\n", fmt="csv")


@pytest.mark.parametrize("last", ["total,5", "total,gesamt", "c,1230", "total,1230\nc,1"])
def test_a_case_may_look_a_little_like_totals(last):
    dataset = Dataset.from_text(f"input,expected\na,1200\nb,30\n{last}\n", fmt="csv")
    assert dataset.cases[2].inputs == last.partition(",")[0]


def test_full_width_digits_are_a_number():
    assert Dataset[str, float].from_text("input,expected\na,－１２．５\n", fmt="csv").cases[0].expected_output == -12.5


class Ticket(BaseModel):
    access: Access | None = None
    text: str


@pytest.mark.parametrize("prefix", ["", "Inputs."])
def test_columns_reach_into_nested_models_in_any_letter_case(prefix):
    text = f"Text,{prefix}Access.Role,{prefix}access. Can edit,Expected\nhi,007,,a\nho,,,b\n"
    cases = Dataset[Ticket, str].from_text(text, "csv").cases
    assert [case.inputs.access for case in cases] == [Access(role="007", can_edit=None), None]


def test_a_chinese_date_and_a_yes_or_no_in_another_language_are_read():
    cases = Dataset[date, bool].from_text("input,expected\n2024年1月31日,是\n2024年12月1日,Нет", "csv").cases
    assert [(each.inputs, each.expected_output) for each in cases] == [
        (date(2024, 1, 31), True),
        (date(2024, 12, 1), False),
    ]


def test_a_frame_with_a_column_twice_is_refused():
    frame = pytest.importorskip("pandas").DataFrame([[1, 2, 3]], columns=["input", "expected", "expected"])
    with pytest.raises(DatasetError, match="'expected' twice"):
        Dataset.from_frame(frame)
