"""The spec reader and the check of ticked tasks, on every OpenSpec and Spec Kit folder of a clone. No model is asked.

python benchmarks/specs.py CLONE[@REVISION]...
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from posixpath import dirname

from blindjury.review.change.freeze import Target, freeze
from blindjury.review.change.repository import Repository
from blindjury.review.errors import UsageError
from blindjury.review.verify import chain
from blindjury.review.verify.sources import spec_in
from blindjury.review.verify.spec import Spec
from blindjury.review.verify.tasks import false_ticks

FOLDER = re.compile(r"(?:openspec/changes/(?:archive/)?+[^/]+|specs/\d[^/]+)(?=/)")
# What each format's template marks as a requirement, found without the reader.
MARKED = re.compile(r"#+ Requirement:|\s*(?:- )?\*\*(?:N?FR|SC)-\d+|\s*\d+\. \*\*Given")


def marked(spec: Spec) -> Iterator[tuple[str, int]]:
    for path, text in spec.texts.items():
        if path == f"{spec.path}/spec.md" or path.startswith(f"{spec.path}/specs/"):
            fenced = False
            for number, line in enumerate(text.split("\n"), 1):
                fenced ^= line.strip().startswith("```")
                if not fenced and MARKED.match(line):
                    yield path, number


def requirements(repository: Repository, revision: str) -> Counter[str]:
    snapshot, count = repository.snapshot(revision), Counter[str]()
    assert snapshot, f"{revision} names no commit"
    for folder in sorted({found[0] for found in map(FOLDER.match, snapshot.paths()) if found}):
        count["folders"] += 1
        try:
            spec = spec_in(snapshot, folder)
        except UsageError as error:
            print(f"  refused: {error}")
            count["stopped"] += 1
            continue
        wanted, read = set(marked(spec)), {(one.path, one.line) for one in spec.requirements}
        stopped = any(stage.state == "missing" for stage in chain.written(spec, []))
        count.update(stopped=int(stopped), marked=len(wanted), lost=len(wanted - read), others=len(read - wanted))
        for path, line in sorted(wanted - read):
            print(f"  lost: {path}:{line}")
    return count


def ticked_changes(repository: Repository, revision: str) -> Iterator[tuple[str, Target]]:
    """Each folder, from before its first commit to the last one that ticked a task."""
    options = ("--format=%x00%H", "--name-only", "-M", "--diff-filter=AMR", r"-G^\s*[-*] \[[xX]\]")
    seen = set()
    for entry in repository.git("log", revision, *options, "--", "*tasks.md").decode().split("\0")[1:]:
        head, *paths = entry.split("\n")
        for folder in map(dirname, filter(FOLDER.match, paths)):
            if (name := re.sub(r"archive/[\d-]{11}", "", folder)) not in seen:
                seen.add(name)
                first = repository.git("log", head, "--format=%H", "--", name, folder).decode().split()[-1]
                yield folder, Target(repository.lookup(f"{first}^") or first, head)


def ticks(repository: Repository, revision: str) -> Counter[str]:
    count = Counter[str]()
    for folder, target in ticked_changes(repository, revision):
        try:
            change = freeze(target, repository.root)
            spec = spec_in(change.new, folder)
        except UsageError as error:
            print(f"  left out: {folder}: {error}")
            continue
        reported = false_ticks(spec, change)
        count.update(ticked=sum(task.ticked for task in spec.tasks), reported=len(reported))
        for tick in reported:
            print(f"  {target.head:.7} {tick.task.path}:{tick.task.line} {tick}\n      {tick.task.text[:300]!r}")
    return count


if __name__ == "__main__":
    for argument in sys.argv[1:] or sys.exit(__doc__):
        clone, _, revision = argument.partition("@")
        repository = Repository.find(Path(clone).resolve()) or sys.exit(f"{clone} is not a git repository")
        counts = {**requirements(repository, revision or "HEAD"), **ticks(repository, revision or "HEAD")}
        print(f"{argument}: {', '.join(f'{number} {name}' for name, number in counts.items())}")
