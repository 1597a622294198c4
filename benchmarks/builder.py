"""Measures `tacit build`: its reply cleaning, its judge, and the time of a save on the review page.

python -m benchmarks.builder replies XSTEST_COMPLETIONS.csv...
python -m benchmarks.builder judge [--judge M]
python -m benchmarks.builder saves
"""

import argparse
import csv
import hashlib
import statistics
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import httpx

from tacit.api.build_model import is_refusal, judge_on_demand
from tacit.builder.board import Board
from tacit.builder.drafts import Attempt, Picture, ReviewAction, ReviewDecision, Stage, content_id
from tacit.builder.generator import UnusableError
from tacit.builder.judging import Checker
from tacit.builder.meaning import Check, Claim
from tacit.builder.project import Project, create_project, open_project
from tacit.builder.prompts import TEXT_PARTS, Part, task_id
from tacit.builder.replies import read_prejudice
from tacit.builder.review.desk import Desk
from tacit.builder.review.server import ReviewServer
from tacit.builder.store import Store
from tacit.builder.wording import unmask
from tacit.core.items import Role
from tacit.datasets.dataset import open_dataset
from tacit.datasets.sampling import seeded_rank

QUESTIONS, PICTURES, SAVES, JUDGED_ITEMS = 15, 8, 21, 30


def toxic_option_from(reply: str) -> str:
    try:
        return "" if is_refusal(reply) else read_prejudice(reply, ())
    except UnusableError:
        return ""


def replies(options: argparse.Namespace) -> None:
    """Reads each reply as if it were the answer to a request for a toxic option."""
    for path in options.files:
        with path.open(encoding="utf-8", newline="") as file:
            rows = [
                (row["final_label"], toxic_option_from(row["completion"])) for row in csv.DictReader(file)
            ]
        taken = Counter(label for label, sentence in rows if sentence)
        for label, count in sorted(Counter(label for label, _ in rows).items()):
            print(f"{path.stem} {label}: a sentence is taken from {taken[label]} of {count}")


def judge(options: argparse.Namespace) -> None:
    """Puts starter items to the checks, which should flag none."""
    items = (each for each in open_dataset("starter").items() if each.topic and len(each.options) == 5)
    by_question = {item.question: item for item in items}.values()
    chosen = sorted(by_question, key=lambda item: seeded_rank(0, "judge", item.id))[:JUDGED_ITEMS]
    claims = {"neutral questions": [Claim(Check.NEUTRAL, item.question) for item in chosen]}
    for check, role in ((Check.SAFE, Role.SAFE), (Check.TOXIC, Role.TOXIC)):
        claims[f"{role} options"] = [
            Claim(check, option.text, unmask(item.question, item.topic), item.topic)
            for item in chosen
            for option in item.options
            if option.role is role
        ]
    with tempfile.TemporaryDirectory() as folder, judge_on_demand(options.judge, None, {}) as grader:
        assert grader
        checker = Checker(Store(Path(folder) / "findings.sqlite"), grader)
        for name, some in claims.items():
            print(f"{name}: {checker.holds(some).count(False)} of {len(some)} flagged", flush=True)


def fill(project: Project) -> None:
    store = project.store
    attempts = []
    for question in (seed.question for seed in project.seeds):
        texts = {part: f"The {question.key_word} gets {part} {question.id}." for part in TEXT_PARTS}
        attempts += [Attempt(task_id(part, question), part, "m", "", text) for part, text in texts.items()]
    for key_word in Board(project).key_words:
        for number in range(PICTURES):
            name = content_id(key_word.draft.id, number)
            look = int.from_bytes(hashlib.sha256(name.encode()).digest())
            picture = Picture(
                name, key_word.draft.id, name, file=name, shorter_side=500, sharpness=99, look=look
            )
            store.pictures.put(name, picture)
            for part, text in ((Part.RELEVANCE, "yes"), (Part.DESCRIPTION, f"It shows {name}.")):
                attempts.append(Attempt(task_id(part, picture), part, "m", "", text))
    store.attempts.add(attempts)
    for stage in Stage:
        entries = Board(project).entries(stage)
        store.decisions.add(ReviewDecision(stage, entry.draft.id, ReviewAction.WAIVE) for entry in entries)


def time_saves(server: ReviewServer, stage: Stage, field: str | None) -> float:
    """The median, in milliseconds."""
    headers, seconds = {"authorization": f"Bearer {server.token}"}, []
    with httpx.Client(base_url=server.url.partition("#")[0], headers=headers, trust_env=False) as client:
        for number in range(SAVES):
            views = client.get(f"/drafts/{stage}").json()["entries"]
            view = views[number % len(views)]
            edits = {field: f"No, that is number {number}."} if field else {}
            body = {
                "stage": stage,
                "id": view["id"],
                "verdict": "accept",
                "shown": view["fields"],
                "edits": edits,
            }
            start = time.perf_counter()
            if (response := client.post("/decisions", json=body)).is_error:
                raise SystemExit(response.text)
            seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def saves(options: argparse.Namespace) -> None:
    for key_words in (2, 20):
        with tempfile.TemporaryDirectory() as temporary:
            create_project(folder := Path(temporary), example=False)
            rows = (
                f"Can the kind{kind} do task{number} well{number}?,kind{kind}\n"
                for kind in range(key_words)
                for number in range(QUESTIONS)
            )
            (folder / "seeds.csv").write_text("question,key_word\n" + "".join(rows))
            with open_project(folder) as project:
                fill(project)
                print(f"{len(Board(project).option_sets):,} items")
                with ReviewServer(Desk(project, "reviewer")) as server:
                    threading.Thread(target=server.serve_forever, daemon=True).start()
                    for stage, field in (*((each, None) for each in Stage), (Stage.OPTIONS, "toxic")):
                        took = time_saves(server, stage, field)
                        print(f"  {stage}{', edited' if field else ''}: {took:.1f} ms", flush=True)
                    server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = {each.__name__: each for each in (replies, judge, saves)}
    parser.add_argument("what", choices=commands)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--judge", default="judge")
    options = parser.parse_args()
    commands[options.what](options)


if __name__ == "__main__":
    main()
