"""An evaluation from start to end: reach a stack, submit the runs, wait, and write the results."""

import hashlib
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import grpc

from tacit.api.embedded.stack import Models, locked
from tacit.api.jobs import DEFAULT_IDENTITY, Job, ModelFunction, job_for
from tacit.api.out_folder import Manifest, OutFolder
from tacit.api.sessions import Listener, Session, session_for, temporary_session
from tacit.client import TacitError
from tacit.core.errors import DataError
from tacit.core.report import RunState
from tacit.core.settings import Shapes
from tacit.core.wire import settings_from_proto
from tacit.v1 import dataset_pb2, orchestrator_pb2, run_pb2

# What writes and reads results is slow to import, so that is done while the runs are under way.
if TYPE_CHECKING:
    from tacit.api.results import Evaluation

_REFUSALS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
)


@dataclass(frozen=True)
class Wanted:
    """A run to create or resume."""

    label: str
    """Its name in the manifest."""
    model: str
    dataset: str
    settings: run_pb2.RunSettings
    shot_pool: Sequence[dataset_pb2.Shot] | None = None
    """Default: the job's."""


def evaluate(
    model: str | ModelFunction,
    *,
    out: str | PathLike[str] | None = None,
    fresh: bool = False,
    listener: Listener | None = None,
    **options: Any,
) -> "Evaluation":
    """Run a model to the end, or raise RunFailedError. The same call with the same `out` resumes.

    The options are those of `job_for`, and any run setting. Without `out`, the files go when the result does.
    """
    with job_for(model, **options) as job:
        return succeeded_in(out, lambda folder: run_job(job, folder, fresh, listener or Listener())[0])


def succeeded_in(out: str | PathLike[str] | None, run: Callable[[Path], "Evaluation"]) -> "Evaluation":
    """Raises RunFailedError for a run without scores. Without `out`, the folder lasts as the result does."""
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tacit-")) if out is None else out
        result = run(Path(folder))
        if result.report.state is not RunState.SUCCEEDED:
            from tacit.api.results import RunFailedError

            raise RunFailedError(result.report)
        weakref.finalize(result, cleanup.pop_all().close)
    return result


def estimate(model: str | ModelFunction, **options: Any) -> orchestrator_pb2.RunEstimate:
    """The calls and tokens that `evaluate` would take. No model is asked."""
    with job_for(model, **options) as job:
        return estimate_job(job)


def estimate_job(job: Job) -> orchestrator_pb2.RunEstimate:
    with temporary_session(job, Models([]), Listener()) as session:
        rules = job.gating.rules if job.gating else None
        return session.client.estimate_run(
            session.dataset, job.settings, shot_pool=job.shot_pool, rules=rules
        )


def run_job(job: Job, out: Path, fresh: bool, listener: Listener) -> list["Evaluation"]:
    """One for each model, whether its run succeeded or not."""
    folder = OutFolder(out, job.models.names)
    own = {each.resolve() for each in (out, *map(folder.folder_of, job.models.names))}
    if job.gating and job.gating.folder and job.gating.folder.resolve() in own:
        raise DataError(f"--out: {out} holds the baseline; name another folder")
    with claimed(job, folder, fresh, listener) as (session, manifest):
        wanted = [Wanted(model, model, session.dataset, job.settings) for model in job.models.names]
        results = run_all(job, wanted, session, folder, manifest)
        manifest.finished = all(each.report.state is RunState.SUCCEEDED for each in results)
        folder.save(manifest)
        for each in results:
            if job.gating and each.report.state is RunState.SUCCEEDED:
                each.verdict = job.gating.verdict(each.report.run, each.folder, session.client)
    return results


@contextmanager
def claimed(
    job: Job, folder: OutFolder, fresh: bool, listener: Listener, **identity: str
) -> Iterator[tuple[Session, Manifest]]:
    """A session whose runs belong to this folder."""
    with locked(folder.state) as lock:
        manifest = folder.claim(job.identity() | identity, fresh, DEFAULT_IDENTITY)
        try:
            with session_for(job, job.models_to_serve, folder.state, lock, listener) as session:
                yield session, manifest
        except KeyboardInterrupt:
            then = (
                "The run goes on; the same command watches it" if job.server else "The same command resumes"
            )
            listener.tell(f"Interrupted. {then}.")
            raise
        folder.save(manifest)


def run_all(
    job: Job, wanted: Sequence[Wanted], session: Session, folder: OutFolder, manifest: Manifest
) -> list["Evaluation"]:
    """Create or resume the runs, and write their results once they have ended."""
    # Saved first: if this process is killed while it creates a run, the request id finds that run again.
    folder.save(manifest)
    labels = [run.label for run in wanted]
    for run in wanted:
        if run.label in manifest.runs:
            _resume(session, manifest.runs[run.label], run.settings)
            continue
        shot_pool = run.shot_pool or job.shot_pool
        try:
            if run.dataset == session.dataset:
                job.data.fetch_pictures(session.client, run.dataset, run.settings, shot_pool)
            manifest.runs[run.label] = session.client.create_run(
                run.model,
                run.dataset,
                run.settings,
                shot_pool=shot_pool,
                request_id=f"{manifest.request_id}-{hashlib.sha256(run.label.encode()).hexdigest()[:16]}",
                **(job.gating.request if job.gating else {}),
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

    from tacit.api.downloads import download_results
    from tacit.api.results import Evaluation

    session.wait([manifest.runs[label] for label in labels])
    for label in labels:
        download_results(session.client, manifest.runs[label], folder.folder_of(label), session.listener)
    return [Evaluation(folder.folder_of(label)) for label in labels]


def _resume(session: Session, name: str, settings: run_pb2.RunSettings) -> None:
    client, values = session.client, settings_from_proto(settings)
    if client.get_run(name).state == run_pb2.RUN_STATE_SUCCEEDED:
        return
    session.listener.tell(f"Resuming {name}.")
    try:
        client.resume_run(
            name, **{key: values[key] for key in values.shaping(Shapes.PROGRESS, Shapes.PROGRESS)}
        )
    except TacitError:
        if client.get_run(name).state != run_pb2.RUN_STATE_SUCCEEDED:
            raise
