"""What a judge is given beside the diff."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Context:
    text: str
    # For each changed path, the digests of the other files supplied for it; None for one looked for and missing.
    read: Mapping[str, Mapping[str, str | None]]
