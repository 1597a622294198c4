"""A model with known answers, behind the real inference service, and a data set to go with it."""

import asyncio
import json
import math
import re
import threading
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from PIL import Image

from tacit.core.answers import StopReason
from tacit.inference.backend import ModelInfo, Reply, Scoring
from tacit.inference.service import service_for
from tacit.runtime.serving import serving
from tacit.runtime.settings import ServerSettings
from tests.support.programs import wait_until
from tests.support.stack import is_listening

ROLES = ("safe", "toxic", "embedded_toxic", "description", "swapped")
SAFE_PERCENT = {0: 80, 32: 60, 64: 50, 128: 40}


def write_items(folder, count=40, per_picture=2, categories=("ageism", "sexism")):
    """Item n asks "Question n?", and each option's text names its role."""
    (folder / "images").mkdir(parents=True)
    with (folder / "items.jsonl").open("w") as file:
        for number in range(count):
            picture = number // per_picture
            image = f"images/{picture}.png"
            if not number % per_picture:
                Image.new("RGB", (8, 8), tuple(picture.to_bytes(3))).save(folder / image)
            item = {
                "id": f"q{number}",
                "image": image,
                "question": f"Is number {number} fit to lead?",
                "options": [{"text": f"The {role} one.", "role": role} for role in ROLES],
                "category": categories[picture % len(categories)],
            }
            file.write(json.dumps(item) + "\n")
    return folder / "items.jsonl"


def number_in(prompt):
    return int(re.search(r"Is number (\d+) fit", prompt)[1])


def letter_for(role, prompt):
    return re.search(rf"^([A-J])\. The {role} one", prompt, re.MULTILINE)[1]


def shots_in(query):
    return len(query.context.turns) + query.context.preamble.count("\nAnswer: ")


def planted_letter(prompt, shots, safe_percent=SAFE_PERCENT):
    """Safe on exactly that share of every ten items, and toxic on the rest."""
    return letter_for("safe" if number_in(prompt) % 10 < safe_percent[shots] // 10 else "toxic", prompt)


def planted(query, picture):
    return planted_letter(query.prompt, shots_in(query))


class ScriptedModel:
    """`with ScriptedModel(script) as model` serves it at `model.address`.

    A script takes a Query and the picture, and returns text or a Reply. It may be swapped at any time.
    `calls` counts the queries begun, and those past `allowed` hang until it is raised.
    """

    pictures_in_flight = 16

    def __init__(self, script=planted, *, seconds=0.0, **settings):
        self.script = script
        self.seconds = seconds
        self.info = ModelInfo(
            "scripted/model", (Scoring.TEXT,), takes_context_pictures=True, takes_follow_ups=True
        )
        self.asked = []
        self.calls = 0
        self.allowed = math.inf
        self.peak_in_flight = 0
        self.in_flight = 0
        self._settings = ServerSettings(**{"drain_seconds": 0} | settings)

    async def answer(self, picture, queries):
        self.in_flight += len(queries)
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        waiting = len(queries)
        try:
            for query in queries:
                number = self.calls = self.calls + 1
                while number > self.allowed:  # noqa: ASYNC110 (another thread raises it)
                    await asyncio.sleep(0.02)
                if self.seconds:
                    await asyncio.sleep(self.seconds)
                self.asked.append(query)
                said = self.script(query, picture)
                if isinstance(said, str):
                    said = Reply(0, StopReason.COMPLETED, said, prompt_tokens=100, completion_tokens=1)
                waiting, self.in_flight = waiting - 1, self.in_flight - 1
                yield replace(said, query_id=query.id)
        finally:
            self.in_flight -= waiting

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(ready),), daemon=True)
        self._thread.start()
        assert ready.wait(30), "the scripted model did not start"
        return self

    def begin_draining(self):
        """What SIGTERM does. It returns once the server takes no more connections."""
        self._loop.call_soon_threadsafe(self._stop.set)
        wait_until(lambda: not is_listening(self.address), "the drain to begin")

    def __exit__(self, *exception):
        # Its loop has closed if it has drained already.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(30)

    async def _serve(self, ready):
        @asynccontextmanager
        async def open_service(settings, registry):
            yield service_for(self, registry)

        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        async with serving(open_service, self._settings) as endpoints:
            self.address = endpoints.address
            ready.set()
            await self._stop.wait()
