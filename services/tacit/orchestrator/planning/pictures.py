"""Which pictures a run will show, so that its client can fetch only those."""

from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.v1 import orchestrator_pb2, run_pb2


def list_images(store: DatasetStore, run: run_pb2.Run) -> orchestrator_pb2.RunEstimate:
    plan = plan_run(run, store)
    # A run with a precision may stop early, and a mount fetches what a later stage needs.
    chunks = plan.chunks[: plan.stage_end] if plan.dataset.mount else plan.chunks
    items = (item for chunk in chunks for item in store.items(plan.dataset.id, chunk.positions))
    images = {item.image for item in items if item.picture_sha256}
    return orchestrator_pb2.RunEstimate(
        images=sorted(images | {shot.image for shot in plan.shots if shot.image})
    )
