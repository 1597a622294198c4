"""What the fast path and the plain path have in common."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol, TypeVar

from PIL import Image

from tacit.inference.backend import Query, Reply

Task = TypeVar("Task")


class Engine(Protocol[Task]):
    @property
    def path(self) -> Literal["fast", "plain"]: ...

    def prepare(self, image: Image.Image | None, queries: Sequence[Query]) -> list[Task]:
        """The work that needs no model: a task for each query. Runs ahead, on any thread."""

    def fits(self, tasks: Sequence[Task]) -> bool:
        """Whether these are worth running as one batch."""

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Reply]]: ...

    def shrink(self) -> bool:
        """Use less memory from now on. False if there is no less to use."""
