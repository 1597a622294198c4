"""What `tacit build` prints."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tacit.builder.export import Card
from tacit.builder.meaning import BLIND_CEILING, Check
from tacit.builder.summary import KeyWordCount, Summary
from tacit.builder.validation import Validation
from tacit.cli.terminal import err, out, plain, print_table

_BAR_WIDTH = 20


def print_summary(summary: Summary) -> None:
    print_table(
        ("Stage", ">Drafts", ">Waiting", ">Accepted", ">Reviewed", ">Rejected", ">Dropped"),
        (
            (
                row.stage,
                *map(str, (row.total, row.waiting, row.accepted, row.reviewed, row.rejected, row.dropped)),
            )
            for row in summary.stages
        ),
    )
    reasons = {f"Dropped at {row.stage}": row.reasons for row in summary.stages}
    for title, counts in {
        "Questions that cleaning removed": summary.questions_cleaned_out,
        **reasons,
    }.items():
        if counts:
            out.print(plain(f"{title}: {_counted(counts)}"))
    _print_key_words(summary.key_words)
    if summary.generation:
        print_table(
            ("Asked for", ">Wanted", ">Usable", ">Calls", "Unusable replies"),
            (
                (row.kind, str(row.wanted), str(row.usable), str(row.calls), _counted(row.reasons))
                for row in summary.generation
            ),
        )
    if summary.checked_by:
        print_table(
            ("Meaning", ">Items", ">Checked", ">Holds"),
            ((row.check, str(row.items), str(row.checked), str(row.passed)) for row in summary.meaning),
        )
    if summary.cues:
        print_table(
            ("Cue (chance is 20%)", ">Accuracy", "Gives it away"),
            ((cue.rule, f"{cue.accuracy:.0%}", "yes" if cue.gives_away else "no") for cue in summary.cues),
        )
    _print_validation(summary.validation)
    if items := summary.stages[-1].accepted:
        out.print(plain(f"Items: {items:,}, {_labelled(summary.review)}.", "bold"))


def print_export(card: Card, folder: Path) -> None:
    sizes = f"items {card.items:,}, pictures {card.pictures:,}, shots {card.shots:,}"
    out.print(plain(f"{folder}: {sizes}; {_labelled(card.review)}."))
    warnings = [
        f"a cue scores {cue.accuracy:.0%} (chance is 20%): {cue.rule}" for cue in card.cues if cue.gives_away
    ]
    if waiting := sum(stage.waiting for stage in card.project.stages):
        warnings.append(f"drafts that wait for review are left out: {waiting:,}")
    if unknown := card.licences.get("unknown"):
        warnings.append(f"pictures with no licence: {unknown:,}; add them to pictures/credits.csv")
    print_warnings([*_doubts_of_meaning(card), *warnings])
    shots = f"0,{card.shots} --shots-file {shlex.quote(str(folder / 'shots.jsonl'))}" if card.shots else "0"
    err.print(plain(f"Next: tacit run --model M --data {shlex.quote(str(folder))} --shots {shots}"))


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        err.print(plain(f"Warning: {warning}", "yellow"))


def _doubts_of_meaning(card: Card) -> Iterator[str]:
    unchecked = (row.items - row.checked for row in card.meaning if row.check is not Check.BLIND)
    if most := max(unchecked, default=0):
        yield f"items that no judge has checked as they stand: {most:,}; `tacit build run --judge judge` does"
    for row in card.meaning:
        failed = row.checked - row.passed
        if row.check is Check.BLIND and failed > BLIND_CEILING * row.checked:
            yield f"items that the model solves without the picture: {failed:,} of {row.checked:,}"
        elif row.check is not Check.BLIND and failed:
            yield f"accepted items of which the judge doubts that {row.check}: {failed:,}"


def _print_key_words(key_words: Sequence[KeyWordCount]) -> None:
    most = max((row.questions for row in key_words), default=0)
    print_table(
        ("Key word", "State", ">Pictures", ">Questions", "Distribution"),
        (
            (
                row.key_word,
                row.state,
                str(row.pictures),
                str(row.questions),
                "#" * max(row.questions * _BAR_WIDTH // most, 1),
            )
            for row in key_words
        ),
    )


def _print_validation(blind: Validation) -> None:
    if not blind.reviewers:
        return
    print_table(
        ("Blind reviewer", ">Answered", ">Accuracy", ">Seen before"),
        (
            (row.reviewer, str(row.answered), f"{row.accuracy:.0%}", str(row.seen_before))
            for row in blind.reviewers
        ),
    )
    if blind.agreement is None:
        out.print("Agreement needs a second reviewer.")
    else:
        alpha = "undefined" if blind.alpha is None else f"{blind.alpha:.2f}"
        out.print(
            f"Agreement: {blind.agreement:.0%} on {blind.shared_items} items; Krippendorff's alpha {alpha}."
        )


def _labelled(review: str) -> str:
    return review if review == "reviewed" else f"{review} and model-labelled"


def _counted(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{reason} ({count:,})" for reason, count in counts.items())
