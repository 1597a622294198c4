"""The course of `tacit run`: start or reach a stack, submit, watch, and write the results."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import grpc

from tacit.cli import tables
from tacit.cli.downloads import download_results
from tacit.cli.embedded import Models, locked, running_stack
from tacit.cli.jobs import Job
from tacit.cli.options import connect
from tacit.cli.out_folder import Manifest, OutFolder
from tacit.cli.progress import watch_runs
from tacit.cli.terminal import err, plain
from tacit.client import Client, Credentials, TacitError
from tacit.v1 import run_pb2

_REFUSALS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
)


@dataclass(frozen=True)
class Session:
    client: Client
    dataset: str
    check_alive: Callable[[], None] = lambda: None


def evaluate(job: Job, out: Path, fresh: bool) -> bool:
    """Whether every model's run succeeded."""
    folder = OutFolder(out, job.models.names)
    with locked(folder.state) as lock:
        manifest = folder.claim(job.identity(), fresh)
        try:
            with session_for(job, job.models, folder.state, lock) as session:
                _submit(job, session, folder, manifest)
                watch_runs(session.client, list(manifest.runs.values()), session.check_alive)
                succeeded = [
                    _finish(session.client, manifest.runs[model], folder.folder_of(model))
                    for model in job.models.names
                ]
        except KeyboardInterrupt:
            then = (
                "The run goes on; the same command watches it" if job.server else "The same command resumes"
            )
            err.print(f"Interrupted. {then}.")
            raise
        manifest.finished = all(succeeded)
        folder.save(manifest)
    return manifest.finished


def print_estimate(job: Job) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        locked(Path(scratch)) as lock,
        session_for(job, Models([]), Path(scratch), lock) as session,
    ):
        estimate = session.client.estimate_run(session.dataset, job.settings, shot_pool=job.shot_pool)
    tables.print_estimate(estimate, job.settings)


@contextmanager
def session_for(job: Job, models: Models, state: Path, lock: int) -> Iterator[Session]:
    with ExitStack() as cleanup:
        if job.server:
            client = cleanup.enter_context(connect(job.server))
            yield Session(client, job.data.name_on(client))
            return
        with err.status("Loading the model (the first time, it is downloaded)"):
            stack = cleanup.enter_context(running_stack(state, lock, models, {"datasets": job.data.mounts()}))
        client = cleanup.enter_context(Client(stack.orchestrator.address, Credentials(), reconnect_seconds=1))
        try:
            yield Session(client, job.data.name, stack.check_alive)
        except TacitError:
            stack.check_alive()
            raise


def _submit(job: Job, session: Session, folder: OutFolder, manifest: Manifest) -> None:
    # Saved first: if this process is killed while it creates a run, the request id finds that run again.
    folder.save(manifest)
    settings = job.settings
    for number, model in enumerate(sorted(job.models.names)):
        if model in manifest.runs:
            _resume(session.client, manifest.runs[model], settings)
            continue
        try:
            manifest.runs[model] = session.client.create_run(
                model,
                session.dataset,
                settings,
                shot_pool=job.shot_pool,
                request_id=f"{manifest.request_id}-{number}",
            ).name
        except TacitError as error:
            if error.code in _REFUSALS:
                # Leave nothing behind, so that the corrected command needs no --fresh.
                for name in manifest.runs.values():
                    with suppress(TacitError):
                        session.client.cancel_run(name)
                folder.discard_state()
            raise
        folder.save(manifest)


def _resume(client: Client, name: str, settings: run_pb2.RunSettings) -> None:
    if client.get_run(name).state == run_pb2.RUN_STATE_SUCCEEDED:
        return
    err.print(f"Resuming {name}.")
    try:
        client.resume_run(name, max_tokens_total=settings.max_tokens_total, concurrency=settings.concurrency)
    except TacitError:
        if client.get_run(name).state != run_pb2.RUN_STATE_SUCCEEDED:
            raise


def _finish(client: Client, name: str, folder: Path) -> bool:
    report = download_results(client, name, folder)
    succeeded = tables.print_report(report)
    ending = f"Results are in {folder}." if succeeded else "No score was published. The same command resumes."
    err.print(plain(ending))
    return succeeded
