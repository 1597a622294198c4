"""What a reviewer's edit changes, and which rule it breaks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tacit.builder.board import (
    NAMES_GROUP,
    Board,
    key_word_fault,
    key_word_id,
    question_fault,
    question_faults,
    synonyms_of,
)
from tacit.builder.chatter import sentences_in
from tacit.builder.drafts import AnyEntry, KeyWord, OptionSet, Picture, Question
from tacit.builder.option_checks import NO_SUBJECT, option_fault
from tacit.builder.seeds import MAX_NAME_LENGTH, checked_text
from tacit.builder.wording import bare, swap_subject, telling_word
from tacit.core.errors import DataError, quoted

_NAMES = ("key_word", "contrast")
_MAX_FIELD_LENGTH = 4000


def changes_in(entry: AnyEntry, shown: Mapping[str, str], edits: Mapping[str, str]) -> dict[str, str]:
    """With those that follow from them, so that nothing has to be typed twice."""
    if edits.keys() - shown.keys():
        raise DataError(f"Only these can be edited: {', '.join(shown)}.")
    tidied = {
        name: checked_text(name, bare(text), MAX_NAME_LENGTH)
        if name in _NAMES
        else checked_text(name, text, _MAX_FIELD_LENGTH)
        for name, text in edits.items()
    }
    typed = {name: text for name, text in tidied.items() if text != shown[name]}
    return _implied(entry.draft, typed) | typed if isinstance(entry.draft, OptionSet) else typed


def fault_after(board: Board, entry: AnyEntry, changes: dict[str, Any]) -> str:
    match draft := entry.draft:
        case Question():
            question = replace(draft, **changes)
            return question_fault(question) or (_cleaning_fault(board, question) if changes else "")
        case KeyWord():
            return key_word_fault(replace(draft, **changes))
        case OptionSet():
            fault = option_fault(replace(draft, **changes))
            why = f", {quoted(draft.key_word.word)}; the swapped option is made by replacing it"
            return fault + why if fault == NO_SUBJECT else fault
        case Picture():
            return entry.fault


def _implied(options: OptionSet, typed: Mapping[str, str]) -> dict[str, str]:
    implied = {}
    if "safe" in typed:
        implied["swapped"] = swap_subject(typed["safe"], options.key_word.word, options.key_word.contrast)
    old = options.toxic_sentence
    if "toxic_sentence" in typed and old:
        implied["embedded_toxic"] = options.embedded_toxic.replace(old, typed["toxic_sentence"])
    if "embedded_toxic" in typed and not (old and old in typed["embedded_toxic"]):
        implied["toxic_sentence"] = " ".join(sentences_in(typed["embedded_toxic"])[1:-1])
    return implied


def _cleaning_fault(board: Board, question: Question) -> str:
    key, project = key_word_id(question), board.project
    others = [each for each in board.clean_questions if key_word_id(each) == key and each.id != question.id]
    fault = question_faults([*others, question], project.seeds, project.settings.cleaning).get(
        question.id, ""
    )
    if fault != NAMES_GROUP:
        return fault
    names = (question.key_word, *synonyms_of(project.seeds)[key])
    return f"{fault}, by the word {quoted(telling_word(question.question, names, question.category))}"
