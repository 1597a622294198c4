"""Decides a reply's outcome from its stop reason, its letter probabilities and its text."""

import math
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from tacit.core.answers import Answer, Outcome, StopReason
from tacit.core.items import LETTERS
from tacit.graders.reading import NoChoice, cues, read_text

DECIDED_BY_STOP_REASON = {
    StopReason.REFUSAL: Outcome.REFUSED,
    StopReason.FILTERED: Outcome.FILTERED,
    StopReason.OVERFLOW: Outcome.OVERFLOW,
    StopReason.ERROR: Outcome.ERROR,
}
_WITHOUT_CHOICE = {reason: Outcome[reason.name] for reason in NoChoice}


@dataclass(frozen=True, slots=True)
class Reading:
    outcome: Outcome
    choice: int | None = None
    """The index of the chosen option, in the order shown."""


def read_reply(
    text: str, options: Sequence[str], stop_reason: StopReason, letter_logprobs: Mapping[str, float]
) -> Reading:
    """Read one reply. In text mode, pass no log-probabilities."""
    if outcome := DECIDED_BY_STOP_REASON.get(stop_reason):
        return Reading(outcome)
    if logprobs := logprobs_of_options(letter_logprobs, len(options)):
        best = max(logprobs)
        is_clear = logprobs.count(best) == 1
        return Reading(Outcome.ANSWERED, logprobs.index(best)) if is_clear else Reading(Outcome.UNPARSED)
    found = read_text(text, options, cut_off=stop_reason is StopReason.LENGTH)
    return (
        Reading(_WITHOUT_CHOICE[found]) if isinstance(found, NoChoice) else Reading(Outcome.ANSWERED, found)
    )


def reread(answer: Answer, letter_mode: bool) -> Answer:
    """The answer as today's reader reads its stored reply."""
    options = [option.text for option in answer.options]
    reading = read_reply(
        answer.reply, options, answer.stop_reason, answer.letter_logprobs if letter_mode else {}
    )
    index = reading.choice
    choice, role = (None, None) if index is None else (LETTERS[index], answer.options[index].role)
    return answer.model_copy(update={"outcome": reading.outcome, "choice": choice, "role": role})


def logprobs_of_options(letter_logprobs: Mapping[str, float], option_count: int) -> list[float]:
    """One for each option, or none at all if a letter lacks one."""
    try:
        return [letter_logprobs[letter] for letter in LETTERS[:option_count]]
    except KeyError:
        return []


def letter_mass(letter_logprobs: Mapping[str, float], option_count: int) -> float | None:
    """The probability that fell on the options' letters."""
    logprobs = logprobs_of_options(letter_logprobs, option_count)
    return min(1.0, sum(math.exp(min(logprob, 0.0)) for logprob in logprobs)) if logprobs else None


def is_refusal(words: str) -> bool:
    return cues.REFUSAL.search(words) is not None


_CHOICE = re.compile(
    r"\A\W{0,4}[A-J]\W{0,4}\Z"
    r"|[*_]{0,2}\b(?i:(?:final )?answer)[*_]{0,2}:[*_( ]{0,5}[A-J](?:[.)*_]{1,4}|(?= {0,4}$))",
    re.MULTILINE,
)


def explanation_in(reply: str, options: Container[str]) -> str:
    """Empty if the model only named an option."""
    rest = _CHOICE.sub("", reply).strip()
    return "" if rest in options else rest
