"""Names in code, taken apart into words."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words(name: str) -> list[str]:
    """`HTTPAuthToken2` gives http, auth and token."""
    return [word.lower() for word in _WORD.findall(name)]
