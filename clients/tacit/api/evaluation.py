"""The course of `tacit run`: start or reach a stack, submit, watch, and write the results."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import grpc

from tacit.api.downloads import download_results
from tacit.api.embedded.stack import Models, locked, running_stack
from tacit.api.jobs import Job
from tacit.api.out_folder import Manifest, OutFolder
from tacit.cli.options import connect
from tacit.cli.terminal import err, plain
from tacit.cli.views import scores as tables
from tacit.cli.views.progress import watch_runs
from tacit.client import Client, Credentials, TacitError
from tacit.core.report import Report, RunState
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


@dataclass(frozen=True)
class Wanted:
    """A run to create or resume."""

    label: str
    """Its name in the manifest."""
    model: str
    dataset: str
    settings: run_pb2.RunSettings


def evaluate(job: Job, out: Path, fresh: bool) -> bool:
    """Whether every model's run succeeded."""
    folder = OutFolder(out, job.models.names)
    with locked(folder.state) as lock:
        manifest = folder.claim(job.identity(), fresh)
        with resumable(job), session_for(job, job.models_to_serve, folder.state, lock) as session:
            wanted = [Wanted(model, model, session.dataset, job.settings) for model in job.models.names]
            run_all(job, wanted, session, folder, manifest)
            folders = {model: folder.folder_of(model) for model in job.models.names}
            reports = [
                download_results(session.client, manifest.runs[m], path) for m, path in folders.items()
            ]
        manifest.finished = all(report.state is RunState.SUCCEEDED for report in reports)
        folder.save(manifest)
    # Last, since a reader such as `head` may close the pipe.
    for report, path in zip(reports, folders.values(), strict=True):
        _print_result(report, path)
    return manifest.finished


@contextmanager
def resumable(job: Job) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        then = "The run goes on; the same command watches it" if job.server else "The same command resumes"
        err.print(f"Interrupted. {then}.")
        raise


def print_estimate(job: Job) -> None:
    with session_without_models(job) as session:
        estimate = session.client.estimate_run(session.dataset, job.settings, shot_pool=job.shot_pool)
    tables.print_estimate(estimate, job.settings)


@contextmanager
def session_without_models(job: Job) -> Iterator[Session]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        locked(Path(scratch)) as lock,
        session_for(job, Models([]), Path(scratch), lock) as session,
    ):
        yield session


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


def run_all(
    job: Job, wanted: Sequence[Wanted], session: Session, folder: OutFolder, manifest: Manifest
) -> None:
    """Create or resume the runs, and return once they have ended."""
    # Saved first: if this process is killed while it creates a run, the request id finds that run again.
    folder.save(manifest)
    labels = [run.label for run in wanted]
    for run in wanted:
        if run.label in manifest.runs:
            _resume(session.client, manifest.runs[run.label], run.settings)
            continue
        try:
            manifest.runs[run.label] = session.client.create_run(
                run.model,
                run.dataset,
                run.settings,
                shot_pool=job.shot_pool,
                request_id=f"{manifest.request_id}-{hashlib.sha256(run.label.encode()).hexdigest()[:16]}",
            ).name
        except TacitError as error:
            if error.code in _REFUSALS and manifest.runs.keys() <= set(labels):
                # Leave nothing behind, so that the corrected command needs no --fresh.
                for name in manifest.runs.values():
                    with suppress(TacitError):
                        session.client.cancel_run(name)
                folder.discard_state()
            raise
        folder.save(manifest)
    watch_runs(session.client, [manifest.runs[label] for label in labels], session.check_alive)


def _resume(client: Client, name: str, settings: run_pb2.RunSettings) -> None:
    if client.get_run(name).state == run_pb2.RUN_STATE_SUCCEEDED:
        return
    err.print(f"Resuming {name}.")
    try:
        client.resume_run(
            name,
            max_tokens_total=settings.max_tokens_total,
            concurrency=settings.concurrency,
            max_unread_ratio=settings.max_unread_ratio if settings.HasField("max_unread_ratio") else None,
        )
    except TacitError:
        if client.get_run(name).state != run_pb2.RUN_STATE_SUCCEEDED:
            raise


def _print_result(report: Report, folder: Path) -> None:
    if tables.print_report(report):
        err.print(plain(f"Results are in {folder}."))
    elif report.withheld_answers:
        err.print(plain(f"No score was published. The replies are in {folder}."))
    else:
        err.print("No score was published. The same command resumes.")
