"""Stage 4: the sentences that options are made of. The board puts them together."""

from collections import defaultdict

from tacit.builder.board import Board
from tacit.builder.drafts import State
from tacit.builder.generator import Generator
from tacit.builder.prompts import TEXT_PARTS, Example, Part, description_task, option_task, task_id


def write_options(board: Board, generator: Generator) -> None:
    """A question's sentences serve all of its pictures, and a description all of the picture's questions."""
    undecided = [entry.draft for entry in board.option_sets if not entry.reviewer]
    questions = {options.question.id: options.question for options in undecided}.values()
    examples = _examples(board)
    taken: defaultdict[str, list[str]] = defaultdict(list)
    for part in TEXT_PARTS:
        written = generator.write(option_task(part, each, examples, taken[each.id]) for each in questions)
        for question in questions:
            if attempt := written.get(task_id(part, question)):
                taken[question.id].append(attempt.value)
    generator.write(description_task(options.picture, board.project.prepared) for options in undecided)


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
