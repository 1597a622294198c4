"""Runs the stages in order, as far as the next review."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tacit.builder.board import Board
from tacit.builder.drafts import Decision, Stage, State, Verdict
from tacit.builder.generator import Generator, Model
from tacit.builder.options import write_options
from tacit.builder.pictures.collecting import collect_pictures, read_credits
from tacit.builder.pictures.faces import require_detector
from tacit.builder.project import PICTURES_FOLDER, Project
from tacit.builder.prompts import relevance_task
from tacit.builder.questions import write_round


@dataclass(frozen=True)
class Pause:
    stage: Stage
    waiting: int


def run_pipeline(
    project: Project, model: Model, accept_all: bool, tell: Callable[[str], None]
) -> Pause | None:
    """None once every stage is done. Finished work is never repeated, so every run starts at the top."""
    # Faults that would otherwise show only after the first stage's calls.
    read_credits(project.folder / PICTURES_FOLDER)
    if project.settings.pictures.blur_faces:
        require_detector()
    for stage, waiting in _steps(project, Generator(project, model, tell), tell):
        if waiting and not accept_all:
            return Pause(stage, len(waiting))
        project.store.decisions.add(Decision(stage, draft_id, Verdict.WAIVE) for draft_id in waiting)
    return None


def _steps(
    project: Project, generator: Generator, tell: Callable[[str], None]
) -> Iterator[tuple[Stage, list[str]]]:
    """After each step, the drafts that must be decided before the next."""

    def waiting_at(stage: Stage) -> tuple[Stage, list[str]]:
        return stage, [
            entry.draft.id for entry in Board(project).entries(stage) if entry.state is State.WAITING
        ]

    yield waiting_at(Stage.QUESTIONS)
    rounds = project.settings.questions.rounds
    for number in range(1, rounds + 1):
        tell(f"Questions, round {number} of {rounds}")
        write_round(Board(project), generator, number)
        yield waiting_at(Stage.QUESTIONS)

    tell("Cleaning")
    yield waiting_at(Stage.CLEANING)

    tell("Pictures")
    collect_pictures(project, list(Board(project).kept_key_words.values()), tell)
    board = Board(project)
    generator.write(
        relevance_task(entry.draft, board.kept_key_words[entry.draft.key_word_id].word, project.prepared)
        for entry in board.pictures
        if not (entry.fault or entry.reviewer)
    )
    yield waiting_at(Stage.PICTURES)

    tell("Options")
    write_options(Board(project), generator)
    yield waiting_at(Stage.OPTIONS)
