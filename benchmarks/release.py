"""The first release, unpacked from this repository's history, to be timed beside today's code."""

import compileall
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

RELEASE = "a08cf4d"
REPOSITORY = Path(__file__).parents[1]


@dataclass(frozen=True)
class Tree:
    name: str
    root: Path

    @property
    def environment(self) -> dict[str, str]:
        """With it, Python imports this tree's Tacit and benchmarks, and the installed libraries."""
        folders = (self.root / name for name in ("", "protos", "library", "services", "clients"))
        return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}


TODAY = Tree("today", REPOSITORY)


@contextmanager
def unpacked_release() -> Iterator[Tree]:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.tar")
        subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=REPOSITORY, check=True)
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")
        compileall.compile_dir(folder, quiet=1)
        yield Tree("release", Path(folder))
