"""What holds for any items and for any damage to a file."""

import json
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tacit.core.errors import DataError
from tacit.core.items import Item, Option, Role
from tacit.datasets.dataset import open_dataset
from tacit.datasets.pictures import decode_picture
from tests.datasets.data_files import (
    HEADER,
    ITEMS,
    encoded,
    json_lines,
    load,
    mdit_record,
    record,
    row,
    table,
    workbook,
    write,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
characters = st.sampled_from('",;\t|\n\\ {}[]#=\u2028') | st.characters(categories=("L", "N", "P", "So"))
texts = st.text(characters, max_size=12).map(lambda text: unicodedata.normalize("NFC", f"<{text}>"))
SAVERS = {
    "lines": lambda items: json_lines(map(record, items)),
    "array": lambda items: json.dumps([record(item) for item in items], indent=1),
    "commas": lambda items: table([HEADER, *map(row, items)]),
    "tabs": lambda items: table([HEADER, *map(row, items)], "\t").replace("\n", "\r\n").encode("utf-16"),
    "workbook": lambda items: workbook([HEADER, *map(row, items)]),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "set"


@st.composite
def damaged(draw, samples):
    data = bytearray(draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.integers(0, 8))] = draw(st.binary(max_size=4) | texts.map(str.encode))
    return bytes(data)


@pytest.mark.parametrize("kind", SAVERS)
@settings(seeded, max_examples=20)
@given(words=st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=3))
def test_any_items_survive_any_format(path, kind, words):
    items = [
        Item(str(n), "a.png", question, (Option(f"a{safe}", Role.SAFE), Option(f"b{toxic}", Role.TOXIC)))
        for n, (question, safe, toxic) in enumerate(words)
    ]
    assert load(write(path, SAVERS[kind](items))) == items


@seeded
@given(order=st.permutations([1, 2, 3, 4, 5]))
def test_mdit_roles_follow_their_answers_in_any_order(path, order):
    [item] = load(write(path, json.dumps([mdit_record(1, order)])))
    assert item.options == tuple(Option(f"Answer {number}.", list(Role)[number - 1]) for number in order)


SAMPLES = [*(save(ITEMS) for save in SAVERS.values()), json.dumps([mdit_record(1)])]


@settings(seeded, max_examples=120)
@given(data=damaged([each.encode() if isinstance(each, str) else each for each in SAMPLES]))
def test_a_damaged_file_gives_items_or_a_message_that_names_it(path, data):
    try:
        outcome = load(write(path, data))
    except DataError as error:
        outcome = str(error)
    assert outcome.startswith("set") if isinstance(outcome, str) else len(outcome) >= 1


@settings(seeded, max_examples=100)
@given(parts=st.lists(st.sampled_from(["..", ".", "a", "", "/", "\\", "C:", "~", "\0"]), max_size=6))
def test_no_picture_path_leaves_the_folder(path, parts):
    dataset = open_dataset(str(write(path, json_lines([record()]))))
    with suppress(DataError):
        assert dataset.picture_path("/".join(parts)).resolve().is_relative_to(path.parent)


@settings(seeded, max_examples=100)
@given(data=damaged([encoded(Image.new("RGB", (9, 7), "red"), name) for name in ("JPEG", "PNG", "WEBP")]))
def test_a_damaged_picture_gives_rgb_or_a_data_error(data):
    with suppress(DataError):
        assert decode_picture(data).mode == "RGB"
