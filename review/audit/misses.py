"""An estimate of what review missed: later fixes and reverts, traced by blame to the merge that brought the lines."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from ...ledger.audit.merges import Landing
from ..change.repository import Repository
from .trunk import Commit, Trunk

MOST_FIXES = 300  # each costs a diff and a blame or two
MOST_FILES = 20  # a commit that touches more is a sweep, not a fix

_REVERT = re.compile(r"^\W*revert", re.IGNORECASE)
_REVERTED = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_FIX = re.compile(r"(?<![a-z])((hot|bug)?fix(e[sd]|ing)?|bugs?|regression|crash(es)?|CVE-\d+)(?![a-z])", re.IGNORECASE)
_COSMETIC = re.compile(
    r"\b(typos?|spelling|lint(er|ing)?|formatting|whitespace|docs|readme|changelog)\b", re.IGNORECASE
)
_NOT_PRODUCT = re.compile(
    r"\.(md|rst|adoc|lock)$|-lock\.\w+$|(^|/)(docs?|tests?|__tests__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$"
)
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? ")
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+)", re.MULTILINE)
_DIFF = ("diff-tree", "-r", "-p", "-U0", "-M", "-w", "--no-ext-diff", "--no-textconv", "--no-prefix")


@dataclass(frozen=True, slots=True)
class Miss:
    fix: Commit
    revert: bool
    landing: Landing  # the approved merge that brought the lines
    lines: Mapping[str, int]  # how many, by path; empty for a revert that names its commit


class Traced(NamedTuple):
    misses: list[Miss]
    examined: int
    unexamined: int


def trace_misses(
    repository: Repository, trunk: Trunk, landings: Sequence[Landing], approved: Sequence[Landing]
) -> Traced:
    origin = {commit: landing for landing in approved for commit in landing.commits}
    oldest = next((place for place, commit in enumerate(trunk.line) if commit.id in origin), None)
    if oldest is None:
        return Traced([], 0, 0)
    floor = [f"^{parent}" for parent in trunk.line[oldest].parents[:1]]
    merged_by = {commit: landing.commit for landing in landings for commit in landing.commits}
    fixes = list(_fixes(trunk, oldest + 1))

    def trace(fix: Commit) -> list[Miss]:
        named = [origin[commit] for commit in _REVERTED.findall(fix.message) if commit in origin]
        found: dict[str, tuple[Landing, Counter[str]]] = {landing.commit: (landing, Counter()) for landing in named}
        for path, commit in () if named else _blamed(repository, fix, floor):
            if landing := origin.get(commit):
                found.setdefault(landing.commit, (landing, Counter()))[1][path] += 1
        found.pop(merged_by.get(fix.id, ""), None)  # mended before it merged
        revert = bool(named or _REVERT.match(fix.subject))
        return [Miss(fix, revert, landing, dict(lines)) for landing, lines in found.values()]

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        misses = [miss for found in pool.map(trace, fixes[:MOST_FIXES]) for miss in found]
    return Traced(misses, min(len(fixes), MOST_FIXES), max(0, len(fixes) - MOST_FIXES))


def is_fix(summary: str) -> bool:
    return bool(_REVERT.match(summary) or (_FIX.search(summary) and not _COSMETIC.search(summary)))


def _fixes(trunk: Trunk, start: int) -> Iterator[Commit]:
    for commit in trunk.line[start:]:
        inner = [part for part in trunk.brought[commit.id] if len(part.parents) == 1 and is_fix(part.subject)]
        # A forge puts the pull request's title under a merge commit's subject.
        summary = " ".join(commit.message.split("\n")[:3]) if len(commit.parents) > 1 else commit.subject
        if inner:
            yield from reversed(inner)
        elif is_fix(summary):
            yield commit


def _blamed(repository: Repository, fix: Commit, floor: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The path and the commit of origin of each line that the fix replaces, and of each place where it only adds."""
    parent = fix.parents[0]
    hunks = _old_ranges(repository.git(*_DIFF, parent, fix.id, check=False))
    if len(hunks) > MOST_FILES:
        return
    for path, ranges in hunks.items():
        if _NOT_PRODUCT.search(path):
            continue
        spans = [f"-L{max(start, 1)},+{count or 2}" for start, count in ranges]
        options = ("--porcelain", "-w", "--no-textconv", "--ignore-revs-file=")
        output = repository.git("blame", *options, *spans, *floor, parent, "--", path, check=False)
        origins = {int(line): commit.decode() for commit, line in _BLAMED.findall(output)}
        for start, count in ranges:
            if count:
                yield from ((path, origins[line]) for line in range(start, start + count) if line in origins)
            elif start in origins and origins[start] == origins.get(start + 1):
                yield path, origins[start]  # something was missing between two lines of one commit


def _old_ranges(patch: bytes) -> dict[str, list[tuple[int, int]]]:
    ranges: dict[str, list[tuple[int, int]]] = {}
    path, in_header = None, False
    for row in patch.split(b"\n"):
        if row.startswith(b"diff --git "):
            path, in_header = None, True
        elif in_header and row.startswith(b"--- ") and row != b"--- /dev/null":
            name = row[4:].removesuffix(b"\t")
            if name.startswith(b'"'):
                name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
            path = os.fsdecode(name)
        elif hunk := _HUNK.match(row):
            in_header = False
            if path is not None:
                ranges.setdefault(path, []).append((int(hunk[1]), int(hunk[2] or 1)))
    return ranges
