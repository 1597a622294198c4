import gc
import io
import json
import random
import re

from PIL import Image

from tacit.core.answers import Answer
from tacit.reports.html.pages import run_page
from tacit.reports.html.samples import MOST_ITEMS, sample_items
from tacit.reports.html.thumbnails import thumbnail
from tests.report.made import answer, ladder, picture, scored


def live_answers():
    return sum(type(each) is Answer for each in gc.get_objects())


def test_a_hundred_thousand_items_give_a_small_page_in_bounded_memory():
    """The worst case: pictures of noise, and long text of the character that grows most when escaped."""
    usual = {ending: answer(0, ending, reply="<" * 3000, question="<" * 3000) for ending in "std"}
    alive = [live_answers()]

    def answers():
        for number in range(100_000):
            base = usual["t" if number == 77_777 else "sd"[number % 2]]
            yield base.model_copy(update={"item_id": f"q{number}", "picture_sha256": f"{number:064x}"})
        alive.append(live_answers())

    noise = io.BytesIO()
    Image.frombytes("RGB", (256, 256), random.Random(0).randbytes(3 * 256**2)).save(noise, "PNG")
    url = thumbnail(noise.getvalue())
    report = scored([answer(n, category="&" * 500 + str(n), subcategory="&" * 500) for n in range(320)])
    page = run_page(report, sample_items(answers()), lambda sha256, image: url)

    assert len(page.encode()) < 10_000_000
    assert alive[1] - alive[0] < 3 * MOST_ITEMS
    cards = json.loads(re.search('id="card-data">(.*?)</script>', page)[1])
    assert f"a sample of {len(cards)} of the 100,000 items" in page
    assert page.count(url) == len(cards) > 50
    assert "q77777" in {card["id"] for card in cards}
    assert "The first 300 of 321 rows" in page


def test_the_order_of_the_lines_does_not_matter_in_a_small_run():
    answers = ladder()
    shuffled = sample_items(random.Random(0).sample(answers, len(answers)))
    assert shuffled.total == len(shuffled.items) == 100
    assert {tuple(sorted(each.shots for each in item)) for item in shuffled.items} == {(0, 32, 128)}


def test_a_thumbnail_holds_only_pixels():
    assert thumbnail(picture() + b"<script>") == thumbnail(picture()) is not None
    assert thumbnail(b"<svg onload='alert(1)'/>") is None
