"""A labelled case as a frozen change. Nothing of its name or labels goes into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..change.comparison import changed_files
from ..change.limits import read_patch
from ..change.model import Change
from ..change.patch.change import patch_change
from ..change.repository import Repository
from ..change.skipping import SkipRule, skip_rule
from ..change.texts import MemorySnapshot, compare
from ..errors import UsageError
from .cases import THIS_REPOSITORY, LabelledCase

_KEY = "eval"


@dataclass(frozen=True, slots=True)
class Origins:
    """Where the cases' code is to be found."""

    folder: Path  # that `diff_file` is relative to
    clones: Path | None = None
    here: Repository | None = None


def change_of(case: LabelledCase, origins: Origins, ignore: Sequence[str] = ()) -> Change:
    try:
        change = _change(case, origins, skip_rule(ignore))
    except UsageError as error:
        raise UsageError(f"case {case.id}: {error}") from error
    if not change.files:
        raise UsageError(f"case {case.id}: its change is empty")
    return replace(change, key=_KEY, authors=())


def _change(case: LabelledCase, origins: Origins, skip: SkipRule) -> Change:
    if case.after is not None:
        return _of_texts(case.before or {}, case.after, skip)
    if case.repo == THIS_REPOSITORY:
        if origins.here and (change := _of_revisions(origins.here, case, skip)):
            return change
        if not (case.diff or case.diff_file):
            raise UsageError(f"this repository does not have {case.base} and {case.head}")
    elif origins.clones and case.repo and case.base and case.head:
        clone = _clone(origins.clones, case.repo)
        if change := _of_revisions(clone, case, skip):
            return change
        raise UsageError(f"the clone at {clone.root} does not have {case.base} and {case.head}")
    if case.diff:
        return patch_change(case.diff.encode(errors="replace"), skip)
    if case.diff_file and (file := origins.folder / case.diff_file).is_file():
        return patch_change(read_patch(str(file)), skip)
    missing = f"{origins.folder / case.diff_file} is not a file" if case.diff_file else "it has no diff"
    raise UsageError(missing + (f"; --clones DIR would read it from a clone of {case.repo}" if case.repo else ""))


def _of_texts(before: dict[str, str], after: dict[str, str], skip: SkipRule) -> Change:
    paths = [path for path in sorted(before | after) if before.get(path) != after.get(path)]
    files = [compare(path, before.get(path), after.get(path)) for path in paths]
    ruled = (replace(file, hunks=(), skipped=rule) if (rule := skip(file.path)) else file for file in files)
    return Change("commits", _KEY, tuple(ruled), MemorySnapshot(before), MemorySnapshot(after))


def _of_revisions(repository: Repository, case: LabelledCase, skip: SkipRule) -> Change | None:
    """The two trees as they stand, with no merge base. Only reads the repository."""
    old, new = repository.snapshot(case.base or ""), repository.snapshot(case.head or "")
    if old is None or new is None:
        return None
    files = changed_files(repository, old, new, skip, frozenset(case.paths))
    repository.close()  # hundreds of waiting cases must not each hold a process
    return Change("commits", _KEY, files, old, new, repository, tree=new.tree)


def _clone(clones: Path, repo: str) -> Repository:
    joined = repo.replace("/", "+")
    for folder in (clones / joined / "repo", clones / joined, clones / repo, clones / repo.rpartition("/")[2]):
        if folder.is_dir() and (found := Repository.find(folder)) and found.root == folder.resolve():
            return found
    raise UsageError(f"no clone of {repo} at {clones / joined / 'repo'}, {clones / joined} or {clones / repo}")
