"""blindjury ci"""

from typing import Annotated

import typer

from ..review.commands.options import Budget, Config, DataFormat, Format, Judges

app = typer.Typer(help="Review inside a CI service.", no_args_is_help=True)


@app.command("github")
def github(
    judge: Judges = None,
    no_model: Annotated[bool, typer.Option("--no-model", help="Let the checks be the whole jury.")] = False,
    budget: Budget = None,
    config: Config = None,
    format: Format = DataFormat.terminal,
) -> None:
    """Handle the GitHub Actions event that started this job."""
    from ..review.errors import UsageError

    raise UsageError("`blindjury ci github` is not built yet")
