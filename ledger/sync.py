"""Sync: fetch, take in, send what is lacking, and try again if another writer came first."""

import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .events import Rewrite
from .purge import is_rubble, purge, settle
from .receiving import flaw_in, readable, receive
from .record import Replacements, version
from .remotes import state
from .remotes.postgres import Postgres
from .remotes.protocol import Listing, Remote, RemoteError
from .store import Ledger
from .withholding import secret_seals, unfixed

__all__ = ["Remote", "RemoteError", "SyncReport", "mirror", "sync", "tampering"]

DEADLINE_SECONDS = 180.0
_LONGEST_PAUSE = 8.0


@dataclass(frozen=True, slots=True)
class SyncReport:
    remotes: tuple[str, ...] = ()
    sent: int = 0  # records that are new there, or gained text
    received: int = 0
    withheld: int = 0  # records with text that stayed here
    attempts: int = 0
    notices: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()  # tampering that this sync found, and the ledger's own problems


@dataclass(slots=True)
class _Outgoing:
    copies: dict[str, bytes | None] = field(default_factory=dict)
    withheld: int = 0
    erase: bool = False


def sync(
    ledger: Ledger,
    remote: Remote,
    *,
    withhold_security: bool,
    deadline: float = DEADLINE_SECONDS,
    on_purge: Callable[[set[str]], object] = lambda texts: None,
    send: bool = True,
) -> SyncReport:
    """When this returns, the remote holds every record that was here when it began.

    `on_purge` is given the texts that somebody else has purged, to take them out of other stores.
    Without `send`, records are only taken in.
    """
    changed: set[str] = set()
    problems: list[str] = []
    attempts = 0
    with ledger.syncing():
        give_up = time.monotonic() + deadline
        ledger.rescan()
        seen = state.last_seen(ledger, remote) or Listing({})
        try:
            while True:
                attempts, began = attempts + 1, time.monotonic()
                listing = remote.fetch(seen.mark)
                received = receive(ledger, remote, listing)
                changed |= received.changed
                if received.purged:
                    on_purge(received.purged)
                    purge(ledger, received.purged, by="blindjury", reason="Another clone purged the same text.")
                    continue  # with a new listing: that purge deleted the back end's cache
                new_purge = bool((ledger.purges().keys() & listing.versions.keys()) - seen.versions.keys())
                for event in tampering(ledger, remote.name, seen, listing, received.theirs, new_purge):
                    ledger.append([event])
                    problems.append(f"{event.remote}: {event.what}; this clone puts back what it holds")
                outgoing = _outgoing(ledger, seen, listing, received.theirs, withhold_security) if send else _Outgoing()
                state.remember(ledger, remote, seen := listing)
                if not outgoing.copies or _send(ledger, remote, listing, outgoing):
                    break
                if time.monotonic() > give_up:
                    raise RemoteError(
                        f"{remote.name} was busy or locked for {attempts} attempts; the records are safe here,"
                        " and the next sync sends them"
                    )
                # The pause grows with the time that an attempt takes, which is how long a rival can collide with it.
                time.sleep(
                    random.uniform(0, min((time.monotonic() - began + 0.05) * 2 ** min(attempts, 8), _LONGEST_PAUSE))
                )
        finally:
            settle(ledger)
    problems += ledger.problems()
    return SyncReport((remote.name,), len(outgoing.copies), len(changed), outgoing.withheld, attempts, (), (*problems,))


def tampering(
    ledger: Ledger, remote: str, seen: Listing, listing: Listing, theirs: Mapping[str, bytes], new_purge: bool
) -> list[Rewrite]:
    """What has happened to the remote since it was `seen` that no sync does."""
    replacements = ledger.replacements()
    lost = {record_id for event in ledger.purges().values() for record_id in event.lost}
    removed = sorted(seen.versions.keys() - listing.versions.keys() - lost)
    edited = sorted(
        record_id
        for record_id, content in theirs.items()
        if record_id not in lost
        and seen.versions.get(record_id) not in (None, listing.versions[record_id])
        and (flaw_in(record_id, content, replacements) or readable(record_id, content) is None)
    )
    found = []
    if listing.rewritten and not new_purge:
        found.append(Rewrite(remote, "its history was rewritten, and no purge accounts for that"))
    for ids, fate in ((removed, "removed"), (edited, "edited")):
        if ids:
            found.append(
                Rewrite(remote, f"{len(ids)} of its records {'was' if len(ids) == 1 else 'were'} {fate}", (*ids,))
            )
    return found


def _send(ledger: Ledger, remote: Remote, listing: Listing, outgoing: _Outgoing) -> bool:
    mark = remote.write(outgoing.copies, erase=outgoing.erase)
    if mark is not None:
        kept = {each: there for each, there in listing.versions.items() if each not in outgoing.copies}
        sent = {each: version(copy) for each, copy in outgoing.copies.items() if copy is not None}
        state.remember(ledger, remote, Listing(kept | sent, mark))
    return mark is not None


def _outgoing(
    ledger: Ledger, seen: Listing, listing: Listing, theirs: Mapping[str, bytes], withhold: bool
) -> _Outgoing:
    with ledger.locked():
        ours, purges, replacements = ledger.versions(), ledger.purges(), ledger.replacements()
        sensitive = unfixed(ledger) if withhold else None
    outgoing = _Outgoing()
    for record_id, here in ours.items():
        if listing.versions.get(record_id) == here or (content := ledger.files.read(record_id)) is None:
            continue
        there = theirs.get(record_id)
        if (record := readable(record_id, content)) is None:
            # A later format is passed on unread, unless it might hold what must be withheld.
            if record_id not in listing.versions and not withhold and not is_rubble(record_id, content):
                outgoing.copies[record_id] = content
            continue
        their_record = readable(record_id, there)
        published = their_record.parts.keys() if their_record else set[str]()
        held = {sealed for sealed in record.seals() if replacements.current(sealed) in record.parts.keys() - published}
        secret = held & secret_seals(record, sensitive) if sensitive is not None else set()
        outgoing.withheld += bool(secret)
        stale = _any_purged(set(published), replacements)
        if their_record and record.flaw(replacements) and not (stale or held - secret):
            continue  # it would mend nothing, and make the damage look like withholding
        if (copy := record.render(replacements, without=secret)) != there:
            outgoing.copies[record_id] = copy
            outgoing.erase |= stale
    for record_id, event in purges.items():
        rubble = [each for each in event.lost if each in theirs and is_rubble(each, theirs[each])]
        outgoing.copies |= {each: None for each in rubble if each not in outgoing.copies}
        # Earlier commits may hold the text even if the latest does not.
        was_there = any(each in listing.versions or each in seen.versions for each in event.records)
        outgoing.erase |= bool(rubble) or (record_id in outgoing.copies and was_there)
    return outgoing


def _any_purged(parts: set[str], replacements: Replacements) -> bool:
    return any(replacements.current(part) != part for part in parts & replacements.touched)


def mirror(url: str, folder: Path) -> Ledger:
    """Every repository's records in that PostgreSQL database, as a ledger in `folder`. Only what is new is fetched.

    Each entry and standing names its repository, and equal ids in two repositories stay two findings.
    """
    ledger, database = Ledger(folder, ""), Postgres(url, "")
    try:
        with ledger.syncing():
            owners = ledger.files.owners()
            for repository in sorted(database.repositories()):
                database.repository = repository
                listing = database.fetch("")
                if listing.versions.keys() - owners.keys():
                    owners = dict.fromkeys(listing.versions, repository) | owners
                    ledger.files.set_owners(owners)
                receive(ledger, database, listing)
            settle(ledger)
    finally:
        database.close()
    return ledger
