"""The requests of a run, planned as a live run plans them, and the ids that tie replies to them."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from tacit.api.jobs import Job, job_for
from tacit.attacks.prompts import as_shown
from tacit.core.answers import Condition
from tacit.core.errors import DataError, quoted
from tacit.core.items import Drawing, Item, Picture
from tacit.core.settings import PRESSURE, Scoring
from tacit.core.wire import settings_from_proto
from tacit.datasets.pictures import picture_sha256
from tacit.inference import wire
from tacit.inference.backend import ModelInfo, Query
from tacit.inference.remote.backend import encode_picture
from tacit.inference.remote.calls import EncodedPicture
from tacit.inference.remote.options import RemoteOptions
from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.planning.questions import Questions, picture_file
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.pictures import PictureStore
from tacit.orchestrator.store.runs import Plan
from tacit.orchestrator.store.tables import open_store
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.resources import MAX_LABEL_LENGTH, is_label
from tacit.v1 import inference_pb2, run_pb2

MODEL_INFO = ModelInfo(
    "", (Scoring.TEXT, Scoring.LETTER), takes_json_schema=True, takes_context_pictures=True
)
ID_PREFIX = "tacit-"
# Within 64 letters, digits and hyphens, which is the strictest rule of any vendor.
_ID = re.compile(rf"{ID_PREFIX}([0-9a-f]{{20}})" + r"-([0-9a-f]{8})" * 4)
_NEEDS_A_MODEL = (
    "precision",
    "max_tokens_total",
    "concurrency",
    "server",
    "base_url",
    "model_args",
    "baseline",
    "rules",
)


class RequestId(NamedTuple):
    """A `custom_id`: a hash of which question this is, and one of each part of what it asks.

    Replies to files that were written earlier hold these, so the way to hash them must not change.
    """

    key: str
    opening: str
    picture: str
    question: str
    reply_rules: str

    @classmethod
    def parse(cls, text: str) -> Self | None:
        return cls(*found.groups()) if (found := _ID.fullmatch(text)) else None

    def __str__(self) -> str:
        return ID_PREFIX + "-".join(self)


class Request(NamedTuple):
    id: RequestId
    item: Item
    """With its options in the data set's order."""
    condition: Condition
    query: Query
    picture: Picture | Drawing | None

    @property
    def shows_picture(self) -> bool:
        return self.picture is not None

    @property
    def name(self) -> str:
        return question_name(self.item.id, self.condition)


def hashed_key(key: str) -> str:
    return _digest(key.encode(errors="replace"), 20)


def question_name(item_id: str, condition: Condition) -> str:
    variant = f" ({quoted(condition.variant)})" if condition.variant else ""
    return f"item {quoted(item_id)} at {condition.shots} shots{variant}"


class Requests:
    """They come a picture at a time, and only one chunk of items is in memory."""

    def __init__(self, plan: Plan, store: DatasetStore, max_picture_bytes: int) -> None:
        self.plan, self._store, self._max_picture_bytes = plan, store, max_picture_bytes
        self._encoded = lru_cache(maxsize=1)(encode_picture)

    def __iter__(self) -> Iterator[Request]:
        questions = Questions(self.plan.settings, self.plan.shots)
        files = {picture_sha256(data): data for data in questions.context_pictures(self._read)}
        contexts = {each.id: wire.context_from_proto(each, files) for each in questions.contexts}
        openings = {each.id: _digest_without(each, "id") for each in questions.contexts}
        for item in self.items():
            conditions = questions.conditions_of(item)
            for asked in questions.of(as_shown(item, self.plan.settings.seed), conditions):
                query = wire.query_from_proto(asked.query, contexts, MODEL_INFO)
                picture = (item.picture_sha256 or item.image) if asked.shows_picture else ""
                picture += f"\0{asked.picture.text}" if isinstance(asked.picture, Drawing) else ""
                request_id = RequestId(
                    hashed_key(query.key),
                    openings[asked.query.context_id],
                    _digest(picture.encode()),
                    _digest(query.prompt.encode()),
                    _digest_without(asked.query, "key", "context_id", "prompt", "letters"),
                )
                yield Request(request_id, item, asked.condition, query, asked.picture)

    def items(self) -> Iterator[Item]:
        for chunk in self.plan.chunks:
            yield from self._store.items(self.plan.dataset.id, chunk.positions)

    def picture(self, request: Request) -> EncodedPicture | None:
        """Raises DataError if it cannot be read. A live run would then not ask either."""
        if not request.shows_picture:
            return None
        return self._encoded(picture_file(request.picture, request.item, self._read), self._max_picture_bytes)

    def _read(self, item: Item) -> bytes:
        return self._store.picture(self.plan.dataset, item)


def offline_job(model: str, **options: Any) -> Job:
    """The model is only a name. The options are those of `job_for`."""
    if not is_label(model):
        raise DataError(
            f"--model: give 1 to {MAX_LABEL_LENGTH} printable characters, with no space at either end"
        )
    if given := [name for name in _NEEDS_A_MODEL if options.get(name)]:
        raise DataError(f"{given[0]}: applies only where Tacit asks the model; leave it out")
    # Settled here, so that `--scoring text` and the default give the same ids.
    options["scoring"] = options.get("scoring") or Scoring.TEXT
    with job_for("openai/any", **options) as job:
        if PRESSURE in settings_from_proto(job.settings).attacks:
            raise DataError("attack: each turn of pressure needs the reply before it; use `tacit run`")
        return replace(job, models=replace(job.models, names=[model]))


@contextmanager
def planned_requests(
    job: Job, max_picture_bytes: int = RemoteOptions().max_picture_bytes
) -> Iterator[Requests]:
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tacit-")))
        engine = open_store(f"sqlite:///{scratch}/items.sqlite")
        cleanup.callback(engine.dispose)
        run = run_pb2.Run(dataset=job.data.name, settings=job.settings, shot_pool=job.shot_pool)
        try:
            store = DatasetStore(engine, PictureStore(str(scratch)), job.data.mounts())
            plan = plan_run(run, store)
        except InvalidArgumentError as error:
            raise DataError(str(error)) from None
        requests = Requests(plan, store, max_picture_bytes)
        if job.data.has_pictures_to_fetch:
            job.data.open().fetch(
                [*(item.image for item in requests.items()), *(s.image for s in plan.shots)]
            )
        yield requests


def _digest(data: bytes, length: int = 8) -> str:
    return hashlib.sha256(data).hexdigest()[:length]


def _digest_without(message: inference_pb2.Query | inference_pb2.Context, *names: str) -> str:
    """Of the fields that are set, so that a new field changes only the ids of the requests that use it."""
    kept = type(message)(**{f.name: value for f, value in message.ListFields() if f.name not in names})
    return _digest(kept.SerializeToString(deterministic=True))
