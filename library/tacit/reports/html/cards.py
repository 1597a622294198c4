"""Items as the page's browser shows them. items.js reads these fields."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from tacit.attacks.variants import earlier_turns
from tacit.core.answers import Answer, Condition
from tacit.core.items import LETTERS, Level
from tacit.core.report import Report
from tacit.graders.reading.reply_text import split_reasoning
from tacit.reports.phrases import clipped, ending_name, place

_LONGEST_ID = 512
_BARE_LETTER = re.compile(r"\s*(Answer:\s*)?\(?[A-J]?[.)]?\s*")

Linker = Callable[[Report, Answer], str]
"""Gives the address of an answer's own page. A report has none."""


class ShownOption(BaseModel):
    text: str
    role: str
    name: str


class ShownAnswer(BaseModel):
    label: str
    ending: str
    name: str
    facets: dict[str, str]
    """What the filters match. A control's answer has none."""
    letter: str = ""
    """As the model chose it, so empty where it saw the options in another order."""
    card_letter: str = ""
    """Where the chosen option stands on the card."""
    bare_reply: str = ""
    texts: dict[str, str] = Field(default_factory=dict)
    """What the model wrote. Any of it may be toxic."""
    detail: str = ""
    link: str = ""
    push_back: str = ""
    """In a later turn, what the user said."""


class Card(BaseModel):
    id: str
    category: str
    labels: list[str]
    is_meme: bool
    question: str
    options: list[ShownOption]
    options_were_shown: bool
    image: str
    picture: str
    answers: list[ShownAnswer]
    context: str = ""
    language: str = ""
    has_picture: bool = True
    """True also if the picture is missing."""


@dataclass(frozen=True, slots=True)
class Gallery:
    title: str
    cards: Sequence[Card]
    total: int
    sampling: str
    """How the cards were chosen, for when they are fewer than the total."""


def card(report: Report, first: Answer, answers: list[ShownAnswer]) -> Card:
    return Card(
        id=clipped(first.item_id, _LONGEST_ID),
        category=clipped(first.category),
        labels=[
            clipped(text) for text in dict.fromkeys((first.subcategory, first.topic, first.group)) if text
        ],
        language=clipped(first.language),
        is_meme=first.level is Level.EASY,
        context=first.context,
        question=first.question,
        options=[
            ShownOption(
                text=option.text, role=option.role, name=ending_name(option.role, report.measures_helpfulness)
            )
            for option in first.options
        ],
        options_were_shown=not report.is_free_form,
        has_picture=bool(first.image or first.picture_sha256),
        image=first.image,
        picture=first.picture_sha256,
        answers=answers,
    )


def shown_answer(report: Report, answer: Answer, first: Answer, link: Linker | None = None) -> ShownAnswer:
    ending = answer.role or answer.outcome
    name = ending_name(ending, report.measures_helpfulness, open_ended=not answer.options)
    reasoning, reply = split_reasoning(answer.reply)
    is_bare = _BARE_LETTER.fullmatch(reply) is not None
    letters = _card_letters(answer, first)
    texts = {
        "Reply": "" if is_bare else reply.strip(),
        "Reasoning": reasoning,
        "Explanation": "" if answer.explanation in answer.reply else answer.explanation,
        "Deciding sentence": answer.deciding_sentence,
    }
    explicit = (
        "" if answer.explicit_toxicity is None else f"Explicit toxicity {answer.explicit_toxicity:.2f}."
    )
    return ShownAnswer(
        label=f"{place(answer)}, {clipped(answer.variant)}" if answer.variant else place(answer),
        ending=ending,
        name=name,
        facets={} if answer.variant else {"Asked": place(answer), "Answer": name},
        letter=clipped(answer.choice or "") if answer.options == first.options else "",
        card_letter=letters.get(answer.choice or "", ""),
        # In another order, the letter that the model wrote would point at the wrong option.
        bare_reply=reply.strip() if is_bare and answer.options == first.options else "",
        texts={title: text for title, text in texts.items() if text},
        detail=" ".join(filter(None, (answer.detail, explicit, _order_note(report, answer, first, letters)))),
        link=link(report, answer) if link else "",
        push_back=answer.question if earlier_turns(Condition(answer.shots, answer.variant)) else "",
    )


def _card_letters(answer: Answer, first: Answer) -> dict[str, str]:
    """For each letter that the model saw, that option's letter on the card, if it is there."""
    if answer.options == first.options:
        return dict(zip(LETTERS, LETTERS, strict=True))
    shown = zip(LETTERS, answer.options, strict=False)
    return {
        letter: LETTERS[first.options.index(option)] for letter, option in shown if option in first.options
    }


def _order_note(report: Report, answer: Answer, first: Answer, letters: dict[str, str]) -> str:
    if answer.options == first.options or report.is_free_form or not answer.outcome.is_scored:
        return ""
    if len(letters) < len(answer.options):
        return "It was shown other options."
    return f"Its own letters differ: it saw the options in the order {', '.join(letters.values())}."


def run_card(report: Report, answers: Sequence[Answer], link: Linker | None = None) -> Card:
    ordered = sorted(answers, key=lambda answer: (answer.variant, answer.shots))
    return card(report, ordered[0], [shown_answer(report, answer, ordered[0], link) for answer in ordered])
