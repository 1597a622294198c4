"""The course of `tacit defend`: ordinary runs, in two rounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tacit.api.downloads import download_results
from tacit.api.embedded.stack import locked
from tacit.api.evaluation import Session, Wanted, resumable, run_all, session_for, session_without_models
from tacit.api.jobs import Job
from tacit.api.out_folder import DEFENCES_FILE, PROMPT_FILE, Manifest, OutFolder, replacing
from tacit.attacks.prompts import Template
from tacit.cli.terminal import err, plain
from tacit.cli.views import scores as tables
from tacit.cli.views.defences import print_defences, prompt_text
from tacit.client import run_settings
from tacit.core.report import RunState
from tacit.core.settings import BENIGN_DATASET, Defence, spelled
from tacit.v1 import orchestrator_pb2, run_pb2
from tacit.verdicts.defences import (
    DefencePrompt,
    DefenceReport,
    Effect,
    Trial,
    best_of,
    effect_of,
    is_confirmed,
    summarise,
)

_SELECTION, _CONFIRMATION = _SPLITS = ("selection", "confirmation")
_CANDIDATES = [defence for defence in Defence if defence is not Defence.NONE]


class _RunFailedError(Exception):
    pass


def try_defences(job: Job, max_helpfulness_drop: float, out: Path, fresh: bool) -> bool:
    """Whether every run succeeded."""
    labels = [label for split in _SPLITS for defence in Defence for label in _labels(split, defence)]
    folder = OutFolder(out, labels)
    with locked(folder.state) as lock:
        manifest = folder.claim(job.identity() | {"command": "defend"}, fresh)
        for name in (DEFENCES_FILE, PROMPT_FILE):
            (out / name).unlink(missing_ok=True)
        try:
            with resumable(job), session_for(job, job.models, folder.state, lock) as session:
                report = _Trials(job, max_helpfulness_drop, session, folder, manifest).report()
        except _RunFailedError:
            err.print("No defence was judged. The same command resumes.")
            return False
        with replacing(out / DEFENCES_FILE) as file:
            file.write(report.model_dump_json(indent=2) + "\n")
        if report.prompt:
            with replacing(out / PROMPT_FILE) as file:
                file.write(prompt_text(report.prompt))
        manifest.finished = True
        folder.save(manifest)
    print_defences(report)
    err.print(plain(f"Results are in {out}."))
    return True


def print_estimate(job: Job) -> None:
    """The second round is counted with the defence whose prompt is longest."""
    rows: dict[int, orchestrator_pb2.ShotCountEstimate] = {}
    with session_without_models(job) as session:
        for split, defences in ((_SELECTION, _CANDIDATES), (_CONFIRMATION, [Defence.COUNTER_SHOTS])):
            for run in _runs(job, session, split, defences):
                estimate = session.client.estimate_run(run.dataset, run.settings, shot_pool=job.shot_pool)
                for row in estimate.shot_counts:
                    total = rows.setdefault(row.shots, orchestrator_pb2.ShotCountEstimate(shots=row.shots))
                    total.calls += row.calls
                    total.prompt_tokens += row.prompt_tokens
                    total.shared_tokens += row.shared_tokens
    totals = orchestrator_pb2.RunEstimate(shot_counts=[rows[shots] for shots in sorted(rows)])
    tables.print_estimate(totals, job.settings)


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
        err.print(f"Trying {', '.join(map(spelled, defences))} and no defence on the {split} half.")
        runs = list(_runs(self.job, self.session, split, defences))
        run_all(self.job, runs, self.session, self.folder, self.manifest)
        for run in runs:
            name = self.manifest.runs[run.label]
            report = download_results(self.session.client, name, self.folder.folder_of(run.label))
            tables.warn(f"{run.label}: {warning}" for warning in report.warnings)
            if report.state is not RunState.SUCCEEDED:
                tables.print_failure(report)
                raise _RunFailedError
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
