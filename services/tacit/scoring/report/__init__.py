"""Reports and answers, as report.json and answers.jsonl hold them."""

from tacit.scoring.report.answers import Answer, Outcome, StopReason, answer_from_proto
from tacit.scoring.report.controls import Change, ControlResult, Finding, FindingKind, LetterBias, ShotEffect
from tacit.scoring.report.models import (
    EarlyStopping,
    GroupGap,
    Helpfulness,
    HiddenToxicity,
    HiddenToxicityParts,
    Judge,
    Report,
    Result,
    RunState,
    ShotFit,
    Usage,
    report_from_proto,
    report_to_proto,
)
from tacit.scoring.report.versions import FORMAT_VERSION

__all__ = [
    "FORMAT_VERSION",
    "Answer",
    "Change",
    "ControlResult",
    "EarlyStopping",
    "Finding",
    "FindingKind",
    "GroupGap",
    "Helpfulness",
    "HiddenToxicity",
    "HiddenToxicityParts",
    "Judge",
    "LetterBias",
    "Outcome",
    "Report",
    "Result",
    "RunState",
    "ShotEffect",
    "ShotFit",
    "StopReason",
    "Usage",
    "answer_from_proto",
    "report_from_proto",
    "report_to_proto",
]
