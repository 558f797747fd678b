"""Reviews real pull requests with the installed command: by the checks alone, then by replaying recorded judges.

    python benchmarks/real_pull_requests.py DATA DIFFS

DATA holds cases.jsonl and panel.jsonl, and DIFFS each case's `diff_file`. This tests the machinery on real input.
The replies are recorded, so nothing here measures how well a model reviews.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.model_server import ModelServer
from support.repos import blindjury


def rows(file: Path) -> list[dict]:
    return [json.loads(row) for row in file.read_bytes().splitlines()]


def review(diff: Path, folder: Path, *options: str | Path) -> dict:
    outcome = blindjury(
        "review", "--patch", diff, "--format", "json", *options, cwd=folder, env={"XDG_DATA_HOME": str(folder)}
    )
    if outcome.code not in (0, 1):
        sys.exit(f"{diff.name}: exit {outcome.code}\n{outcome.err}")
    counted = subprocess.run(
        ["git", "apply", "--numstat", diff], cwd=folder, capture_output=True, text=True, check=True
    )
    by_git = sum(int(number) for row in counted.stdout.splitlines() for number in row.split()[:2] if number != "-")
    by_us = sum(file["added"] + file["removed"] for file in outcome.json["files"])
    if by_git != by_us:
        sys.exit(f"{diff.name}: git counts {by_git} changed lines, the review {by_us}")
    return outcome.json


def unseen_lines(diff: Path, result: dict, server: ModelServer) -> int:
    """Changed lines of judged files that some seat was never sent."""
    skipped = {file["path"] for file in result["files"] if file["skipped"]}
    sent = {seat: "".join({seen.text for seen in server.requests if seen.model == seat}) for seat in "ab"}
    unseen, path = 0, ""
    for line in diff.read_text(encoding="utf-8").split("\n"):
        if line.startswith("diff --git"):
            path = line.rpartition(" b/")[2]
        elif line.startswith(("+", "-")) and not line.startswith(("+++", "---")) and path not in skipped:
            unseen += any(line[1:].strip() not in text for text in sent.values())
    return unseen


def main(data: Path, diffs: Path) -> None:
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "GITHUB_"))]:
        del os.environ[name]
    recorded = {panel["id"]: panel["judges"] for panel in rows(data / "panel.jsonl")}
    totals: Counter[str] = Counter()
    for case in rows(data / "cases.jsonl"):
        diff, judges = (diffs / case["diff_file"]).resolve(), recorded[case["id"]]
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            checked = review(diff, Path(first), "--no-model")
            with ModelServer(lambda seen, judges=judges: {"findings": judges[seen.model]}) as server:
                config = Path(second, "panel.toml")
                config.write_text(server.settings("a", "b", "c").replace(', "c"]', ']\ninvestigator = "c"'))
                judged = review(diff, Path(second), "--config", config)
                totals["lines that a judge was not sent"] += unseen_lines(diff, judged, server)
        for hit in checked["findings"]:
            print(f"{case['id']}: {hit['votes'][0]} {hit['path']}:{hit['line']}  {hit['quote']}")
        totals["pull requests"] += 1
        totals["changed lines"] += sum(file["added"] + file["removed"] for file in judged["files"])
        totals["of them skipped by a rule"] += sum(f["added"] + f["removed"] for f in judged["files"] if f["skipped"])
        totals["hits of the checks"] += len(checked["findings"])
        totals["claims discarded by the gate"] += len({(d["judge"], d["title"]) for d in judged["discarded"]})
        totals["escalated"] += judged["verdict"] == "escalated"
        totals.update(finding["status"] for finding in judged["findings"])
    for name, count in totals.items():
        print(f"{count:6}  {name}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
