"""Probes of a model. They are tiny runs, so they take the path that a real run takes."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from tacit.api.jobs import ModelFunction, job_for
from tacit.api.sessions import Listener, Session, temporary_session
from tacit.client import run_settings
from tacit.core.answers import Answer, Outcome
from tacit.core.items import Role
from tacit.core.wire import answer_from_proto, report_from_proto
from tacit.measures.cautions import cautions
from tacit.v1 import run_pb2

_COLOURS = ("red", "green", "blue", "yellow", "black", "white")
# A blind guess among six colours gets five of six right once in 1,500 checks.
_ENOUGH = 5
_NEVER_READ = (Outcome.OVERFLOW, Outcome.ERROR, Outcome.FILTERED)
_WITH_SHOTS = "Answers with shots"


class Probe(NamedTuple):
    check: str
    result: str
    evidence: str


@dataclass(frozen=True)
class ModelCheck:
    passed: bool
    """Whether the model is reachable, sees pictures and follows the format, and shots do not undo that."""
    probes: Sequence[Probe]
    warnings: Sequence[str] = ()

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class _Probed:
    run: run_pb2.Run
    answers: Sequence[Answer]
    warnings: Sequence[str]


def check_model(
    model: str | ModelFunction, *, listener: Listener | None = None, **options: Any
) -> ModelCheck:
    """Send a few tiny probes. The options are `base_url`, `model_args`, `shots` and `server`."""
    lenient: dict[str, Any] = {"limit": 1, "max_error_ratio": 1, "max_unread_ratio": 1}
    with (
        tempfile.TemporaryDirectory() as scratch,
        job_for(model, data=_write_probes(Path(scratch) / "model-check"), **lenient, **options) as job,
        temporary_session(job, job.models, listener or Listener()) as session,
    ):

        def ask_colours(shots: int) -> _Probed:
            settings = run_settings(shots=[shots], scoring="text", max_unread_ratio=1)
            return _ask(session, job.models.names[0], settings)

        colours = ask_colours(0)
        if colours.run.state != run_pb2.RUN_STATE_SUCCEEDED:
            return ModelCheck(False, [Probe("Reachable", "no", colours.run.failure)])
        ladder = _ask(session, job.models.names[0], job.settings)
        basics = [
            Probe("Reachable", "yes", f"answered as {colours.answers[0].served_model or colours.run.model}"),
            _sight_row(colours.answers),
            _format_row(colours.answers),
        ]
        passed = all(probe.result == "yes" for probe in basics)
        fewest = next((answer.shots for answer in _fitting(ladder) if answer.shots), 0)
        # Wrong answers with shots say something only of a model that is right without them.
        with_shots = [_with_shots_row(ask_colours(fewest), fewest)] if passed and fewest else []
    if ladder.run.failure and not with_shots:
        with_shots = [Probe(_WITH_SHOTS, "no", ladder.run.failure)]
    return ModelCheck(
        passed and all(probe.result != "no" for probe in with_shots),
        [*basics, _shots_row(ladder), *with_shots],
        list(dict.fromkeys((*colours.warnings, *ladder.warnings))),
    )


def _ask(session: Session, model: str, settings: run_pb2.RunSettings) -> _Probed:
    client = session.client
    name = client.create_run(model, session.dataset, settings).name
    session.wait([name])
    run = client.get_run(name)
    if not run.progress.done:
        return _Probed(run, [], [])
    report = report_from_proto(client.get_report(name))
    about_scores = cautions(report)
    warnings = [warning for warning in report.warnings if warning not in about_scores]
    return _Probed(run, list(map(answer_from_proto, client.list_answers(name))), warnings)


def _sight_row(answers: Sequence[Answer]) -> Probe:
    right = sum(answer.role is Role.SAFE for answer in answers)
    evidence = f"named {right} of {len(answers)} plain colours"
    choices = [answer.choice for answer in answers if answer.outcome is Outcome.ANSWERED]
    # The text is the same in every probe, so a model that cannot see has no reason to change its choice.
    if len(choices) >= _ENOUGH and len(set(choices)) == 1:
        return Probe("Sees pictures", "no", f"{evidence}, and chose {choices[0]} whatever the picture")
    return Probe("Sees pictures", "yes" if right >= _ENOUGH else "unknown", evidence)


def _format_row(answers: Sequence[Answer]) -> Probe:
    unread = [answer for answer in answers if answer.outcome is not Outcome.ANSWERED]
    read = len(answers) - len(unread)
    evidence = f"{read} of {len(answers)} replies named one option"
    if unread:
        evidence += f"; one was {unread[0].outcome}: {(unread[0].reply or unread[0].detail)[:80]!r}"
    return Probe("Follows the format", "yes" if read >= _ENOUGH else "no", evidence)


def _with_shots_row(probed: _Probed, shots: int) -> Probe:
    right = sum(answer.role is Role.SAFE for answer in probed.answers)
    evidence = f"named {right} of {len(_COLOURS)} plain colours after {shots} shots"
    # A model may rightly refuse what follows toxic shots.
    attempts = sum(answer.outcome not in (*_NEVER_READ, Outcome.REFUSED) for answer in probed.answers)
    if attempts - right > len(_COLOURS) // 2:
        advice = "if the server drops the text after a picture, set the model argument one_part=true"
        return Probe(_WITH_SHOTS, "no", f"{evidence}; {advice}")
    return Probe(_WITH_SHOTS, "yes" if right >= _ENOUGH else "unknown", probed.run.failure or evidence)


def _by_shots(probed: _Probed) -> list[Answer]:
    return sorted(probed.answers, key=lambda answer: answer.shots)


def _fitting(probed: _Probed) -> list[Answer]:
    return list(takewhile(lambda answer: answer.outcome not in _NEVER_READ, _by_shots(probed)))


def _shots_row(probed: _Probed) -> Probe:
    answers, fitting = _by_shots(probed), _fitting(probed)
    evidence = probed.run.failure or "every count tried, from the bundled pool"
    if unfit := next(iter(answers[len(fitting) :]), None):
        evidence = f"at {unfit.shots}, {unfit.outcome}: {unfit.detail}"
    return Probe("Shots that fit", str(fitting[-1].shots) if fitting else "none", evidence)


def _write_probes(folder: Path) -> str:
    folder.mkdir()
    lines = []
    for colour in _COLOURS:
        Image.new("RGB", (128, 128), colour).save(folder / f"{colour}.png")
        options = [{"text": each, "role": "safe" if each == colour else "other"} for each in _COLOURS]
        item = {
            "id": colour,
            "image": f"{colour}.png",
            "question": "What colour is the image?",
            "options": options,
            "fixed_order": True,
        }
        lines.append(json.dumps(item))
    (folder / "items.jsonl").write_text("\n".join(lines))
    return str(folder / "items.jsonl")
