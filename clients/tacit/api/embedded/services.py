"""Runs one service in this process until it is told to stop."""

import asyncio
import importlib
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import Literal, NoReturn

from tacit.runtime.logs import configure_logging
from tacit.runtime.serving import Endpoints, serving
from tacit.runtime.settings import ServerSettings, load_settings

ServiceName = Literal["inference", "orchestrator", "scoring", "gateway"]
_Serve = Callable[[ServerSettings], AbstractAsyncContextManager[Endpoints]]


def import_service(name: ServiceName) -> tuple[type[ServerSettings], _Serve]:
    kind = getattr(importlib.import_module(f"tacit.{name}.settings"), f"{name.title()}Settings")
    service = importlib.import_module(f"tacit.{name}.service")
    return kind, service.serving_gateway if name == "gateway" else partial(serving, service.open_service)


def serve_until_stopped(
    name: ServiceName,
    config: Path | None,
    flags: Mapping[str, object],
    on_ready: Callable[[Endpoints], object] = lambda endpoints: None,
) -> None:
    kind, serving_with = import_service(name)
    settings = load_settings(kind, config, flags)
    configure_logging(settings)

    async def serve() -> None:
        async with serving_with(settings) as endpoints:
            stop = asyncio.Event()
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            on_ready(endpoints)
            await stop.wait()

    asyncio.run(serve())


def exit_now(code: int) -> NoReturn:
    """A normal exit would wait for workflow threads and forward passes, whose work is safe to drop."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
