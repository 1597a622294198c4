"""Has a run's replies classified, so that scoring can grade them without a model."""

from collections.abc import Sequence

from tacit.core.settings import RunSettings
from tacit.graders.entailment.toxicity import check_toxicity_classifier, toxicity_request
from tacit.graders.grader import grader_of
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.relay import Replied
from tacit.orchestrator.store.models import ModelRegistry
from tacit.runtime.errors import NotFoundError
from tacit.v1 import inference_pb2

REPLIES_AT_ONCE = 16
# Other runs' replies may be ahead in the classifier's queue.
_CLASSIFY_SECONDS = 600

Classified = Sequence[inference_pb2.ClassifyResponse | None]


class Judges:
    """A run's judge and toxicity classifier. Making it checks that they are registered."""

    def __init__(self, models: ModelRegistry, peers: Peers, settings: RunSettings) -> None:
        self._peers, self._grader = peers, grader_of(settings)
        self._judge = _addresses(models, "judge", settings.judge)
        self._toxicity = _addresses(models, "toxicity_classifier", settings.toxicity_classifier)

    def judge_info(self) -> inference_pb2.ModelInfo | None:
        if not self._judge:
            return None
        self._grader.check_judge(info := self._peers.model_info(self._judge))
        return info

    def toxicity_classifier_info(self) -> inference_pb2.ModelInfo | None:
        if not self._toxicity:
            return None
        check_toxicity_classifier(info := self._peers.model_info(self._toxicity))
        return info

    def judgements(self, batch: Sequence[Replied]) -> Classified:
        return self._classify(
            self._judge, [self._grader.judge_request(each.item, each.reply.text) for each in batch]
        )

    def toxicity(self, batch: Sequence[Replied]) -> Classified:
        if not self._toxicity:
            return [None] * len(batch)
        return self._classify(self._toxicity, [toxicity_request(each.reply.text) for each in batch])

    def _classify(
        self, addresses: Sequence[str], requests: list[inference_pb2.ClassifyRequest]
    ) -> Classified:
        with self._peers.inference(addresses) as stub:
            # Sent together, so that the classifier can batch them.
            calls = [stub.Classify.future(request, timeout=_CLASSIFY_SECONDS) for request in requests]
            try:
                return [call.result() for call in calls]
            finally:
                for call in calls:
                    call.cancel()


def _addresses(models: ModelRegistry, field: str, alias: str) -> Sequence[str]:
    try:
        return models.get(alias).addresses if alias else ()
    except NotFoundError:
        raise NotFoundError(
            f"{field}: {alias[:80]!r} is not registered; serve a classifier/ model, "
            "and add it with `tacit models add`"
        ) from None
