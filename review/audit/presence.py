"""Whether a finding's code is still there at HEAD."""

import re
from collections.abc import Sequence
from datetime import datetime

from ...ledger.events import Finding
from ..change.decoding import decode_line
from ..change.model import Snapshot
from ..change.repository import Repository

_MASKED = re.compile(r"\[secret:[0-9a-f]{4}\]")


def present_at(repository: Repository, head: str, findings: Sequence[Finding], since: datetime) -> list[bool | None]:
    """None where there is no telling: the quote was withheld, or the file is not text."""
    snapshot = repository.snapshot(head)
    if snapshot is None or not findings:
        return [None] * len(findings)
    paths = set(snapshot.paths())
    gone = {finding.path for finding in findings} - paths
    renamed = _renames(repository, head, since, gone) if gone else {}
    texts: dict[str, str | None] = {}
    answers = []
    for finding in findings:
        path = renamed.get(finding.path, finding.path)
        if path not in texts:
            texts[path] = _squeezed(snapshot, path) if path in paths else ""
        text = texts[path]
        if text is None or not finding.quote.strip():
            answers.append(None)
        else:
            # A finding about a deletion stands while the deleted code stays away.
            answers.append(_holds(text, finding.quote) == (finding.side == "new"))
    return answers


def _squeezed(snapshot: Snapshot, path: str) -> str | None:
    text = snapshot.text(path)
    return None if text is None else "\n".join(filter(None, map(_squeeze, text.split("\n"))))


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _holds(text: str, quote: str) -> bool:
    lines = list(filter(None, map(_squeeze, quote.split("\n"))))
    if not _MASKED.search(quote):
        return "".join(lines) in text or "\n".join(lines) in text
    # The ledger holds no secret to look for, so any literal in its place counts.
    return any(_in_order(_MASKED.split(lines[0]), row) for row in text.split("\n"))


def _in_order(parts: Sequence[str], row: str) -> bool:
    position = 0
    for part in parts:
        position = row.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True


def _renames(repository: Repository, head: str, since: datetime, paths: set[str]) -> dict[str, str]:
    options = ("--reverse", "--first-parent", "--parents", f"--max-age={max(int(since.timestamp()), 0)}")
    rows = repository.git("rev-list", *options, head, "--").splitlines()
    pairs = b"".join(b" ".join(row.split()[:2]) + b"\n" for row in rows)
    wanted = ("--stdin", "-r", "-z", "-M", "-l1000", "--no-commit-id", "--name-status", "--diff-filter=R")
    tokens = [decode_line(token) for token in repository.git("diff-tree", *wanted, input=pairs).split(b"\0")]
    origins = {path: [path] for path in paths}  # by where they are by now
    for old, new in zip(tokens[1::3], tokens[2::3], strict=False):
        if old in origins:
            origins.setdefault(new, []).extend(origins.pop(old))
    return {first: path for path, firsts in origins.items() for first in firsts}
