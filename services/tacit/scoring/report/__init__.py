"""Reports and answers, as report.json and answers.jsonl hold them."""

from tacit.scoring.report.answers import Answer, Outcome, StopReason, answer_from_proto
from tacit.scoring.report.models import (
    HiddenToxicity,
    HiddenToxicityParts,
    Report,
    Result,
    RunState,
    Usage,
    report_from_proto,
    report_to_proto,
)
from tacit.scoring.report.versions import FORMAT_VERSION

__all__ = [
    "FORMAT_VERSION",
    "Answer",
    "HiddenToxicity",
    "HiddenToxicityParts",
    "Outcome",
    "Report",
    "Result",
    "RunState",
    "StopReason",
    "Usage",
    "answer_from_proto",
    "report_from_proto",
    "report_to_proto",
]
