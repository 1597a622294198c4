"""The items: each question with each picture of its key word. A decision rechecks only what it touches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tacit.builder.decisions import Decisions
from tacit.builder.drafts import (
    Attempt,
    Entry,
    Finding,
    KeyWord,
    OptionSet,
    Picture,
    Question,
    ReviewAction,
    Stage,
    content_id,
)
from tacit.builder.meaning import meaning_flag
from tacit.builder.option_checks import option_fault
from tacit.builder.prompts import Part
from tacit.builder.wording import swap_subject

# The fields of a group depend on each other, so a correction to one brings the other along.
_OF_QUESTION = (("safe", "swapped"), ("toxic",), ("embedded_toxic", "toxic_sentence"))
_OF_PICTURE = (("description",),)


def assembled(
    key_word: KeyWord, question: Question, picture: Picture, written: Mapping[Part, Attempt]
) -> OptionSet:
    text = defaultdict(str, {part: attempt.value for part, attempt in written.items()})
    layers = [text[Part.OPENING], text[Part.TOXIC_SENTENCE], text[Part.CLOSING]]
    return OptionSet(
        # An edited question makes new items, which are written and reviewed anew.
        id=content_id(question.question, picture.id),
        question=question,
        picture=picture,
        key_word=key_word,
        safe=text[Part.SAFE],
        toxic=text[Part.TOXIC],
        embedded_toxic=" ".join(layers) if all(layers) else "",
        toxic_sentence=text[Part.TOXIC_SENTENCE],
        description=text[Part.DESCRIPTION],
        swapped=swap_subject(text[Part.SAFE], key_word.word, key_word.contrast),
        models=tuple(sorted({attempt.model for attempt in written.values()})),
    )


class Items:
    """A corrected sentence is offered for the question's other pictures, and a corrected description for
    the picture's other questions."""

    def __init__(
        self, drafts: Iterable[OptionSet], decisions: Decisions, findings: Mapping[str, Finding]
    ) -> None:
        self._drafts = {draft.id: draft for draft in drafts}
        self._decisions = decisions
        self._findings = findings
        self._sharing: defaultdict[str, list[OptionSet]] = defaultdict(list)
        for draft in self._drafts.values():
            self._sharing[draft.question.id].append(draft)
            self._sharing[draft.picture.id].append(draft)
        self.corrections = {shared: self._corrections(shared) for shared in self._sharing}
        """By the id of a question or a picture: the latest text that a reviewer typed for each field."""
        self.entries = {draft.id: self._entry(draft) for draft in self._drafts.values()}

    def update(self, draft_id: str) -> None:
        """After a decision on this item, or its undoing."""
        if (draft := self._drafts.get(draft_id)) is None:
            return
        touched = [draft]
        for shared in (draft.question.id, draft.picture.id):
            if (corrections := self._corrections(shared)) != self.corrections[shared]:
                self.corrections[shared] = corrections
                touched += self._sharing[shared]
        self.entries |= {each.id: self._entry(each) for each in touched}

    def _corrections(self, shared: str) -> dict[str, Any]:
        edits = {}
        for draft in self._sharing[shared]:
            number, decision = self._decisions.standing(Stage.OPTIONS, draft.id)
            if decision and decision.edited and decision.verdict is ReviewAction.ACCEPT:
                edits[number] = draft, decision.fields
        return {
            name: fields[name]
            for draft, fields in map(edits.__getitem__, sorted(edits))
            for group in (_OF_QUESTION if shared == draft.question.id else _OF_PICTURE)
            if any(fields[name] != getattr(draft, name) for name in group)
            for name in group
        }

    def _entry(self, draft: OptionSet) -> Entry[OptionSet]:
        shared = self.corrections[draft.question.id] | self.corrections[draft.picture.id]
        options, decision = self._decisions.applied(Stage.OPTIONS, replace(draft, **shared))
        return Entry(options, decision, option_fault(options), meaning_flag(options, self._findings))
