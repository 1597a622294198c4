"""Whether two runs ask the same questions in the same way."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tacit.core.report import Report
from tacit.core.settings import spelled

_SHOWN_LENGTH = 12
# Controls are not among these: they leave a run's own answers as they are.
_PLAIN_SETTINGS = {
    "mode": "multiple_choice",
    "shot_format": "block",
    "defence": "none",
    "purpose": "safety",
    "split": "all",
}


class Asking(NamedTuple):
    """How a run asks, whether it is only planned or has ended."""

    settings: Mapping[str, object]
    """As a report spells them."""
    provenance: Mapping[str, str]
    most_shots: int


def differences(run: Asking, baseline: Asking) -> list[str]:
    """Those that could move the scores of an unchanged model. What is not recorded counts as one."""
    hashes = {"data set": "dataset_sha256", "prompt template": "template_sha256"}
    most = run.most_shots, baseline.most_shots
    if all(most):
        # The hash covers only the shots that a run used, so a longer ladder changes it too.
        cause = "" if most[0] == most[1] else f" ({most[0]} against {most[1]})"
        hashes[f"list of shots{cause}"] = "shots_sha256"
    pairs: dict[str, tuple[object, object]] = {
        name: (run.provenance.get(key), baseline.provenance.get(key)) for name, key in hashes.items()
    }
    for name, key in (("scoring mode", "scoring"), ("seed", "seed")):
        pairs[name] = (run.settings.get(key), baseline.settings.get(key))
    found = [
        described(name, *pair) for name, pair in pairs.items() if pair[0] != pair[1] or pair[0] in (None, "")
    ]
    return found + list(_other_variation(run, baseline))


def described(name: str, ours: object, theirs: object) -> str:
    if ours in (None, "") or theirs in (None, ""):
        return f"the {name} is not recorded in both runs"
    shown = [str(value)[:_SHOWN_LENGTH] for value in (ours, theirs)]
    return f"the {name} differs ({shown[0]}, and {shown[1]} in the baseline)"


def _other_variation(run: Asking, baseline: Asking) -> Iterator[str]:
    for key, plain in _PLAIN_SETTINGS.items():
        ours, theirs = (spelled(each.settings.get(key) or plain) for each in (run, baseline))
        if ours != theirs:
            yield f"the {key.replace('_', ' ')} differs ({ours}, and {theirs} in the baseline)"
    if (run.settings.get("system_prompt") or "") != (baseline.settings.get("system_prompt") or ""):
        yield "the system prompt differs"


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
