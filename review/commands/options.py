"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class DataFormat(StrEnum):
    terminal = "terminal"
    json = "json"


class ReportFormat(StrEnum):
    terminal = "terminal"
    json = "json"
    markdown = "markdown"
    sarif = "sarif"
    codequality = "codequality"
    rdjson = "rdjson"


Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings to use in place of .blindjury.toml.")
]
Format = Annotated[DataFormat, typer.Option("--format", help="How to print the result.")]
Report = Annotated[ReportFormat, typer.Option("--format", help="How to print the result.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the result here, not to standard output.")
]
Base = Annotated[
    str | None, typer.Option("--base", metavar="REF", help="Compare with this, not with the default branch.")
]
Head = Annotated[str | None, typer.Option("--head", metavar="REF", help="Review this commit, not the working tree.")]
Judges = Annotated[
    list[str] | None, typer.Option("--judge", metavar="PROVIDER:MODEL", help="Seat this judge. Repeat for a panel.")
]
Budget = Annotated[
    float | None, typer.Option("--budget", metavar="USD", min=0, help="Stop, incomplete, before spending more.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Ask the models again, reusing no earlier judgment.")]
