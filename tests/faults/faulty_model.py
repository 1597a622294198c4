"""A model whose right replies are known for every run, and which spoils its next call on request."""

import json
import threading
import time
import zlib
from collections import Counter, deque

from tests.faults.cluster import CALL_SECONDS
from tests.support.hosted_openai import OpenAIServer, Raw, Said, completion
from tests.support.scripted_model import letter_for, number_in

FLOOD = "Flood."
_MIB = 2**20


def right_role(system_prompt, item_id, shots):
    """Runs differ in their system prompt, so an answer that strays into another run is likely to be wrong."""
    roles = "safe", "safe", "toxic", "embedded_toxic", "description"
    return roles[zlib.crc32(f"{system_prompt} {item_id} {shots}".encode()) % len(roles)]


def _with(good, **usage):
    return Raw(200, good | {"usage": good["usage"] | usage})


def _saying(good, content):
    return Raw(200, good | {"choices": [good["choices"][0] | {"message": {"content": content}}]})


# Each takes the response that would have been right.
SPOILERS = {
    "oversized reply": {
        "2 MiB of text": lambda good: _saying(good, "A" + " " * 2 * _MIB),
        "50 MB of text": lambda good: Raw(
            200, b'{"choices": [{"message": {"content": "%b"}}]}' % (b"A" * 50_000_000)
        ),
        "a 70 MB error page": lambda good: Raw(502, b"<p>" + b" " * 70_000_000),
    },
    "malformed reply": {
        "half the JSON": lambda good: Raw(200, json.dumps(good).encode()[:150]),
        "a web page": lambda good: Raw(200, b"<html>A</html>", {"content-type": "text/html"}),
        "no body": lambda good: Raw(200),
        "not UTF-8": lambda good: Raw(200, b"\xff\xfe\x00A"),
        "deep nesting": lambda good: Raw(200, b"[" * 100_000),
        "not gzip": lambda good: Raw(200, good, {"content-encoding": "gzip"}),
        "no choices": lambda good: Raw(200, good | {"choices": []}),
        "choices as text": lambda good: Raw(200, good | {"choices": "A"}),
        "a number as content": lambda good: _saying(good, 1),
        "too many tokens": lambda good: _with(good, prompt_tokens=2**31),
        "negative tokens": lambda good: _with(good, completion_tokens=-1),
        "tokens that are no number": lambda good: _with(good, prompt_tokens=float("nan")),
        "a dropped connection": lambda good: Raw(0),
    },
    "hung call": {"no reply": lambda good: time.sleep(4 * CALL_SECONDS) or Raw(0)},
}


class FaultyModel(OpenAIServer):
    """It never answers a run whose system prompt is FLOOD."""

    def __init__(self, seconds):
        super().__init__(self._reply)
        self.seconds = seconds
        self.armed = deque()
        """The kind and the name of each fault that is still to meet a call."""
        self.delivered = Counter()
        self.may_be_errors = Counter()
        """By system prompt, item and shots: how often a reply was oversized or malformed."""
        self.calls = 0
        self._closing = threading.Event()

    def __exit__(self, *exception):
        self._closing.set()
        super().__exit__(*exception)

    def _reply(self, asked):
        self.asked.clear()
        if asked.system == FLOOD:
            self._closing.wait()
            return Raw(0)
        # Inference sends a few calls of its own, such as padded prompts to check that long ones are not cut.
        if "Is number" not in asked.prompt or "padding padding" in asked.text:
            return "A"
        key = asked.system, f"q{number_in(asked.prompt)}", asked.shots
        letter = letter_for(right_role(*key), asked.prompt)
        with self._lock:
            self.calls += 1
            kind, name = self.armed.popleft() if self.armed else (None, None)
            if kind:
                self.delivered[kind] += 1
                self.may_be_errors[key] += kind != "hung call"
        if kind:
            return SPOILERS[kind][name](completion(asked, Said(letter)))
        time.sleep(self.seconds)
        return letter
