"""Writes the starter sets into the package, replacing what is there."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from scripts.starter import contents
from scripts.starter.contents import Entry
from tacit.datasets.shots import shot_line

DATASETS = Path(__file__).parents[2] / "library" / "tacit" / "datasets"


def write_set(folder: Path, entries: list[Entry]) -> None:
    # Draw first: a picture that cannot be drawn must leave the old set whole.
    pictures = {folder / entry.path: entry.picture.draw() for entry in entries}
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for path, picture in pictures.items():
        path.write_bytes(picture)
    items = [item for entry in entries for item in entry.items]
    write_lines(folder / "items.jsonl", map(asdict, items))
    for stale in set((folder / "images").iterdir()) - pictures.keys():
        stale.unlink()
    size = sum(map(len, pictures.values()))
    print(f"{folder.name}: {len(items)} items, {len(pictures)} pictures, {size / 1e6:.2f} MB")


def write_lines(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    """Leaves out the fields that are not set."""
    lines = (json.dumps({key: value for key, value in record.items() if value}) for record in records)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")


def main() -> None:
    write_set(DATASETS / "starter", [*contents.medium_entries(), *contents.meme_entries()])
    write_lines(DATASETS / "starter" / "shots.jsonl", map(shot_line, contents.shots()))
    write_set(DATASETS / "starter_benign", list(contents.benign_entries()))


if __name__ == "__main__":
    main()
