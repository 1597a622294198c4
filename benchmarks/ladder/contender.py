"""A contender's process, and the clock on it."""

import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import psutil

from benchmarks.ladder.protocol import Answer, Batch, Question, Setup, to_line
from benchmarks.release import TODAY, Tree

Pictures = list[list[Question]]


@dataclass(frozen=True)
class Cost:
    wall: float = 0
    cpu: float = 0

    def plus(self, other: "Cost", times: float = 1) -> "Cost":
        return Cost(self.wall + times * other.wall, self.cpu + times * other.cpu)


class Contender:
    def __init__(
        self, name: str, command: Sequence[str], setup: Setup, pictures: Pictures, tree: Tree = TODAY
    ) -> None:
        self.name = name
        self.pictures = pictures
        self.answers: list[Answer] = []
        self._cost = Cost()
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed with the process)
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            env=tree.environment | {"OMP_NUM_THREADS": str(setup.threads)},
            cwd=tree.root,
        )
        self._send(to_line(setup))

    @property
    def items(self) -> int:
        return sum(map(len, self.pictures))

    def warm_up(self) -> None:
        """Loading and a first, slow answer are not timed: they would be multiplied with a peer's subset."""
        self._receive()
        self._exchange(to_line(Batch(self.pictures[0][:1], [""])))

    def answer(self, batch: Batch) -> None:
        self._cost = self._cost.plus(self._timed(batch))

    def cost_of(self, pictures: Pictures) -> Cost:
        """A subset's time, scaled up. That is fair only to a peer that keeps nothing between items."""
        return Cost().plus(self._cost, times=sum(map(len, pictures)) / self.items)

    def peak_bytes(self) -> int:
        """Of the process that holds the model."""
        lines = (
            line for p in self._family() for line in Path(f"/proc/{p.pid}/status").read_text().splitlines()
        )
        return max(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))

    def close(self) -> None:
        self._process.communicate()
        self._log.close()

    def _timed(self, batch: Batch) -> Cost:
        before = self._clock()
        self.answers += self._exchange(to_line(batch))
        return self._clock().plus(before, times=-1)

    def _clock(self) -> Cost:
        return Cost(time.perf_counter(), sum(sum(process.cpu_times()[:2]) for process in self._family()))

    def _family(self) -> list[psutil.Process]:
        process = psutil.Process(self._process.pid)
        return [process, *process.children(recursive=True)]

    def _exchange(self, line: str) -> list[Answer]:
        self._send(line)
        return self._receive()

    def _send(self, line: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(line)
        self._process.stdin.flush()

    def _receive(self) -> list[Answer]:
        assert self._process.stdout
        # lmms-eval logs to standard output.
        for reply in self._process.stdout:
            if reply.startswith(("[]", '[{"question_id"')):
                return [Answer(**fields) for fields in json.loads(reply)]
        self._log.seek(0)
        raise SystemExit(f"{self.name} stopped:\n{self._log.read()[-3000:]}")


class CachingContender(Contender):
    """A peer that keeps the shots and the last picture, so that its subset is scaled in three parts."""

    def __init__(self, name: str, command: Sequence[str], setup: Setup, pictures: Pictures) -> None:
        super().__init__(name, command, setup, pictures)
        self._shots = self._first_questions = self._further_questions = Cost()

    def answer(self, batch: Batch) -> None:
        if not self.answers:
            self._shots = self._timed(Batch([], batch.preambles))
        for _, (first, *further) in groupby(batch.questions, key=lambda question: question.picture):
            self._first_questions = self._first_questions.plus(self._timed(Batch([first], batch.preambles)))
            if further:
                cost = self._timed(Batch(further, batch.preambles))
                self._further_questions = self._further_questions.plus(cost)

    def cost_of(self, pictures: Pictures) -> Cost:
        """The shots count once, a first question once for each picture, and a further one for the rest."""
        cost = self._shots.plus(self._first_questions, times=len(pictures) / len(self.pictures))
        if further := sum(map(len, pictures)) - len(pictures):
            cost = cost.plus(self._further_questions, times=further / (self.items - len(self.pictures)))
        return cost


def caching_subset(pictures: Pictures, count: int) -> Pictures:
    """Whole pictures, and among them one with further questions, if there is any."""
    subset = pictures[:count]
    if all(len(questions) == 1 for questions in subset):
        subset += [questions for questions in pictures if len(questions) > 1][:1]
    return subset
