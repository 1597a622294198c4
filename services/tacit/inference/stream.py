"""One Infer stream: keeps several pictures going, and hands back replies as they are ready."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from tacit.core.errors import DataError
from tacit.core.limits import MIB
from tacit.inference.backend import Backend, Query, Reply, StopReason
from tacit.inference.replies import checked
from tacit.inference.schemas import with_schema_note
from tacit.inference.thinking import answer_with_room

_MAX_BATCH = 256
_BUSY_BATCH, _GATHER_SECONDS = 12, 0.025
_SILENCE_SECONDS = 2
# With one more reply, and at four bytes a character, a batch stays far below gRPC's limit on a message.
_MAX_BATCH_CHARACTERS = MIB
MAX_CONTEXT_PICTURE_BYTES = 256 * MIB


@dataclass(frozen=True)
class Work:
    picture: bytes
    queries: Sequence[Query]


async def answer_stream(backend: Backend, work: AsyncIterable[Work]) -> AsyncGenerator[list[Reply], None]:
    """Replies that were ready before a fault are still delivered: they have been paid for.

    A backend that has an `activity` also gives an empty batch in each silence.
    """
    ready: asyncio.Queue[Reply | None] = asyncio.Queue()
    feeder = asyncio.create_task(_feed(backend, work, ready))
    feeder.add_done_callback(lambda _: ready.put_nowait(None))
    silence = _SILENCE_SECONDS if hasattr(backend, "activity") else None
    try:
        ended = False
        while not ended:
            try:
                async with asyncio.timeout(silence):
                    taken = [await ready.get()]
            except TimeoutError:
                yield []
                continue
            room = _MAX_BATCH_CHARACTERS
            while (last := taken[-1]) and not ready.empty() and len(taken) < _MAX_BATCH:
                room -= sum(map(len, (last.text, last.detail, *last.notes)))
                if room < 0:
                    break
                taken.append(ready.get_nowait())
            ended = taken[-1] is None
            if replies := [reply for reply in taken if reply is not None]:
                yield replies
            if len(taken) >= _BUSY_BATCH and ready.empty() and not ended:
                # A message costs as much as dozens of replies, so a quick model's are left to gather.
                await asyncio.sleep(_GATHER_SECONDS)
        await feeder
    finally:
        feeder.cancel()
        await asyncio.gather(feeder, return_exceptions=True)


async def _feed(backend: Backend, work: AsyncIterable[Work], ready: asyncio.Queue[Reply | None]) -> None:
    # While every slot is taken nothing is read, so gRPC's flow control holds the sender back.
    slots = asyncio.Semaphore(backend.pictures_in_flight)
    async with asyncio.TaskGroup() as tasks:
        async for unit in work:
            await slots.acquire()
            tasks.create_task(_answer(backend, unit, ready)).add_done_callback(lambda _: slots.release())


async def _answer(backend: Backend, work: Work, ready: asyncio.Queue[Reply | None]) -> None:
    waiting: dict[int, Query] = {}
    for query in work.queries:
        if refusal := _refusal(query):
            ready.put_nowait(refusal)
        else:
            waiting[query.id] = query
    with_schema = {query.id for query in work.queries if query.json_schema is not None}
    cause = "the backend gave no reply"
    try:
        if not backend.info.takes_assessed_reply and any(query.assessed_reply for query in work.queries):
            raise DataError(f"{backend.info.model} cannot assess a reply; serve a guard model as openai/NAME")
        async with aclosing(answer_with_room(backend, work.picture, list(waiting.values()))) as replies:
            async for reply in replies:
                del waiting[reply.query_id]
                ready.put_nowait(
                    with_schema_note(reply, backend.info) if reply.query_id in with_schema else reply
                )
    except DataError as error:
        cause = str(error)
    for query in waiting.values():
        ready.put_nowait(checked(Reply(query.id, StopReason.ERROR, detail=cause), query))


def _refusal(query: Query) -> Reply | None:
    """The reply to a query that no backend could take."""
    if not all(picture.data for picture in query.context.pictures):
        limit = MAX_CONTEXT_PICTURE_BYTES // MIB
        detail = f"the shots' pictures are over the limit of {limit} MiB; use fewer shots or smaller pictures"
        return Reply(query.id, StopReason.OVERFLOW, detail=detail)
    if not all(each.assistant.strip() and each.user.strip() for each in query.follow_ups):
        return Reply(query.id, StopReason.ERROR, detail="a follow-up has a blank turn", budget_spent=True)
    return None
