"""A flag for each run setting, made from `RunSettings`."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from tacit.cli.options import joined
from tacit.core.errors import DataError
from tacit.core.settings import SETTINGS, RunSettings, flag_of, spelled


def parse_prices(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    try:
        first, second, *rest = map(float, text.split(","))
        names = ("input", "output", "cached_input", "cache_write")[: 2 + len(rest)]
        return dict(zip(names, (first, second, *rest), strict=True))
    except ValueError:
        raise DataError(
            "--prices: give the input and output price of a million tokens, such as 2.5,10"
        ) from None


def option_for(name: str) -> Any:
    setting, (kind, is_list) = SETTINGS[name], type_of(name)
    least, most = setting.bounds if setting.bounds and kind in (int, float) and not is_list else (None, None)
    default = getattr(RunSettings, name)
    return typer.Option(
        flag_of(name),
        metavar=setting.metavar or ("|".join(map(spelled, kind)) if issubclass(kind, StrEnum) else None),
        help=setting.help + (" Repeatable." if is_list else ""),
        min=least,
        max=None if most == math.inf else most,
        show_default=spelled(default) if default else False,
    )


def with_settings(names: Iterable[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command these settings' flags, in place of its **parameter, which receives their values."""

    annotations = {}
    for name in filter(set(names).__contains__, SETTINGS):
        kind, is_list = type_of(name)
        taken: Any = list[str] if is_list else kind if kind in (int, float) else str
        annotations[name] = Annotated[taken | None, option_for(name)]
    return with_flags(annotations)


def with_flags(annotations: Mapping[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [
            each
            for each in inspect.signature(command).parameters.values()
            if each.kind is not each.VAR_KEYWORD
        ]
        own += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
            if name not in command.__annotations__
        ]
        command.__dict__["__signature__"] = inspect.Signature(own)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return command

    return decorate


def given_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags' values, as `run_settings` takes them."""
    from tacit.datasets.files.text import read_prompt

    given: dict[str, Any] = {
        name: joined(value) if type_of(name)[1] else value
        for name, value in flags.items()
        if value is not None
    }
    for name in given:
        if SETTINGS[name].metavar == "FILE":
            given[name] = read_prompt(Path(given[name]))
    if "prices" in given:
        given["prices"] = parse_prices(given["prices"])
    weighting, _, alpha = given.get("ht_weighting", "").partition(":")
    if alpha and (weighting != "power" or "ht_alpha" in given):
        raise DataError("--ht-weighting: only power takes an exponent, and only one, as in power:0.5")
    return given | ({"ht_weighting": weighting, "ht_alpha": alpha} if alpha else {})


def type_of(name: str) -> tuple[type, bool]:
    """The type of a setting's values, and whether it takes several."""
    hint: Any = RunSettings.__annotations__[name]
    return next(iter(get_args(hint)), hint), get_origin(hint) is tuple
