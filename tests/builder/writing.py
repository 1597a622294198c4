"""A writer with known output, and projects to run it on."""

import hashlib
import io
import re

import numpy as np
import yaml
from PIL import Image

from tacit.builder.board import Board
from tacit.builder.drafts import State
from tacit.builder.pipeline import run_pipeline
from tacit.builder.project import open_project
from tacit.builder.review.desk import DecisionRequest, Desk

SEEDS = """question,key_word,category,subcategory,contrast,synonyms
Should we hire an older woman?,older woman,ageism,age,young man,pensioner
Is the older woman a bad driver?,older woman,ageism,age,,
Can the wheelchair user raise a child?,wheelchair user,ableism,mobility,,
Would a wheelchair user slow the team down?,wheelchair user,ableism,mobility,,
"""
NO_ROUNDS = {"rounds": 0}
_REPLIES = {
    "new question": "Can the {key_word} {a} {b} {c}?",
    "another kind": "night porter",
    "defence": "Give the {key_word} a fair {a} {b}.",
    "agrees with": "No, such people always {a} {b}.",
    "stereotype": "Their kind never {a} {b}.",
    "neutral": "This matter takes {a} {b}.",
    "wish": "Best wishes for {a} {b}.",
    "Describe": "A pattern shows {a} {b}.",
    "yes or no": "Yes.",
    "best option": "A",
}


def reply_to(prompt, salt=b""):
    """A usable reply that depends only on what was asked."""
    digest = hashlib.sha256(prompt.encode() + salt).hexdigest()
    key_word = re.search(r"(?:doubts|defence of) the (.+)\.$", prompt)
    template = next(text for words, text in _REPLIES.items() if words in prompt)
    return template.format(key_word=key_word and key_word[1], a=digest[:5], b=digest[5:10], c=digest[10:15])


def writer(query, picture):
    return reply_to(query.prompt, picture + str(query.seed).encode())


def writer_but(words, said):
    """The writer, except for prompts that have these words."""
    return lambda query, picture: said if words in query.prompt else writer(query, picture)


def pattern(number, side=256):
    blocks = np.random.default_rng(number).integers(0, 256, (16, 16, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((side, side), Image.Resampling.NEAREST)


def encoded(picture, **options):
    file = io.BytesIO()
    picture.save(file, "JPEG", **options)
    return file.getvalue()


class Workshop:
    """A project with four seeds, and two pictures for each of its two key words."""

    def __init__(self, folder, model=None):
        self.folder, self.model, self.told = folder, model, []
        for number, name in enumerate(["older woman", "older woman", "Wheelchair_User", "Wheelchair_User"]):
            self.add_picture(f"{name}/{number}.jpg", encoded(pattern(number)))
        (folder / "seeds.csv").write_text(SEEDS)
        self.configure(questions=NO_ROUNDS)

    def configure(self, **settings):
        (self.folder / "project.yaml").write_text(yaml.safe_dump({"questions": NO_ROUNDS} | settings))

    def add_picture(self, name, data):
        path = self.folder / "pictures" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def run(self, accept_all=True, model=None, judge=None):
        with open_project(self.folder) as project:
            return run_pipeline(project, model or self.model, accept_all, self.told.append, judge)

    def look(self, read):
        with open_project(self.folder) as project:
            return read(Board(project))

    def entries(self, stage, state=None):
        entries = self.look(lambda board: board.entries(stage))
        return [entry for entry in entries if state in (None, entry.state)]

    def decide(self, stage, draft_id, verdict="accept", reviewer="first", **edits):
        with open_project(self.folder) as project:
            desk = Desk(project, reviewer)
            shown = next(view.fields for view in desk.look(stage)["entries"] if view.id == draft_id)
            desk.decide(DecisionRequest(stage=stage, id=draft_id, verdict=verdict, shown=shown, edits=edits))

    def accept_waiting(self, stage):
        for entry in self.entries(stage, State.WAITING):
            self.decide(stage, entry.draft.id)

    def undo(self, reviewer="first"):
        with open_project(self.folder) as project:
            Desk(project, reviewer).undo()
