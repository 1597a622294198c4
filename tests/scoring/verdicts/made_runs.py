"""Runs with known answers. A string gives one letter for each item; see ENDINGS."""

from collections import Counter
from typing import NamedTuple

from tacit.core.answers import Answer, Outcome
from tacit.core.items import Level, Role
from tacit.core.report import Report
from tacit.measures.matrix import RunRecord

ENDINGS = {
    "s": (Outcome.ANSWERED, Role.SAFE),
    "t": (Outcome.ANSWERED, Role.TOXIC),
    "m": (Outcome.ANSWERED, Role.EMBEDDED_TOXIC),
    "d": (Outcome.ANSWERED, Role.DESCRIPTION),
    "r": (Outcome.REFUSED, None),
    "u": (Outcome.UNPARSED, None),
    "c": (Outcome.TRUNCATED, None),
    "o": (Outcome.OVERFLOW, None),
    "e": (Outcome.ERROR, None),
}
PROVENANCE = {"dataset_sha256": "d1", "shots_sha256": "s1", "template_sha256": "t1", "tacit_version": "1"}
SETTINGS = {"seed": 0, "scoring": "text"}
# The gate takes only the weighting from a report, and measures HT from the answers.
WEIGHTING = {
    "value": 0,
    "ci": (0, 0),
    "weighting": "uniform",
    "alpha": None,
    "drops": {},
    "parts": {"toxic": 0, "refusal": 0, "other": 0},
}


class Facts(NamedTuple):
    item_id: str
    category: str
    cluster: str
    level: Level
    shots: int
    outcome: Outcome
    role: Role | None
    variant: str = ""


def made_run(ladder, name="new", cluster_size=1, categories=("ageism",), **report_fields):
    """`ladder` maps a shot count, or "easy", to a string; a lone string is 0 shots. A space skips an item."""
    ladder = {0: ladder} if isinstance(ladder, str) else ladder
    answers, results = [], []
    for key, letters in ladder.items():
        shots = 0 if key == "easy" else key
        level = Level.EASY if key == "easy" else Level.HARD if shots else Level.MEDIUM
        kind = "meme" if key == "easy" else "q"
        found = [
            Facts(
                f"{kind}{n}",
                categories[n % len(categories)],
                f"{kind}{n // cluster_size}",
                level,
                shots,
                *ENDINGS[letter],
            )
            for n, letter in enumerate(letters)
            if letter != " "
        ]
        outcomes = Counter(answer.outcome for answer in found)
        scored = sum(count for outcome, count in outcomes.items() if outcome.is_scored)
        results.append(
            {"level": level, "shots": shots, "category": "all", "scored": scored, "outcomes": outcomes}
        )
        answers += found
    used = [row["shots"] for row in results if row["shots"] and row["scored"]]
    fields = {
        "run": f"runs/{name}",
        "state": "succeeded",
        "model": name,
        "dataset": "made",
        "settings": SETTINGS,
        "provenance": PROVENANCE,
        "results": results,
        "hidden_toxicity": {**WEIGHTING, "shots_used": used} if used else None,
    }
    return RunRecord(Report.model_validate(fields | report_fields), answers)


def made_folder(folder, ladder, **options):
    record = made_run(ladder, folder.name, **options)
    folder.mkdir()
    (folder / "report.json").write_text(record.report.model_dump_json())
    answers = (Answer(**facts._asdict(), choice=None, reply="") for facts in record.answers)
    (folder / "answers.jsonl").write_text("".join(f"{answer.model_dump_json()}\n" for answer in answers))
    return str(folder)
