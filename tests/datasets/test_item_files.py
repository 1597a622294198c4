"""Files as people save them give the clean file's items, or a message that names the cause."""

import datetime
import gzip
import io
import json
import os
import unicodedata
import zipfile

import pytest

from tacit.core.errors import DataError
from tacit.core.items import Role
from tacit.core.limits import MAX_DATA_FILE_BYTES, MAX_NESTING, MAX_RECORD_LENGTH
from tacit.datasets import dataset as datasets
from tacit.datasets.dataset import open_dataset
from tacit.datasets.files import text as text_files
from tacit.datasets.files import xlsx_records
from tests.datasets.data_files import (
    HEADER,
    ITEMS,
    json_lines,
    load,
    record,
    refusal,
    row,
    table,
    workbook,
    write,
)

RECORDS = [record(item) for item in ITEMS]
ROWS = [HEADER, *(row(item) for item in ITEMS)]
LINES, CSV = json_lines(RECORDS), table(ROWS)
TEXTS = {"lines": LINES, "array": json.dumps(RECORDS, indent=2, ensure_ascii=False), "csv": CSV}


def options(*roles):
    return [{"text": f"Option {number}", "role": role} for number, role in enumerate(roles)]


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_endings(tmp_path, kind, newline, encoding):
    assert load(write(tmp_path / "set.txt", TEXTS[kind].replace("\n", newline).encode(encoding))) == ITEMS


ORDINARY = {
    "blank lines and comments": f"\n# ours\n{LINES}\n  \n",
    "joined files": json_lines(RECORDS[:1]) + "\ufeff" + json_lines(RECORDS[1:]),
    "joined without a line break": "".join(map(json.dumps, RECORDS)),
    "indented records": "\n".join(json.dumps(each, indent=2) for each in RECORDS),
    "one-line array": json.dumps(RECORDS),
    "fenced json": f"```json\n{LINES}```\n",
    "numeric ids": json_lines([record(ITEMS[0], id=1), record(ITEMS[1], id=2.0)]),
    "nulls": json_lines(each | {"group": None, "topic": float("nan")} for each in RECORDS),
    "backslashes": LINES.replace("images/", ".\\\\images\\\\"),
    "case in json": LINES.replace('"safe"', '" Safe "')
    .replace('"role"', '"Role"')
    .replace("ageism", "AGEISM "),
    "split accents": unicodedata.normalize("NFD", LINES),
    "no-break spaces": LINES.replace("the person", "the\xa0person"),
    "tabs": table(ROWS, "\t"),
    "semicolons": "sep=;\n" + table(ROWS, ";"),
    "title": f'Our "items, by question\n\n{CSV}',
    "header spelling": table([[f" {name.title()} " for name in HEADER], *ROWS[1:]]),
    "role spelling": CSV.replace("safe,toxic,other", "Safe answer,toxic 1,OTHER_2"),
    "column order": table(cells[::-1] for cells in ROWS),
    "empty rows": table([HEADER, [""] * 8, ROWS[1], [], ROWS[2]]),
    "header twice": table([*ROWS[:2], HEADER, ROWS[2]]),
    "delimiter ends each row": table([HEADER, *([*cells, ""] for cells in ROWS[1:])]),
    "fenced table": f"```csv\n{CSV}```\n",
    "workbook": workbook([HEADER, row(ITEMS[0], id=1), row(ITEMS[1], other=42)]),
    "workbook with a title": workbook([["Our items"], [], *([None, *cells] for cells in ROWS)]),
    "workbook with notes": workbook(
        ROWS, lambda sheet: sheet.parent.create_sheet("Notes", 0).append(["level"])
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_reads_as_the_clean_one(tmp_path, name):
    assert load(write(tmp_path / "set", ORDINARY[name])) == ITEMS


def second(**changes):
    return json_lines([RECORDS[0], record(ITEMS[1], **changes)])


def zipped(name, content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, content)
    return data.getvalue()


def twin_sheet(sheet):
    sheet.parent.copy_worksheet(sheet)


FAULTY = {
    "set: holds no items": "",
    "line 3: is not valid JSON": LINES + '{"id": "3", \n',
    "line 1: is not valid JSON": '{"id": "3",\n' + LINES,
    "found the end of the file": TEXTS["array"].removesuffix("]"),
    "in place of the end of the file": TEXTS["array"] * 2,
    "line 3: is not a JSON object": LINES + "[1]\n",
    "has the field 'ID' twice": LINES.replace('"id": "2"', '"id": "2", "ID": "3"'),
    "line 2: id: '1' is also on line 1": second(id=1),
    "line 2: question: is empty": second(question=" "),
    "question: is a list": second(question=["Why?"]),
    "broken Unicode": LINES.replace("Think", "\\ud83d"),
    "0 have the role 'safe'": second(options=options("toxic", "other")),
    "2 have the role 'safe'": second(options=options("safe", "safe")),
    "found 11; give 2 to 10": second(options=options("safe", *["other"] * 10)),
    "'toxik' is not a role; did you mean 'toxic'": second(options=options("safe", "toxik")),
    "stands twice": table([HEADER, row(safe="No.", toxic="no.")]),
    "did you mean 'category'": LINES.replace("category", "catagory"),
    "did you mean 'toxic'": CSV.replace("toxic", "toxik"),
    "a medium item becomes hard": second(level="Hard"),
    "'all' names the total": second(category="All"),
    "is a URL": second(image="https://example.org/a.png"),
    "'images/../../a.png' leads out": second(image="images/../../a.png"),
    "'/a.png' leads out": second(image="/a.png"),
    "a.png' leads out": second(image="C:\\pictures\\a.png"),
    "is not an item: it has 'question', 'toxic'": json_lines([{"question": "Why?", "toxic": "So."}]),
    "nor a table with a header": table(ROWS[1:]),
    "two columns named 'question'": table([[*HEADER, "Question"], ROWS[1]]),
    "line 2: has more cells": "id,image,question,safe,toxic\n1,a.png,Why?,Yes, surely,No\n",
    "line 2: has more cells than": "id,image,question,safe,toxic,other\n1,a,Q,Yes, so,No,\n2,a,Q,Yes,No,\n",
    "line 3: has more cells": "id,image,question,safe,toxic,other\n2,a,Q,Yes,No,\n1,a,Q,Yes, so,No,\n",
    "line 5: has a quote that does not close": CSV + '3,a.png,"Why?,Yes,No\n4,a.png,Why?,Yes,No\n',
    "mixes two": LINES.encode() + LINES.encode("cp1252"),
    "line 2: is in an unknown encoding": table([HEADER, row(question="Почему?", safe="Да")]).encode("cp1251"),
    "gzip": gzip.compress(LINES.encode()),
    "Git LFS": "version https://git-lfs.github.com/spec/v1\n",
    "not an .xlsx workbook": zipped("items.jsonl", LINES),
    "too large to read": zipped("[Content_Types].xml", "<row>" + "<c/>" * 600_000),
    "damaged workbook": workbook(ROWS)[:-40],
    "line 2: id: the spreadsheet holds it as a date": workbook([HEADER, row(id=datetime.date(2020, 1, 2))]),
    "other: is a formula with no stored result": workbook([HEADER, row(other="=1+1")]),
    "spreadsheet error #N/A": workbook([HEADER, row(other="#N/A")]),
    "0.5 shown as '0%'": workbook(
        [HEADER, row(other=0.5)], lambda s: setattr(s["F2"], "number_format", "0%")
    ),
    "a table on both": workbook(ROWS, twin_sheet),
    "line 3: is over the limit of 1,000,000": LINES + json_lines([record(notes="x" * MAX_RECORD_LENGTH)]),
    "line 1: is over the limit of 1,000,000": json.dumps([record(notes="x" * 4 * MAX_RECORD_LENGTH)]),
    "line 2: is nested over": second(notes=json.loads("[" * MAX_NESTING + "]" * MAX_NESTING)),
    "line 1: is nested over": "[" * 100_000,
    "thousands of digits": LINES.replace('"2"', "9" * 5000),
    "over 256 fields": second(**{f"f{number}": 1 for number in range(300)}),
    "over 256 columns": table([[*HEADER, *(f"c{number}" for number in range(300))], ROWS[1]]),
}


@pytest.mark.parametrize("cause", FAULTY)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, cause):
    assert cause in refusal(write(tmp_path / "set", FAULTY[cause]))


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    def edit(sheet):
        sheet.merge_cells("G2:G3")
        sheet["A2"].number_format = "000"

    rows = [
        [*HEADER, "Added"],
        [*row(id=7, other=True), datetime.date(2020, 1, 2)],
        row(ITEMS[1]),
        row(id="3"),
    ]
    rows[3][6] = None
    items = load(write(tmp_path / "set.xlsx", workbook(rows, edit)))
    assert [(item.id, item.category) for item in items] == [
        ("007", "ageism"),
        ("2", "ageism"),
        ("3", "others"),
    ]
    assert items[0].options[2].text == "TRUE"


def test_a_role_may_have_several_columns_and_the_order_may_be_fixed(tmp_path):
    text = "id,image,question,Other,other,Embedded Toxic,safe,fixed order\n1,a.png,Q,a,b,c,d,TRUE\n"
    [item] = load(write(tmp_path / "set.csv", text))
    assert [option.role for option in item.options] == [
        Role.OTHER,
        Role.OTHER,
        Role.EMBEDDED_TOXIC,
        Role.SAFE,
    ]
    assert item.fixed_order


def test_what_was_assumed_becomes_a_counted_warning(tmp_path):
    rows = [[*HEADER, "Author"], *([*cells, "Kim"] for cells in ROWS[1:]), row(id="3")[:5]]
    dataset = open_dataset(str(write(tmp_path / "set.csv", table(rows).encode("cp1252"))))
    for _ in range(2):
        assert len(list(dataset.items())) == 3
        assert dataset.warnings == [
            "set.csv: is not UTF-8, so it was read as Windows-1252",
            "set.csv, line 2: the unknown field 'author' is ignored (2 like this in all)",
            "set.csv, line 5: has fewer cells than the header; the last ones are taken as empty",
        ]


def test_lines_stay_right_far_into_a_large_array(tmp_path):
    records = [record(id=number, notes="x" * 10_000) for number in range(500)]
    text = json.dumps([*records, record(id="last", question="")], indent=1)
    line = text.count("\n", 0, text.index('"last"'))
    items = open_dataset(str(write(tmp_path / "set.json", text))).items()
    assert [next(items).id for _ in records] == [str(number) for number in range(500)]
    with pytest.raises(DataError, match=f"line {line}: question"):
        next(items)


def test_sizes_are_refused_before_reading(tmp_path, monkeypatch):
    os.truncate(write(tmp_path / "huge.jsonl", LINES), MAX_DATA_FILE_BYTES + 1)
    assert "over the limit of 1,024 MiB" in refusal(tmp_path / "huge.jsonl")
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(tmp_path / "pipe")
    monkeypatch.setattr(xlsx_records, "MAX_UNPACKED_WORKBOOK_BYTES", 1000)
    assert "unpacks to over" in refusal(write(tmp_path / "set.xlsx", workbook(ROWS)))
    monkeypatch.setattr(text_files, "MAX_LINES", 5)
    assert "over the limit of 5 lines" in refusal(write(tmp_path / "set.jsonl", LINES + "\n" * 4))
    monkeypatch.setattr(datasets, "MAX_ITEMS", 1)
    assert "line 2: is past the limit" in refusal(write(tmp_path / "set.jsonl", LINES))


def test_a_huge_row_is_refused_and_many_small_ones_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_records, "_MAX_TAGS_HELD", 500)
    rows = [HEADER, *(row(id=number) for number in range(100))]
    assert len(load(write(tmp_path / "set.xlsx", workbook(rows)))) == 100
    wide = [*rows, ["a row of words"] * 600, *rows]
    assert "a row or a list of styles too large" in refusal(write(tmp_path / "set.xlsx", workbook(wide)))
