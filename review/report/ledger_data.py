"""The ledger as JSON-ready data. Scripts rely on these keys: add, but never rename."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ...ledger.codec import NAMES
from ...ledger.events import Event, Run
from ...ledger.listing import standing_data
from ...ledger.queries import Entry
from ...ledger.standing import Standing
from . import data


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
