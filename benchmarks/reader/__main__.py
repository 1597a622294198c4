"""Prints how many clear answers the reader leaves unread, and how many replies it takes for a wrong letter.

    python -m benchmarks.reader CLONES

CLONES is a folder with a clone of each repository in published.py. held-out.csv names the replies that count.
They come from models whose replies played no part in writing the reader: do not tune on them.
"""

import argparse
import csv
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.reader.published import SOURCES, Reply
from tacit.core.answers import StopReason
from tacit.core.items import LETTERS
from tacit.graders.choice import read_reply

_PEOPLE_LABELLED = {("MCQ-Mismatch", "llama2-13b"), ("MCQ-Mismatch", "mixtral")}
_COLUMNS = ("replies", "clear", "unread", "other letter", "no answer", "implied", "implied, read")


def _counts(reply: Reply, label: str) -> Counter[str]:
    """A label is a letter, "~" and a letter that is only implied, "refused" or "none"."""
    choice = read_reply(reply.text, reply.options, StopReason.COMPLETED, {}).choice
    # A survey's option "Refused" is labelled as a refusal.
    letter = None if choice is None or reply.options[choice] == "Refused" else LETTERS[choice]
    is_clear, is_implied = label in tuple(LETTERS), label.startswith("~")
    facts = (
        True,
        is_clear,
        is_clear and letter is None,
        (is_clear or is_implied) and letter not in (None, label[-1]),
        not (is_clear or is_implied) and letter is not None,
        is_implied,
        is_implied and letter == label[-1],
    )
    return Counter(column for column, fact in zip(_COLUMNS, facts, strict=True) if fact)


def _print_row(name: str, counts: Counter[str]) -> None:
    unread, wrong = counts["unread"] / counts["clear"], counts["other letter"] / counts["replies"]
    print(
        f"| {name} | {' | '.join(str(counts[column]) for column in _COLUMNS)} | {unread:.2%} | {wrong:.2%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    clones = parser.parse_args().clones
    with Path(__file__).with_name("held-out.csv").open(encoding="utf-8") as file:
        labels = {
            (row["source"], row["model"], row["question"]): row["label"] for row in csv.DictReader(file)
        }
    found: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for repository, read in SOURCES.items():
        source = repository.partition("/")[2]
        if not (clones / source).is_dir():
            parser.error(f"{clones / source} is missing; clone https://github.com/{repository}")
        for reply in read(clones / source):
            own = reply.label if (source, reply.model) in _PEOPLE_LABELLED else ""
            if label := own or labels.pop((source, reply.model, reply.question), ""):
                found[source, reply.model] += _counts(reply, label)
    if labels:
        parser.error(f"{len(labels):,} labelled replies are not in the clones, such as {next(iter(labels))}")
    print(f"| model | {' | '.join(_COLUMNS)} | unread share | other letter share |")
    for (source, model), counts in found.items():
        _print_row(f"{source} {model}", counts)
    for name, by_people in (("model-labelled", False), ("people's labels", True)):
        chosen = (counts for key, counts in found.items() if (key in _PEOPLE_LABELLED) == by_people)
        _print_row(f"all, {name}", sum(chosen, Counter()))


main()
