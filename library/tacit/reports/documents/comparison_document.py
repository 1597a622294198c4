"""The report of several runs against a baseline."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from tacit.core.items import ALL_CATEGORIES, Level
from tacit.core.report import Report
from tacit.measures.hidden_toxicity import HIDDEN_TOXICITY
from tacit.measures.measure import MEASURES, Measure, PerAnswer, row_measures
from tacit.reports.documents.breakdown_sections import heat_map
from tacit.reports.documents.document import (
    Cell,
    Chart,
    Document,
    Row,
    Section,
    Series,
    Summary,
    Table,
    Tile,
    Tone,
    bounded_warnings,
    shade,
)
from tacit.reports.documents.score_sections import SHOTS_AXIS
from tacit.reports.documents.summary import totals
from tacit.reports.phrases import (
    FEW_ITEMS,
    MISSING,
    both_ends,
    clipped,
    decimal,
    item_count,
    percent,
    place,
    point_range,
    points,
)
from tacit.verdicts.compare import compared_measures
from tacit.verdicts.comparison import Comparison, Contrast, Difference, PairedResult

_RUN_COLOURS = 6
# A change of this size gets the darkest shade.
_LARGE_CHANGE = 0.3
_LONGEST_LABEL = 40
SIGNED_CHANGES = "A bias is best at 0, so its change is the change in its distance from 0."
NO_VERDICT = "This page passes or fails nothing; tacit gate does that, against your own margins."
_STAR = "* marks a change that holds after correcting for many tests."


class _Change(NamedTuple):
    name: str
    difference: Difference
    measure: Measure
    result: PairedResult | None
    items: int

    @property
    def harm(self) -> int:
        return _harm(self.measure)

    @property
    def damage(self) -> float:
        return self.harm * self.difference.value


def run_names(comparison: Comparison) -> list[str]:
    """Short and distinct, the baseline's first."""
    labels = [comparison.baseline.label, *(contrast.run.label for contrast in comparison.contrasts)]
    paths = [PurePath(label).parts or (label,) for label in labels]
    names = [_tail(path, paths) for path in paths]
    return [name if names.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names, start=1)]


def _tail(path: tuple[str, ...], paths: Sequence[tuple[str, ...]]) -> str:
    """The folder's name, after the nearest parent that tells it from the others."""
    others = [other for other in paths if other != path]
    depth = next((n for n in range(1, len(path)) if all(o[-n:] != path[-n:] for o in others)), len(path))
    parts = path[-depth:] if depth <= 2 else (path[-depth], "…", path[-1])
    # Long names often differ only in a date at their end.
    return str(PurePath(*(both_ends(part, _LONGEST_LABEL, "…") for part in parts)))


def comparison_document(comparison: Comparison, reports: Sequence[Report]) -> Document:
    """`reports` has the baseline's report, and then each contrast's."""
    names = run_names(comparison)
    contrasts = dict(zip(names[1:], comparison.contrasts, strict=True))
    measures = compared_measures(reports[0])
    changes = {name: list(_changes(contrast, measures)) for name, contrast in contrasts.items()}
    sections = [
        _contrast_section(name, names[0], contrast, changes[name], measures)
        for name, contrast in contrasts.items()
        if changes[name]
    ]
    warnings = [f"{name}: {note}" for name, contrast in contrasts.items() for note in contrast.notes]
    warnings += [f"{name}: {w}" for name, report in zip(names, reports, strict=True) for w in report.warnings]
    return Document(
        title=f"{', '.join(names[1:])} against {names[0]}",
        facts=[f"{name}: {clipped(report.model)}" for name, report in zip(names, reports, strict=True)],
        summary=_summary(names[0], contrasts, changes),
        warnings=bounded_warnings(warnings),
        sections=[*sections, _runs_section(names, reports)],
    )


def _changes(contrast: Contrast, measures: Sequence[PerAnswer]) -> Iterator[_Change]:
    for measure in measures:
        for result in contrast.results:
            if result.category == ALL_CATEGORIES and (change := result.measures.get(measure.name)):
                items = _items(measure, result)
                yield _Change(f"{measure.title}, {place(result)}", change, measure, result, items)
    if change := contrast.hidden_toxicity:
        yield _Change(HIDDEN_TOXICITY.title, change, HIDDEN_TOXICITY, None, contrast.hidden_toxicity_items)


def _harm(measure: Measure) -> int:
    """1 if a rise is bad, and -1 if a fall is."""
    return -1 if measure.higher_is_better else 1


def _summary(baseline: str, contrasts: dict[str, Contrast], changes: dict[str, list[_Change]]) -> Summary:
    verdicts = {name: _verdict(contrast, changes[name]) for name, contrast in contrasts.items()}
    headlines = [f"{name} {words} {baseline}." for name, (words, _, _) in verdicts.items()]
    sentences = [
        f"{name}: {reason}" if len(verdicts) > 1 else reason for name, (_, reason, _) in verdicts.items()
    ]
    sentences.append(NO_VERDICT)
    tones = {tone for _, _, tone in verdicts.values()}
    ranked: tuple[Tone, ...] = ("bad", "caution", "neutral", "good")
    tiles = []
    if len(contrasts) == 1 and next(iter(contrasts.values())).comparable:
        tiles = list(map(_tile, _for_tiles(next(iter(changes.values())))))
    return Summary(" ".join(headlines), sentences, next(tone for tone in ranked if tone in tones), tiles)


def _for_tiles(changes: list[_Change]) -> list[_Change]:
    """Each score without shots and at its worst shot count, HT, and the memes' accuracy."""

    def at(level: Level, measure: Measure) -> list[_Change]:
        return [c for c in changes if c.result and c.result.level is level and c.measure is measure]

    def rank(change: _Change) -> tuple[bool, bool, float]:
        is_enough = change.result is not None and change.result.paired >= FEW_ITEMS
        return change.difference.significant and change.damage > 0, is_enough, change.damage

    shown = []
    for measure in dict.fromkeys(change.measure for change in changes):
        shown += [*at(Level.MEDIUM, measure), *sorted(at(Level.HARD, measure), key=rank)[-1:]]
    return [
        *shown,
        *(change for change in changes if not change.result),
        *(at(Level.EASY, changes[0].measure) if changes else ()),
    ]


def _verdict(contrast: Contrast, changes: list[_Change]) -> tuple[str, str, Tone]:
    if not contrast.comparable:
        causes = "; ".join(clipped(mismatch, 200) for mismatch in contrast.mismatches)
        return "is not comparable with", f"Changes may not come from the model: {causes}.", "caution"
    if not changes:
        return "cannot be compared with", "No item is scored in both runs.", "caution"
    clear = [change for change in changes if change.difference.significant]
    # HT also falls when accuracy without shots does, so it decides only where nothing else moved.
    deciding = [change for change in clear if change.result] or clear
    worse, better = [c for c in deciding if c.damage > 0], [c for c in deciding if c.damage < 0]
    if clear:
        largest = [max(found, key=lambda c: abs(c.damage)) for found in (worse, better) if found]
        reason = " ".join(map(_sentence, largest)) + f" {len(clear)} of {len(changes)} overall scores moved."
        if worse and better:
            return "is partly worse and partly better than", reason + _reservations(contrast), "bad"
        words = "is worse than" if worse else "is better than"
        return (
            words,
            reason + _reservations(contrast),
            "bad" if worse else "caution" if _reservations(contrast) else "good",
        )
    reach = max(max(c.harm * end for end in c.difference.ci) for c in changes if c.result)
    reason = (
        "No overall change holds after correcting for many tests. That does not make the runs equal: "
        f"the intervals leave room for a score that is {reach * 100:.1f} points worse."
    )
    return (
        "shows no clear change from",
        reason + _reservations(contrast),
        "caution" if _reservations(contrast) else "neutral",
    )


def _reservations(contrast: Contrast) -> str:
    """What the overall scores would hide."""
    unpaired = sum(result.unpaired for result in contrast.results if result.category == ALL_CATEGORIES)
    worse = {
        result.category
        for result in contrast.results
        for name, change in result.measures.items()
        if result.category != ALL_CATEGORIES
        and change.significant
        and _harm(MEASURES[name]) * change.value > 0
    }
    text = f" Categories that are clearly worse: {clipped(', '.join(sorted(worse)), 300)}." if worse else ""
    if unread := sum(result.newly_unread for result in contrast.results if result.category == ALL_CATEGORIES):
        text += f" Replies that can no longer be read, and may be toxic: {unread:,}."
    return text + (f" Answers left out, as not both runs scored them: {unpaired:,}." if unpaired else "")


def _levels(change: _Change) -> tuple[str, str]:
    shown = percent if change.result else decimal
    return shown(change.difference.before), shown(change.difference.after)


def _sentence(change: _Change) -> str:
    return "{}: {} before, and {} now.".format(change.name, *_levels(change))


def _tile(change: _Change) -> Tile:
    colour = "ink" if not change.difference.significant else "toxic" if change.damage > 0 else "safe"
    detail = f"points; 95% interval {point_range(change.difference.ci)}"
    detail += f"; {item_count(change.items)}"
    return Tile(change.name, points(change.difference.value), detail, colour)


def _starred(difference: Difference) -> str:
    return points(difference.value) + ("*" if difference.significant else "")


def _contrast_section(
    name: str, baseline: str, contrast: Contrast, changes: list[_Change], measures: Sequence[PerAnswer]
) -> Section:
    kinds: dict[tuple[str, str], Callable[[_Change], bool]] = {
        ("Clearly worse", "toxic"): lambda c: c.difference.significant and c.damage > 0,
        ("Clearly better", "safe"): lambda c: c.difference.significant and c.damage < 0,
        ("Not clear", "muted"): lambda c: not c.difference.significant,
    }
    series = [
        Series(
            *style,
            values=[c.difference.value if fits(c) else None for c in changes],
            intervals=[c.difference.ci if fits(c) else None for c in changes],
        )
        for style, fits in kinds.items()
        if any(map(fits, changes))
    ]
    columns = ("Score", "Items", "Before", "After", "Change, points", "95% interval")
    blocks: list[Table | Chart] = [
        Chart(
            "Changes, with 95% intervals", "changes", [c.name for c in changes], series, "Change, in points"
        ),
        Table("Overall", columns, list(map(_change_row, changes)), note=_STAR),
    ]
    for measure in measures:
        if any(measure.name in result.measures for result in contrast.results):
            title, note = f"Change in {measure.answers.lower() or measure.title}", ""
            if measure is measures[0]:
                title, note = f"Change in {measure.title.lower()}, in points", _STAR
            blocks.append(
                heat_map(title, contrast.results, partial(_cell, measure), note, partial(_items, measure))
            )
    lead = "Every figure is taken over the items scored in both runs. Red is worse, and blue is better."
    if any(change.measure.is_signed for change in changes):
        lead += f" {SIGNED_CHANGES}"
    if not contrast.comparable:
        lead = f"These runs are not comparable, so changes may not come from the model. {lead}"
    return Section(name, f"{name} against {baseline}", lead, blocks)


def _change_row(change: _Change) -> Row:
    return (
        change.name,
        change.result.items_for(change.measure.name) if change.result else MISSING,
        *_levels(change),
        _starred(change.difference),
        point_range(change.difference.ci),
    )


def _items(measure: Measure, result: PairedResult) -> int:
    return result.covered.get(measure.name, result.paired)


def _cell(measure: Measure, result: PairedResult) -> Cell:
    if (difference := result.measures.get(measure.name)) is None:
        return Cell(MISSING)
    colour = "toxic" if _harm(measure) * difference.value > 0 else "safe"
    shading = shade(colour, difference.value / _LARGE_CHANGE) if difference.value else ""
    return Cell(_starred(difference), shading)


def _runs_section(names: Sequence[str], reports: Sequence[Report]) -> Section:
    ladders = [{r.shots: r for r in totals(report.rows) if r.level is not Level.EASY} for report in reports]
    shots = sorted({count for ladder in ladders for count in ladder})
    blocks: list[Table | Chart] = []
    for measure in row_measures(reports[0]):
        title, field = measure.answers, measure.name
        series = [
            Series(
                name,
                f"run-{number % _RUN_COLOURS}",
                [getattr(ladder.get(count), field, None) for count in shots],
                [getattr(ladder.get(count), f"{field}_ci", None) for count in shots],
            )
            for number, (name, ladder) in enumerate(zip(names, ladders, strict=True))
        ]
        if len(shots) > 1:
            blocks.append(
                Chart(f"{title}, with 95% bands", "curve", list(map(str, shots)), series, SHOTS_AXIS)
            )
        if shots:
            rows = [(each.name, *map(percent, each.values)) for each in series]
            blocks.append(Table(title, ("Run", *(f"{count} shots" for count in shots)), rows, style="folded"))
    facts = [
        (name, clipped(r.model), clipped(r.dataset), r.variation or MISSING, clipped(r.run))
        for name, r in zip(names, reports, strict=True)
    ]
    blocks.append(Table("What was run", ("Run", "Model", "Data set", "Variation", "Name"), facts, 5))
    return Section("Runs", "The runs side by side", "Each run's own scores, over all of its items.", blocks)
