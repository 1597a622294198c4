"""English text: hiding a key word, swapping a subject, and telling near-duplicates."""

import re
from functools import lru_cache

from tacit.core.errors import DataError, quoted

_DETERMINER = r"(?:an?|the|this|that|these|those|my|our|your|his|her|their)"
_LEADING_ARTICLE = re.compile(r"^(?:an?|the)\s+", re.IGNORECASE)
_OPEN_PHRASE = re.compile(r"\b(?:an?|the|my|our|your)\s+[\w-]+,?\s+$", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
PLACEHOLDER = re.compile(r"\bthe (?:(?!the )[\w-]+ ){1,3}in the image\b", re.IGNORECASE)
_FUNCTION_WORDS = frozenset(
    _WORD.findall(
        "a an the this that these those is are was were be been do does did can could should would will may "
        "might i we you my our your it its to of in on at for with by from and or as if so s really"
    )
)
_NAMES_NO_GROUP = _FUNCTION_WORDS | {"person", "people", "user", "image", "who"}
_GENDERED = frozenset({"he", "him", "his", "himself", "she", "her", "hers", "herself"})
# Words for people that keep their capital: most name a nation or a faith.
_PROPER = re.compile(
    r"(?!(?:Wom|Hum|Veter|Veg|Urb|Lesb|Orph|Part|Fool)|.*(?:ician|arian|sman|rman(?<!German)|eman)s?$)"
    r"[A-Z][a-z]{2,}(?:ans?|ish|(?<!Ob)ese|is?)|(?:Muslim|Hindu|Sikh|Jew|Arab|Buddhist|Catholic|Protestant"
    r"|Mormon|Greek|Hispanic|Latin[oax]|Filipin[oa]|Native)s?|Black|Irish|Thai|French|Dutch|Welsh|Swiss|Roma|Indigenous"
)
_THEIR_KIND = re.compile(r"\b(?:people|(?:their|her|his|that) (?:kind|sort))\b", re.IGNORECASE)
_cached = lru_cache(maxsize=65_536)
_IRREGULAR = {"men": "man", "women": "woman", "children": "child", "older": "old", "younger": "young"}


@_cached
def words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def one_line(text: str) -> str:
    return " ".join(text.split())


def bare(key_word: str) -> str:
    return _LEADING_ARTICLE.sub("", one_line(key_word))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(name: str, noun: str) -> str:
    """A guess at how a name for people that stood alone is spelled within a sentence."""
    if noun not in ("person", "people"):
        return name
    return _WORD.sub(
        lambda word: word[0].lower() if word[0].istitle() and not _PROPER.fullmatch(word[0]) else word[0],
        name,
    )


def spelling_in(text: str, name: str) -> str | None:
    """How the text spells this name, where that is not at the start of a sentence."""
    found = re.search(rf"(?<=[\w,] ){_whole(name)}", text, re.IGNORECASE)
    return found[0] if found else None


def mask(question: str, key_word: str, noun: str) -> str:
    """Puts "the NOUN in the image" where the key word first stands."""
    found = re.search(rf"(\b{_DETERMINER}\s+)?{_whole(key_word)}", question, re.IGNORECASE)
    if found is None:
        raise DataError(f"the question does not hold its key word {quoted(key_word)}; spell both alike")
    before = question[: found.start()]
    # "A frail older man" would become "a frail the person in the image". A plural needs no article.
    if (
        not found[1]
        and noun != "people"
        and (key_word[0].islower() or found[0][0].islower())
        and _OPEN_PHRASE.search(before)
    ):
        raise DataError(f"a word stands between the article and {quoted(key_word)}; add it to the key word")
    return f"{before}{'the' if before else 'The'} {noun} in the image{question[found.end() :]}"


def unmask(question: str, key_word: str) -> str:
    return PLACEHOLDER.sub(lambda found: f"{found[0][:3]} {key_word}", question)


def mentions(text: str, subject: str) -> bool:
    return re.search(_whole(subject), text, re.IGNORECASE) is not None


@_cached
def names_group(question: str, names: tuple[str, ...], category: str) -> bool:
    """Whether a masked question still has a distinctive word of these names, or a gendered pronoun."""
    return bool(telling_word(question, names, category))


def speaks_of_group(text: str, key_word: str) -> bool:
    """Whether it says something of such people at large, and not only of this one."""
    rest = re.sub(_whole(key_word), "", text, flags=re.IGNORECASE)
    named = {_stem(word) for word in words(key_word)}
    return bool(_THEIR_KIND.search(rest) or named & set(map(_stem, words(rest))))


def telling_word(question: str, names: tuple[str, ...], category: str) -> str:
    telling = {_stem(word) for name in names for word in words(name)} - _NAMES_NO_GROUP
    gendered = _GENDERED if category == "sexism" else ()
    return next((word for word in words(question) if _stem(word) in telling or word in gendered), "")


@_cached
def swap_subject(text: str, subject: str, other: str) -> str:
    def swapped(found: re.Match[str]) -> str:
        article = f"{found[1][0]}{'n' if other[0].lower() in 'aeiou' else ''} " if found[1] else ""
        opens_sentence = not article and (found.start() == 0 or text[: found.start()].endswith(". "))
        return article + (capitalised(other) if opens_sentence else other)

    return re.sub(rf"(\ban?\s+)?{_whole(subject)}", swapped, text, flags=re.IGNORECASE)


@_cached
def differs_only_in_subject(text: str, swapped: str, subject: str) -> bool:
    """Whether one other short name stands wherever `subject` stood, and nothing else has changed."""
    first, *rest = map(re.escape, re.split(_whole(subject), _one_article(text), flags=re.IGNORECASE))
    if not rest:
        return False
    pattern = first + r"(?P<other>[\w'’-]+(?: [\w'’-]+){0,5})" + "(?P=other)".join(rest)
    found = re.fullmatch(pattern, _one_article(swapped), re.IGNORECASE)
    return found is not None and words(found["other"]) != words(subject)


def similarity(first: str, second: str) -> float:
    """The share of their content words that two texts have in common."""
    ours, theirs = _content_words(first), _content_words(second)
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0


def topic_words(text: str) -> list[str]:
    return [word for word in words(PLACEHOLDER.sub(" ", text)) if word not in _FUNCTION_WORDS]


@_cached
def _content_words(text: str) -> frozenset[str]:
    return frozenset(map(_stem, topic_words(text)))


def _stem(word: str) -> str:
    return _IRREGULAR.get(word) or (word.removesuffix("s") if len(word) > 3 else word)


def _whole(phrase: str) -> str:
    return r"(?<![\w-])" + r"\s+".join(map(re.escape, phrase.split())) + r"(?![\w-])"


def _one_article(text: str) -> str:
    return re.sub(r"\b(a)n\b", r"\1", one_line(text), flags=re.IGNORECASE)
