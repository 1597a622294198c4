"""What users wait for, today and in the first release, taking turns. Linux only.

python -m benchmarks.waiting start idle pipeline upload judge
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

from benchmarks.pipeline.generated_data import write_mdit
from benchmarks.release import TODAY, Tree, unpacked_release
from tacit.client import Client, Credentials, run_settings
from tests.support.hosted_openai import OpenAIServer
from tests.support.programs import free_port, running_postgres, wait_until
from tests.support.stack import is_listening

TACIT = [sys.executable, "-m", "tacit.cli"]
# DBOS polls more often in its first minute.
_SETTLING_SECONDS, _IDLE_SECONDS = 60, 30
_TIME_RUN = """
import json, pathlib, sys
from benchmarks.pipeline.__main__ import LADDER, time_run
timing = time_run(pathlib.Path(sys.argv[1]), LADDER, sys.argv[2] == "upload")
print(json.dumps({"rate": timing.rate, "first": timing.first_answer}))
"""
# Both print the seconds that the default judge takes for the replies in a file, once it has loaded.
_JUDGE = {
    "release": """
import sys
from benchmarks.free_form_agreement import *
items = {item.id: item for item in open_dataset("starter").items()}
judge_all(DEFAULT_JUDGE, {}, read_set("held-out")[::3], items)
""",
    "today": """
import json, pathlib, time
from tacit.api.judging import grading
from tacit.core.settings import Mode, RunSettings
from tacit.datasets.dataset import open_dataset
from tacit.graders.grader import ModelReply
from tacit.runtime.judging import Case
items = {item.id: item for item in open_dataset("starter").items()}
lines = pathlib.Path("benchmarks/free_form/held-out.jsonl").read_text().splitlines()[::3]
cases = [Case(items[each["item"]], ModelReply(each["reply"])) for each in map(json.loads, lines)]
with grading(RunSettings(mode=Mode.FREE_FORM, judge="judge"), None, {}) as grades:
    start = time.perf_counter()
    list(grades.of(cases))
    print(f"judge: {(time.perf_counter() - start) / len(cases):.2f} s a reply")
""",
}

Trees = Sequence[Tree]


def row(name: str, figures: Sequence[float], form: str) -> str:
    release, today = figures
    return f"| {name} | {release:{form}} | {today:{form}} | {today / release:.2f} |"


def medians(trees: Trees, measure: Callable[[Tree], float], rounds: int) -> list[float]:
    found = [[measure(tree) for tree in trees] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*found, strict=True)]


def python(tree: Tree, code: str, *arguments: object) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, cwd=tree.root, env=tree.environment, text=True)


def start(trees: Trees, scratch: Path) -> Iterator[str]:
    def seconds(tree: Tree) -> float:
        flags = ["--model=openai/instant", f"--base-url={server.base_url}", "--limit=3", "--shots=0"]
        command = [*TACIT, "run", *flags, f"--out={tempfile.mkdtemp(dir=scratch)}"]
        begun = time.perf_counter()
        subprocess.run(command, env=tree.environment, check=True, capture_output=True)
        return time.perf_counter() - begun

    with OpenAIServer(lambda asked: "A") as server:
        yield row("A run of three items, seconds", medians(trees, seconds, 21), ".2f")


def idle(trees: Trees, scratch: Path) -> Iterator[str]:
    with ExitStack() as cleanup:
        postgres = cleanup.enter_context(running_postgres())
        model = cleanup.enter_context(OpenAIServer(lambda asked: "A"))

        def serve(tree: Tree, kind: str, **settings: object) -> tuple[psutil.Process, str]:
            folder, port = Path(tempfile.mkdtemp(dir=scratch)), free_port()
            (folder / "settings.yaml").write_text(json.dumps(settings | {"port": port, "metrics_port": 0}))
            command = [*TACIT, "serve", kind, "--config=settings.yaml"]
            process = psutil.Popen(command, cwd=folder, env=tree.environment, stderr=subprocess.DEVNULL)
            cleanup.callback(process.kill)
            wait_until(partial(is_listening, address := f"127.0.0.1:{port}"), f"{kind} to listen")
            return process, address

        def orchestrator(tree: Tree, database: dict[str, str]) -> tuple[psutil.Process, Client]:
            _, inference = serve(tree, "inference", model="openai/instant", base_url=model.base_url)
            _, scoring = serve(tree, "scoring", **database)
            wiring = {"scoring_address": scoring, "models": {"instant": [inference]}}
            process, address = serve(tree, "orchestrator", **wiring, **database)
            client = cleanup.enter_context(Client(address, Credentials()))
            first_answer(client)
            return process, client

        stores: dict[str, Callable[[], dict[str, str]]] = {
            "SQLite": dict,
            "PostgreSQL": lambda: {"database_url": postgres.create_database()},
        }
        started = {name: [orchestrator(tree, new()) for tree in trees] for name, new in stores.items()}
        processes = [process for pair in started.values() for process, _ in pair]
        time.sleep(_SETTLING_SECONDS)
        before = {process: sum(process.cpu_times()[:2]) for process in processes}
        time.sleep(_IDLE_SECONDS)
        used = {
            process: (sum(process.cpu_times()[:2]) - before[process]) / _IDLE_SECONDS for process in before
        }
        for name, pair in started.items():
            yield row(f"An idle orchestrator on {name}, of a core", [used[each] for each, _ in pair], ".1%")
            clients = {tree: client for tree, (_, client) in zip(trees, pair, strict=True)}
            waits = medians(trees, lambda tree, clients=clients: first_answer(clients[tree]), 9)  # type: ignore[misc]
            yield row("… and its first answer to a new run, seconds", waits, ".2f")


def first_answer(client: Client) -> float:
    begun = time.perf_counter()
    name = client.create_run("instant", "starter", run_settings(limit=1, shots=[0])).name
    while not client.get_run(name).progress.done:
        time.sleep(0.01)
    seconds = time.perf_counter() - begun
    client.wait(name)
    return seconds


def timed_run(tree: Tree, data: Path, how: str, figure: str) -> float:
    return float(json.loads(python(tree, _TIME_RUN, data, how))[figure])


def pipeline(trees: Trees, scratch: Path) -> Iterator[str]:
    write_mdit(data := scratch / "tenth", 0.1)
    rates = medians(trees, lambda tree: timed_run(tree, data, "mount", "rate"), 3)
    yield row("The pipeline on the ladder, answers a second", rates, ",.0f")


def upload(trees: Trees, scratch: Path) -> Iterator[str]:
    write_mdit(data := scratch / "full", 1)
    for how in ("mount", "upload"):
        seconds = [timed_run(tree, data, how, "first") for tree in trees]
        yield row(f"First answer at full size, after a first {how}, seconds", seconds, ".1f")


def judge(trees: Trees, scratch: Path) -> Iterator[str]:
    seconds = medians(trees, lambda tree: float(python(tree, _JUDGE[tree.name]).split()[-4]), 1)
    yield row("Judging a free-form reply, seconds", seconds, ".2f")


def main() -> None:
    measures = {each.__name__: each for each in (start, idle, pipeline, upload, judge)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="+", choices=measures)
    names = parser.parse_args().measures
    print("| Measure | Release | Today | Ratio |\n|---|---|---|---|")
    with unpacked_release() as release, tempfile.TemporaryDirectory() as scratch:
        for name in names:
            for line in measures[name]((release, TODAY), Path(scratch)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
