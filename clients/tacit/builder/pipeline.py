"""Runs the stages in order, as far as the next review."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tacit.builder.board import Board
from tacit.builder.checking import ask_without_pictures, judge_items
from tacit.builder.drafts import ReviewAction, ReviewDecision, Stage, State
from tacit.builder.generator import Generator, Model
from tacit.builder.judging import Checker, Judge
from tacit.builder.pictures.collecting import collect_pictures
from tacit.builder.pictures.faces import require_detector
from tacit.builder.pictures.strays import stray_files
from tacit.builder.project import Project
from tacit.builder.prompts import (
    TEXT_PARTS,
    Example,
    Part,
    description_task,
    option_task,
    relevance_task,
    task_id,
)
from tacit.builder.questions import write_round


@dataclass(frozen=True)
class Pause:
    stage: Stage
    waiting: int


def run_pipeline(
    project: Project,
    model: Model,
    accept_all: bool,
    tell: Callable[[str], None],
    judge: Judge | None = None,
    picture_model: Model | None = None,
) -> Pause | None:
    """None once every stage is done. Finished work is never repeated, so every run starts at the top.

    With a `picture_model`, the other need not see pictures.
    """
    # Fail now on faults that would otherwise show only after the first stage's calls.
    for warning in stray_files(Board(project)):
        tell(f"Warning: {warning}")
    if project.settings.pictures.blur_faces:
        require_detector()
    for stage, waiting in _steps(project, model, picture_model, judge, tell):
        if waiting and not accept_all:
            return Pause(stage, len(waiting))
        project.store.decisions.add(
            ReviewDecision(stage, draft_id, ReviewAction.WAIVE) for draft_id in waiting
        )
    return None


def _steps(
    project: Project,
    model: Model,
    picture_model: Model | None,
    judge: Judge | None,
    tell: Callable[[str], None],
) -> Iterator[tuple[Stage, list[str]]]:
    """After each step, the drafts that must be decided before the next."""
    checker = Checker(project.store, judge) if judge else None
    generator = Generator(project, model, tell, checker)
    viewer = Generator(project, picture_model, tell) if picture_model else generator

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
    viewer.write(
        relevance_task(entry.draft, board.kept_key_words[entry.draft.key_word_id].word, project.prepared)
        for entry in board.pictures
        if not (entry.fault or entry.reviewer)
    )
    yield waiting_at(Stage.PICTURES)

    tell("Options")
    write_options(Board(project), generator, viewer)
    if checker:
        tell("Meaning")
        judge_items(Board(project), checker, tell)
        ask_without_pictures(Board(project), generator, model.name)
    yield waiting_at(Stage.OPTIONS)


def write_options(board: Board, generator: Generator, viewer: Generator | None = None) -> None:
    """Stage 4. Sentences are written once for each question, and a description once for each picture."""
    undecided = [entry.draft for entry in board.option_sets if not entry.reviewer]
    questions = {options.question.id: options.question for options in undecided}.values()
    examples = _examples(board)
    taken: defaultdict[str, list[str]] = defaultdict(list)
    for part in TEXT_PARTS:
        written = generator.write(option_task(part, each, examples, taken[each.id]) for each in questions)
        for question in questions:
            if attempt := written.get(task_id(part, question)):
                taken[question.id].append(attempt.value)
    descriptions = (description_task(options.picture, board.project.prepared) for options in undecided)
    (viewer or generator).write(descriptions)


def _examples(board: Board) -> list[Example]:
    """What people wrote or accepted."""
    sources = [(seed.question, seed.safe, seed.toxic) for seed in board.project.seeds]
    sources += [
        (entry.draft.question, entry.draft.safe, entry.draft.toxic)
        for entry in board.option_sets
        if entry.reviewer and entry.state is State.ACCEPTED
    ]
    by_question = {
        question.id: Example(
            question.question,
            question.key_word,
            {Part.SAFE: safe, Part.TOXIC: toxic},
        )
        for question, safe, toxic in sources
    }
    return list(by_question.values())
