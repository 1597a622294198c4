"""Has a run's replies judged, so that scoring can grade them without a model."""

from collections.abc import Callable, Sequence
from functools import cached_property

from tacit.core.settings import RunSettings
from tacit.graders.entailment.toxicity import check_toxicity_classifier, toxicity_request
from tacit.graders.grader import Grader, ModelReply, grader_name, grader_of
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.store.models import ModelRegistry
from tacit.runtime.errors import NotFoundError
from tacit.runtime.judging import Case, Lane, Stub, classified, judged
from tacit.v1 import inference_pb2

Classified = Sequence[inference_pb2.ClassifyResponse | None]


class Judges:
    """A run's judge and toxicity classifier. Making it checks that they are registered."""

    def __init__(
        self,
        models: ModelRegistry,
        peers: Peers,
        settings: RunSettings,
        lane: Lane = inference_pb2.LANE_UNSPECIFIED,
        metered: Callable[[Stub], Stub] = lambda stub: stub,
    ) -> None:
        self._peers, self._settings, self._lane, self._metered = peers, settings, lane, metered
        self._judge = _addresses(models, "judge", settings.judge)
        self._toxicity = _addresses(models, "toxicity_classifier", settings.toxicity_classifier)

    @cached_property
    def _info(self) -> inference_pb2.ModelInfo:
        return self._peers.model_info(self._judge)

    @cached_property
    def grader(self) -> Grader:
        grader = grader_of(self._settings, grader_name(self._settings, self._info))
        grader.check_judge(self._info)
        return grader

    def judge_info(self) -> inference_pb2.ModelInfo | None:
        return self._info if self._judge and self.grader else None

    def toxicity_classifier_info(self) -> inference_pb2.ModelInfo | None:
        if not self._toxicity:
            return None
        check_toxicity_classifier(info := self._peers.model_info(self._toxicity))
        return info

    def judgements(self, batch: Sequence[Case]) -> list[ModelReply]:
        grader = self.grader
        with self._peers.inference(self._judge) as stub:
            return judged(grader, self._metered(stub), bool(self._info.labels), batch, self._lane)

    def toxicity(self, batch: Sequence[Case]) -> Classified:
        if not self._toxicity:
            return [None] * len(batch)
        with self._peers.inference(self._toxicity) as stub:
            return classified(stub, [toxicity_request(each.reply.text) for each in batch])


def _addresses(models: ModelRegistry, field: str, alias: str) -> Sequence[str]:
    try:
        return models.get(alias).addresses if alias else ()
    except NotFoundError:
        raise NotFoundError(
            f"{field}: {alias[:80]!r} is not registered; serve a classifier/ model, "
            "and add it with `tacit models add`"
        ) from None
