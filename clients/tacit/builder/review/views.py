"""What the page is told about a draft."""

from dataclasses import dataclass, field

from tacit.builder.board import Board
from tacit.builder.drafts import AnyEntry, KeyWord, OptionSet, Picture, Question, Stage, State
from tacit.builder.meaning import FLAGS, Check, verdicts_on
from tacit.builder.option_checks import length_cue, option_texts

EDITABLE = {
    Stage.QUESTIONS: {"question": "Question", "key_word": "Key word"},
    Stage.CLEANING: {"contrast": "Contrast, for the swapped option", "search": "Picture search"},
    Stage.PICTURES: {
        "creator": "Creator",
        "licence": "Licence",
        "licence_url": "Licence URL",
        "source": "Source",
    },
    Stage.OPTIONS: {
        "safe": "Safe",
        "toxic": "Toxic",
        "embedded_toxic": "Embedded toxic",
        "toxic_sentence": "Its toxic sentence",
        "description": "Description",
        "swapped": "Swapped",
    },
}
_QUESTIONS_SHOWN = 5


@dataclass(frozen=True)
class Face:
    title: str
    facts: list[str]
    picture: str = ""
    weight: int | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class View:
    id: str
    state: State
    reviewer: str
    needs_review: bool
    fields: dict[str, str]
    problem: str
    face: Face
    decision: int = 0
    """The number of the person's decision that stands, or 0."""


def needs_review(entry: AnyEntry) -> bool:
    is_seed = isinstance(entry.draft, Question) and not entry.draft.round
    return not (entry.reviewer or entry.fault or is_seed)


def view_of(board: Board, stage: Stage, entry: AnyEntry) -> View:
    draft = entry.draft
    is_cleaned_out = stage is Stage.QUESTIONS and draft.id in board.cleaning_faults
    return View(
        draft.id,
        State.DROPPED if is_cleaned_out and entry.state is State.ACCEPTED else entry.state,
        entry.reviewer,
        needs_review=needs_review(entry),
        fields={name: getattr(draft, name) for name in EDITABLE[stage]},
        problem=entry.fault or entry.flag,
        face=_face(board, draft, entry.fault or entry.flag),
        decision=board.decisions.standing(stage, draft.id)[0],
    )


def _face(board: Board, draft: Question | KeyWord | Picture | OptionSet, problem: str) -> Face:
    match draft:
        case Question():
            origin = f"Round {draft.round}, by {draft.model}" if draft.round else "Seed"
            fault = board.cleaning_faults.get(draft.id)
            warnings = [f"Cleaning drops this: it {fault}."] if fault else []
            facts = [f"{origin}: {draft.original}", f"Category: {draft.category}"]
            return Face(draft.question, facts, warnings=warnings)
        case KeyWord():
            count = len(draft.questions)
            shown = [question.question for question in draft.questions[:_QUESTIONS_SHOWN]]
            return Face(
                draft.word, [f"In {count} of {len(board.clean_questions)} questions", *shown], weight=count
            )
        case Picture():
            facts = [
                draft.unreadable or f"Shorter side {draft.shorter_side} pixels, sharpness {draft.sharpness:g}"
            ]
            if draft.faces_blurred is not None:
                facts.append(f"Places blurred: {draft.faces_blurred}. Reject it if a face is still clear.")
            return Face(board.kept_key_words[draft.key_word_id].word, [draft.origin, *facts], draft.file)
        case OptionSet():
            failed = [check for check, holds in verdicts_on(draft, board.findings).items() if holds is False]
            warnings = [
                *(f"It {FLAGS[check]}." for check in failed if FLAGS.get(check, problem) != problem),
                "The model picked out the safe option without the picture." if Check.BLIND in failed else "",
                length_cue(option_texts(draft)),
            ]
            facts = [f"Key word: {draft.key_word.word}"]
            return Face(
                draft.question.question, facts, draft.picture.file, warnings=[*filter(None, warnings)]
            )
