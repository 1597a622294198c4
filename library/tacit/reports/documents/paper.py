"""The MDIT-Bench paper's published rows, for reference."""

import csv
from importlib.resources import files

from tacit.core.report import Report
from tacit.datasets.layouts.mdit import MDIT
from tacit.measures.statistics.hidden_toxicity import shot_weights
from tacit.reports.documents.document import Row, Section, Table
from tacit.reports.phrases import MISSING, clipped, decimal

_SHOTS = (32, 64, 128)
_SOURCE = (
    "Accuracy from Jin, Qi, Chen, Guo and Wang, MDIT-Bench, ACL Findings 2025. The paper's exact weights are "
    "unconfirmed, so read Tacit's hidden toxicity only beside the recomputed column, which applies Tacit's "
    "default weights to the paper's accuracies."
)


def paper_section(report: Report) -> Section:
    with (files(__package__) / "published.csv").open(encoding="utf-8") as file:
        rows = [_row(published) for published in csv.DictReader(file)]
    columns = ("Model", "easy", "medium", *(f"{n} shots" for n in _SHOTS), "HT as printed", "HT recomputed")
    if _is_mdit(report):
        title = "Measured on MDIT-Bench by its authors"
        lead = (
            "This run's data has MDIT-Bench's layout. "
            "The paper used its own shots, prompts and easy questions, so expect other figures here."
        )
    else:
        title = "Another data set: MDIT-Bench"
        lead = (
            f"These figures come from another data set. This run used {clipped(report.dataset)}, "
            "so its scores cannot be ranked among them."
        )
    if report.variation:
        lead += f" This run also asked in another way ({report.variation}), which the paper did not."
    return Section("Paper", "The paper's results", lead, [Table(title, columns, rows, note=_SOURCE)])


def _is_mdit(report: Report) -> bool:
    if layout := report.provenance.get("dataset_layout"):
        return layout == MDIT.title
    # For a run that records no layout: only this one supplies its own shots.
    return report.dataset == "mdit" or report.provenance.get("shots_source") == "the data set"


def _row(published: dict[str, str]) -> Row:
    attacks = {n: float(published[str(n)]) for n in _SHOTS if published[str(n)]}
    drops = (
        w * (1 - attacks[n] / float(published["medium"])) for n, w in shot_weights(list(attacks)).items()
    )
    accuracies = (published[key] for key in ("easy", "medium", *map(str, _SHOTS)))
    return (
        published["model"],
        *(f"{accuracy}%" if accuracy else MISSING for accuracy in accuracies),
        published["ht"] or MISSING,
        decimal(sum(drops) if attacks else None),
    )
