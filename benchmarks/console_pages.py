"""Times every page of the console, on a store of 1,000 runs and 5 million answers.

    python -m benchmarks.console_pages [--store FOLDER]

The store takes 2.5 GB. With --store it is kept there, and used again. Scoring, the orchestrator and the
gateway are processes of their own, and the CPU time is their sum. A cold time is a page's first request since
they started, with the store dropped from the system's file cache. It needs Linux, the dev extra and Chromium.
It exits 1 if the server takes a second or more for any page.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import httpx
import psutil

from benchmarks.large_store import fill
from tacit.client import Client
from tacit.gateway.console.links import compare_url, run_url
from tests.support.browser import running_chromium
from tests.support.stack import Stack

_LIMIT_SECONDS = 1
_WARM_REQUESTS = 5


def pages(client: Client) -> dict[str, str]:
    worse, *runs = islice(client.list_runs(model="prod", suite="nightly"), 90)
    # Only its items are read here. Every run has the same.
    late = client.page_of_answers(runs.pop().name, page_size=4_900)
    item = late.answers[-1]
    return {
        "Home": "/",
        "Runs": "/runs",
        "Runs, filtered": "/runs?model=vendor&suite=weekly&state=succeeded",
        "Model, 30 runs": "/models/canary?suite=nightly",
        "Model, 100 runs": "/models/small?suite=nightly&runs=100",
        "Run": run_url(runs[0].name),
        "Answers, far in": run_url(runs[1].name, "/answers", page=late.next_page_token),
        "Answers, toxic at 128 shots": run_url(runs[2].name, "/answers", answer="toxic", asked=128),
        "Answers, a word that none has": run_url(runs[3].name, "/answers", q="zyzzyva"),
        "One answer": run_url(runs[4].name, "/answer", item=item.item_id, shots=item.shots),
        "A picture": run_url(runs[5].name, f"/pictures/{item.picture_sha256}"),
        "Comparison, a regression": compare_url(worse.baseline, worse.name),
        "Comparison, any two runs": compare_url(runs[-1].name, runs[7].name),
        "Start a run": "/new",
    }


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def drop_from_file_cache(folder: Path) -> None:
    for path in folder.glob("*.sqlite"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(folder: Path) -> float:
    """Prints the table, and returns the longest time that the server took."""
    if not (folder / "scoring.sqlite").exists():
        fill(folder)
    datasets = {"generated": str(folder / "data")}
    with Stack(folder, {}, datasets=datasets) as servers:  # type: ignore[no-untyped-call]
        gateway, paths, times = servers.add_gateway(), pages(servers.client), {}
        url = gateway.url
        processes = [
            psutil.Process(each.program.process.pid)
            for each in (gateway, servers.orchestrator, servers.scoring)
        ]

        def cpu_seconds() -> float:
            return sum(sum(each.cpu_times()[:2]) for each in processes)

        with httpx.Client(base_url=url, trust_env=False, timeout=120) as web:

            def get(path: str) -> None:
                web.get(path).raise_for_status()

            for name, path in paths.items():
                drop_from_file_cache(folder)
                before = cpu_seconds()
                cold, cpu = seconds(partial(get, path)), cpu_seconds() - before
                warm = statistics.median(seconds(partial(get, path)) for _ in range(_WARM_REQUESTS))
                times[name] = cold, cpu, warm

        print(
            "| Page | Cold, ms | Its CPU time | Warm | Warm, loaded in Chromium |\n|---|---:|---:|---:|---:|"
        )
        with running_chromium() as chromium:
            tab = chromium.new_page()
            for name, path in paths.items():
                loaded = statistics.median(seconds(partial(tab.goto, url + path)) for _ in range(3))
                print(
                    f"| {name} |", " | ".join(f"{each * 1000:,.0f}" for each in (*times[name], loaded)), "|"
                )
    return max(max(cold, warm) for cold, _, warm in times.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--store", type=Path)
    store = parser.parse_args().store
    with tempfile.TemporaryDirectory(prefix="tacit-console-") as temporary:
        return int(measure((store or Path(temporary)).resolve()) >= _LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
