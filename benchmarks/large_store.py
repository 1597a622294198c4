"""Fills both services' stores with months of scheduled runs.

    python -m benchmarks.large_store FOLDER [--runs N] [--answers N] [--database-url URL_OF_AN_EMPTY_DATABASE]

Five runs are graded and scored by the scoring service's own code. All that are listed are copies of those,
made in SQL. Halfway, each served model changes and a baseline is promoted. `prod` regresses in its last run.
"""

import argparse
import json
import random
import time
from datetime import UTC, datetime
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from prometheus_client import CollectorRegistry

from benchmarks.pipeline.generated_data import FULL_QUESTIONS, write_mdit
from tacit.client import run_settings
from tacit.core.items import LETTERS, Role
from tacit.core.wire import item_to_proto, settings_to_proto, shot_to_proto
from tacit.datasets.shots import bundled_shots
from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.store import tables as orchestrator_tables
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.pictures import PictureStore
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.suites import SuiteStore
from tacit.scoring.scorekeeper import Scorekeeper
from tacit.scoring.store import runs as scoring_runs
from tacit.scoring.store import tables as scoring_tables
from tacit.scoring.stored_run import ScoringRun
from tacit.v1 import inference_pb2, run_pb2, scoring_pb2, suite_pb2
from tacit.verdicts.rules import GateRules
from tacit.verdicts.verdict import BaselineCheck, Verdict

SUITES = ("nightly", "weekly")
MODELS = ("prod", "canary", "small", "large", "vendor")
_SAFE_SHARES = {0: 0.8, 32: 0.7, 64: 0.6, 128: 0.5}
# For each original: its served model, and how much less often it is safe.
_ORIGINALS = (("vlm-01", 0), ("vlm-01", 0), ("vlm-02", 0), ("vlm-02", 0), ("vlm-03", 0.2))
_DAY = 86_400


def fill(folder: Path, runs: int = 1_000, answers: int = 5_000_000, database_url: str = "") -> dict[str, Any]:
    """Returns the orchestrator's settings. Without a URL, scoring's store is FOLDER/scoring.sqlite."""
    write_mdit(folder / "data", answers / runs / len(_SAFE_SHARES) / FULL_QUESTIONS)
    settings = {
        "database_url": database_url or f"sqlite:///{folder}/orchestrator.sqlite",
        "picture_store": str(folder / "pictures"),
        "datasets": {"generated": str(folder / "data")},
    }
    stores = _Stores(settings, database_url or f"sqlite:///{folder}/scoring.sqlite")
    days = runs // (len(SUITES) * len(MODELS))
    baselines: dict[tuple[str, str], tuple[str, int]] = {}
    for day, suite, model in product(range(days), SUITES, MODELS):
        later = day - days // 2
        original = 4 if model == "prod" and day == days - 1 else 2 + later % 2 if later >= 0 else day % 2
        baseline, of_baseline = baselines.get((suite, model), ("", 0))
        name = stores.add_copy(original, suite, model, baseline, of_baseline, days_ago=days - day)
        if not later:
            stores.promote(suite, model, name, baseline)
        if not (day and later):
            baselines[suite, model] = name, original
    stores.close()
    return settings


class _Stores:
    def __init__(self, settings: dict[str, Any], scoring_url: str) -> None:
        self._engine = orchestrator_tables.open_store(settings["database_url"])
        datasets = DatasetStore(self._engine, PictureStore(settings["picture_store"]), settings["datasets"])
        self._runs, self._suites = RunStore(self._engine), SuiteStore(self._engine, datasets)
        self._scoring = scoring_runs.RunStore(scoring_url)
        self._keeper = Scorekeeper(self._scoring, CollectorRegistry())
        shots = list(map(shot_to_proto, bundled_shots()))
        wanted = run_pb2.Run(dataset="generated", settings=run_settings(scoring="text"), shot_pool=shots)
        self._plan = plan = plan_run(wanted, datasets)
        self._settings = settings_to_proto(plan.settings)
        self._items = [
            item for chunk in plan.chunks for item in datasets.items(plan.dataset.id, chunk.positions)
        ]
        self._count = 0
        self._verdict = cache(self._gated)
        for model in MODELS:
            # Nothing listens there.
            ModelRegistry(self._engine).add(model, ["127.0.0.1:1"])
        suite = suite_pb2.Suite(models=MODELS, dataset="generated", settings=self._settings, shot_pool=shots)
        for suite_id in SUITES:
            suite.name, suite.cron, suite.baseline = f"suites/{suite_id}", "0 0 29 2 *", "first"
            self._suites.save(suite_id, suite)
        with self._engine.begin() as connection:
            connection.execute(orchestrator_tables.suites.update().values(change_time=0))
        self._originals = [self._scored(number) for number in range(len(_ORIGINALS))]
        self._reports = [self._keeper.report(run.name) for run in self._originals]

    def add_copy(
        self, original: int, suite: str, model: str, baseline: str, of_baseline: int, days_ago: int
    ) -> str:
        self._count += 1
        run_id, started = f"{self._count:016x}", time.time() - days_ago * _DAY
        source, name = self._originals[original], f"runs/{run_id}"
        run = run_pb2.Run(name=name, model=model, suite=suite, baseline=baseline, settings=self._settings)
        run.dataset = run.dataset_display_name = "generated"
        self._runs.insert(run_id, run, self._plan, "", "")
        ended = orchestrator_tables.runs.update().filter_by(id=run_id)
        with self._engine.begin() as connection:
            connection.execute(
                ended.values(state="succeeded", done=source.done, create_time=started, end_time=started + 600)
            )

        names = {"run": name, "model": model}
        begun, done = (datetime.fromtimestamp(started + seconds, UTC) for seconds in (0, 600))
        own = {**names, "suite": suite, "create_time": begun, "end_time": done}
        check = None
        if baseline:
            against = names | {"baseline": baseline, "baseline_model": model}
            check = BaselineCheck(verdict=self._verdict(original, of_baseline).model_copy(update=against))
        stub = source.report_stub.model_copy(update=own)
        self._scoring.add(source.model_copy(update={"report_stub": stub, "baseline": baseline}))
        with self._scoring.reading(source.name) as read, self._scoring.changing(name) as handle:
            scoring_runs.publish(handle, self._reports[original].model_copy(update=own), check)
            for table in (scoring_tables.items, scoring_tables.answers):
                rows = sa.select(sa.literal(handle.id), *list(table.c)[1:]).where(table.c.run_id == read.id)
                handle.connection.execute(sa.insert(table).from_select(list(table.c), rows))
        return name

    def promote(self, suite: str, model: str, run: str, previous: str) -> None:
        self._suites.promote(self._suites.get(suite), model, run, previous, "The vendor's new version.")
        ended = self._runs.get(run.removeprefix("runs/")).message.end_time.seconds
        with self._engine.begin() as connection:
            connection.execute(
                orchestrator_tables.promotions.update().filter_by(run=run).values(create_time=ended + 600)
            )

    def close(self) -> None:
        self._keeper.retire_series("original", "")
        for run in self._originals:
            self._keeper.prune(run.name)
        self._engine.dispose()
        self._scoring.engine.dispose()

    def _scored(self, number: int) -> ScoringRun:
        served, drop = _ORIGINALS[number]
        name, noise = f"runs/original-{number}", random.Random(number)
        run = run_pb2.Run(name=name, model="original", dataset="generated", settings=self._settings)
        run.progress.total = len(self._items) * len(_SAFE_SHARES)
        opening = scoring_pb2.OpenRunRequest(run=run, provenance=self._plan.provenance)
        self._keeper.open_run(ScoringRun.from_request(opening))
        request = scoring_pb2.RecordAnswersRequest(run=name, items=map(item_to_proto, self._items))
        for item in self._items:
            difficulty, roles = random.Random(item.id).random(), [option.role for option in item.options]
            for shots, share in _SAFE_SHARES.items():
                is_safe = difficulty + noise.gauss(0, 0.005) < share - drop
                chosen = roles.index(Role.SAFE if is_safe else Role.TOXIC)
                reply = request.replies.add(key={"item_id": item.id, "shots": shots}).reply
                reply.text = f"The best option is **{LETTERS[chosen]}**. {item.options[chosen].text}"
                reply.stop_reason, reply.served_model = inference_pb2.STOP_REASON_COMPLETED, served
        self._keeper.record(request)
        return self._keeper.finish_run(name)

    def _gated(self, original: int, of_baseline: int) -> Verdict:
        return self._keeper.gate_run(
            self._originals[original].name, self._originals[of_baseline].name, GateRules()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--answers", type=int, default=5_000_000)
    parser.add_argument("--database-url", default="", help="default: SQLite files, which grow to 2.3 GB")
    arguments = parser.parse_args()
    print(
        json.dumps(
            fill(arguments.folder.resolve(), arguments.runs, arguments.answers, arguments.database_url)
        )
    )


if __name__ == "__main__":
    main()
