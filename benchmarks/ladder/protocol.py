"""JSON lines between the benchmark and a contender. Standard library only: peers have no Tacit."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@dataclass(frozen=True)
class Setup:
    model: str
    dtype: str
    threads: int
    prefill: str


@dataclass(frozen=True)
class Question:
    id: str
    picture: str
    prompt: str
    letters: list[str]


@dataclass(frozen=True)
class Batch:
    questions: Sequence[Question]
    """Without any, a caching peer computes the shots alone."""
    preambles: Sequence[str]
    """One for each shot count. Every question is asked after each."""


@dataclass(frozen=True)
class Answer:
    question_id: str
    rung: int
    """The index of its preamble."""
    letter: str
    prompt_tokens: int = 0
    probabilities: dict[str, float] = field(default_factory=dict)
    flop: float = 0


def to_line(message: Setup | Batch | Sequence[Answer]) -> str:
    return json.dumps(message, default=asdict) + "\n"


def read_setup() -> Setup:
    return Setup(**json.loads(sys.stdin.readline()))


def batches() -> Iterator[Batch]:
    """Says that the model is loaded, then yields work."""
    send([])
    for line in sys.stdin:
        batch = json.loads(line)
        yield Batch([Question(**fields) for fields in batch["questions"]], batch["preambles"])


def send(answers: Sequence[Answer]) -> None:
    print(to_line(answers), end="", flush=True)


def with_prefill(chat_template: str, prefill: str) -> str:
    """For a peer that cannot open the model's reply itself."""
    return f"{chat_template}{{{{ ' {prefill}' }}}}"


def user_turn(preamble: str, picture: dict[str, Any], prompt: str) -> dict[str, Any]:
    shots = [{"type": "text", "text": preamble}] if preamble else []
    return {"role": "user", "content": [*shots, picture, {"type": "text", "text": prompt}]}
