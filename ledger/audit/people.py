"""Whether two spellings name one person: "Name <email>" from git, "@login" from GitHub."""

import re
from collections.abc import Iterable
from functools import lru_cache

_ADDRESSED = re.compile(r"(.*?)\s*<([^<>]*)>")
_NOREPLY = re.compile(r"(?:\d+\+)?([^@]+)@users\.noreply\..+")


def among(person: str, people: Iterable[str]) -> bool:
    marks = _marks(person)
    return any(marks & _marks(other) for other in people)


@lru_cache(maxsize=4096)
def _marks(person: str) -> frozenset[str]:
    """An address, a login or a full name. A lone first name beside an address is too common to count."""
    text = " ".join(person.casefold().split())
    if match := _ADDRESSED.fullmatch(text):
        name, address = match[1].strip('"'), match[2].strip()
        marks = {address, name if " " in name or not address else ""}
    else:
        address, marks = text, {text}
    if login := _NOREPLY.fullmatch(address):
        marks.add(f"@{login[1]}")
    return frozenset(marks - {""})
