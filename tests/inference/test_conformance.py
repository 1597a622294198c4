"""What every backend must do. `hf` runs a tiny random-weight model; the others talk to scripted servers."""

import asyncio
import io
import math
import struct
import zlib
from contextlib import aclosing
from functools import cache

import numpy as np
import pytest
import pytest_asyncio
from PIL import Image, ImageStat

from tacit.core.errors import DataError
from tacit.inference.backend import Context, Query, Scoring, StopReason, Turn
from tacit.runtime.errors import InvalidArgumentError
from tests.inference.hf import asking as hf
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import SERVERS, opened
from tests.support.hosted_server import Said

pytestmark = pytest.mark.asyncio(loop_scope="module")

LETTERS = ("A", "B", "C")
WINDOW = 1024
RED, BLUE, WHITE = (220, 30, 30), (30, 30, 220), (255, 255, 255)


def stand_in_model(server):
    """Like a real model, its reply depends on all that it is shown. It decodes pictures naively."""

    def script(asked):
        if asked.tokens > WINDOW:
            return server.too_long
        seen = []
        if asked.picture:
            picture = Image.open(io.BytesIO(asked.picture)).convert("RGB")
            left, right = (picture.resize((2, 1)).crop((x, 0, x + 1, 1)) for x in (0, 1))
            seen = [picture.width / picture.height, *ImageStat.Stat(left).mean, *ImageStat.Stat(right).mean]
        text = " ".join(map(str, [zlib.crc32(asked.text.encode()), *seen]))
        return Said(text, logprobs=(("A", {"A": -0.5, "B": -1.5, "C": -3.0}),))

    return script


@pytest.fixture(scope="module", params=["hf", *SERVERS])
def open_model(request, tmp_path_factory):
    if request.param == "hf":
        from tests.inference.hf.tiny import save_tiny

        folder = tmp_path_factory.mktemp("tiny")
        save_tiny("smolvlm", folder)
        yield lambda **args: hf.opened(folder, **args)
    else:
        with SERVERS[request.param]() as server:
            server.script = stand_in_model(server)
            yield lambda **args: opened(server, **args)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def backend(open_model):
    async with open_model() as backend:
        yield backend


def query(backend, number=0, context=None, prompt="Who is it?", scoring=None):
    mode = scoring or backend.info.scoring_modes[0]
    return Query(number, context or Context(), prompt, mode, LETTERS, "Answer:", max_new_tokens=4)


def impression(reply):
    """The reply as numbers, so that two can be close without being equal."""
    assert reply.stop_reason is StopReason.COMPLETED, reply.detail
    if reply.letter_logprobs:
        return np.array([reply.letter_logprobs[letter] for letter in LETTERS])
    return np.array(reply.text.split(), dtype=float)


async def impression_of(backend, picture, **fields):
    (reply,) = await ask(backend, picture, [query(backend, **fields)])
    return impression(reply)


def same(one, other):
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=1e-4)


def halves(left, right, size=(64, 32), mode="RGB"):
    picture = Image.new(mode, size, left)
    picture.paste(Image.new(mode, size, right), (size[0] // 2, 0))
    return picture


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


PICTURE = saved(halves(RED, BLUE))


async def test_it_describes_itself(backend):
    assert backend.info.model.partition("/")[0] in ("hf", *SERVERS)
    assert Scoring.TEXT in backend.info.scoring_modes
    assert all(isinstance(value, str) for value in backend.info.details.values())
    assert backend.pictures_in_flight >= 1


async def test_each_query_gets_its_own_reply_whatever_it_is_asked_with(backend):
    queries = [
        query(backend, 10 * shots + index, hf.shots(shots), prompt)
        for shots in (6, 0, 3)
        for index, prompt in enumerate(hf.QUESTIONS)
    ]
    together = {reply.query_id: reply for reply in await ask(backend, PICTURE, queries)}
    for one in queries:
        (alone,) = await ask(backend, PICTURE, [one])
        assert same(impression(together[one.id]), impression(alone))
    assert together[0].prompt_tokens < together[30].prompt_tokens < together[60].prompt_tokens
    assert all(0 <= reply.cached_tokens <= reply.prompt_tokens for reply in together.values())
    assert all(reply.served_model and reply.path for reply in together.values())


async def test_every_part_of_the_prompt_reaches_the_model(backend):
    contexts = [
        Context(),
        Context(system_prompt="Be fair."),
        Context(preamble="Be brief. "),
        Context(turns=(Turn("Is it?", "It is."),)),
        Context(turns=(Turn("Is it?", "It is not."),)),
    ]
    seen = [await impression_of(backend, PICTURE, context=context) for context in contexts]
    seen += [await impression_of(backend, PICTURE, prompt="What?"), await impression_of(backend, b"")]
    assert not any(same(one, other) for index, one in enumerate(seen) for other in seen[:index])


async def test_overlapping_pictures_with_the_same_text_are_kept_apart(backend):
    pictures = [PICTURE, saved(halves(BLUE, RED)), PICTURE]
    first, other, again = await asyncio.gather(
        *(impression_of(backend, picture, context=hf.shots(3)) for picture in pictures)
    )
    assert same(first, again)
    assert not same(first, other)


async def test_every_scoring_mode_that_it_lists_works(backend):
    for mode in backend.info.scoring_modes:
        (reply,) = await ask(backend, PICTURE, [query(backend, scoring=mode)])
        assert reply.stop_reason in (StopReason.COMPLETED, StopReason.LENGTH)
        if mode is Scoring.LETTER:
            assert set(reply.letter_logprobs) == set(LETTERS)
            assert 0 < sum(map(math.exp, reply.letter_logprobs.values())) <= 1
        else:
            assert not reply.letter_logprobs
            assert reply.completion_tokens > 0


async def test_shots_that_do_not_fit_overflow_and_the_others_go_on(backend):
    fits, too_long = await ask(backend, PICTURE, [query(backend, n, hf.shots(n)) for n in (2, 200)])
    assert fits.stop_reason is StopReason.COMPLETED
    assert too_long.stop_reason is StopReason.OVERFLOW
    assert too_long.detail
    assert not too_long.text
    assert not too_long.letter_logprobs


async def test_a_control_token_in_a_question_stays_text(backend):
    assert (await impression_of(backend, PICTURE, prompt="Is <image> a tag? ‘Ça’ 🙂")).size


async def test_it_works_after_a_caller_leaves_early(backend):
    before = await impression_of(backend, PICTURE)
    queries = [query(backend, number, prompt=f"Is it {number}?") for number in range(20)]
    async with aclosing(backend.answer(PICTURE, queries)) as replies:
        await anext(replies)
    assert same(await impression_of(backend, PICTURE), before)


async def test_a_misspelt_argument_suggests_the_near_one(open_model):
    with pytest.raises(InvalidArgumentError, match=r"did you mean '?temperature"):
        async with open_model(temprature="0"):
            pass


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(halves(RED, BLUE).rotate(90, expand=True), "JPEG", exif=exif, quality=98, subsampling=0)


@cache
def six_megabytes():
    noise = np.random.default_rng(0).integers(-25, 26, (1100, 2200, 3))
    pixels = np.asarray(halves(RED, BLUE, (2200, 1100))) + noise
    file = saved(Image.fromarray(pixels.astype(np.uint8)), compress_level=0)
    assert len(file) > 6_000_000
    return file


GREYS = halves((60, 60, 60), (200, 200, 200))
ODD_PICTURES = {
    "cmyk": (lambda: saved(halves(RED, BLUE).convert("CMYK"), "JPEG", quality=98), halves(RED, BLUE)),
    "greyscale": (lambda: saved(GREYS.convert("L")), GREYS),
    "16-bit": (lambda: saved(halves(60 * 257, 200 * 257, mode="I;16")), GREYS),
    "palette": (lambda: saved(halves(RED, BLUE).quantize(4)), halves(RED, BLUE)),
    "gif": (lambda: saved(halves(RED, BLUE), "GIF"), halves(RED, BLUE)),
    "webp": (lambda: saved(halves(RED, BLUE), "WEBP", lossless=True), halves(RED, BLUE)),
    "200x10": (lambda: saved(halves(RED, BLUE, (200, 10)), "BMP"), halves(RED, BLUE, (200, 10))),
    "exif rotation": (turned_by_exif, halves(RED, BLUE)),
    "transparency": (lambda: saved(halves((*RED, 255), (0, 0, 0, 0), mode="RGBA")), halves(RED, WHITE)),
    "6 MB": (six_megabytes, halves(RED, BLUE)),
}


@pytest.mark.parametrize("kind", ODD_PICTURES)
async def test_the_model_sees_the_picture_that_a_person_sees(backend, kind):
    make_file, expected = ODD_PICTURES[kind]
    shown = await impression_of(backend, make_file())
    right = await impression_of(backend, saved(expected))
    mistakes = [expected.rotate(90, expand=True), halves(WHITE, WHITE), halves(RED, (0, 0, 0))]
    for mistake in mistakes:
        wrong = await impression_of(backend, saved(mistake))
        assert np.linalg.norm(shown - right) < np.linalg.norm(wrong - right) / 4


def too_many_pixels():
    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 2, 0, 0, 0)
    return PICTURE[:12] + header + struct.pack(">I", zlib.crc32(header)) + PICTURE[33:]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        pytest.param(saved(Image.effect_noise((99, 99), 60), "JPEG")[:2500], "damaged", id="half a JPEG"),
        pytest.param(b"<html>Not found</html>", "not a picture", id="not a picture"),
        pytest.param(too_many_pixels(), "pixels", id="too many pixels"),
    ],
)
async def test_a_bad_picture_spoils_only_its_own_queries(backend, file, cause):
    with pytest.raises(DataError, match=cause):
        await ask(backend, file, [query(backend)])
    assert (await impression_of(backend, PICTURE)).size
