"""CPU time of the checks, routing and masking, and the checks' hits, with every line of a folder taken as new.

python benchmarks/checks.py FOLDER [--lines N] [--hits]
"""

import argparse
import os
import time
from collections import Counter
from pathlib import Path

from blindjury.lenses.checks import run_checks
from blindjury.lenses.registry import load
from blindjury.lenses.routing import route
from blindjury.lenses.source import Source


def sources_in(folder: Path, limit: int) -> list[Source]:
    sources = []
    for file in sorted(folder.rglob("*")):
        if limit > 0 and file.is_file() and file.suffix in (".py", ".js", ".ts", ".tsx", ".go", ".java"):
            text = file.read_text(encoding="utf-8", errors="replace")
            lines = dict(enumerate(text.split("\n")[:limit], 1))
            limit -= len(lines)
            sources.append(Source(file.relative_to(folder).as_posix(), lines, (), text.__str__))
    return sources


def cpu() -> float:
    """Ruff runs in a child process."""
    return time.process_time() + os.times().children_user + os.times().children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lines", type=int, default=5_000)
    parser.add_argument("--hits", action="store_true", help="list each hit")
    options = parser.parse_args()
    sources = sources_in(options.folder, options.lines)
    started = cpu()
    checked = run_checks(sources)
    after_checks = cpu()
    route(sources, load({}), checked.hits)
    after_routing = cpu()
    for source in sources:
        checked.masker.mask(source.text(), source.path)
    print(
        f"{sum(len(source.added) for source in sources):,} lines: checks {after_checks - started:.2f} s,"
        f" routing {after_routing - after_checks:.2f} s, masking {cpu() - after_routing:.2f} s"
    )
    print("hits:", dict(Counter(hit.rule for hit in checked.hits)), *checked.failures)
    for hit in checked.hits if options.hits else ():
        print(f"{hit.path}:{hit.line} {hit.rule}")


if __name__ == "__main__":
    main()
