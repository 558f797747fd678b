"""The benchmark's changes beyond the three of make_repo.py, and a jury that finds much in them."""

import hashlib
import random
import re
from pathlib import Path

from contenders import Repo

_WORDS = """buffer cache client column cursor deadline encoding handle header index lease length limit lock offset owner
payload queue quota record retry session socket stream tenant thread timeout total version window"""
_FAULTS = "overflows|is left stale|leaks|is read before it is set|is dropped|is counted twice|is never released"


def multiplied(source: Repo, branch: str, times: int, folder: Path) -> Repo:
    """So many copies of the repository and its change. Folders and functions are renamed, so no two files are equal."""
    repo = Repo.create(folder)
    for revision in ("main", branch):
        source.git("checkout", "-q", revision)
        texts = {path: (source.path / path).read_text() for path in source.git("ls-files").split("\n")}
        if revision == branch:
            repo.branch(branch)
        repo.commit(
            {
                path.replace("/pkg", f"/pkg{copy}_"): text.replace("def ", f"def copy{copy}_")
                for copy in range(times)
                for path, text in texts.items()
            }
        )
    return repo


def busy_jury(seen) -> dict:
    """On the first pass, each judge reports about one added line in twelve, under one lens and in words of its own."""
    prefix, _, brief = seen.text.rpartition("</change-")
    if "Your lens: reliability" not in brief or "every changed line in order" not in brief:
        return {"findings": []}
    findings, path = [], ""
    for row in prefix.rpartition("\n<change-")[2].split("\n"):
        if header := re.match(r"=== (.+) \(", row):
            path = header[1]
        elif (added := re.match(r"(\d+)\+ +(.+)", row)) and hashlib.sha256(row.encode()).digest()[0] % 12 == 0:
            findings.append(_finding(path, int(added[1]), added[2], voice=brief[8:]))
    return {"findings": findings}


def _finding(path: str, line: int, quote: str, voice: str) -> dict:
    defect = random.Random(quote)
    a, b, c, d = defect.sample(_WORDS.split(), 4)
    fault, aside = defect.choice(_FAULTS.split("|")), random.Random(quote + voice).sample(_WORDS.split(), 3)
    return {
        "path": path,
        "line": line,
        "quote": quote,
        "severity": "high",
        "title": f"The {a} {b} {fault} when the {c} is empty",
        "evidence": f"With an empty {c}, the {a} {b} {fault} and the {d} is wrong. "
        f"The {aside[0]} then passes a bad {aside[1]} to the {aside[2]}.",
    }
