"""An estimate of what review missed: later fixes and reverts, traced by blame to the merge that brought the lines."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from ...ledger.audit.merges import Landing
from ..change.repository import Repository
from .blame import FileDiff, Origins, diffs
from .trunk import Commit, Trunk

MOST_FILES = 20  # a commit that touches more is a sweep, not a fix

_REVERT = re.compile(r"^\W*revert", re.IGNORECASE)
_REVERTED = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_FIX = re.compile(r"(?<![a-z])((hot|bug)?fix(e[sd]|ing)?|bugs?|regression|crash(es)?|CVE-\d+)(?![a-z])", re.IGNORECASE)
_COSMETIC = re.compile(
    r"\b(typos?|spelling|lint(er|ing)?|formatting|whitespace|docs|readme|changelog)\b", re.IGNORECASE
)
_NOT_PRODUCT = re.compile(r"(^|/)(docs?|tests?|__tests__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")


@dataclass(frozen=True, slots=True)
class Miss:
    fix: Commit
    revert: bool
    landing: Landing  # the approved merge that brought the lines
    lines: Mapping[str, int]  # how many, by path; empty for a revert that names its commit


def trace_misses(
    repository: Repository, trunk: Trunk, landings: Sequence[Landing], approved: Sequence[Landing], until: datetime
) -> list[Miss]:
    origin = {commit: landing for landing in approved for commit in landing.commits}
    oldest = next((place for place, commit in enumerate(trunk.line) if commit.id in origin), len(trunk.line))
    line = trunk.line[oldest:]
    fixes = {commit.id: within for commit in line[1:] if commit.at < until and (within := _fixes(trunk, commit))}
    if not fixes:
        return []
    line = line[: max(place for place, commit in enumerate(line) if commit.id in fixes) + 1]
    merged_by = {commit: landing.commit for landing in landings for commit in landing.commits}
    misses: list[Miss] = []
    for fix, blamed in _blame(repository, line, fixes):
        named = [origin[commit] for commit in _REVERTED.findall(fix.message) if commit in origin]
        found: dict[str, tuple[Landing, Counter[str]]] = {landing.commit: (landing, Counter()) for landing in named}
        for path, commit in () if named else blamed:
            if landing := origin.get(commit):
                found.setdefault(landing.commit, (landing, Counter()))[1][path] += 1
        found.pop(merged_by.get(fix.id, ""), None)  # mended before it merged
        revert = bool(named or _REVERT.match(fix.subject))
        misses += (Miss(fix, revert, landing, dict(lines)) for landing, lines in found.values())
    return misses


def _is_fix(summary: str) -> bool:
    return bool(_REVERT.match(summary) or (_FIX.search(summary) and not _COSMETIC.search(summary)))


def _fixes(trunk: Trunk, commit: Commit) -> list[Commit]:
    """The fixes that a commit merged, else itself if it is one."""
    inner = [part for part in trunk.brought[commit.id] if len(part.parents) == 1 and _is_fix(part.subject)]
    # A forge puts the pull request's title under a merge commit's subject.
    summary = " ".join(commit.message.split("\n")[:3]) if len(commit.parents) > 1 else commit.subject
    return inner[::-1] or ([commit] if _is_fix(summary) else [])


def _blame(
    repository: Repository, line: Sequence[Commit], fixes: Mapping[str, list[Commit]]
) -> Iterator[tuple[Commit, list[tuple[str, str]]]]:
    """Each fix, with the path and origin of every line that it replaces."""
    inner = [fix for commit, found in fixes.items() for fix in found if fix.id != commit]
    changed = diffs(repository, [*line, *inner])
    wanted = {(file.old, file.old_blob) for found in fixes.values() for fix in found for file in changed[fix.id]}
    current: dict[str | None, Origins] = {}
    versions: dict[tuple[str | None, str], Origins] = {}  # a merged fix starts from an older version of its file
    for commit in line:
        before = [current.pop(file.old, []) for file in changed[commit.id]]
        for file, origins in zip(changed[commit.id], before, strict=True):
            if (file.old, file.old_blob) in wanted:
                versions[file.old, file.old_blob] = origins
            if file.new:
                current[file.new] = file.after(origins, commit.id)
        for fix in fixes.get(commit.id, ()):
            yield fix, _replaced(changed[fix.id], versions)


def _replaced(files: Sequence[FileDiff], versions: Mapping[tuple[str | None, str], Origins]) -> list[tuple[str, str]]:
    return [
        (file.old, origin)
        for file in files
        if file.old and len(files) <= MOST_FILES and not _NOT_PRODUCT.search(file.old)
        for origin in file.replaced(versions.get((file.old, file.old_blob), []))
    ]
