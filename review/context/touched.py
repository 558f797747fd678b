"""What some hunks change, and which names they use."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..change.model import Hunk
from .source import Source
from .symbols import Definition, code_lines

_NAME = re.compile(r"(\.|::|->)?\b([^\W\d]\w{2,})(!?\()?")
_QUALIFIER = re.compile(r"(\w*)[?!]?$")


class Use(NamedTuple):
    name: str
    qualifier: str | None  # the word before its dot; "" after an expression; None with no dot


@dataclass(slots=True)
class Touched:
    places: list[int] = field(default_factory=list)  # lines of the new file at which something changed
    uses: Counter[Use] = field(default_factory=Counter)
    changed: list[Definition] = field(default_factory=list)
    reshaped: set[str] = field(default_factory=set)  # names whose old header is gone: altered, renamed or deleted

    def names(self) -> set[str]:
        return {use.name for use in self.uses} | {one.name for one in self.changed} | self.reshaped


def touched(source: Source, hunks: Sequence[Hunk]) -> Touched:
    found = Touched()
    added: list[str] = []
    removed: list[str] = []
    for hunk in hunks:
        previous = next((line.new - 1 for line in hunk.lines if line.new), 0)
        for line in hunk.lines:
            previous = line.new or previous
            if line.kind == "+" and previous <= len(source.code):
                added.append(source.code[previous - 1])
                found.places.append(previous)
            elif line.kind == "-":
                removed.append(line.text)
                # A deletion lies between two lines; it is in a definition only if that holds both.
                if (around := source.outline.around(previous)) and around.end > previous:
                    found.places.append(previous)
    removed = code_lines(source.path, "\n".join(removed))
    for use, called in uses_in("\n".join([*added, *removed])):
        if called or use.name[0].isupper() or use.name in source.defined or use.name in source.imported:
            found.uses[use] += 1
    holders = {id(one): one for place in found.places if (one := source.outline.outer(place))}
    found.changed = [one for one in holders.values() if one.kind != "scope"]
    found.reshaped = set(_headers(source, removed))
    return found


def uses_in(code: str) -> Iterator[tuple[Use, bool]]:
    """Each name, and whether it is called."""
    for found in _NAME.finditer(code):
        qualifier = None
        if found[1]:
            before = _QUALIFIER.search(code, max(found.start() - 40, 0), found.start())
            qualifier = before[1] if before else ""
        yield Use(found[2], qualifier), found[3] is not None


def _headers(source: Source, lines: list[str]) -> Iterator[str]:
    for line in lines:
        if source.language and (header := source.language.header.match(line.strip()[:300])):
            kind = header.lastgroup or ""
            indent = len(line) - len(line.lstrip())
            if kind != "scope" and indent <= (0 if kind.startswith("value") else 4):
                yield header[kind]
