"""What this clone last saw on each remote: its evidence against a rewritten history."""

import json
from pathlib import Path

from ..files import remove_tree, write_atomically
from ..store import Ledger
from .protocol import Listing, Remote


def caches(ledger: Ledger) -> Path:
    """Where back ends keep what they can fetch again."""
    return ledger.folder / "caches"


def _file(ledger: Ledger, remote: Remote) -> Path:
    return ledger.folder / "remotes" / f"{remote.key}.json"


def last_seen(ledger: Ledger, remote: Remote) -> Listing | None:
    try:
        data = json.loads(_file(ledger, remote).read_bytes())
        return Listing(dict(data["versions"]), str(data["mark"]))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def remember(ledger: Ledger, remote: Remote, listing: Listing) -> None:
    write_atomically(_file(ledger, remote), json.dumps({"mark": listing.mark, "versions": listing.versions}).encode())


def drop_purged_caches(ledger: Ledger) -> None:
    """Delete the caches if they are older than a purge."""
    known, file = " ".join(sorted(ledger.purges())).encode(), ledger.folder / "remotes" / "purges"
    if known != (file.read_bytes() if file.exists() else b""):
        remove_tree(caches(ledger))
        write_atomically(file, known)
