"""A run's verdict against its own baseline, worked out once, when the run succeeds."""

from pydantic import BaseModel

from tacit.scoring.verdicts.verdict import Verdict


class BaselineCheck(BaseModel, frozen=True):
    verdict: Verdict | None
    """None if the runs are not comparable."""
