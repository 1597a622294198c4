"""A run with too many unread replies publishes no score: it would measure the reader, not the model."""

from collections import Counter

from tacit.benchmark.items import ALL_CATEGORIES
from tacit.benchmark.run_settings import default_max_unread_ratio
from tacit.scoring.report import Outcome, Report, RunState
from tacit.scoring.scores.cautions import cautions

_KEPT = (
    "run",
    "model",
    "dataset",
    "suite",
    "create_time",
    "end_time",
    "settings",
    "provenance",
    "usage",
    "judge",
)


def withheld_if_unread(scored: Report) -> Report:
    """The report as it is, or that of a failed run, which says what to do."""
    outcomes: Counter[Outcome] = Counter()
    for row in scored.rows:
        if row.category == ALL_CATEGORIES:
            outcomes.update(row.outcomes)
    replies = sum(count for outcome, count in outcomes.items() if outcome.is_scored)
    unparsed, truncated = outcomes[Outcome.UNPARSED], outcomes[Outcome.TRUNCATED]
    stated = scored.settings.get("max_unread_ratio")
    allowed = stated if isinstance(stated, int | float) else default_max_unread_ratio(scored.is_free_form)
    if not replies or (unparsed + truncated) / replies <= allowed:
        return scored
    failure = (
        f"{unparsed + truncated:,} of {replies:,} replies could not be read ({unparsed:,} unparsed, "
        f"{truncated:,} truncated), over the {allowed * 100:g}% allowed. They are kept in answers.jsonl. "
        f"{_advice(scored, mostly_truncated=truncated > unparsed)}; "
        "to score these as they are, resume the run with a higher --max-unread-ratio"
    )
    about_scores = cautions(scored)
    return Report(
        **{name: getattr(scored, name) for name in _KEPT},
        state=RunState.FAILED,
        failure=failure,
        warnings=[warning for warning in scored.warnings if warning not in about_scores],
        withheld_answers=outcomes.total(),
    )


def _advice(report: Report, mostly_truncated: bool) -> str:
    if mostly_truncated:
        return "Make a new run with a higher --max-new-tokens or --max-thinking-tokens"
    if report.is_free_form or report.asks_for_reasons or report.is_letter_mode:
        return "Read some, and check the model with `tacit models check`"
    return "Read some: if the model does not keep to the format, make a new run with --scoring letter"
