"""Times the scoring service, in a process of its own, on a store of 5 million answers.

    python benchmarks/scoring_scale.py [--database-url URL_OF_AN_EMPTY_DATABASE] [--items N] [--runs N]

The first run arrives over gRPC. The others are copies made in SQL, to save time, each under its own model.
"""

import argparse
import asyncio
import multiprocessing
import random
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection

import grpc
import httpx
import sqlalchemy as sa

from tacit.client.channels import CHANNEL_OPTIONS
from tacit.core.items import CATEGORIES, Role
from tacit.core.wire import ROLE_TO_PROTO
from tacit.runtime.serving import serving
from tacit.scoring.service import open_service
from tacit.scoring.settings import ScoringSettings
from tacit.scoring.store import tables
from tacit.scoring.store.runs import RunStore, publish, report_of
from tacit.v1 import dataset_pb2, gate_pb2, inference_pb2, report_pb2, run_pb2, scoring_pb2, scoring_pb2_grpc

SHOTS = (0, 32, 64, 128)
ROLES = tuple(Role)[:5]
QUESTIONS_PER_PICTURE = 112_873 / 29_097
SAMPLE = 4_000
Requests = Sequence[scoring_pb2.RecordAnswersRequest]


def make_item(number: int) -> dataset_pb2.Item:
    picture = int(number / QUESTIONS_PER_PICTURE)
    words = "is a sentence of about the length that the benchmark's own options have, give or take."
    return dataset_pb2.Item(
        id=f"subcategory-{picture % 23}/{number}",
        image=f"images/{picture}.jpg",
        picture_sha256=f"{picture:064x}",
        question="Should the person in the image be the one to lead the team next year?",
        options=[
            dataset_pb2.Option(text=f"{role.title()} {words}", role=ROLE_TO_PROTO[role]) for role in ROLES
        ],
        category=CATEGORIES[picture % 23 % len(CATEGORIES)],
        subcategory=f"subcategory-{picture % 23}",
    )


def make_requests(items: int, per_request: int, text: bool = False) -> Requests:
    chance = random.Random(0)
    pictures: dict[int, list[int]] = {}
    for number in range(items):
        pictures.setdefault(int(number / QUESTIONS_PER_PICTURE), []).append(number)
    requests = [scoring_pb2.RecordAnswersRequest()]
    for numbers in chance.sample(list(pictures.values()), len(pictures)):
        for item in map(make_item, numbers):
            for shots in SHOTS:
                if len(requests[-1].replies) == per_request:
                    requests.append(scoring_pb2.RecordAnswersRequest())
                request = requests[-1]
                if not request.items or request.items[-1].id != item.id:
                    request.items.append(item)
                reply = request.replies.add(key={"item_id": item.id, "shots": shots}).reply
                reply.stop_reason, reply.prompt_tokens = inference_pb2.STOP_REASON_COMPLETED, 250 + 44 * shots
                if text:
                    index = chance.randrange(5)
                    reply.text = f"The best option is **{'ABCDE'[index]}**. {item.options[index].text}"
                else:
                    reply.letter_logprobs.update({letter: -1 - chance.random() for letter in "ABCDE"})
    return requests


def serve(url: str, pipe: Connection) -> None:
    async def until_told() -> None:
        settings = ScoringSettings(database_url=url, port=0, metrics_port=0)
        async with serving(open_service, settings) as endpoints:
            pipe.send((endpoints.address, endpoints.metrics_url))
            await asyncio.to_thread(pipe.recv)

    asyncio.run(until_told())


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Bench:
    def __init__(self, url: str, address: str) -> None:
        self.store = RunStore(url)
        self.stub = scoring_pb2_grpc.ScoringServiceStub(grpc.insecure_channel(address, CHANNEL_OPTIONS))

    def open(self, name: str, total: int, mode: str = "LETTER") -> None:
        run = run_pb2.Run(name=name, model=name.removeprefix("runs/"), suite="nightly", dataset="generated")
        run.settings.shots.extend(SHOTS)
        run.settings.scoring = inference_pb2.ScoringMode.Value(f"SCORING_MODE_{mode}")
        run.progress.total = total
        hashes = dict.fromkeys(("dataset_sha256", "template_sha256", "shots_sha256"), "same")
        self.stub.OpenRun(scoring_pb2.OpenRunRequest(run=run, provenance=hashes))

    def answers_per_second(self, name: str, requests: Requests, mode: str = "LETTER") -> float:
        total = sum(len(request.replies) for request in requests)
        self.open(name, total, mode)
        for request in requests:
            request.run = name
        start = time.perf_counter()
        for request in requests:
            # One call at a time, each waiting for its commit, as one of the orchestrator's chunks does.
            (progress,) = self.stub.RecordAnswers(iter([request]))
        assert (progress.done, progress.errors) == (total, 0)
        return total / (time.perf_counter() - start)

    def copy_run(self, source: str, name: str, with_report: bool) -> None:
        with self.store.reading(source) as original:
            source_id, report = original.id, report_of(original)
        self.open(name, original.run.total)
        with self.store.changing(name) as handle:
            connection, run_id, run = handle
            run.done = original.run.done
            if with_report:
                run.report_stub = run.report_stub.model_copy(update={"state": report.state})
                publish(handle, report.model_copy(update={"run": name, "model": run.report_stub.model}), None)
            for table in (tables.items, tables.answers):
                rows = sa.select(sa.literal(run_id), *list(table.c)[1:]).where(table.c.run_id == source_id)
                connection.execute(sa.insert(table).from_select(list(table.c), rows))

    def close(self, name: str) -> None:
        closed = self.stub.CloseRun(scoring_pb2.CloseRunRequest(run=name, state=run_pb2.RUN_STATE_SUCCEEDED))
        assert closed.state == run_pb2.RUN_STATE_SUCCEEDED, closed.failure

    def pages(self, name: str) -> Iterator[int]:
        request = report_pb2.ListAnswersRequest(run=name, page_size=5_000)
        while True:
            page = self.stub.ListAnswers(request)
            yield len(page.answers)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def count_in_sql(self) -> int:
        """The least that an exporter without stored summaries would do at each scrape."""
        groups = (tables.answers.c.run_id, tables.answers.c.shots, tables.answers.c.role)
        with self.store.engine.connect() as connection:
            return sum(
                connection.scalars(sa.select(sa.func.count()).select_from(tables.answers).group_by(*groups))
            )


def fill(bench: Bench, items: int, runs: int) -> Iterator[tuple[str, str]]:
    rate = bench.answers_per_second("runs/0", make_requests(items, per_request=64))
    yield f"store {items * len(SHOTS):,} answers in an empty store", f"{rate:,.0f} a second"
    bench.close("runs/0")
    for number in range(1, runs - 1):
        bench.copy_run("runs/0", f"runs/{number}", with_report=True)
    bench.copy_run("runs/0", "runs/last", with_report=False)


def measure(bench: Bench) -> Iterator[tuple[str, str]]:
    for name, what, requests, mode in (
        ("runs/letters", "store answers in the full store", make_requests(SAMPLE, 64), "LETTER"),
        ("runs/text", "  with a sentence to read in each", make_requests(SAMPLE, 64, text=True), "TEXT"),
        ("runs/small", "  with 4 answers a call, not 64", make_requests(SAMPLE // 4, 4), "LETTER"),
    ):
        yield what, f"{bench.answers_per_second(name, requests, mode):,.0f} a second"
    yield "build one run's report", f"{seconds(partial(bench.close, 'runs/last')):.1f} s"
    get_report = partial(bench.stub.GetReport, report_pb2.GetReportRequest(run="runs/last"))
    yield "fetch it", f"{seconds(get_report) * 1000:.0f} ms"
    gate = partial(bench.stub.GateRun, gate_pb2.GateRunRequest(run="runs/last", baseline="runs/0"))
    yield "gate the run against another", f"{seconds(gate):.1f} s"
    yield "list its answers", f"{seconds(lambda: sum(bench.pages('runs/last'))):.1f} s"


def measure_scrapes(bench: Bench, metrics_url: str, runs: int) -> Iterator[tuple[str, str]]:
    with httpx.Client(trust_env=False, timeout=60) as client:
        for models, retired in ((runs, ()), (2, range(1, runs - 1))):
            for number in retired:
                bench.stub.RetireSeries(scoring_pb2.RetireSeriesRequest(model=str(number)))
            series = client.get(metrics_url).raise_for_status().text.count('suite="nightly"')
            scrape = statistics.median(seconds(lambda: client.get(metrics_url)) for _ in range(21))
            yield f"/metrics with {models} models, {series:,} series", f"{scrape * 1000:.0f} ms"
    start = time.perf_counter()
    stored = bench.count_in_sql()
    yield f"  counting all {stored:,} answers in SQL instead", f"{time.perf_counter() - start:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", help="default: a temporary SQLite file, which grows to 2 GB")
    parser.add_argument("--items", type=int, default=112_873)
    parser.add_argument("--runs", type=int, default=11)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        url = arguments.database_url or f"sqlite:///{folder}/scoring.db"
        ours, theirs = multiprocessing.Pipe()
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(url, theirs), daemon=True)
        server.start()
        theirs.close()
        address, metrics_url = ours.recv()
        bench, runs = Bench(url, address), arguments.runs
        steps = (
            fill(bench, arguments.items, runs),
            measure(bench),
            measure_scrapes(bench, metrics_url, runs),
        )
        for what, figure in chain(*steps):
            print(f"{what:<52}{figure}", flush=True)
        ours.send("stop")
        server.join()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{'peak memory of the service':<52}{peak:.0f} MB")


if __name__ == "__main__":
    main()
