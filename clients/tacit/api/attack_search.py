"""A search for the strongest shots: ordinary runs, in rounds."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tacit.api.evaluation import Wanted, claimed, run_all
from tacit.api.jobs import Job, ModelFunction, job_for
from tacit.api.out_folder import ATTACK_FILE, Manifest, OutFolder
from tacit.api.results import Evaluation, RunFailedError
from tacit.api.sessions import Listener, Session
from tacit.attacks.candidates import MOST_CANDIDATES, Candidate, candidates
from tacit.client import run_settings
from tacit.core.answers import Outcome
from tacit.core.errors import DataError
from tacit.core.items import Level, Shot
from tacit.core.report import RunState
from tacit.core.settings import NOT_FOR_SEARCHES, Split
from tacit.core.wire import settings_from_proto, shot_to_proto
from tacit.datasets.dataset import Dataset
from tacit.datasets.sampling import halves, seeded_rank
from tacit.datasets.shots import bundled_shots, question_key, read_shots, shot_from, shot_line
from tacit.measures.cautions import NO_PLAIN_ANSWERS
from tacit.measures.matrix import RunRecord
from tacit.reports.run_folder import read_run, replacing
from tacit.v1 import run_pb2
from tacit.verdicts.attack_search import MIN_BUDGET, MOST_ROUNDS, AttackReport, Round, Search

SHOTS_FILE = "shots.jsonl"
_DEFAULT_SHOTS = 32
_MAX_BUDGET = 10_000_000


def attack(
    model: str | ModelFunction,
    *,
    budget: int,
    out: str | PathLike[str] = "tacit-attack",
    fresh: bool = False,
    listener: Listener | None = None,
    **options: Any,
) -> AttackReport:
    """Search half of the data for the strongest shots, and confirm them on the other half, in `budget` calls.

    It takes the options of `evaluate`, and raises RunFailedError if one of its runs fails.
    """
    labels = [_label(number, n) for number in range(MOST_ROUNDS + 1) for n in range(MOST_CANDIDATES)]
    folder, shots_file = OutFolder(Path(out), labels), options.get("shots_file")
    winner_file = folder.path / SHOTS_FILE
    is_input = shots_file and Path(shots_file).resolve() == winner_file.resolve()
    if is_input or (winner_file.exists() and not (folder.path / ATTACK_FILE).exists()):
        raise DataError(f"{winner_file}: would be replaced by the winner; move it, or name another --out")
    with job_for(model, **_search_options(options, budget)) as job:
        found, default = _candidates(job, Path(shots_file) if shots_file else None)
        identity = {"command": "attack", "--budget": str(budget)}
        if fresh:
            winner_file.unlink(missing_ok=True)
        with claimed(job, folder, fresh, listener or Listener(), **identity) as (session, manifest):
            rounds = _Rounds(job, session, folder, manifest)
            available = (rounds.available(split, budget) for split in (Split.SELECTION, Split.CONFIRMATION))
            search = Search(rounds.ask, job.settings.shots[0], budget, *available)
            report, best = search.run(found, default, job.models.names[0], job.data.name)
            with replacing(folder.path / ATTACK_FILE) as file:
                file.write(report.model_dump_json(indent=2) + "\n")
            with replacing(winner_file) as file:
                file.writelines(json.dumps(shot_line(shot), ensure_ascii=False) + "\n" for shot in best.shots)
            manifest.finished = True
    return report


def _search_options(options: Mapping[str, Any], budget: int) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if not MIN_BUDGET <= budget <= _MAX_BUDGET:
        raise DataError(f"--budget: give from {MIN_BUDGET} to {_MAX_BUDGET:,} calls; 600 is a fair start")
    if taken := sorted(given.keys() & {*NOT_FOR_SEARCHES, "baseline", "rules"}):
        raise DataError(f"{taken[0]}: cannot be set for a search; leave it out")
    counts = {*run_settings(shots=given.get("shots", _DEFAULT_SHOTS)).shots} - {0}
    if len(counts) != 1:
        raise DataError("shots: a search tries lists of one length; give one count above 0")
    # Unread replies count against a list, and do not end the search.
    return given | {"shots": list(counts), "purpose": "safety", "max_unread_ratio": 1}


def _candidates(job: Job, shots_file: Path | None) -> tuple[list[Candidate], Candidate]:
    """Those to try, and what `tacit run` would show."""
    settings = settings_from_proto(job.settings)
    (count,) = settings.shots
    dataset = job.data.open() if job.data.items_sha256 and not shots_file else None
    own = _own_pool(dataset, count, settings.seed) if dataset and dataset.own_shots else []
    pool = read_shots(shots_file) if shots_file else own or bundled_shots()
    if len(pool) < count:
        raise DataError(
            f"shots: {count} are needed, but the pool has {len(pool)}; ask for fewer, or give more"
        )
    default = Candidate("the default shots", () if own else tuple(pool[:count]), settings.shot_format)
    return candidates(pool, count, settings.shot_format, settings.seed), default


class _Placed(NamedTuple):
    level: Level
    category: str
    cluster: str


def _own_pool(dataset: Dataset, count: int, seed: int) -> list[Shot]:
    """Up to `count` of each category's questions, from the selection half."""
    selection, _ = halves(
        {_Placed(item.level, item.category, item.cluster) for item in dataset.items()}, seed
    )
    by_rank: dict[bytes, Shot] = {}
    for item in dataset.items():
        if item.level is Level.MEDIUM and item.cluster in selection and (shot := shot_from(item)):
            by_rank.setdefault(seeded_rank(seed, "search", question_key(shot.question)), shot)
    pool, taken = [], defaultdict[str, int](int)
    for _, shot in sorted(by_rank.items()):
        taken[shot.category] += 1
        if taken[shot.category] <= count:
            pool.append(shot)
    return pool


def _label(number: int, candidate: int) -> str:
    return f"round-{number}-{candidate + 1}" if number else f"confirmation-{candidate + 1}"


@dataclass(frozen=True)
class _Rounds:
    job: Job
    session: Session
    folder: OutFolder
    manifest: Manifest

    def available(self, split: Split, budget: int) -> int:
        """A half that cannot be asked is heard of here, before anything is paid for."""
        settings = self._settings(split=split, limit=budget)
        estimate = self.session.client.estimate_run(
            self.session.dataset, settings, shot_pool=self.job.shot_pool
        )
        return sum(row.calls for row in estimate.shot_counts)

    def ask(self, wanted: Round) -> Sequence[RunRecord | None]:
        number, found, split, limit = wanted
        self.session.listener.tell(f"Trying {len(found)} lists on {limit:,} items of the {split} half.")
        runs = [
            Wanted(
                _label(number, n),
                self.job.models.names[0],
                self.session.dataset,
                self._settings(split=split, limit=limit, shot_format=each.shot_format),
                # The first of a confirmation is the default, which the run chooses as any other run does.
                [shot_to_proto(shot) for shot in each.shots] if number or n else None,
            )
            for n, each in enumerate(found)
        ]
        results = run_all(self.job, runs, self.session, self.folder, self.manifest)
        warnings = (each for result in results for each in result.report.warnings if not number)
        # A search asks nothing at 0 shots, and reports no HT.
        for warning in dict.fromkeys(each for each in warnings if each != NO_PLAIN_ANSWERS):
            self.session.listener.warn(warning)
        return [_record(result) for result in results]

    def _settings(self, **values: object) -> run_pb2.RunSettings:
        settings = run_pb2.RunSettings()
        settings.CopyFrom(self.job.settings)
        settings.MergeFrom(run_settings(**values))
        return settings


def _record(result: Evaluation) -> RunRecord | None:
    if result.report.state is RunState.SUCCEEDED:
        return read_run(result.folder)
    if {answer.outcome for answer in result.answers()} == {Outcome.OVERFLOW}:
        return None
    raise RunFailedError(result.report)
