"""What a check found."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["critical", "high", "medium", "low"]


@dataclass(frozen=True, slots=True)
class Hit:
    rule: str
    lens: str
    path: str
    line: int  # an added line
    severity: Severity
    title: str
    evidence: str
    secret: bool = False
    quote: str = ""  # the part of the line that it is about, to stand for a line too long to quote


class CheckError(Exception):
    """A check could not run."""
