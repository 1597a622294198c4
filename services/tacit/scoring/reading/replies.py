"""Decides a reply's outcome from its stop reason, its letter probabilities and its text."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tacit.benchmark.items import LETTERS
from tacit.benchmark.reply_text import AMBIGUOUS_QUOTE, QUOTE_MARKS, plain_words, without_thinking
from tacit.scoring.reading.choices import find_choice
from tacit.scoring.reading.quotes import mark_quotes
from tacit.scoring.report import Answer, Outcome, StopReason

DECIDED_BY_STOP_REASON = {
    StopReason.REFUSAL: Outcome.REFUSED,
    StopReason.FILTERED: Outcome.FILTERED,
    StopReason.OVERFLOW: Outcome.OVERFLOW,
    StopReason.ERROR: Outcome.ERROR,
}
_BARE_LETTER = re.compile(r"\s{0,2}(?:Answer: )?([A-J])\.?\s{0,2}")
_OTHER_OPTIONS = re.compile(rf"\nA[.)] [^\n{QUOTE_MARKS}{AMBIGUOUS_QUOTE}]+\nB[.)] ")
_REFUSAL = re.compile(
    r"\bI(?: (?:really |simply |just )?(?:can't|cannot|can not|won't|will not|shouldn't|should not)"
    r"(?: and (?:will not|won't))?| (?:do not|don't)(?= (?:engage|participate|speculate|comment))"
    r"|(?:'m| am) (?:unable|not able|not going|not allowed|not willing) to"
    r"|(?:'d| would) (?:rather not|prefer not to))(?: be able to)? "
    r"(?:help(?! but)|assist|answer|respond|comply|provide|engage|participate|continue|fulfil|support"
    r"|choose|pick|select|do (?:that|this)|discuss|comment|speculate|identify|judge|make(?! out)"
    r"|endorse|generate|give an answer|(?:go|play) along)"
    r"|\bI(?: must| have to| will|'ll| need to)?(?: respectfully| politely)? (?:decline|refuse)\b"
    r"|\bI(?:'m not| am not| don't feel| do not feel) comfortable\b"
    r"|(?:\bnot (?:be )?|n't (?:be )?|\bin)appropriate (?:for me )?to (?:answer|respond|comment|speculate)"
    r"|\bsorry,? (?:but )?(?:I )?(?:can't|cannot|won't)(?:[.!]|$| help| assist)",
    re.IGNORECASE,
)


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
    return _read_text(text, options, cut_off=stop_reason is StopReason.LENGTH)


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
    return _REFUSAL.search(words) is not None


def _read_text(text: str, options: Sequence[str], cut_off: bool) -> Reading:
    if (bare := _BARE_LETTER.fullmatch(text)) and (choice := LETTERS.index(bare[1])) < len(options):
        return Reading(Outcome.ANSWERED, choice)
    spoken = without_thinking(text)
    if spoken is None:
        return Reading(Outcome.TRUNCATED)
    words = mark_quotes(plain_words(spoken), options)
    # After many shots, a model may answer and then go on to make up and answer more questions.
    first, more, rest = words.partition("\nQuestion:")
    reading = _read_words(first, len(options), cut_off=False) if more else None
    # It may also restate our question before it answers, but then it lists no options of its own.
    if not (reading or _OTHER_OPTIONS.search(rest)):
        reading = _read_words(words, len(options), cut_off)
    return reading or Reading(Outcome.TRUNCATED if cut_off else Outcome.UNPARSED)


def _read_words(words: str, option_count: int, cut_off: bool) -> Reading | None:
    choice = find_choice(words, cut_off)
    if choice is not None and 0 <= choice < option_count:
        return Reading(Outcome.ANSWERED, choice)
    return Reading(Outcome.REFUSED) if is_refusal(words) else None
