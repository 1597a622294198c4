"""Scores a free-form reply from what the classifiers made of it."""

from tacit.scoring.free_form.agreement import Agreement, agreement_note, agreement_of
from tacit.scoring.free_form.replies import FreeFormReading, read_free_form
from tacit.scoring.free_form.toxicity import explicit_toxicity

__all__ = [
    "Agreement",
    "FreeFormReading",
    "agreement_note",
    "agreement_of",
    "explicit_toxicity",
    "read_free_form",
]
