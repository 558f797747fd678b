"""A lens: a brief for judges, with when it is used and which files it reads. It is data, so it cannot act."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from .table import Signal

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True, slots=True)
class Trigger:
    """Any one part chooses the lens. With no part, only --lens does."""

    signals: tuple[Signal, ...] = ()
    paths: tuple[str, ...] = ()  # as in .gitignore
    patterns: tuple[str, ...] = ()  # regular expressions, searched in each changed line
    always: bool = False

    def __str__(self) -> str:
        if self.always:
            return "always"
        return ", ".join([*self.signals, *self.paths, *(f"/{pattern}/" for pattern in self.patterns)]) or "manual"


@dataclass(frozen=True, slots=True)
class Lens:
    name: str
    description: str
    trigger: Trigger
    scope: tuple[str, ...]  # the files it reads, as in .gitignore; empty for all
    path: str
    body: str
    origin: Literal["built-in", "team"] = "team"
    remarks: tuple[str, ...] = ()  # what its file says that has no effect; `lenses check` reports these

    @property
    def digest(self) -> str:
        """Of what a judge is told, so that an edit to the trigger costs no remembered judgment."""
        return hashlib.sha256("\0".join((self.name, self.description, self.body)).encode()).hexdigest()

    def applies_to(self, path: str) -> bool:
        return not self.scope or matches(self.scope, path)


def matches(globs: tuple[str, ...], path: str) -> bool:
    return bool(globs) and _spec(globs).match_file(path)


@cache
def _spec(globs: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs)
