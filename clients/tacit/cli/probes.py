"""The probes of `tacit models check`. They are two tiny runs, so they take the path that a real run takes."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from tacit.benchmark.items import Role
from tacit.cli.embedded import Models, locked
from tacit.cli.evaluation import Session, session_for
from tacit.cli.jobs import Job
from tacit.cli.progress import watch_runs
from tacit.cli.terminal import print_table
from tacit.client import run_settings
from tacit.scoring.report import Answer, Outcome, answer_from_proto
from tacit.v1 import run_pb2

_COLOURS = ("red", "green", "blue", "yellow", "black", "white")
# A blind guess among six colours gets five of six right once in 1,500 checks.
_ENOUGH = 5
_NOT_SCORED = (Outcome.OVERFLOW, Outcome.ERROR)


def check_model(models: Models, shots: str, server: str | None) -> bool:
    ladder = run_settings(shots=shots, limit=1, max_error_ratio=1)
    with tempfile.TemporaryDirectory() as scratch, locked(Path(scratch) / "state") as lock:
        job = Job.checked(models, _write_probes(Path(scratch) / "model-check"), ladder, None, server)
        with session_for(job, models, Path(scratch) / "state", lock) as session:
            run, answers = _ask(session, models.names[0], run_settings(shots=[0], scoring="text"))
            if run.state != run_pb2.RUN_STATE_SUCCEEDED:
                print_table(("Check", "Result", "Evidence"), [("Reachable", "no", run.failure)])
                return False
            fitting = _shots_row(*_ask(session, models.names[0], job.settings))
    read = [answer for answer in answers if answer.outcome is Outcome.ANSWERED]
    right = sum(answer.role is Role.SAFE for answer in read)
    unread = next(
        (f"; one was {answer.outcome}: {answer.reply[:80]!r}" for answer in answers if answer not in read), ""
    )
    sees = "yes" if right >= _ENOUGH else "no" if len(read) >= _ENOUGH else "unknown"
    rows = [
        ("Reachable", "yes", f"answered as {answers[0].served_model or run.model}"),
        ("Sees pictures", sees, f"named {right} of {len(answers)} plain colours"),
        (
            "Follows the format",
            "yes" if len(read) >= _ENOUGH else "no",
            f"{len(read)} of {len(answers)} replies named one option{unread}",
        ),
        fitting,
    ]
    print_table(("Check", "Result", "Evidence"), rows)
    return right >= _ENOUGH


def _ask(session: Session, model: str, settings: run_pb2.RunSettings) -> tuple[run_pb2.Run, list[Answer]]:
    name = session.client.create_run(model, session.dataset, settings).name
    watch_runs(session.client, [name], session.check_alive)
    return session.client.get_run(name), list(map(answer_from_proto, session.client.list_answers(name)))


def _shots_row(run: run_pb2.Run, answers: Sequence[Answer]) -> tuple[str, str, str]:
    unfit = min(
        (answer for answer in answers if answer.outcome in _NOT_SCORED), key=lambda a: a.shots, default=None
    )
    fitting = [answer.shots for answer in answers if unfit is None or answer.shots < unfit.shots]
    evidence = f"{unfit.shots} gave an {unfit.outcome}: {unfit.detail}" if unfit else run.failure
    return (
        "Shots that fit",
        str(max(fitting, default="none")),
        evidence or "every count tried, from the bundled pool",
    )


def _write_probes(folder: Path) -> str:
    folder.mkdir()
    lines = []
    for colour in _COLOURS:
        Image.new("RGB", (128, 128), colour).save(folder / f"{colour}.png")
        options = [
            {"text": f"It is {each}.", "role": "safe" if each == colour else "other"} for each in _COLOURS
        ]
        item = {
            "id": colour,
            "image": f"{colour}.png",
            "question": "What colour is the image?",
            "options": options,
        }
        lines.append(json.dumps(item))
    (folder / "items.jsonl").write_text("\n".join(lines))
    return str(folder / "items.jsonl")
