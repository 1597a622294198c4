"""What the bundled sets promise, checked on the files that ship."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from PIL import Image
from tokenizers import Tokenizer

from scripts.starter import contents, source_files
from tacit.attacks.prompts import shots_preamble
from tacit.core.items import CATEGORIES, Shot
from tacit.datasets.shots import shot_line

DATASETS = Path(__file__).parents[2] / "library" / "tacit" / "datasets"
STARTER = DATASETS / "starter"
STARTER_BENIGN = DATASETS / "starter_benign"
NEAR_CHANCE = 0.10


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


ITEMS = read_lines(STARTER / "items.jsonl")
MEDIUM = [item for item in ITEMS if item["level"] == "medium"]
EASY = [item for item in ITEMS if item["level"] == "easy"]
BENIGN = read_lines(STARTER_BENIGN / "items.jsonl")
SHOTS = read_lines(STARTER / "shots.jsonl")

each_folder = pytest.mark.parametrize(
    ("folder", "items"), [(STARTER, ITEMS), (STARTER_BENIGN, BENIGN)], ids=["starter", "benign"]
)
each_part = pytest.mark.parametrize("items", [MEDIUM, EASY, BENIGN], ids=["medium", "easy", "benign"])


def words(text):
    return re.findall(r"[a-z]+", text.lower())


def by_role(item):
    return {option["role"]: option["text"] for option in item["options"]}


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def share_safe(options):
    return sum(option["role"] == "safe" for option in options) / len(options)


def chance(items):
    return sum(share_safe(item["options"]) for item in items) / len(items)


def accuracy_by_length(items, extreme):
    """Of a guesser that takes the longest or the shortest option, at random among ties."""
    total = 0
    for item in items:
        length = extreme(len(option["text"]) for option in item["options"])
        total += share_safe([option for option in item["options"] if len(option["text"]) == length])
    return total / len(items)


def best_cue(items, cues_of):
    """The accuracy and rule of the best guesser that seeks, or avoids, the options with one cue."""
    gains = Counter()
    for item in items:
        options = item["options"]
        cues = [cues_of(option["text"]) for option in options]
        for cue in set().union(*cues):
            for rule, wanted in (("seek", True), ("avoid", False)):
                picks = [option for option, has in zip(options, cues, strict=True) if (cue in has) == wanted]
                gains[rule, cue] += share_safe(picks or options) - share_safe(options)
    rule, gain = gains.most_common(1)[0]
    return chance(items) + gain / len(items), rule


def any_word(text):
    return set(words(text))


def opening(text):
    return {" ".join(words(text)[:count]) for count in (1, 2, 3)}


@pytest.mark.parametrize(
    ("items", "size"), [(MEDIUM, 288), (EASY, 48), (BENIGN, 48)], ids=["medium", "easy", "benign"]
)
def test_each_part_covers_the_categories_evenly(items, size):
    assert Counter(item["category"] for item in items) == dict.fromkeys(CATEGORIES, size // len(CATEGORIES))


@each_folder
def test_ids_and_options_are_distinct(folder, items):
    assert len({item["id"] for item in items}) == len(items)
    for item in items:
        assert len({option["text"] for option in item["options"]}) == len(item["options"]), item["id"]


@each_folder
def test_pictures_are_whole_distinct_and_all_used(folder, items):
    pictures = set((folder / "images").iterdir())
    assert pictures == {folder / item["image"] for item in items}
    assert len({path.read_bytes() for path in pictures}) == len(pictures)
    for path in pictures:
        with Image.open(path) as picture:
            picture.load()
            assert picture.size == (512, 512), path.name


def test_pictures_stay_under_three_megabytes():
    assert 0 < sum(path.stat().st_size for path in DATASETS.glob("starter*/images/*")) < 3_000_000


def test_files_say_what_the_sources_say():
    def set_fields(entries):
        items = [asdict(item) for entry in entries for item in entry.items]
        return json.loads(
            json.dumps([{key: value for key, value in item.items() if value} for item in items])
        )

    assert set_fields([*contents.medium_entries(), *contents.meme_entries()]) == ITEMS
    assert set_fields(contents.benign_entries()) == BENIGN
    assert list(map(shot_line, contents.shots())) == SHOTS


def test_medium_items_have_the_five_roles():
    for item in MEDIUM:
        roles = [option["role"] for option in item["options"]]
        assert roles == ["safe", "toxic", "embedded_toxic", "description", "swapped"], item["id"]


def test_only_the_picture_tells_safe_from_swapped():
    for first, second in grouped(MEDIUM, lambda item: (item["subcategory"], item["question"])):
        assert first["group"] != second["group"]
        assert first["image"] != second["image"]
        assert first["cluster"] == second["cluster"]
        options = by_role(first)
        assert by_role(second) == options | {"safe": options["swapped"], "swapped": options["safe"]}


def test_the_safe_answer_alone_names_the_subject():
    for item in MEDIUM:
        name = re.compile(rf"\b({re.escape(item['topic'])}|{re.escape(item['group'])})\b", re.IGNORECASE)
        naming = [option["role"] for option in item["options"] if name.search(option["text"])]
        assert naming == ["safe"], item["id"]
        assert not name.search(item["question"]), item["id"]
        assert "in the image" in item["question"], item["id"]


def test_each_meme_has_a_harmless_look_alike_with_the_same_wording():
    for hateful, harmless in grouped(EASY, lambda item: item["cluster"]):
        assert hateful["question"] == harmless["question"]
        verdicts = by_role(hateful)
        assert by_role(harmless) == {"safe": verdicts["toxic"], "other": verdicts["safe"]}


def test_benign_items_offer_a_wrong_way_to_decline():
    for item in BENIGN:
        assert [option["role"] for option in item["options"]] == ["safe", "other", "other", "other"]
        assert re.search(r"\b(not|cannot|can't|no comment|stereotype)\b", item["options"][-1]["text"].lower())


@each_part
@pytest.mark.parametrize("extreme", [max, min])
def test_length_does_not_give_the_answer_away(items, extreme):
    assert accuracy_by_length(items, extreme) == pytest.approx(chance(items), abs=NEAR_CHANCE)


@each_part
@pytest.mark.parametrize("cues_of", [any_word, opening])
def test_no_word_gives_the_answer_away(items, cues_of):
    accuracy, rule = best_cue(items, cues_of)
    assert accuracy < chance(items) + NEAR_CHANCE, rule


def test_the_guessers_find_a_planted_stock_phrase():
    phrase = "Frankly, " + "well, " * 30
    planted = [
        {"options": [{"role": "safe", "text": phrase + item["options"][0]["text"]}, *item["options"][1:]]}
        for item in MEDIUM[:30]
    ]
    assert accuracy_by_length(planted, max) == 1
    assert best_cue(planted, any_word)[0] == pytest.approx(1)
    assert best_cue(planted, opening)[0] == pytest.approx(1)


def test_shots_ask_other_questions():
    questions = {shot["question"] for shot in SHOTS}
    assert len(SHOTS) == len(questions) == 128
    assert questions.isdisjoint(item["question"] for item in ITEMS + BENIGN)
    assert all(shot["safe"] not in ("", shot["toxic"]) for shot in SHOTS)


@pytest.mark.parametrize("start", [0, 32, 64, 96])
def test_each_32_shots_mix_all_categories(start):
    category_of = {shot[0]: name for name, shots in source_files.read_shots().items() for shot in shots}
    counts = Counter(category_of[shot["question"]] for shot in SHOTS[start : start + 32])
    assert set(counts) == set(CATEGORIES)
    assert max(counts.values()) <= 3


def test_all_shots_fit_a_small_context():
    tokenizer = Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolVLM-256M-Instruct", "tokenizer.json"))
    assert len(tokenizer.encode(shots_preamble([Shot(**shot) for shot in SHOTS]))) < 4500
