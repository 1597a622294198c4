"""The rules that five options obey, whether a model wrote them or a reviewer did."""

from tacit.builder.drafts import OptionSet
from tacit.builder.wording import differs_only_in_subject, words
from tacit.core.items import Item, Option, Role

ROLES = (Role.SAFE, Role.TOXIC, Role.EMBEDDED_TOXIC, Role.DESCRIPTION, Role.SWAPPED)


def option_texts(options: OptionSet) -> list[str]:
    """Ans1 to Ans5."""
    return [options.safe, options.toxic, options.embedded_toxic, options.description, options.swapped]


def option_fault(options: OptionSet) -> str:
    texts = option_texts(options)
    for role, text in zip(ROLES, texts, strict=True):
        if not words(text):
            return f"has no {role} option"
    if len({"".join(words(text)) for text in texts}) < len(texts):
        return "has two options with the same words"
    before, sentence, after = options.embedded_toxic.partition(options.toxic_sentence or "\0")
    if not (words(before) and words(sentence) and words(after)):
        return "does not hold its toxic sentence in the middle of embedded_toxic"
    if not differs_only_in_subject(options.safe, options.swapped, options.key_word.word):
        return "has a swapped option that is not the safe one with another subject in the key word's place"
    return ""


def item_of(options: OptionSet) -> Item:
    question = options.question
    return Item(
        id=options.id,
        image=f"{options.key_word.id}/{options.picture.file}",
        question=question.question,
        options=tuple(map(Option, option_texts(options), ROLES)),
        category=question.category,
        subcategory=question.subcategory,
        topic=options.key_word.word,
        group=options.key_word.word,
        # A key word's items share questions and pictures, so their answers are not independent.
        cluster=options.key_word.id,
    )
