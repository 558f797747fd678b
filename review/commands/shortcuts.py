"""Option values that need no validation.

Typer passes every option through pydantic, even one that was not given, and importing that is half the time of a
quick command.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

import typer


def add_shortcuts(command: Any) -> None:
    for param in command.get_params(typer.Context(command)):  # with --help
        if not param.required and hasattr(param, "process_value"):
            param.process_value = _with_shortcut(param, param.process_value)
    for inner in getattr(command, "commands", {}).values():
        add_shortcuts(inner)


def _with_shortcut(param: Any, validate: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    choices = {one.value: one for one in type(param.default)} if isinstance(param.default, StrEnum) else {}

    def process_value(ctx: Any, value: Any) -> Any:
        if value is None:
            value = () if param.multiple or param.nargs == -1 else None
        elif isinstance(value, str) and choices:
            if value.lower() not in choices:
                raise typer.BadParameter(f"{value!r} is not one of {', '.join(choices)}.", ctx, param)
            value = choices[value.lower()]
        else:
            return validate(ctx, value)
        return param.callback(ctx, param, value) if param.callback else value

    return process_value
