"""Group commit: requests that arrive while one transaction runs share the next."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from typing import TypeVar

T = TypeVar("T")

_MOST_READ_AHEAD = 32


async def in_batches(source: AsyncIterator[T]) -> AsyncGenerator[list[T]]:
    """Yield whatever has arrived, in order. It never waits for a batch to fill."""
    waiting: asyncio.Queue[T] = asyncio.Queue(_MOST_READ_AHEAD)
    news = asyncio.Event()

    async def read_ahead() -> None:
        async for element in source:
            await waiting.put(element)
            news.set()

    reader = asyncio.create_task(read_ahead())
    reader.add_done_callback(lambda _: news.set())
    try:
        while not (reader.done() and waiting.empty()):
            await news.wait()
            news.clear()
            if batch := [waiting.get_nowait() for _ in range(waiting.qsize())]:
                yield batch
        reader.result()
    finally:
        reader.cancel()
