"""A changed file, as routing and the checks see it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Source:
    path: str
    added: Mapping[int, str]  # by line number in the new file
    removed: Sequence[str]
    # The new file. Of a bare patch only the hunks are known: they stand at their line numbers, among blank lines.
    text: Callable[[], str]
    whole: bool = True
    old_path: str | None = None
