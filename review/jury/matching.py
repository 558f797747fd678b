"""Decides whether two findings describe one defect."""

import re
from dataclasses import dataclass
from typing import Literal

SAME = 0.5
UNCLEAR = 0.2


@dataclass(frozen=True)
class Described:
    path: str | None
    line: int | None
    title: str
    evidence: str = ""
    quote: str = ""
    lens: str = ""


def meaning(a: Described, b: Described) -> float:
    ours, theirs = (set(re.findall(r"\w{3,}", f"{x.title} {x.evidence}".lower())) for x in (a, b))
    return min(1.0, 3 * len(ours & theirs) / (len(ours | theirs) or 1))


def likeness(a: Described, b: Described) -> float:
    near = a.path == b.path and abs((a.line or 0) - (b.line or 0)) <= 10
    return meaning(a, b) * (1.0 if near else 0.4)


def compare(a: Described, b: Described) -> Literal["same", "different", "unclear"]:
    score = likeness(a, b)
    return "same" if score >= SAME else "unclear" if score >= UNCLEAR else "different"
