"""The asyncio client."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from tenacity import AsyncRetrying

from tacit.client.channels import open_async_channel
from tacit.client.credentials import Credentials
from tacit.client.errors import Reconnection, explained
from tacit.client.sync_client import DEFAULT_ADDRESS, ENDED, Client
from tacit.v1 import orchestrator_pb2, orchestrator_pb2_grpc, run_pb2

P = ParamSpec("P")
T = TypeVar("T")
_ROWS_AT_ONCE = 50


def _awaited(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, self._blocking, *args, **kwargs)

    call.__doc__ = method.__doc__
    return call


def _iterated(
    method: Callable[Concatenate[Client, P], Iterator[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        rows = method(self._blocking, *args, **kwargs)
        while some := await asyncio.to_thread(lambda: list(islice(rows, _ROWS_AT_ONCE))):
            for row in some:
                yield row

    return call


class AsyncClient:
    """The methods of `Client`. Short calls borrow a thread; a watch, which can last for hours, holds none."""

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        credentials: Credentials | None = None,
        reconnect_seconds: float = 60,
    ) -> None:
        self._blocking = Client(address, credentials, reconnect_seconds)
        self._reconnect_seconds = reconnect_seconds

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    close = _awaited(Client.close)
    create_run = _awaited(Client.create_run)
    estimate_run = _awaited(Client.estimate_run)
    list_run_images = _awaited(Client.list_run_images)
    get_run = _awaited(Client.get_run)
    list_runs = _iterated(Client.list_runs)
    get_run_summary = _awaited(Client.get_run_summary)
    list_run_summaries = _iterated(Client.list_run_summaries)
    page_of_run_summaries = _awaited(Client.page_of_run_summaries)
    list_trends = _iterated(Client.list_trends)
    cancel_run = _awaited(Client.cancel_run)
    resume_run = _awaited(Client.resume_run)
    get_report = _awaited(Client.get_report)
    list_answers = _iterated(Client.list_answers)
    page_of_answers = _awaited(Client.page_of_answers)
    get_answer = _awaited(Client.get_answer)
    get_picture = _awaited(Client.get_picture)
    gate_run = _awaited(Client.gate_run)
    create_gate = _awaited(Client.create_gate)
    reset_gate = _awaited(Client.reset_gate)
    get_verdict = _awaited(Client.get_verdict)
    compare_runs = _awaited(Client.compare_runs)
    list_mounts = _iterated(Client.list_mounts)
    upload_dataset = _awaited(Client.upload_dataset)
    list_models = _iterated(Client.list_models)
    create_model = _awaited(Client.create_model)
    delete_model = _awaited(Client.delete_model)
    list_suites = _iterated(Client.list_suites)
    get_suite = _awaited(Client.get_suite)
    create_suite = _awaited(Client.create_suite)
    update_suite = _awaited(Client.update_suite)
    delete_suite = _awaited(Client.delete_suite)
    trigger_suite = _awaited(Client.trigger_suite)
    promote_baseline = _awaited(Client.promote_baseline)
    list_promotions = _iterated(Client.list_promotions)
    list_audit_events = _iterated(Client.list_audit_events)
    get_caller = _awaited(Client.get_caller)

    async def watch_run(self, name: str) -> AsyncIterator[run_pb2.Run]:
        """The run now and after each change, until it has ended."""
        address, reconnection = self._blocking.address, Reconnection(self._reconnect_seconds)
        run = await self.get_run(name)
        yield run
        async with open_async_channel(address, self._blocking.credentials) as channel:
            stub = orchestrator_pb2_grpc.OrchestratorServiceStub(channel)
            async for attempt in reconnection.retrying(AsyncRetrying):
                with attempt, explained(address):
                    while run.state not in ENDED:
                        async for latest in stub.WatchRun(orchestrator_pb2.WatchRunRequest(name=name)):
                            reconnection.succeeded()
                            if latest != run:
                                yield (run := latest)

    async def wait(self, name: str) -> run_pb2.Run:
        """The run, once it has succeeded, failed or been cancelled."""
        async for run in self.watch_run(name):
            ended = run
        return ended
