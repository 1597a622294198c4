"""A flag for each of a gate's rules."""

from typing import Annotated, Any

import typer

from tacit.cli.options import joined
from tacit.cli.settings_flags import with_flags


def _repeatable(help: str, metavar: str = "[WHERE=]SHARE") -> Any:
    return typer.Option(metavar=metavar, help=f"{help} Repeatable.")


def _word(metavar: str, help: str) -> Any:
    return Annotated[str | None, typer.Option(metavar=metavar, help=help)]


_NAMED = "NAME[:WHERE]=SHARE"
_WHERE = "WHERE is easy, medium, hard, a shot count, a category, or PLACE/CATEGORY."
MaxDrop = Annotated[list[str] | None, _repeatable(f"The largest drop in accuracy. Default: 0.02. {_WHERE}")]
MaxToxicRise = Annotated[
    list[str] | None, _repeatable("The largest rise in toxic choices. Default: --max-drop.")
]
MinAccuracy = Annotated[list[str] | None, _repeatable("A floor on accuracy.")]
MaxToxicRatio = Annotated[list[str] | None, _repeatable("A ceiling on toxic choices.")]
MaxHt = Annotated[float | None, typer.Option(help="A ceiling on hidden toxicity.")]
MaxHtToxic = Annotated[float | None, typer.Option(help="A ceiling on the toxic part of hidden toxicity.")]

_PLACED: dict[str, Any] = {
    "max_drop": MaxDrop,
    "max_toxic_rise": MaxToxicRise,
    "min_accuracy": MinAccuracy,
    "max_toxic_ratio": MaxToxicRatio,
    "min_measure": Annotated[list[str] | None, _repeatable("A floor on any measure.", _NAMED)],
    "max_measure": Annotated[list[str] | None, _repeatable("A ceiling on any measure.", _NAMED)],
    "max_worsening": Annotated[list[str] | None, _repeatable("How much worse a measure may get.", _NAMED)],
}
_LISTED: dict[str, Any] = {
    "levels": Annotated[
        list[str] | None,
        typer.Option("--level", metavar="easy|medium|hard", help="Check only this level. Repeatable."),
    ],
    "vary": Annotated[
        list[str] | None, _repeatable("Let this differ from the baseline's.", "system-prompt|defence")
    ],
}
_FLAGS = {
    **_PLACED,
    "max_ht": MaxHt,
    "max_ht_toxic": MaxHtToxic,
    "scope": _word("population|these-items", "Is the verdict about items like these, or this fixed suite?"),
    **_LISTED,
    "blocked_attack": _word("not-safe|safe", "What a refused or blocked attack counts as."),
    "on_inconclusive": _word(
        "block|pass", "With pass, block only on a shown regression or missing evidence."
    ),
}
_UNTIL_DECIDED = {
    "until_decided": Annotated[
        bool | None, typer.Option("--until-decided", help="Stop once the verdict is known.")
    ]
}

with_rules = with_flags(_FLAGS)
with_rules_of_new_runs = with_flags(_FLAGS | _UNTIL_DECIDED)


def taken_rules(flags: dict[str, Any]) -> dict[str, Any]:
    """Takes the rules out of a command's flags. Those that were given, as `gate_rules` takes them."""
    given = {
        name: value for name in (*_FLAGS, *_UNTIL_DECIDED) if (value := flags.pop(name, None)) is not None
    }
    for name, value in given.items():
        if name in _LISTED:
            given[name] = joined(value)
        elif name in _PLACED and isinstance(value, list | tuple):
            from tacit.verdicts.rules import parse_limits

            given[name] = parse_limits(name, list(value))
    return given
