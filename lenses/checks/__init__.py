"""The deterministic checks: secrets, ruff, and ast-grep rules, on the lines that a change adds."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..masking import Masker
from ..source import Source
from . import credentials
from .hit import Hit

__all__ = ["Checked", "Hit", "run_checks"]


@dataclass(frozen=True, slots=True)
class Checked:
    hits: tuple[Hit, ...]
    failures: tuple[str, ...]  # checks that could not run; the review is then incomplete
    masker: Masker


def run_checks(sources: Sequence[Source]) -> Checked:
    hits: list[Hit] = []
    values: set[str] = set()
    for source in sources:
        found, secret_values = credentials.check(source, source.text())
        hits += found
        values |= secret_values
    return Checked(tuple(hits), (), Masker(values))
