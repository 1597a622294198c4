"""Tells whoever waits for a service what it is doing before it is ready."""

import logging
from collections.abc import Callable

logger = logging.getLogger(__name__)
listeners: list[Callable[..., None]] = []


def tell(step: str) -> None:
    logger.info("%s", step)
    for listener in listeners:
        listener(step=step)


def warn(warning: str) -> None:
    logger.warning("%s", warning)
    for listener in listeners:
        listener(warning=warning)
