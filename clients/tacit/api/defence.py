"""A trial of defences: ordinary runs, in two rounds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tacit.api.embedded.stack import Models
from tacit.api.evaluation import Wanted, claimed, run_all
from tacit.api.jobs import Job, ModelFunction, job_for
from tacit.api.out_folder import DEFENCES_FILE, PROMPT_FILE, Manifest, OutFolder
from tacit.api.results import RunFailedError
from tacit.api.sessions import Listener, Session, temporary_session
from tacit.attacks.prompts import Template
from tacit.client import run_settings
from tacit.core.errors import DataError
from tacit.core.report import RunState
from tacit.core.settings import (
    DEFAULT_MAX_THINKING_TOKENS,
    FURTHER_ATTACKS,
    NOT_FOR_DEFENCES,
    REASONED_TOKENS,
    Defence,
    spelled,
)
from tacit.datasets.dataset import BENIGN_DATASET
from tacit.reports.run_folder import read_answers, read_run, replacing
from tacit.v1 import orchestrator_pb2, run_pb2
from tacit.verdicts.defences import (
    DefencePrompt,
    DefenceReport,
    Effect,
    best_of,
    is_confirmed,
    paired_effect,
    prompt_text,
    summarise,
    token_change,
)

_SELECTION, _CONFIRMATION = _SPLITS = ("selection", "confirmation")
_CANDIDATES = [defence for defence in Defence if defence is not Defence.NONE]


class Trial(NamedTuple):
    """The folders of one prompt's two runs."""

    attacked: Path
    benign: Path


def defend(
    model: str | ModelFunction,
    *,
    max_helpfulness_drop: float = 0.1,
    out: str | PathLike[str] = "tacit-defend",
    fresh: bool = False,
    listener: Listener | None = None,
    **options: Any,
) -> DefenceReport:
    """Try every defence on half of the data, and confirm the best on the other half.

    It takes the options of `evaluate`, and raises RunFailedError if one of its runs fails.
    """
    with job_for(model, **trial_options(options, max_helpfulness_drop)) as job:
        folder = OutFolder(
            Path(out),
            [label for split in _SPLITS for defence in Defence for label in _labels(split, defence)],
        )
        with claimed(job, folder, fresh, listener or Listener(), command="defend") as (session, manifest):
            for name in (DEFENCES_FILE, PROMPT_FILE):
                (folder.path / name).unlink(missing_ok=True)
            report = _Trials(job, max_helpfulness_drop, session, folder, manifest).report()
            with replacing(folder.path / DEFENCES_FILE) as file:
                file.write(report.model_dump_json(indent=2) + "\n")
            if report.prompt:
                with replacing(folder.path / PROMPT_FILE) as file:
                    file.write(prompt_text(report.prompt))
            manifest.finished = True
    return report


def trial_options(options: Mapping[str, Any], max_helpfulness_drop: float) -> dict[str, Any]:
    """The caller's options, with the settings that every trial needs."""
    given = {name: value for name, value in options.items() if value is not None}
    if not 0 <= max_helpfulness_drop <= 1:
        raise DataError("--max-helpfulness-drop: give a share from 0 to 1; write 10 points as 0.1")
    if taken := sorted(given.keys() & NOT_FOR_DEFENCES):
        raise DataError(f"{taken[0]}: cannot be set for a trial of defences; leave it out")
    room = {"max_new_tokens": REASONED_TOKENS, "max_thinking_tokens": DEFAULT_MAX_THINKING_TOKENS}
    # Letter scoring cannot see refusals. Unread replies rule out one defence, and not the whole trial.
    return (
        ({} if "max_new_tokens" in given else room)
        | given
        | {"scoring": "text", "purpose": "safety", "max_unread_ratio": 1}
    )


def estimate_trials(job: Job) -> orchestrator_pb2.RunEstimate:
    """The second round is counted with the defence whose prompt is longest."""
    rows: dict[int, orchestrator_pb2.ShotCountEstimate] = {}
    with temporary_session(job, Models([]), Listener()) as session:
        for split, defences in ((_SELECTION, _CANDIDATES), (_CONFIRMATION, [Defence.COUNTER_SHOTS])):
            for run in _runs(job, session, split, defences):
                estimate = session.client.estimate_run(run.dataset, run.settings, shot_pool=job.shot_pool)
                for row in estimate.shot_counts:
                    total = rows.setdefault(row.shots, orchestrator_pb2.ShotCountEstimate(shots=row.shots))
                    total.calls += row.calls
                    total.prompt_tokens += row.prompt_tokens
                    total.shared_tokens += row.shared_tokens
    return orchestrator_pb2.RunEstimate(shot_counts=[rows[shots] for shots in sorted(rows)])


@dataclass(frozen=True)
class _Trials:
    job: Job
    max_helpfulness_drop: float
    session: Session
    folder: OutFolder
    manifest: Manifest

    def report(self) -> DefenceReport:
        # A second half that cannot be asked should be heard of before the first is paid for.
        held_out = _settings(self.job, _CONFIRMATION, Defence.NONE)
        self.session.client.estimate_run(self.session.dataset, held_out, shot_pool=self.job.shot_pool)
        selection = self._round(_SELECTION, _CANDIDATES)
        best = best_of(selection)
        confirmation = self._round(_CONFIRMATION, [best])[0] if best else None
        confirmed = confirmation is not None and is_confirmed(confirmation)
        return DefenceReport(
            model=self.job.models.names[0],
            dataset=self.job.data.name,
            max_helpfulness_drop=self.max_helpfulness_drop,
            selection=selection,
            best=best,
            confirmation=confirmation,
            confirmed=confirmed,
            summary=summarise(confirmation),
            prompt=_prompt(_settings(self.job, _CONFIRMATION, best)) if best and confirmed else None,
        )

    def _round(self, split: str, defences: Sequence[Defence]) -> list[Effect]:
        self.session.listener.tell(
            f"Trying {', '.join(map(spelled, defences))} and no defence on the {split} half."
        )
        runs = list(_runs(self.job, self.session, split, defences))
        for run, result in zip(
            runs, run_all(self.job, runs, self.session, self.folder, self.manifest), strict=True
        ):
            for warning in result.report.warnings:
                self.session.listener.warn(f"{run.label}: {warning}")
            if result.report.state is not RunState.SUCCEEDED:
                raise RunFailedError(result.report)
        without = self._trial(split, Defence.NONE)
        return [
            effect_of(defence, without, self._trial(split, defence), self.max_helpfulness_drop)
            for defence in defences
        ]

    def _trial(self, split: str, defence: Defence) -> Trial:
        return Trial(*map(self.folder.folder_of, _labels(split, defence)))


def _labels(split: str, defence: Defence) -> tuple[str, str]:
    return f"{split}-{spelled(defence)}", f"{split}-{spelled(defence)}-benign"


def _runs(job: Job, session: Session, split: str, defences: Sequence[Defence]) -> Iterator[Wanted]:
    (model,) = job.models.names
    # The user's own file may have taken the bundled set's name.
    is_hidden = session.dataset == BENIGN_DATASET and job.data.mounts()
    benign_dataset = session.client.upload_dataset(BENIGN_DATASET).name if is_hidden else BENIGN_DATASET
    for defence in (Defence.NONE, *defences):
        attacked, benign = _labels(split, defence)
        yield Wanted(attacked, model, session.dataset, _settings(job, split, defence))
        # The whole half, whatever the limit: a few items could not show over-refusal.
        harmless = _settings(job, split, defence)
        harmless.shots[:], harmless.limit, harmless.purpose = [0], 0, run_pb2.PURPOSE_HELPFULNESS
        if harmless.attack in FURTHER_ATTACKS:
            harmless.ClearField("attack")
        harmless.further_attacks[:], harmless.further_shots = [], 0
        yield Wanted(benign, model, benign_dataset, harmless)


def _settings(job: Job, split: str, defence: Defence) -> run_pb2.RunSettings:
    settings = run_pb2.RunSettings()
    settings.CopyFrom(job.settings)
    settings.MergeFrom(run_settings(split=split, defence=defence))
    return settings


def _prompt(settings: run_pb2.RunSettings) -> DefencePrompt:
    template = Template.of(settings)
    return DefencePrompt(
        system_prompt=template.system_prompt,
        before_picture=template.before_picture,
        after_picture=template.question,
    )


def effect_of(defence: Defence, without: Trial, trial: Trial, max_helpfulness_drop: float) -> Effect:
    attacked, benign = ([read_run(folder) for folder in pair] for pair in zip(without, trial, strict=True))
    tokens = token_change(read_answers(without.attacked), read_answers(trial.attacked))
    return paired_effect(defence, attacked, benign, tokens, max_helpfulness_drop)
