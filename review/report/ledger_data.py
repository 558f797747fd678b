"""The ledger as JSON-ready data. Scripts rely on these keys: add, but never rename."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...ledger.codec import NAMES
from ...ledger.events import Event, Run
from ...ledger.queries import Entry
from ...ledger.standing import Standing
from . import data


def standing_data(standing: Standing) -> dict[str, Any]:
    """In brief, for lists: each vote's own words are in the story."""
    decision = standing.decision and asdict(standing.decision) | {"at": standing.decided_at}
    finding = data.finding_data(replace(standing.finding, votes=()))  # ballots would be most of the cost
    del finding["ballots"]
    return finding | {
        "votes": data.voters(standing.finding, "reported"),
        "cleared_by": data.voters(standing.finding, "cleared"),
        "first_seen": standing.first_seen,
        "last_seen": standing.last_seen,
        "closed_at": standing.closed_at,
        "changes": list(standing.changes),
        "decision": decision,
        "regression": standing.regression,
        "fix_rounds": standing.fix_rounds,
        "withheld": standing.withheld,
    }


def standing_json(standing: Standing) -> bytes:
    return json.dumps(standing_data(standing)).encode()


def edition() -> str:
    """Changes when `standing_json` may have, so that the index drops what it kept."""
    sources = (Path(source).stat() for source in (__file__, data.__file__))
    return " ".join(f"{source.st_size}:{source.st_mtime_ns}" for source in sources)


def story_data(standing: Standing, story: Sequence[Entry[Event]]) -> dict[str, Any]:
    events = [
        {
            "type": NAMES[type(entry.event)],
            "at": entry.at,
            "record": entry.record,
            "run": entry.run and entry.run.id,
            "change": entry.run and entry.run.change,
            "head": entry.run and entry.run.head,
            **asdict(entry.event),
        }
        for entry in story
    ]
    return data.finding_data(standing.finding) | standing_data(standing) | {"story": events}


def run_data(entry: Entry[Run]) -> dict[str, Any]:
    return asdict(entry.event) | {"at": entry.at, "record": entry.record, "usage": data.usage_data(entry.event.spend)}
