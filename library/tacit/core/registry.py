"""The names that a seam offers: Tacit's own, and those of other installed packages."""

from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

from tacit.core.errors import DataError, quoted

T = TypeVar("T")


class Registry(Generic[T]):
    """Each name stands for a "module:object", which is imported when it is first used."""

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self._kind, self._group = kind, f"tacit.{kind}s"
        self._built_in = {name: EntryPoint(name, target, self._group) for name, target in built_in.items()}
        self._loaded: dict[str, T] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._plug_ins

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            self._loaded[name] = self._built_in[name].load() if name in self._built_in else self._load(name)
        return self._loaded[name]

    def names(self) -> list[str]:
        return [*self._built_in, *self._plug_ins]

    def built_in(self) -> list[T]:
        return [self[name] for name in self._built_in]

    @cached_property
    def _plug_ins(self) -> dict[str, list[EntryPoint]]:
        """No package can replace a built-in, since old baselines would then compare with something else."""
        found: dict[str, list[EntryPoint]] = {}
        for entry in sorted(entry_points(group=self._group), key=lambda entry: (entry.name, entry.value)):
            if entry.name not in self._built_in:
                found.setdefault(entry.name, []).append(entry)
        return found

    def _load(self, name: str) -> T:
        if name not in self._plug_ins:
            raise DataError(
                f"{self._kind}: {quoted(name)} is not installed here; "
                f"install the package that adds it, or use one of {', '.join(self.names())}"
            )
        entry, *others = self._plug_ins[name]
        if others:
            raise DataError(
                f"{self._kind}: {name} is both {entry.value} and {others[0].value}; uninstall one"
            )
        try:
            loaded: T = entry.load()
        except Exception as error:  # Importing runs another package's code.
            raise DataError(
                f"{self._kind}: {name} cannot be loaded from {entry.value} ({error!r}); repair or remove it"
            ) from None
        return loaded
