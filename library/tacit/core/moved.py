"""Keeps released import paths working. moved.toml says where each module and name went."""

import importlib
import sys
from collections.abc import Callable
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any


@cache
def _table() -> dict[str, dict[str, Any]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _find(module: str, name: str) -> Any:
    """The object that a released module had under this name."""
    old = module.removeprefix("tacit.")
    renamed = _table()["names"].get(f"{old}.{name}")
    places = [renamed] if renamed else [f"{new}.{name}" for new in _table()["modules"].get(old, ())]
    for place in () if name.startswith("__") else places:
        home, _, attribute = f"tacit.{place}".rpartition(".")
        if attribute in (found := vars(importlib.import_module(home))):
            return found[attribute]
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def moved_names(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that some of its names have left."""
    return lambda name: _find(module, name)


class _MovedModules(MetaPathFinder, Loader):
    """It comes last, so Python asks it only for a module that has no file."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not (name.startswith("tacit.") and name.removeprefix("tacit.") in _table()["modules"]):
            return None
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        name, old = module.__name__, module.__name__.removeprefix("tacit.")
        homes = [importlib.import_module(f"tacit.{new}") for new in _table()["modules"][old]]
        if len(homes) == 1 and not any(
            key.startswith(f"{old}.") for part in _table().values() for key in part
        ):
            # The very same module, so that patching one patches both.
            sys.modules[name] = homes[0]
        else:
            public = sorted({each for home in homes for each in vars(home) if not each.startswith("_")})
            vars(module).update(__getattr__=moved_names(name), __all__=_table()["exports"].get(old, public))


sys.meta_path.append(_MovedModules())
