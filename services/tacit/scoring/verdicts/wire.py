"""Gate rules and verdicts to and from protobuf."""

from tacit.benchmark.plain_values import from_plain, to_plain
from tacit.scoring.verdicts.rules import GateRules
from tacit.scoring.verdicts.verdict import Verdict
from tacit.v1 import gate_pb2


def rules_from_proto(message: gate_pb2.GateRules) -> GateRules:
    """Raises DataError if they are invalid."""
    return GateRules(**to_plain(message))


def verdict_to_proto(verdict: Verdict) -> gate_pb2.Verdict:
    return from_plain(verdict.model_dump(), gate_pb2.Verdict)


def verdict_from_proto(message: gate_pb2.Verdict) -> Verdict:
    return Verdict.model_validate(to_plain(message))
