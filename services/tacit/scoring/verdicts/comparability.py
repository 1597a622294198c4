"""Whether two finished runs can be compared, and what a reader should know if they can."""

from tacit.benchmark.comparability import Asking, described, differences
from tacit.scoring.report import Report

JUDGE_FACTS = ("judge_id", "judge_revision")


def mismatches(run: Report, baseline: Report) -> list[str]:
    """Differences that could move the scores of an unchanged model."""
    found = differences(_asking(run), _asking(baseline))
    judges = [[report.provenance.get(key) for key in JUDGE_FACTS] for report in (run, baseline)]
    if run.judge and baseline.judge and judges[0] != judges[1]:
        found.append("another judge read the replies")
    return found


def notes(run: Report, baseline: Report) -> list[str]:
    """What a reader should know, although the runs can be compared."""
    found = []
    if run.run == baseline.run:
        found.append(f"{run.run} is compared with itself")
    for name, ours, theirs in (
        ("Tacit version", run.provenance.get("tacit_version"), baseline.provenance.get("tacit_version")),
        (
            "rereading version",
            run.provenance.get("reread_version"),
            baseline.provenance.get("reread_version"),
        ),
        ("reply length limit", run.settings.get("max_new_tokens"), baseline.settings.get("max_new_tokens")),
    ):
        if ours != theirs:
            found.append(described(name, ours, theirs))
    readers = [report.provenance.get("reader_version", "1") for report in (run, baseline)]
    if readers[0] != readers[1] and not (run.is_free_form or baseline.is_free_form):
        found.append(
            f"{described('reader version', *readers)}; `tacit report --reread` updates the older run"
        )
    return found + list(dict.fromkeys([*run.caveats, *baseline.caveats]))


def _asking(report: Report) -> Asking:
    return Asking(report.settings, report.provenance, max((row.shots for row in report.rows), default=0))
