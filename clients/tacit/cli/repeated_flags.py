"""Refuses a flag that is given twice with different values. Typer would keep the last, without a word."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperOption


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        single = [p for p in self.params if isinstance(p, TyperOption) and not (p.multiple or p.is_flag)]
        # A trial parse, in which every flag collects its values.
        for option in single:
            option.multiple = True
        try:
            given = self.make_parser(ctx).parse_args(list(args))[0]
        finally:
            for option in single:
                option.multiple = False
        for option in single:
            if len(set(given.get(option.name or "", ()))) > 1:
                # The values are not repeated: one may hold a key.
                ctx.fail(f"{option.opts[0]} is given more than once, with different values; give it once")
        return super().parse_args(ctx, args)


def refuse_repeated_flags(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeated_flags(group.typer_instance)
