"""One service of an embedded stack. It reads its settings from standard input, and dies with its parent."""

import json
import os
import queue
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, cast


def _follow_parent(orders: queue.SimpleQueue[dict[str, Any]]) -> None:
    for line in sys.stdin:
        orders.put(json.loads(line))
    os._exit(1)


def main() -> None:
    # Whatever a library prints goes to the log, so the pipe carries one line of JSON and nothing else.
    to_parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    orders: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_follow_parent, args=(orders,), daemon=True).start()

    from tacit.api.embedded.services import ServiceName, exit_now, import_service, serve_until_stopped
    from tacit.api.failures import FAILED, describe_failure

    def tell(**message: str) -> None:
        print(json.dumps(message), file=to_parent, flush=True)

    name = cast(ServiceName, sys.argv[1])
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


if __name__ == "__main__":
    main()
