"""How the places of two findings stand to each other."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from .wording import plain, read

NEAR_LINES = 3
BLOCK_LINES = 15

# "linked" places are distant, and one finding names the other's code. "copies" hold the same or parallel code.
Relation = Literal["same line", "near", "block", "linked", "unrelated", "copies"]

_TOKEN = re.compile(r"\w+|[^\w\s]")
_CALLED = re.compile(r"\b(\w{3,})\(")
_DEFINED = re.compile(
    r"\b(?:def|fn|fun|function|class|func(?: \([^)]*\))?) (\w+)"
    r"|\b(?:public|private|protected|static|void) (?:[\w<>\[\],]+ ){0,4}(\w+)\("
)


@dataclass(frozen=True)
class Described:
    """A finding as the matcher sees it. The lens is not compared: one defect is often seen through several."""

    path: str | None
    line: int | None
    title: str
    evidence: str = ""
    quote: str = ""
    lens: str = ""


@dataclass(frozen=True)
class _Code:
    tokens: frozenset[str]
    names: frozenset[str]
    defined: frozenset[str]


def relation(a: Described, b: Described) -> Relation:
    distance = _distance(a, b)
    if distance == 0:
        return "same line"
    if _parallel(_code(a.quote), _code(b.quote)):
        return "copies"
    if distance is not None and distance <= NEAR_LINES:
        return "near"
    if (plain(a.title), plain(a.evidence)) == (plain(b.title), plain(b.evidence)) and not _defines(a, b):
        return "copies"
    if distance is not None and distance <= BLOCK_LINES:
        return "block"
    return "linked" if _defines(a, b) or _names_code_of(a, b) or _names_code_of(b, a) else "unrelated"


def _distance(a: Described, b: Described) -> int | None:
    """Lines between the two quotes; None across files."""
    if a.path != b.path:
        return None
    if a.line == b.line:
        return 0
    if a.line is None or b.line is None:
        return 0 if a.quote and plain(a.quote) == plain(b.quote) else NEAR_LINES
    first = a if a.line < b.line else b
    return max(0, abs(a.line - b.line) - first.quote.strip().count("\n"))


def _parallel(ours: _Code, theirs: _Code) -> bool:
    if not ours.tokens or not theirs.tokens or bool(ours.defined) != bool(theirs.defined):
        return False
    return len(ours.tokens & theirs.tokens) >= 0.7 * max(len(ours.tokens), len(theirs.tokens))


def _defines(a: Described, b: Described) -> bool:
    ours, theirs = _code(a.quote), _code(b.quote)
    return bool(ours.defined & (theirs.names - theirs.defined) or theirs.defined & (ours.names - ours.defined))


def _names_code_of(a: Described, b: Described) -> bool:
    """A name in both quotes is no link: that is how one mistake made twice looks."""
    theirs, ours = _code(b.quote).names, _code(a.quote).names
    return not (theirs - ours).isdisjoint(_mentions(a.title, a.evidence))


@lru_cache(maxsize=8192)
def _mentions(title: str, evidence: str) -> frozenset[str]:
    return frozenset(_name(token) for token in _TOKEN.findall(plain(f"{title} {evidence}")))


@lru_cache(maxsize=8192)
def _code(quote: str) -> _Code:
    quote = plain(quote)
    defined = frozenset(_name(keyword or typed) for keyword, typed in _DEFINED.findall(quote))
    called = frozenset(_name(name) for name in _CALLED.findall(quote))
    return _Code(frozenset(_TOKEN.findall(quote)), read(quote).names | called | defined, defined)


def _name(identifier: str) -> str:
    return identifier.replace("_", "").lower()
