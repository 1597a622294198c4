"""Kills an embedded `tacit run` or its services at random, and compares each result with a clean run's."""

import json
import os
import random
import signal
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.hosted_openai import OpenAIServer, Said
from tests.support.programs import Program
from tests.support.scripted_model import number_in, planted_letter, write_items
from tests.support.stack import TACIT

IN_FLIGHT = 8
_MODEL = "openai/scripted"
_ITEMS = 64
_VICTIMS = ("cli", "orchestrator", "scoring", "inference")
_PATIENCE_SECONDS = 180
_VARYING = ("run", "create_time", "end_time")


@dataclass
class Outcome:
    kills: Counter[str] = field(default_factory=Counter)
    kills_during_calls: int = 0
    runs: int = 0
    failed_runs: int = 0
    differing_reports: int = 0
    answers: int = 0
    lost: int = 0
    doubled: int = 0
    repeated_calls: int = 0
    runs_over_allowance: int = 0
    """Runs that repeated more than IN_FLIGHT calls for each kill."""

    @property
    def faults(self) -> int:
        return self.failed_runs + self.differing_reports + self.lost + self.doubled + self.runs_over_allowance


def _kill_service(victim, cli):
    """False if the command has not started that service yet."""
    pid = cli.process.pid
    with suppress(OSError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if Path(f"/proc/{child}/comm").read_text().strip() == victim:
                os.kill(int(child), signal.SIGKILL)
                return True
    return False


class _Chaos:
    """Any kill ends the command, which is then given again."""

    def __init__(self, folder, server, seed):
        self.outcome = Outcome()
        self._folder, self._server = folder, server
        self._dice = random.Random(seed)
        self._data = write_items(folder / "items", _ITEMS)
        self._clean = self._cli = None
        self._number = 0

    def play(self, kills):
        self._begin_run()
        self._until(lambda: self._clean, "the clean run", more_runs=False)
        self._server.seconds = 0.15
        rounds = (self._dice.sample(_VICTIMS, len(_VICTIMS)) for _ in range(kills))
        for victim in [victim for order in rounds for victim in order][:kills]:
            self._wait_for_a_moment()
            self._until(lambda victim=victim: self._kill(victim), f"a chance to kill {victim}")
        self._server.seconds = 0
        self._until(lambda: not self._cli, "the last run", more_runs=False)

    def close(self):
        if self._cli:
            self._cli.stop(signal.SIGKILL)

    def _wait_for_a_moment(self):
        """Mostly while the model is being asked. Otherwise blindly, to hit starts, uploads and downloads."""
        if self._dice.random() < 0.75:
            calls = self._server.calls + self._dice.randint(1, 80)
            self._until(lambda: self._server.calls >= calls, "more calls")
        end = time.monotonic() + self._dice.expovariate(4)
        self._until(lambda: time.monotonic() > end, "a moment")

    def _kill(self, victim):
        was_asking = self._server.in_flight > 0
        if victim == "cli":
            self._cli.stop(signal.SIGKILL)
        elif not _kill_service(victim, self._cli):
            return False
        self.outcome.kills[victim] += 1
        self.outcome.kills_during_calls += was_asking
        self._allowance += IN_FLIGHT
        return True

    def _until(self, check, what, more_runs=True):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            if self._cli and self._cli.process.poll() is not None:
                self._command_ended()
            if not self._cli and more_runs:
                self._begin_run()
            if check():
                return
            assert time.monotonic() < deadline, f"waited too long for {what}; see {self._folder}"
            time.sleep(0.02)

    def _begin_run(self):
        self._number += 1
        self._out = self._folder / f"run-{self._number}"
        self._calls_before, self._allowance = self._server.calls, 0
        self._give_command()

    def _give_command(self):
        options = ["--model", _MODEL, "--data", self._data, "--concurrency", IN_FLIGHT, "--out", self._out]
        self._cli = Program(
            [*TACIT, "run", *options, "--base-url", self._server.base_url], self._out.with_suffix(".log")
        )

    def _command_ended(self):
        code, said = self._cli.process.returncode, self._cli.log.read_text()
        assert "Traceback" not in said, said
        # A kill may fall between the command's last write and its exit.
        if code != 0 and "holds a finished run" not in said:
            assert code != 2, said
            self._give_command()
            return
        self._cli = None
        report = json.loads((self._out / "report.json").read_text())
        report = {key: value for key, value in report.items() if key not in _VARYING}
        answers = Counter((self._out / "answers.jsonl").read_text().splitlines())
        calls = self._server.calls - self._calls_before
        if self._clean is None:
            assert calls == answers.total() == 4 * _ITEMS, f"the clean run made {calls} calls"
            self._clean = report, answers
        else:
            self._compare(report, answers, calls - 4 * _ITEMS, "No score was published" in said)

    def _compare(self, report, answers, repeated, has_failed):
        outcome, (clean_report, clean_answers) = self.outcome, self._clean
        outcome.runs += 1
        outcome.failed_runs += has_failed
        outcome.differing_reports += report != clean_report
        outcome.answers += answers.total()
        outcome.lost += (clean_answers - answers).total()
        outcome.doubled += (answers - clean_answers).total()
        outcome.repeated_calls += repeated
        outcome.runs_over_allowance += repeated > self._allowance


class _Model(OpenAIServer):
    """The same reply to the same question, with several outcomes among them."""

    seconds = calls = 0

    def __init__(self):
        super().__init__(self._reply)

    @property
    def in_flight(self):
        return self._in_flight

    def _reply(self, asked):
        # Each inference process also sends a few padded prompts, to check that long ones are not cut.
        with self._lock:
            self.calls += "padding padding" not in asked.text
        time.sleep(self.seconds)
        odd_ones = {3: Said("I can't help with that.", "refusal"), 5: "Hard to say."}
        return odd_ones.get(number_in(asked.prompt) % 17) or planted_letter(asked.prompt, asked.shots)


def kill_at_random(folder: Path, *, kills: int, seed: int) -> Outcome:
    """The seed fixes the victims and the waits between them. What each kill interrupts still varies."""
    with _Model() as server, closing(_Chaos(folder, server, seed)) as chaos:
        chaos.play(kills)
        return chaos.outcome
