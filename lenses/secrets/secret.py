"""Where a secret lies in a text."""

from typing import Literal, NamedTuple


class Secret(NamedTuple):
    start: int
    end: int
    rule: Literal["provider-key", "private-key", "url-password", "password"]
    what: str  # as a reviewer would call it: "GitHub token"
    group: int | None = None  # shared by the lines of one private key
