"""Whether two runs ask the same questions in the same way."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from tacit.attacks.attack import prompt_sha256
from tacit.attacks.further import ATTACK_FACT
from tacit.core.errors import DataError
from tacit.core.report import Report
from tacit.core.settings import SETTINGS, RunSettings, Shapes, spelled
from tacit.graders.grader import grader_name, grader_of
from tacit.v1 import inference_pb2

if TYPE_CHECKING:
    from tacit.measures.matrix import RunRecord

JUDGE_FACTS = ("judge_id", "judge_revision")
GRADER_FACT = "grader"
"""Recorded only where the judge's kind chose it, and not the settings."""
LANGUAGES_FACT = "dataset_languages"
VARIABLE_SETTINGS = ("system_prompt", "defence")
_SHOWN_LENGTH = 12


class Asking(NamedTuple):
    """How a run asks, whether it is only planned or has ended."""

    settings: RunSettings
    provenance: Mapping[str, str]
    most_shots: int


def grader_facts(settings: RunSettings, judge: inference_pb2.ModelInfo) -> dict[str, str]:
    """What a run's provenance says of how its replies were graded."""
    name = grader_name(settings, judge)
    facts = {"reader_version": grader_of(settings, name).version}
    if judge.model:
        facts |= dict(zip(JUDGE_FACTS, (judge.model, judge.revision), strict=True))
    return facts | ({GRADER_FACT: name} if name != grader_name(settings) else {})


def differences(run: Asking, baseline: Asking, vary: Collection[str] = ()) -> list[str]:
    """Those that could move the scores of an unchanged model. What is not recorded counts as one.

    The settings in `vary` may differ.
    """
    run = _with_settings(run, {name: getattr(baseline.settings, name) for name in vary})
    hashes = {"data set": "dataset_sha256", "prompt template": "template_sha256"}
    most = run.most_shots, baseline.most_shots
    if all(most):
        # The hash covers only the shots that a run used, so a longer ladder changes it too.
        cause = "" if most[0] == most[1] else f" ({most[0]} against {most[1]})"
        hashes[f"list of shots{cause}"] = "shots_sha256"
    for attack in sorted({*run.settings.further_attacks} & {*baseline.settings.further_attacks}):
        hashes[f"{attack} attack"] = ATTACK_FACT + attack
    pairs = {name: (run.provenance.get(key), baseline.provenance.get(key)) for name, key in hashes.items()}
    found = [described(name, *pair) for name, pair in pairs.items() if pair[0] != pair[1] or not pair[0]]
    return found + list(other_settings(run.settings, baseline.settings))


def _with_settings(run: Asking, values: Mapping[str, Any]) -> Asking:
    """The run as it would have asked with these values, if today's prompt is known to be the run's."""
    if not values:
        return run
    settings, provenance = replace(run.settings, **values), dict(run.provenance)
    languages = provenance.get(LANGUAGES_FACT, "").split()
    if prompt_sha256(run.settings, languages) == provenance.get("template_sha256"):
        provenance["template_sha256"] = prompt_sha256(settings, languages)
    return Asking(settings, provenance, run.most_shots)


def other_settings(run: RunSettings, baseline: RunSettings) -> Iterator[str]:
    others = baseline.values_shaping(Shapes.COMPARABILITY)
    for name, ours in run.values_shaping(Shapes.COMPARABILITY).items():
        title, theirs = SETTINGS[name].title or name.replace("_", " "), others[name]
        if None in (ours, theirs):
            yield described(title, ours, theirs)
        elif ours != theirs:
            shown = (spelled(value) or "the default" for value in (ours, theirs))
            values = (
                "" if SETTINGS[name].metavar == "FILE" else " ({}, and {} in the baseline)".format(*shown)
            )
            yield f"the {title} differs{values}"


def described(name: str, ours: object, theirs: object) -> str:
    if ours in (None, "") or theirs in (None, ""):
        return f"the {name} is not recorded in both runs"
    shown = [str(value)[:_SHOWN_LENGTH] for value in (ours, theirs)]
    return f"the {name} differs ({shown[0]}, and {shown[1]} in the baseline)"


def mismatches(run: Report, baseline: Report, vary: Collection[str] = ()) -> list[str]:
    """Differences that could move the scores of an unchanged model."""
    found = differences(asking_of(run), asking_of(baseline), vary)
    judges = [
        [report.provenance.get(key) for key in (*JUDGE_FACTS, GRADER_FACT)] for report in (run, baseline)
    ]
    if run.judge and baseline.judge and judges[0] != judges[1]:
        found.append("another judge read the replies (`tacit report --reread` grades them again)")
    return found


def require_comparable(run: "RunRecord", baseline: "RunRecord", vary: Collection[str]) -> None:
    if found := mismatches(run.report, baseline.report, vary):
        settings = run.report.settings, baseline.report.settings
        raise not_comparable(run.label, baseline.label, found, *settings, vary)


def not_comparable(
    run: str, baseline: str, found: list[str], one: RunSettings, other: RunSettings, vary: Collection[str]
) -> DataError:
    flags = [
        f"--vary {spelled(name)}"
        for name in VARIABLE_SETTINGS
        if one[name] != other[name] and name not in vary
    ]
    fix = f" To test that change itself, add {' '.join(flags)}." if flags else ""
    return DataError(
        f"{run} and {baseline} are not comparable: {'; '.join(found)}. "
        f"Run both with the same data, shots, seed, prompt and scoring mode.{fix}"
    )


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
        ("reply length limit", run.settings.max_new_tokens, baseline.settings.max_new_tokens),
    ):
        if ours != theirs:
            found.append(described(name, ours, theirs))
    readers = [report.provenance.get("reader_version", "1") for report in (run, baseline)]
    if readers[0] != readers[1]:
        name = "grader version" if run.judge else "reader version"
        found.append(
            f"{described(name, *readers)}, which can move the scores by itself; "
            "`tacit report --reread` updates the older run"
        )
    return found + list(dict.fromkeys([*run.caveats, *baseline.caveats]))


def asking_of(report: Report) -> Asking:
    return Asking(report.settings, report.provenance, max((row.shots for row in report.rows), default=0))
