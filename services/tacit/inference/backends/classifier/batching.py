"""Merges the calls that are waiting, and runs them on another thread."""

import asyncio
from collections.abc import Callable, Sequence

from tacit.inference.backend import Classification, ModelInfo, Passage

_MAX_PASSAGES = 256


class BatchingClassifier:
    def __init__(
        self,
        info: ModelInfo,
        multi_label: bool,
        classify: Callable[[Sequence[Passage]], list[Classification]],
    ) -> None:
        self.info = info
        self.multi_label = multi_label
        self._classify = classify
        self._waiting: asyncio.Queue[tuple[Passage, asyncio.Future[Classification]]] = asyncio.Queue()

    async def classify(self, passages: Sequence[Passage]) -> list[Classification]:
        results = [asyncio.Future[Classification]() for _ in passages]
        for job in zip(passages, results, strict=True):
            self._waiting.put_nowait(job)
        return await asyncio.gather(*results)

    async def work(self) -> None:
        """Runs until it is cancelled."""
        while True:
            jobs = [await self._waiting.get()]
            while len(jobs) < _MAX_PASSAGES and not self._waiting.empty():
                jobs.append(self._waiting.get_nowait())
            passages = list(dict.fromkeys(passage for passage, result in jobs if not result.done()))
            try:
                found = dict(zip(passages, await asyncio.to_thread(self._classify, passages), strict=True))
            except Exception as error:
                for _, result in jobs:
                    if not result.done():
                        result.set_exception(error)
                continue
            for passage, result in jobs:
                if not result.done():
                    result.set_result(found[passage])
