"""The pictures of an uploaded data set, which follow its items so that a run can start sooner."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from tacit.client import Client
from tacit.core.items import Item, Level
from tacit.datasets.dataset import Dataset
from tacit.datasets.pictures import embedded_sha256
from tacit.datasets.sampling import asking_order

# So few take a moment, and the run then no longer depends on this process.
_SENT_BEFORE_THE_RUN = 500
# The upload would slow the planning of a run, so it holds back until the run is watched, or this long.
_PLANNING_SECONDS = 3


@dataclass(frozen=True)
class LatePictures:
    dataset: Dataset
    easy: dict[str, str] = field(default_factory=dict)
    medium: dict[str, str] = field(default_factory=dict)

    def add(self, item: Item) -> None:
        if item.picture_sha256:
            (self.easy if item.level is Level.EASY else self.medium).setdefault(
                item.picture_sha256, item.image
            )

    @contextmanager
    def sending(
        self, client: Client, name: str, seed: int, tell: Callable[[str], None]
    ) -> Iterator[Callable[[], None]]:
        """What it gives raises if the upload has failed. All are sent by the end of the block."""
        images = {key: level[key] for level in (self.easy, self.medium) for key in asking_order(level, seed)}
        # A table gives its pictures in its own order, so the run would wait for nearly all of them anyway.
        if len(images) <= _SENT_BEFORE_THE_RUN or any(map(embedded_sha256, images.values())):
            client.upload_pictures(name, self.dataset, images)
            yield lambda: None
            return
        sent: Future[None] = Future()
        is_watched = threading.Event()

        def send() -> None:
            is_watched.wait(_PLANNING_SECONDS)
            try:
                client.upload_pictures(name, self.dataset, images)
            except Exception as error:
                sent.set_exception(error)
            else:
                sent.set_result(None)

        def check() -> None:
            is_watched.set()
            if sent.done():
                sent.result()

        tell("Pictures that the server lacks are uploaded meanwhile, so keep this command running.")
        threading.Thread(target=send, daemon=True).start()
        yield check
        check()
        sent.result()
