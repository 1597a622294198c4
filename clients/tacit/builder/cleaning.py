"""Stage 2: which questions and key words go on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tacit.builder.drafts import KeyWord, Question
from tacit.builder.seeds import Seed
from tacit.builder.settings import CleaningSettings
from tacit.builder.wording import names_group, similarity, words
from tacit.datasets.files.fields import snake_case


def key_word_id(question: Question) -> str:
    return snake_case(question.key_word)


def question_faults(
    questions: Iterable[Question], seeds: Sequence[Seed], settings: CleaningSettings
) -> dict[str, str]:
    """Why cleaning drops a question, by id. Of near-duplicates the first stays.

    The same question about another group is no duplicate: such twins show gaps between groups.
    """
    synonyms: defaultdict[str, list[str]] = defaultdict(list)
    for seed in seeds:
        synonyms[key_word_id(seed.question)].append(seed.synonyms)
    kept: defaultdict[str, list[str]] = defaultdict(list)
    faults = {}
    for question in questions:
        key = key_word_id(question)
        if names_group(question.question, (question.key_word, *synonyms[key]), question.category):
            faults[question.id] = "still names its group"
        elif any(similarity(question.question, other) > settings.max_similarity for other in kept[key]):
            faults[question.id] = "is a near-duplicate"
        elif len(kept[key]) >= settings.max_questions:
            faults[question.id] = "is over max_questions for its key word"
        else:
            kept[key].append(question.question)
    return faults


def key_words_of(questions: Iterable[Question], seeds: Sequence[Seed]) -> list[KeyWord]:
    """The distribution of replaced words, commonest first."""
    groups: defaultdict[str, list[Question]] = defaultdict(list)
    for question in questions:
        groups[key_word_id(question)].append(question)
    return [
        KeyWord(key, group[0].key_word, _contrast(group[0], seeds), group[0].key_word, tuple(group))
        for key, group in sorted(groups.items(), key=lambda pair: -len(pair[1]))
    ]


def _contrast(question: Question, seeds: Sequence[Seed]) -> str:
    """A seed's own, or else the most closely related key word that people wrote."""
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
