"""Each try at a post is a DBOS workflow. One that fails enqueues the next, with a delay."""

import contextvars
import logging
from collections.abc import Mapping

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID
from prometheus_client import Counter

from tacit.orchestrator.cluster.executions import Executions
from tacit.orchestrator.cluster.lifecycle import Lifecycle
from tacit.orchestrator.notices.events import Notice
from tacit.orchestrator.notices.posts import post
from tacit.orchestrator.webhook_settings import Webhook

logger = logging.getLogger(__name__)
_QUEUE, _WORKFLOW = "notices", "notice"
_HOUR = 3_600
_DELAYS = (0, 5, 60, 300, _HOUR // 2, 2 * _HOUR, 5 * _HOUR, 10 * _HOUR, 14 * _HOUR, 20 * _HOUR, 24 * _HOUR)


class Deliveries:
    """A workflow holds only its webhook's name, since DBOS stores its arguments."""

    def __init__(self, webhooks: Mapping[str, Webhook], executions: Executions, lifecycle: Lifecycle) -> None:
        self._webhooks = webhooks
        self.posts = Counter(
            "tacit_webhook_posts", "Posts of notices, by result.", ["webhook", "result"], registry=None
        )
        for name in webhooks:
            for result in ("delivered", "failed"):
                self.posts.labels(name, result)

        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
        def notice_workflow(name: str, notice: Notice, tries: int) -> None:
            with executions.running(), lifecycle.working():
                if problem := DBOS.run_step({"name": "post"}, self._post, name, notice):
                    # In an empty context it is no child, so retention does not delete it with this workflow.
                    contextvars.Context().run(self._retry, name, notice, tries + 1, problem)

        self._workflow = notice_workflow

    def register_queue(self) -> None:
        """A webhook that hangs holds up no other."""
        if self._webhooks:
            DBOS.register_queue(_QUEUE, partition_concurrency=1, on_conflict="always_update")

    def send(self, name: str, notice: Notice, tries: int = 0) -> None:
        """Safe to repeat, also from another replica."""
        self._enqueue(f"{notice['id']}-{tries}-{name}", _DELAYS[tries], name, notice, tries)

    def restart_cancelled(self) -> None:
        """An upgrade cancels the workflows of the version before it."""
        for old in DBOS.list_workflows(name=_WORKFLOW, status="CANCELLED", load_output=False):
            assert old.input is not None
            self._enqueue(f"again-{old.workflow_id}", 0, *old.input["args"])
            DBOS.delete_workflow(old.workflow_id)

    def _enqueue(self, workflow_id: str, delay: int, name: str, notice: Notice, tries: int) -> None:
        options = SetEnqueueOptions(queue_partition_key=name, delay_seconds=delay or None)
        with SetWorkflowID(workflow_id), options:
            DBOS.enqueue_workflow(_QUEUE, self._workflow, name, notice, tries)

    def _post(self, name: str, notice: Notice) -> str:
        # While new settings roll out, another replica may know the name.
        problem = post(self._webhooks[name], notice) if name in self._webhooks else "not in the settings"
        self.posts.labels(name, "failed" if problem else "delivered").inc()
        return problem

    def _retry(self, name: str, notice: Notice, tries: int, problem: str) -> None:
        failed = f"the webhook {name!r} did not take {notice['id']} ({problem})"
        if tries == len(_DELAYS) or problem == "HTTP 410":
            logger.error("%s, and it is dropped; check the webhook's settings", failed)
        else:
            logger.warning("%s; the next try is in %d s", failed, _DELAYS[tries])
            self.send(name, notice, tries)
