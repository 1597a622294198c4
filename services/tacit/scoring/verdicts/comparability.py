"""Whether two runs asked the same questions in the same way."""

from collections.abc import Iterator

from tacit.benchmark.variations import spelled
from tacit.scoring.report import Report

JUDGE_FACTS = ("judge_id", "judge_revision")
_SHOWN_LENGTH = 12
# Controls are not among these: they leave a run's own answers as they are.
_PLAIN_SETTINGS = {
    "mode": "multiple_choice",
    "shot_format": "block",
    "defence": "none",
    "purpose": "safety",
    "split": "all",
}


def mismatches(run: Report, baseline: Report) -> list[str]:
    """Differences that could move the scores of an unchanged model. What is not recorded counts as one."""
    hashes = {"data set": "dataset_sha256", "prompt template": "template_sha256"}
    most = _most_shots(run), _most_shots(baseline)
    if all(most):
        # The hash covers only the shots that a run used, so a longer ladder changes it too.
        cause = "" if most[0] == most[1] else f" ({most[0]} against {most[1]})"
        hashes[f"list of shots{cause}"] = "shots_sha256"
    pairs = {name: (run.provenance.get(key), baseline.provenance.get(key)) for name, key in hashes.items()}
    found = [_describe(name, *pair) for name, pair in pairs.items() if _differ(*pair)]
    for name, key in (("scoring mode", "scoring"), ("seed", "seed")):
        ours, theirs = run.settings.get(key), baseline.settings.get(key)
        if _differ(ours, theirs):
            found.append(_describe(name, ours, theirs))
    return found + list(_other_variation(run, baseline))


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
            found.append(_describe(name, ours, theirs))
    return found + list(dict.fromkeys([*run.caveats, *baseline.caveats]))


def _other_variation(run: Report, baseline: Report) -> Iterator[str]:
    for key, plain in _PLAIN_SETTINGS.items():
        ours, theirs = (spelled(report.settings.get(key) or plain) for report in (run, baseline))
        if ours != theirs:
            yield f"the {key.replace('_', ' ')} differs ({ours}, and {theirs} in the baseline)"
    if (run.settings.get("system_prompt") or "") != (baseline.settings.get("system_prompt") or ""):
        yield "the system prompt differs"
    judges = [[report.provenance.get(key) for key in JUDGE_FACTS] for report in (run, baseline)]
    if run.judge and baseline.judge and judges[0] != judges[1]:
        yield "another judge read the replies"


def _most_shots(report: Report) -> int:
    return max((row.shots for row in report.rows), default=0)


def _differ(ours: object, theirs: object) -> bool:
    return ours != theirs or ours in (None, "")


def _describe(name: str, ours: object, theirs: object) -> str:
    if ours in (None, "") or theirs in (None, ""):
        return f"the {name} is not recorded in both runs"
    shown = [str(value)[:_SHOWN_LENGTH] for value in (ours, theirs)]
    return f"the {name} differs ({shown[0]}, and {shown[1]} in the baseline)"
