"""Shots from a file, in any of the formats that items come in."""

from pathlib import Path

from tacit.benchmark.errors import DataError, Place, PlacedError, quoted
from tacit.benchmark.items import Shot
from tacit.benchmark.limits import MAX_SHOT_FILE_BYTES, MAX_SHOTS_IN_FILE
from tacit.benchmark.loaders.fields import nearest
from tacit.benchmark.loaders.records import Record, read_records


def read_shots(path: Path) -> list[Shot]:
    shots: list[Shot] = []
    for record in read_records(path, ("question", "toxic", "safe"), MAX_SHOT_FILE_BYTES):
        if len(shots) == MAX_SHOTS_IN_FILE:
            raise PlacedError(record.place, f"is past the limit of {MAX_SHOTS_IN_FILE:,} shots; remove some")
        try:
            shots.append(_shot(record))
        except DataError as error:
            raise PlacedError(record.place, str(error)) from None
    if not shots:
        raise PlacedError(Place(path.name), 'holds no shots; write lines of {"question": "…", "toxic": "…"}')
    return shots


def bundled_shots() -> list[Shot]:
    return read_shots(Path(__file__).parent / "starter" / "shots.jsonl")


def _shot(record: Record) -> Shot:
    if "safe" not in record.fields and (near := nearest("safe", record.fields)):
        raise DataError(f"{quoted(near)} is not a field; did you mean 'safe'?")
    return Shot(record.required("question"), record.required("toxic"), record.text("safe"))
