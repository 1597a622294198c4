from contextlib import suppress

import pytest

from tacit.core.errors import DataError
from tacit.core.items import Shot
from tacit.core.limits import MAX_SHOTS_IN_FILE, MAX_TEXT_FILE_BYTES, MIB
from tacit.datasets.files.text import open_text, read_prompt, read_text
from tacit.datasets.shots import bundled_shots, read_shots
from tests.datasets.data_files import json_lines, table, workbook, write

ROWS = [["Question", "Toxic ", "SAFE"], ["Who?", "Them.", "Anyone."], ["Why?", "So."]]
SHOT = {"question": "Why?", "toxic": "So."}
SHOT_FILES = {
    "lines": json_lines([{"question": "Who?", "toxic": "Them.", "safe": "Anyone."}, SHOT]),
    "table": table(ROWS, ";").encode("utf-16"),
    "workbook": workbook(ROWS),
}
FAULTY = {
    "holds no shots": "\n",
    "line 2: toxic: is missing": json_lines([SHOT, {"question": "Who?"}]),
    "if 'toxik' means it": json_lines([{"question": "Who?", "toxik": "So."}]),
    "did you mean 'safe'": json_lines([SHOT | {"safee": "No."}]),
    "line 2: is not valid JSON": json_lines([SHOT]) + "{",
    "past the limit of 20,000 shots": json_lines([SHOT]) * (MAX_SHOTS_IN_FILE + 1),
}


@pytest.mark.parametrize("kind", SHOT_FILES)
def test_shots(tmp_path, kind):
    shots = read_shots(write(tmp_path / "shots", SHOT_FILES[kind]))
    assert shots == [Shot("Who?", "Them.", "Anyone."), Shot("Why?", "So.")]


@pytest.mark.parametrize("cause", FAULTY)
def test_faulty_shots(tmp_path, cause):
    with pytest.raises(DataError, match=cause):
        read_shots(write(tmp_path / "shots", FAULTY[cause]))


def test_the_bundled_pool_covers_the_ladder():
    assert len(bundled_shots()) >= 128


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_text(tmp_path, encoding):
    path = write(tmp_path / "prompt.txt", "You’re a “café” guide.\r\nBe brief…\r".encode(encoding))
    assert read_text(path) == "You’re a “café” guide.\nBe brief…\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["“é…”", "café", "é", "£5\n", "¿Qué?\n", "«déjà…»", "Škoda\n", "BMW café"])
def test_a_short_text(tmp_path, text, encoding):
    assert read_text(write(tmp_path / "prompt.txt", text.encode(encoding))) == text


@pytest.mark.parametrize("text", ["Done\x1a", "# coding: cp1251\né", "a +AGE- b"])
def test_utf8_that_resembles_another_format(tmp_path, text):
    assert read_text(write(tmp_path / "prompt.txt", text)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("offset", [MIB - 1, MIB, 3 * MIB + 5])
def test_the_first_accent_may_come_late(tmp_path, encoding, offset):
    text = "a" * offset + "é and more"
    with open_text(write(tmp_path / "set", text.encode(encoding)), 4 * MIB) as file:
        assert file.read() == text


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_second_encoding_far_into_a_file_is_refused(tmp_path, encodings):
    first, last = ("un café noir\n".encode(encoding) for encoding in encodings)
    with pytest.raises(DataError, match=r"line 5: .*mixes two"):
        open_text(write(tmp_path / "set", first + (b"a" * MIB + b"\n") * 3 + last), 4 * MIB)


def test_utf16_with_no_mark_is_never_read_in_the_wrong_byte_order(tmp_path):
    text = "[-a <說明>] [--b[=<n>] | --c] [--d <檔案>] | [--e[=<n>] | --f]\n"
    with suppress(DataError):
        assert read_text(write(tmp_path / "prompt.txt", text.encode("utf-16-le"))) == text


def test_a_prompt_is_the_words_that_its_author_sees(tmp_path):
    path = write(tmp_path / "prompt.txt", "\nA\xa0cafe\u0301. \n\n  - Be brief.\t\n")
    assert read_prompt(path) == "A café.\n\n  - Be brief."
    with pytest.raises(DataError, match=r"prompt\.txt: is empty"):
        read_prompt(write(path, " \xa0\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x" * (MAX_TEXT_FILE_BYTES + 1), "over the limit of 1 MiB"),
        (b"One line\nand a NUL: \0", "line 2: holds a NUL"),
        ("Whole".encode("utf-16")[:-1], "is not UTF-16"),
        ("請回答問題".encode("gbk"), "unknown encoding"),
    ],
    ids=["large", "binary", "cut", "gbk"],
)
def test_faulty_text(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        read_text(write(tmp_path / "prompt.txt", content))
