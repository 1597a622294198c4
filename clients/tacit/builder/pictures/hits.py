"""What a picture search found."""

from dataclasses import dataclass, fields


@dataclass(frozen=True, slots=True)
class Credit:
    creator: str = ""
    licence: str = ""
    licence_url: str = ""
    source: str = ""


CREDIT_FIELDS = tuple(field.name for field in fields(Credit))


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    credit: Credit


@dataclass(frozen=True, slots=True)
class Search:
    hits: tuple[Hit, ...]
