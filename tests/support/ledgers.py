"""Short ways to write events, and to look into a ledger's folder."""

import json
import uuid
from hashlib import sha256

from blindjury.ledger.events import Finding, Run, Vote
from blindjury.ledger.store import Ledger

A, B, C = "F-aaaaaaaaaaaa", "F-bbbbbbbbbbbb", "F-cccccccccccc"


def run(change="branch:topic", started="2026-07-01T09:00:00Z", **fields):
    return Run(**{"id": uuid.uuid4().hex[:12], "change": change, "started": started, "verdict": "escalated"} | fields)


def finding(id=A, status="confirmed", **fields):
    usual = {
        "lens": "reliability",
        "path": "src/app.py",
        "line": 9,
        "severity": "high",
        "title": "The total skips the last item",
        "evidence": "The range stops one short.",
        "quote": "for i in range(len(items) - 1):",
        "votes": (Vote("a"), Vote("b")),
    }
    return Finding(id=id, status=status, **usual | fields)


def ledger_of(repo):
    return Ledger(repo.path / ".git" / "blindjury" / "ledger")


def forge(events, **header):
    """A record with a true id and any content, as another program might write it."""
    usual = {"format": 1, "clock": 5, "at": "2026-07-01T00:00:00Z", "repository": "", "parents": []}
    content = "".join(json.dumps(line) + "\n" for line in [usual | {"events": len(events)} | header, *events]).encode()
    return sha256(content).hexdigest(), content


def files_holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
