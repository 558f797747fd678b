"""Which pairs of findings are worth the matcher's time. Comparing all pairs of 500 takes a quarter of a minute."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from .matching import Described
from .wording import read

ALL_PAIRS_UP_TO = 40
_CLOSEST = 12


def shortlist(findings: Sequence[Described]) -> set[tuple[int, int]]:
    """Pairs of indexes, the lower first. Among many, each is paired with the closest in words and in its file."""
    if len(findings) <= ALL_PAIRS_UP_TO:
        return set(combinations(range(len(findings)), 2))
    return {(min(pair), max(pair)) for pair in (*_by_words(findings), *_by_place(findings))}


def _by_words(findings: Sequence[Described]) -> Iterator[tuple[int, int]]:
    bits: dict[str, int] = {}
    texts = (read(f"{finding.title} {finding.evidence}").terms for finding in findings)
    # As sets of bits, since this much is still done for all pairs.
    sets = [sum({bits.setdefault(term, 1 << len(bits)) for term in terms}) for terms in texts]
    sizes = [max(words.bit_count(), 1) for words in sets]
    for index, ours in enumerate(sets):
        closeness = [(ours & theirs).bit_count() ** 2 / size for theirs, size in zip(sets, sizes, strict=True)]
        closest = heapq.nlargest(_CLOSEST + 1, range(len(sets)), key=closeness.__getitem__)
        yield from ((index, other) for other in closest if other != index)


def _by_place(findings: Sequence[Described]) -> Iterator[tuple[int, int]]:
    files: dict[str | None, list[int]] = defaultdict(list)
    for index in sorted(range(len(findings)), key=lambda index: findings[index].line or 0):
        files[findings[index].path].append(index)
    for indexes in files.values():
        for position, index in enumerate(indexes):
            for distance, other in enumerate(indexes[position + 1 :]):
                if distance >= _CLOSEST and findings[other].line != findings[index].line:
                    break
                yield index, other
