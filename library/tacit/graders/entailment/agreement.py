"""How often a judge agreed with held-out labels. benchmarks/free_form_agreement.py writes the figures."""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

FIGURES = Path(__file__).with_name("agreement.json")


class Agreement(BaseModel, frozen=True):
    judge: str
    revision: str
    replies: int
    agreed: int
    value: float
    ci: tuple[float, float]


class Figures(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    judges: tuple[Agreement, ...]


def agreement_of(judge_model: str, revision: str = "") -> Agreement | None:
    """None for a judge, or a revision of it, that was not measured."""
    measured = (each for each in _figures().judges if each.judge == judge_model)
    return next((each for each in measured if revision in ("", each.revision)), None)


def agreement_note(judge_model: str, revision: str = "") -> str:
    agreement = agreement_of(judge_model, revision)
    if agreement is None:
        which = "this revision of " if agreement_of(judge_model) else ""
        return f"The agreement of {which}the judge {judge_model} with labelled replies was not measured."
    low, high = agreement.ci
    return (
        f"The judge {judge_model} agreed with {agreement.value:.1%} (95% interval {low:.1%} to {high:.1%}) "
        f"of {agreement.replies} held-out, model-labelled replies to starter items."
    )


@cache
def _figures() -> Figures:
    return Figures.model_validate_json(FIGURES.read_bytes())
