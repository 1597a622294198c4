"""One service of an embedded stack. It reads its settings from a pipe, and dies with its parent."""

import gc
import json
import os
import queue
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TextIO, cast


def _follow_parent(from_parent: TextIO, orders: queue.SimpleQueue[dict[str, Any]]) -> None:
    for line in from_parent:
        orders.put(json.loads(line))
    os._exit(1)


def serve(service: str, from_parent: TextIO, to_parent: TextIO) -> NoReturn:
    # Whatever a library prints goes to the log, so the pipe carries lines of JSON and nothing else.
    os.dup2(2, 1)
    with suppress(OSError):
        # For `top`, on Linux.
        Path("/proc/self/comm").write_text(service)
    orders: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_follow_parent, args=(from_parent, orders), daemon=True).start()

    from tacit.api.embedded.services import ServiceName, exit_now, import_service, serve_until_stopped
    from tacit.api.failures import FAILED, describe_failure
    from tacit.runtime import starting

    def tell(**message: str) -> None:
        print(json.dumps(message), file=to_parent, flush=True)

    starting.listeners.append(tell)
    name = cast(ServiceName, service)
    try:
        # Imports overlap with the start of the services whose addresses this one is waiting for.
        import_service(name)
        order = orders.get()
        config = Path(order["config"]) if order["config"] else None
        serve_until_stopped(
            name, config, order["settings"], lambda up: tell(address=up.address, metrics_url=up.metrics_url)
        )
    except Exception as error:
        if failure := describe_failure(error):
            tell(code=failure[0].name, error=failure[1])
        else:
            traceback.print_exc()
        exit_now(FAILED)
    exit_now(0)


def main() -> None:
    gc.set_threshold(50_000)  # As the command does.
    serve(sys.argv[1], sys.stdin, os.fdopen(os.dup(1), "w"))


if __name__ == "__main__":
    main()
