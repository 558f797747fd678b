"""The ledger at 20,000 runs and 100,000 findings, and at a tenth of that, timed as whole commands.

    python benchmarks/ledger.py [--runs 20000] [--repeat 5] [--keep FOLDER]

The history is seeded and spans one year, so the audited quarter holds a quarter of it.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from blindjury.ledger.events import (
    Decision,
    Event,
    Finding,
    Judgment,
    LensChoice,
    ReviewedFile,
    Ruling,
    Run,
    Spend,
    Vote,
)
from blindjury.ledger.files import Files
from blindjury.ledger.record import compose
from blindjury.ledger.times import milliseconds, stamp

COMMAND = str(Path(sys.executable).parent / "blindjury")
FINDINGS_A_RUN = 5
YEAR = datetime(2025, 1, 1, tzinfo=UTC)
LENSES = ("security", "reliability", "resilience", "maintainability")
COMMON = "the value is not checked before request handler returns when user input query lock timeout retry".split()  # noqa: SIM905

# Each with its target in seconds.
COMMANDS = {
    "list": ("ledger list", 0.5),
    "list, JSON, every finding": ("ledger list --format json", 0.5),
    "list, JSON, open and critical": ("ledger list --format json --status open --severity critical", 0.5),
    "list, one folder": ("ledger list --path src/area7", 0.5),
    "search, a rare word": ("ledger search term4321 --format json", 0.5),
    "search, a word in most findings": ("ledger search timeout", 0.5),
    "search, no match": ("ledger search absent", 0.5),
    "audit of a quarter": ("audit --quarter 2025Q3", 3),
    "audit of a quarter, JSON": ("audit --quarter 2025Q3 --format json", 3),
}


class Cost(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float


def prose(rng: random.Random, words: int) -> str:
    return " ".join(rng.choice(COMMON) if rng.random() < 0.7 else f"term{rng.randrange(20_000)}" for _ in range(words))


def make_finding(rng: random.Random, path: str) -> Finding:
    lens, severity = rng.choice(LENSES), rng.choice(("critical", "high", "medium", "low"))
    title, evidence, quote = prose(rng, 8), prose(rng, 25), f"result = {prose(rng, 3)}"
    votes = [Vote("a", model="model-a", lens=lens, sweep=1, severity=severity, title=title, evidence=evidence)]
    if rng.random() < 0.6:
        votes.append(Vote("b", "reported", "judge", "model-b", lens, 1, severity, prose(rng, 8), prose(rng, 25)))
    return Finding(
        *(f"F-{rng.getrandbits(48):012x}", lens, path, rng.randrange(4, 900), severity),
        *("confirmed" if len(votes) > 1 else "suspect", title, evidence, quote, tuple(votes)),
        symbol=f"function{rng.randrange(50)}",
        excerpt=f"{prose(rng, 8)}\n{quote}\n{prose(rng, 8)}",
        surroundings=f"{rng.getrandbits(64):016x}",
    )


def history(runs: int) -> Iterator[tuple[str, list[Event]]]:
    """Four runs a change. Each rules two of the last run's findings fixed; a person dismisses one in ten runs."""
    rng = random.Random(1)
    earlier: list[Finding] = []
    for number in range(runs):
        at = stamp(YEAR + timedelta(days=365) * number / runs)
        paths = [f"src/area{rng.randrange(100)}/module{rng.randrange(50)}.py" for _ in range(4)]
        findings = [make_finding(rng, rng.choice(paths)) for _ in range(FINDINGS_A_RUN)]
        blocking = tuple(each.id for each in findings if each.status == "confirmed" and each.severity == "critical")
        run = Run(
            *(f"R-{number:012x}", f"pr:{number // 4}", at, "escalated" if blocking else "approved"),
            blocking=blocking,
            head=f"{rng.getrandbits(160):040x}",
            authors=(f"Author {number % 40} <author{number % 40}@example.invalid>",),
            seats={"a": "model-a", "b": "model-b"},
            lenses=tuple(LensChoice(lens, ("code",)) for lens in LENSES),
            files=tuple(ReviewedFile(path, 20, 5, blob=f"{rng.getrandbits(160):040x}") for path in paths),
            spend=tuple(Spend("judge", seat, f"model-{seat}", "reliability", 2, 9000, 0, 700, 0.02) for seat in "ab"),
        )
        rulings = [Ruling(each.id, "fixed", prose(rng, 10), by=run.authors[0]) for each in earlier[:2] if number % 4]
        judgments = [Judgment(f"{rng.getrandbits(128):032x}", '{"passes":2}') for _ in paths]
        yield at, [run, *findings, *rulings, *judgments]
        if number % 10 == 0:
            yield at, [Decision(findings[-1].id, "dismiss", run.authors[0], prose(rng, 10))]
        earlier = findings


def make_repository(folder: Path, runs: int) -> None:
    """With an uncommitted change to review. Records are written as a sync would leave them, with no index."""
    source = folder / "src" / "area7" / "module7.py"
    source.parent.mkdir(parents=True)
    source.write_text("def total(items):\n    return sum(items)\n")
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    for words in ("init -q -b main", "add .", "commit -q -m start", "checkout -q -b topic"):
        subprocess.run(["git", *identity, *words.split()], cwd=folder, check=True)
    source.write_text("import os\n\n\ndef total(name):\n    os.system('wc ' + name)\n")
    files, parents, clock = Files(folder / ".git" / "blindjury" / "ledger"), [], 0
    files.folder.mkdir(parents=True)
    for at, events in history(runs):
        clock = max(clock + 1, milliseconds(at))
        record_id, content = compose(events, clock=clock, at=at, repository="benchmark", parents=parents)
        files.write(record_id, content, durable=False)
        parents = [record_id]


def measure(words: str, folder: Path) -> Cost:
    began = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen([COMMAND, *words.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            errors.seek(0)
            sys.exit(f"blindjury {words} failed: {errors.read().decode()}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, peak)


def measure_rebuild(folder: Path) -> Cost:
    (folder / ".git" / "blindjury" / "ledger" / "index.sqlite").unlink(missing_ok=True)
    return measure("ledger list", folder)


def measure_all(folder: Path, empty: Path, repeat: int) -> tuple[dict[str, Cost], float]:
    costs = {"rebuild": min(measure_rebuild(folder) for _ in range(repeat))}
    costs["first JSON list after a rebuild"] = measure("ledger list --format json", folder)
    for name, (words, _) in COMMANDS.items():
        costs[name] = min(measure(words, folder) for _ in range(repeat))
    # The checks alone make the quickest review, in which the ledger's share is largest.
    pairs = [[measure("review --no-model", each).cpu for each in (folder, empty)] for _ in range(2 * repeat)]
    full, bare = map(min, zip(*pairs, strict=True))
    return costs, full / bare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--repeat", type=int, default=5, help="the quickest of this many is reported")
    parser.add_argument("--keep", type=Path, help="make the repositories here, and use them again next time")
    options = parser.parse_args()
    sizes = (options.runs // 10, options.runs)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {runs: (options.keep or Path(scratch)) / f"runs-{runs}" for runs in (0, *sizes)}
        for runs, folder in folders.items():
            if not folder.exists():
                make_repository(folder, runs)
        (small, small_ratio), (large, large_ratio) = (
            measure_all(folders[n], folders[0], options.repeat) for n in sizes
        )
    targets = {"rebuild": "20 s, 300 MiB", "first JSON list after a rebuild": "0.5 s"}
    targets |= {name: f"{seconds} s" for name, (_, seconds) in COMMANDS.items()}
    print(f"| CPU seconds | {sizes[0]:,} runs | {sizes[1]:,} runs | Growth | Wall seconds | MiB | Target |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for name, cost in large.items():
        figures = f"{small[name].cpu:.2f} | {cost.cpu:.2f} | {cost.cpu / small[name].cpu:.1f}"
        print(f"| {name} | {figures} | {cost.wall:.2f} | {cost.mebibytes:.0f} | {targets.get(name, '')} |")
    print(f"| review, as a ratio to one with an empty ledger | {small_ratio:.2f} | {large_ratio:.2f} | | | | 1.10 |")


if __name__ == "__main__":
    main()
