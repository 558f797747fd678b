"""How alike two sentences are, by the words that carry their meaning."""

import re
from functools import lru_cache
from math import sqrt

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_UNSPACED = re.compile("[\u3040-\u9fff]")
_COMMON = frozenset(
    """a about after all also always an and any are as at be because been before but by can could def do does each else
    every for from has have here if import in into is it its may must never no none not of on one only or our out return
    self shall should so than that the their them then there these they this to up use used uses was we were when
    which while who will with without would you""".split()  # noqa: SIM905
)


def terms(text: str) -> frozenset[str]:
    found = {stem for word in set(WORD.findall(text)) if (stem := stem_of(word))}
    # A script without spaces is compared by pairs of characters.
    runs = {word for word in found if _UNSPACED.match(word)}
    return frozenset(found - runs | {run[at : at + 2] for run in runs for at in range(len(run) - 1)})


@lru_cache(maxsize=20_000)
def stem_of(word: str) -> str:
    """Empty for a word that says nothing."""
    word = word.casefold()
    if word in _COMMON or len(word) < 2:
        return ""
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$", "", word)


def resemblance(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / sqrt(len(one) * len(other)) if one and other else 0.0
