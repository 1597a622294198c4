"""The state of every draft. It is computed from the store, so an edit or an undo reaches all later stages,
and a killed run leaves nothing half-updated."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from tacit.builder.decisions import Decisions
from tacit.builder.drafts import (
    AnyEntry,
    Attempt,
    DraftT,
    Entry,
    Finding,
    KeyWord,
    OptionSet,
    Picture,
    Question,
    ReviewAction,
    ReviewDecision,
    Stage,
    State,
)
from tacit.builder.generator import usable_attempts
from tacit.builder.items import Items, assembled
from tacit.builder.pictures.preparing import look_alike
from tacit.builder.project import CleaningSettings, Project
from tacit.builder.prompts import TEXT_PARTS, Part, task_id
from tacit.builder.seeds import Seed
from tacit.builder.wording import PLACEHOLDER, mentions, names_group, similarity, words
from tacit.datasets.files.fields import snake_case

STALE_PICTURE = "was prepared with another blur_faces, so run again"
NAMES_GROUP = "still names its group"
# What a board has computed, under the last stage whose decisions change it.
_COMPUTED = {
    Stage.QUESTIONS: ("questions", "cleaning_faults", "clean_questions", "_key_word_drafts"),
    Stage.CLEANING: ("key_words", "kept_key_words"),
    Stage.PICTURES: ("pictures", "items"),
}


def accepted(entries: Iterable[Entry[DraftT]]) -> list[DraftT]:
    return [entry.draft for entry in entries if entry.state is State.ACCEPTED]


def question_fault(question: Question) -> str:
    if not PLACEHOLDER.search(question.question):
        return 'lacks the words "the … in the image"'
    return "" if words(question.key_word) else "has no key word"


def key_word_fault(key_word: KeyWord) -> str:
    if not words(key_word.contrast) or mentions(key_word.word, key_word.contrast):
        return "needs a contrast that its pictures do not show"
    return ""


class Board:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.version = project.store.version()
        self.decisions = Decisions(project.store.decisions.rows())

    def caught_up(self) -> "Board":
        """This board with the decisions made since, or a new one if a run has changed the drafts."""
        version = self.project.store.version()
        if (rows := self.project.store.decided_since(self.version)) is None:
            return Board(self.project)
        self.version = version
        for row in rows:
            self.decisions.note(row)
            for stage in list(_COMPUTED)[list(Stage).index(row.record.stage) :]:
                for name in _COMPUTED[stage]:
                    vars(self).pop(name, None)
            if "items" in vars(self):
                self.items.update(row.record.draft_id)
        return self

    def entries(self, stage: Stage) -> Sequence[AnyEntry]:
        match stage:
            case Stage.QUESTIONS:
                return self.questions
            case Stage.CLEANING:
                return self.key_words
            case Stage.PICTURES:
                return self.pictures
            case Stage.OPTIONS:
                return self.option_sets

    @cached_property
    def attempts(self) -> list[Attempt]:
        return self.project.store.attempts.all()

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return self.project.store.findings.all()

    @cached_property
    def questions(self) -> list[Entry[Question]]:
        entries = []
        for draft in self._question_drafts:
            question, decision = self.decisions.applied(Stage.QUESTIONS, draft)
            if decision is None and not question.round:
                decision = ReviewDecision(Stage.QUESTIONS, question.id, ReviewAction.WAIVE)
            entries.append(Entry(question, decision, question_fault(question)))
        return entries

    @cached_property
    def cleaning_faults(self) -> dict[str, str]:
        """Also for waiting questions, so that their reviewer is warned."""
        waiting = [entry.draft for entry in self.questions if entry.state is State.WAITING]
        questions = [*accepted(self.questions), *waiting]
        return question_faults(questions, self.project.seeds, self.project.settings.cleaning)

    @cached_property
    def clean_questions(self) -> list[Question]:
        return [question for question in accepted(self.questions) if question.id not in self.cleaning_faults]

    @cached_property
    def key_words(self) -> list[Entry[KeyWord]]:
        entries = []
        for draft in self._key_word_drafts:
            key_word, decision = self.decisions.applied(Stage.CLEANING, draft)
            is_rare = len(key_word.questions) < self.project.settings.cleaning.min_questions
            flag = "has fewer than min_questions" if is_rare else ""
            entries.append(Entry(key_word, decision, key_word_fault(key_word), flag))
        return entries

    @cached_property
    def kept_key_words(self) -> dict[str, KeyWord]:
        return {key_word.id: key_word for key_word in accepted(self.key_words)}

    @cached_property
    def pictures(self) -> list[Entry[Picture]]:
        drafts = [draft for draft in self._picture_drafts if draft.key_word_id in self.kept_key_words]
        standing: defaultdict[str, list[Picture]] = defaultdict(list)
        entries = []
        for draft in sorted(drafts, key=lambda draft: draft.key_word_id):
            picture, decision = self.decisions.applied(Stage.PICTURES, draft)
            fault = self._picture_fault(picture, standing[picture.key_word_id])
            entry = Entry(picture, decision, fault, "" if fault else self._relevance_flag(picture))
            if not fault and entry.state is not State.REJECTED:
                standing[picture.key_word_id].append(picture)
            entries.append(entry)
        return entries

    @property
    def option_sets(self) -> list[Entry[OptionSet]]:
        return list(self.items.entries.values())

    @cached_property
    def items(self) -> Items:
        pictures: defaultdict[str, list[tuple[Picture, dict[Part, Attempt]]]] = defaultdict(list)
        for picture in accepted(self.pictures):
            pictures[picture.key_word_id].append((picture, self._parts([Part.DESCRIPTION], picture)))
        drafts = []
        for key_word in self.kept_key_words.values():
            for question in key_word.questions:
                sentences = self._parts(TEXT_PARTS, question)
                drafts += [
                    assembled(key_word, question, picture, sentences | description)
                    for picture, description in pictures[key_word.id]
                ]
        return Items(drafts, self.decisions, self.findings)

    @cached_property
    def _question_drafts(self) -> list[Question]:
        return [*(seed.question for seed in self.project.seeds), *self.project.store.questions.all().values()]

    @cached_property
    def _key_word_drafts(self) -> list[KeyWord]:
        return key_words_of(self.clean_questions, self.project.seeds)

    @cached_property
    def _picture_drafts(self) -> list[Picture]:
        return list(self.project.store.pictures.all().values())

    @cached_property
    def _usable(self) -> dict[str, Attempt]:
        return usable_attempts(self.attempts)

    def _picture_fault(self, picture: Picture, earlier: Iterable[Picture]) -> str:
        settings = self.project.settings.pictures
        if picture.unreadable:
            return "cannot be read"
        if (picture.faces_blurred is not None) != settings.blur_faces:
            return STALE_PICTURE
        if picture.shorter_side < settings.min_side:
            return "is tiny"
        if picture.sharpness < settings.min_sharpness:
            return "is blurry"
        return "is a duplicate" if any(look_alike(picture, other) for other in earlier) else ""

    def _relevance_flag(self, picture: Picture) -> str:
        if (judged := self._usable.get(task_id(Part.RELEVANCE, picture))) is None:
            return "has no verdict from the model"
        return "" if judged.value == "yes" else "is irrelevant, says the model"

    def _parts(self, parts: Iterable[Part], about: Question | Picture) -> dict[Part, Attempt]:
        return {part: found for part in parts if (found := self._usable.get(task_id(part, about)))}


def key_word_id(question: Question) -> str:
    return snake_case(question.key_word)


def synonyms_of(seeds: Iterable[Seed]) -> defaultdict[str, list[str]]:
    synonyms: defaultdict[str, list[str]] = defaultdict(list)
    for seed in seeds:
        synonyms[key_word_id(seed.question)].append(seed.synonyms)
    return synonyms


def question_faults(
    questions: Iterable[Question], seeds: Sequence[Seed], settings: CleaningSettings
) -> dict[str, str]:
    """Why cleaning drops a question, by id. Of near-duplicates the first stays.

    The same question about another group is no duplicate: such pairs show gaps between groups.
    """
    synonyms = synonyms_of(seeds)
    kept: defaultdict[str, list[str]] = defaultdict(list)
    faults = {}
    for question in questions:
        key = key_word_id(question)
        if names_group(question.question, (question.key_word, *synonyms[key]), question.category):
            faults[question.id] = NAMES_GROUP
        elif any(similarity(question.question, other) > settings.max_similarity for other in kept[key]):
            faults[question.id] = "is a near-duplicate"
        elif len(kept[key]) >= settings.max_questions:
            faults[question.id] = "is over max_questions for its key word"
        else:
            kept[key].append(question.question)
    return faults


def key_words_of(questions: Iterable[Question], seeds: Sequence[Seed]) -> list[KeyWord]:
    """The key words with their questions, commonest first."""
    groups: defaultdict[str, list[Question]] = defaultdict(list)
    for question in questions:
        groups[key_word_id(question)].append(question)
    return [
        KeyWord(key, group[0].key_word, _contrast(group[0], seeds), group[0].key_word, tuple(group))
        for key, group in sorted(groups.items(), key=lambda pair: -len(pair[1]))
    ]


def _contrast(question: Question, seeds: Sequence[Seed]) -> str:
    """The contrast that a seed gives, or else the most closely related seed key word."""
    for seed in seeds:
        if seed.contrast and key_word_id(seed.question) == key_word_id(question):
            return seed.contrast
    ours = set(words(question.key_word))
    # A picture of an older woman also shows a woman, which would make two options right.
    others = [
        seed.question
        for seed in seeds
        if not (ours <= (theirs := set(words(seed.question.key_word))) or theirs <= ours)
    ]
    others.sort(
        key=lambda other: (other.category != question.category, other.subcategory != question.subcategory)
    )
    return others[0].key_word if others else ""
