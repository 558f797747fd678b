"""A finding as a list gives it in JSON. Scripts rely on these keys: add, but never rename.

The index keeps this text, so a change here needs a new revision in database.py.
"""

import json
from typing import Any

from .standing import Standing

_DECISION = ("finding", "action", "by", "reason", "until")
_encode = json.JSONEncoder(check_circular=False).encode


def standing_data(standing: Standing) -> dict[str, Any]:
    """In brief: each vote's own words are in the story."""
    finding, decision = standing.finding, standing.decision
    return {
        "id": finding.id,
        "lens": finding.lens,
        "path": finding.path,
        "line": finding.line,
        "severity": finding.severity,
        "status": finding.status,
        "title": finding.title,
        "evidence": finding.evidence,
        "quote": finding.quote,
        "votes": [*{vote.judge: None for vote in finding.votes if vote.kind == "reported"}],
        "cleared_by": [*{vote.judge: None for vote in finding.votes if vote.kind == "cleared"}],
        "side": finding.side,
        "introduced": finding.introduced,
        "symbol": finding.symbol,
        "parent": finding.parent,
        "first_seen": standing.first_seen,
        "last_seen": standing.last_seen,
        "closed_at": standing.closed_at,
        "changes": list(standing.changes),
        "decision": decision and {key: getattr(decision, key) for key in _DECISION} | {"at": standing.decided_at},
        "regression": standing.regression,
        "fix_rounds": standing.fix_rounds,
        "withheld": standing.withheld,
    }


def standing_json(standing: Standing) -> bytes:
    return _encode(standing_data(standing)).encode()
