"""Which of a model's slots a run may use."""

from tacit.core.settings import ADHOC_SUITE
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.suites import SuiteStore
from tacit.runtime.judging import Lane
from tacit.v1 import inference_pb2


def lane_for(suites: SuiteStore, models: ModelRegistry, suite: str, alias: str) -> Lane:
    """Ad-hoc work leaves slots free only on a service that a suite uses, under whatever alias."""
    if suite != ADHOC_SUITE:
        return inference_pb2.LANE_SUITE
    used = {name for each in suites.all() for name in (*each.message.models, each.message.settings.judge)}
    reserved = {address for model in models.all() if model.alias in used for address in model.addresses}
    is_shared = reserved.intersection(models.get(alias).addresses)
    return inference_pb2.LANE_AD_HOC if is_shared else inference_pb2.LANE_UNSPECIFIED
