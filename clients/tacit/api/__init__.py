"""All that the `tacit` command can do, as functions. docs/python.md describes them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tacit.api.attack_search import attack
    from tacit.api.calibration import calibrate, draw_sample
    from tacit.api.defence import defend
    from tacit.api.embedded.stack import Models, locked, running_stack
    from tacit.api.evaluation import estimate, evaluate
    from tacit.api.model_check import ModelCheck, check_model
    from tacit.api.offline.replay import score
    from tacit.api.offline.request_files import write_prompts
    from tacit.api.results import Evaluation, RunFailedError
    from tacit.api.sessions import Listener

__all__ = [
    "Evaluation",
    "Listener",
    "ModelCheck",
    "Models",
    "RunFailedError",
    "attack",
    "calibrate",
    "check_model",
    "defend",
    "draw_sample",
    "estimate",
    "evaluate",
    "locked",
    "running_stack",
    "score",
    "write_prompts",
]


_MODULES = (
    "embedded.stack",
    "sessions",
    "results",
    "evaluation",
    "model_check",
    "defence",
    "attack_search",
    "calibration",
    "offline.request_files",
    "offline.replay",
)


def __getattr__(name: str) -> Any:
    # Every embedded service starts in this package, and must not wait for these imports.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{each}") for each in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
