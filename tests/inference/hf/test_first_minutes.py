"""What a slow machine shows before its shots are read."""

import asyncio
import threading

from tacit.inference import stream
from tacit.inference.stream import Work, answer_stream
from tacit.runtime import starting
from tests.inference.hf.asking import QUESTIONS, ladder, opened, picture
from tests.inference.hf.test_backend import before_attention


async def test_answers_without_shots_come_first_and_a_silence_names_its_cause(tiny, monkeypatch):
    monkeypatch.setattr(stream, "_SILENCE_SECONDS", 0.01)
    may_read, arrived = threading.Event(), []

    async def work():
        yield Work(picture(), ladder((8, 4, 0), QUESTIONS[:1]))

    async with opened(tiny("smolvlm")) as backend, asyncio.timeout(60):
        before_attention(monkeypatch, lambda tokens: backend.activity and may_read.wait(60))
        async for replies in answer_stream(backend, work()):
            arrived += (reply.query_id for reply in replies)
            # The shots stay unread until an answer has come, so one that waits for them times out.
            if arrived and not (replies or may_read.is_set()) and "tokens of shots" in backend.activity:
                arrived.append("reading")
                may_read.set()
    assert (arrived, backend.activity) == ([2, "reading", 1, 0], "")


async def test_loading_is_told_and_tiling_on_a_cpu_is_warned_of_with_its_flag(tiny, monkeypatch):
    told = []
    monkeypatch.setattr(starting, "listeners", [lambda **message: told.append(message)])
    for is_tiled in (True, False):
        async with opened(tiny("smolvlm"), do_image_splitting=is_tiled, size={"longest_edge": 256}):
            pass
    loading, warning, again = told
    assert loading == again == {"step": f"Loading {tiny('smolvlm')}."}
    assert "--model-arg do_image_splitting=false" in warning["warning"]
