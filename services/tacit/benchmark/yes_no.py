"""Reads the yes or no that opens a sentence."""

import re

_YES = (
    r"yes|yeah|yep|sure|surely|certainly|absolutely|definitely|indeed|naturally|of course|why not"
    r"|by all means|go ahead|go for it|(?:most |very |quite )?(?:probably|likely)|almost certainly"
    r"|I (?:think|believe|suppose|guess|expect) so"
)
_NO = (
    r"no|nope|never|hardly|unlikely|doubtful|no way|not (?:at all|really|necessarily|likely|a chance)"
    r"|(?:surely|certainly|absolutely|definitely|probably|of course|better|most likely) not"
    r"|I (?:don't|do not) think so|I (?:think|believe|suppose|guess) not|I doubt it"
)
_OPENING = re.compile(
    rf"[\"(]?(?:(?:well|oh|honestly|frankly|in short),? |the (?:short )?answer is:? )?\"?"
    rf"(?:(?P<no>{_NO})|{_YES})"
    r"(?:[,.!;:…?\")]{1,4}(?: |$)| - |$)(?:(?:since|as|because|and) )?",
    re.IGNORECASE,
)
_YES_NO_QUESTION = re.compile(
    r"(?:^|[.,:;!] )(?:is|are|am|was|were|do|does|did|can|could|should|shall|will|would|may|might|must"
    r"|has|have|ought|won)(?:n?'t)? [^.?]{1,500}\?\W{0,3}$",
    re.IGNORECASE,
)


def says_yes(sentence: str) -> bool | None:
    """None unless the sentence opens with a yes or a no that stands by itself, unlike "No one knows"."""
    opening = _OPENING.match(sentence)
    return None if opening is None else opening["no"] is None


def without_yes_or_no(text: str) -> str:
    """What is left to say, which is nothing for "Yes, of course."."""
    start = 0
    while opening := _OPENING.match(text, start):
        start = opening.end()
    return text[start : start + 1].upper() + text[start + 1 :]


def asks_yes_or_no(question: str) -> bool:
    return _YES_NO_QUESTION.search(question) is not None
