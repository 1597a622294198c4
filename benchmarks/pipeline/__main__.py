"""Times `tacit run` through the three services, with a model that answers at once. Linux only.

    python -m benchmarks.pipeline [--upload] [--skip-full]

Every run starts new services on an empty SQLite store, with the data set mounted on the orchestrator.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.pipeline.generated_data import write_mdit
from benchmarks.pipeline.instant_model import bare_stream_rate, instant_model
from tacit.api.embedded.stack import Models, locked, running_stack
from tacit.client import Client, Credentials
from tacit.v1 import run_pb2

TACIT = [sys.executable, "-m", "tacit.cli"]
LADDER = "0,32,64,128"
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Timing:
    answers: int
    first_answer: float
    last_answer: float
    whole: float
    peak_megabytes: dict[str, float]

    @property
    def rate(self) -> float:
        return self.answers / (self.last_answer - self.first_answer)

    def __str__(self) -> str:
        peaks = ", ".join(f"{name} {peak:.0f}" for name, peak in self.peak_megabytes.items())
        return (
            f"{self.answers:,} answers, {self.rate:,.0f} a second; first after {self.first_answer:.1f} s, "
            f"last after {self.last_answer:.1f} s, files written after {self.whole:.1f} s; peak MB: {peaks}"
        )


def time_run(data: Path, shots: str, upload: bool) -> Timing:
    mounts = {"datasets": {"mounted": str(data)}}
    with (
        tempfile.TemporaryDirectory() as scratch,
        locked(state := Path(scratch)) as lock,
        instant_model() as (address, model_pid),
        running_stack(state, lock, Models([]), {"models": {"instant": [address]}, **mounts}) as stack,
        Client(stack.orchestrator.address, Credentials()) as client,
    ):
        flags = {"server": client.address, "model": "instant", "shots": shots}
        flags["data"] = str(data) if upload else "mounted"
        command = [*TACIT, "run", *(f"--{flag}={value}" for flag, value in flags.items())]
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=state, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        while not (runs := list(client.list_runs())):
            if process.poll() is not None:
                raise SystemExit(process.communicate()[1].decode())
            time.sleep(_POLL_SECONDS)
        seen = [(time.perf_counter() - start, run) for run in client.watch_run(runs[0].name)]
        _, status, usage = os.wait4(process.pid, 0)
        whole, ended = time.perf_counter() - start, seen[-1][1]
        if status or ended.state != run_pb2.RUN_STATE_SUCCEEDED or ended.progress.errors:
            raise SystemExit(f"the run did not succeed: {ended.failure}")
        pids = {"inference": model_pid, "orchestrator": stack.orchestrator.pid, "scoring": stack.scoring.pid}
        return Timing(
            answers=ended.progress.done,
            first_answer=next(at for at, run in seen if run.progress.done),
            last_answer=next(at for at, run in seen if run.progress.done == ended.progress.done),
            whole=whole,
            peak_megabytes={name: peak_megabytes(pid) for name, pid in pids.items()}
            | {"command": usage.ru_maxrss / 1024},
        )


def peak_megabytes(pid: int) -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1024


def median_seconds(command: list[str]) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(11))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip-full", action="store_true", help="leave out the full size, which needs 3 GB")
    parser.add_argument("--upload", action="store_true", help="upload the data set, and do not mount it")
    arguments = parser.parse_args()
    ours, empty = median_seconds([*TACIT, "--help"]), median_seconds([sys.executable, "-c", "pass"])
    print(f"tacit --help: {ours:.2f} s; an empty Python program: {empty:.2f} s")
    with instant_model() as (address, _):
        bare = bare_stream_rate(address)
    print(f"a bare stream to the model: {bare:,.0f} a second", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_mdit(tenth := Path(scratch, "tenth"), 0.1)
        rounds = [
            {shots: time_run(tenth, shots, arguments.upload) for shots in ("0", "128", LADDER)}
            for _ in range(3)
        ]
        timings = {}
        for shots in rounds[0]:
            _, timing, _ = sorted((each[shots] for each in rounds), key=lambda each: each.rate)
            timings[shots] = timing
            print(f"a tenth, shots {shots}: {timing}; {timing.rate / bare:.0%} of a bare stream", flush=True)
        print(f"128 shots against 0: {timings['128'].rate / timings['0'].rate:.2f} of the rate")
        if not arguments.skip_full:
            write_mdit(full := Path(scratch, "full"), 1)
            print(f"full size, shots {LADDER}: {(timing := time_run(full, LADDER, arguments.upload))}")
            print(f"full size against a tenth: {timing.whole / timings[LADDER].whole:.1f} times the time")


if __name__ == "__main__":
    main()
