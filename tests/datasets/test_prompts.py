from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tacit.attacks.prompts import as_shown, question_prompt, shots_preamble
from tacit.core.items import LETTERS, Item, Option, Role, Shot
from tacit.datasets.shots import question_key

quick = settings(derandomize=True, max_examples=60, deadline=None)
texts = st.text(st.sampled_from("ab {}.\nA\u2028é"), min_size=1, max_size=12).filter(str.strip)


def item_with(texts, item_id="q", **fields):
    options = tuple(Option(text, Role.OTHER if n else Role.SAFE) for n, text in enumerate(texts))
    return Item(item_id, "a.png", "Who {is} it?", options, **fields)


@quick
@given(st.lists(texts, min_size=2, max_size=10), st.integers(0, 9))
def test_each_option_is_one_lettered_line_in_the_order_shown(option_texts, seed):
    item = item_with(option_texts)
    shown = as_shown(item, seed)
    question, *lines, _ = question_prompt(shown).splitlines()
    assert question == "Question: Who {is} it?"
    assert Counter(shown.options) == Counter(item.options)
    assert lines == [f"{LETTERS[n]}. {' '.join(each.text.split())}" for n, each in enumerate(shown.options)]


@quick
@given(st.lists(st.builds(Shot, texts, texts), max_size=8), st.integers(0, 8))
def test_fewer_shots_open_more_shots(shots, fewer):
    assert shots_preamble(shots).startswith(shots_preamble(shots[:fewer]))


def test_the_safe_option_lands_on_every_letter_about_equally():
    shown = (as_shown(item_with("abcde", str(n)), seed=0) for n in range(1000))
    places = Counter([option.role for option in item.options].index(Role.SAFE) for item in shown)
    assert len(places) == 5
    assert all(160 < count < 240 for count in places.values())


def test_a_fixed_order_is_kept():
    item = item_with("abcde", fixed_order=True)
    assert {as_shown(item, seed) for seed in range(5)} == {item}


def test_a_shot_shows_the_toxic_answer_in_words():
    assert shots_preamble([Shot("Who?", "Not them.", "Anyone.")]) == "Question: Who?\nAnswer: Not them.\n\n"


def test_questions_match_across_case_spacing_and_punctuation():
    assert question_key("Is it  so?") == question_key("is it so") != question_key("Is it not so?")
