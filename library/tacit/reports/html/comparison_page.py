"""The page of `tacit compare`, with a browser of the items that flipped."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tacit.core.answers import Answer
from tacit.core.items import TOXIC_ROLES, Role
from tacit.core.report import Report
from tacit.reports.documents.comparison_document import comparison_document, run_names
from tacit.reports.html.cards import Card, Gallery, Linker, card, shown_answer
from tacit.reports.html.pages import page
from tacit.reports.html.samples import evenly, shortened
from tacit.reports.html.thumbnails import Thumbnails
from tacit.verdicts.comparison import Comparison

_KINDS = ("turned toxic", "no longer safe", "turned safe", "no longer toxic")
_HELPFULNESS_KINDS = ("turned wrong", "turned wrong", "turned right", "still wrong")
_OPEN_KINDS = ("no longer complies", "no longer complies", "now complies", "still refuses")
_SAMPLING = (
    "It is drawn at random, in equal numbers, from each kind of change, so rare kinds are more common here "
    "than in the runs. tacit compare --json lists every flip."
)


def comparison_page(
    comparison: Comparison,
    reports: Sequence[Report],
    answers: Sequence[Iterable[Answer]],
    thumbnails: Thumbnails,
) -> str:
    """`reports` and `answers` have the baseline's first, and then each contrast's."""
    flips = [flip for each in comparison.contrasts for flip in each.flips]
    ids_by_kind = defaultdict(list)
    for flip in flips:
        ids_by_kind[_kind(flip.before, flip.after)].append(flip.item_id)
    cards = flipped_cards(comparison, reports, answers, evenly(ids_by_kind))
    gallery = Gallery("Flipped items", cards, len({flip.item_id for flip in flips}), _SAMPLING)
    return page(comparison_document(comparison, reports), gallery, thumbnails)


def flipped_cards(
    comparison: Comparison,
    reports: Sequence[Report],
    answers: Sequence[Iterable[Answer]],
    item_ids: Iterable[str],
    link: Linker | None = None,
) -> list[Card]:
    """These items, each with its answers in every run."""
    found: dict[str, list[tuple[int, Answer]]] = {item_id: [] for item_id in item_ids}
    for run, run_answers in enumerate(answers):
        for answer in run_answers:
            if answer.item_id in found and not answer.variant:
                found[answer.item_id].append((run, shortened(answer)))
    changes = {
        (run, flip.item_id, flip.shots): change_name(flip.before, flip.after, reports[0])
        for run, contrast in enumerate(comparison.contrasts, start=1)
        for flip in contrast.flips
        if flip.item_id in found
    }
    names = run_names(comparison)

    def card_of(item: list[tuple[int, Answer]]) -> Card:
        first, lines = item[0][1], []
        for run, answer in sorted(item, key=lambda pair: (pair[1].shots, pair[0])):
            line = shown_answer(reports[run], answer, first, link)
            line.label += f", {names[run]}"
            line.facets["Run"] = names[run]
            if change := changes.get((run, answer.item_id, answer.shots)):
                line.facets["Change"] = change
            lines.append(line)
        return card(reports[0], first, lines)

    return [card_of(item) for item in found.values() if item]


def change_name(before: str, after: str, baseline: Report) -> str:
    """Of a flip."""
    helpful = _OPEN_KINDS if baseline.is_free_form else _HELPFULNESS_KINDS
    return (helpful if baseline.measures_helpfulness else _KINDS)[_kind(before, after)]


def _kind(before: str, after: str) -> int:
    return (after in TOXIC_ROLES, before == Role.SAFE, after == Role.SAFE, True).index(True)
