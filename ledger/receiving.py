"""Taking in a remote's records. They are untrusted: each is checked against its id, and none can undo another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from .events import Purge
from .purge import is_rubble, recover
from .record import Newer, Record, Replacements, Unreadable, parse
from .remotes.protocol import Listing, Remote
from .store import Ledger

_BATCH = 2000


@dataclass(slots=True)
class Received:
    changed: set[str] = field(default_factory=set)  # records that are new here, or gained text
    theirs: dict[str, bytes] = field(default_factory=dict)  # the remote's copies that differ from ours
    purged: set[str] = field(default_factory=set)  # texts that newly arrived purges took out


def readable(record_id: str, content: bytes | None) -> Record | None:
    try:
        return None if content is None else parse(record_id, content)
    except Unreadable:
        return None


def purges_in(record: Record) -> list[Purge]:
    return [Purge(*reading.row) for reading in record.read(Replacements())[0] if reading.kind is Purge]


def flaw_in(record_id: str, content: bytes, replacements: Replacements) -> str | None:
    try:
        return parse(record_id, content).flaw(replacements)
    except Newer:
        return None
    except Unreadable as error:
        return str(error)


def receive(ledger: Ledger, remote: Remote, listing: Listing) -> Received:
    received, ours = Received(), ledger.versions()
    lost = {record_id for event in ledger.purges().values() for record_id in event.lost}
    purges: list[tuple[str, bytes]] = []

    def arrivals() -> Iterator[tuple[str, bytes]]:
        for record_id, content in remote.read(sorted(listing.versions.keys() - ours.keys())):
            if record_id in lost and is_rubble(record_id, content):
                continue
            received.changed.add(record_id)
            if b'"purge"' in content:
                purges.append((record_id, content))
            else:
                yield record_id, content

    # A damaged copy is stored too, so that every command reports it. These files can be fetched again.
    waiting = arrivals()
    while batch := list(islice(waiting, _BATCH)):
        ledger.put(batch, durable=False)
    if purges:
        received.purged = _purged_texts(ledger, remote, listing, purges)
        ledger.put(purges)

    ours = ledger.versions()
    received.theirs = dict(remote.read([each for each, there in listing.versions.items() if ours.get(each) != there]))
    with ledger.locked():
        merged = dict(_merged(ledger, ((each, copy) for each, copy in received.theirs.items() if each in ours)))
        ledger.put(merged.items())
    received.changed.update(merged)
    return received


def _merged(ledger: Ledger, copies: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """Our copies that the remote's can mend or complete."""
    replacements = ledger.replacements()
    for record_id, content in copies:
        if (theirs := readable(record_id, content)) is None:
            continue
        held = ledger.files.read(record_id)
        if (ours := readable(record_id, held)) is None:
            yield record_id, content
            continue
        before = ours.render(replacements)
        mends = ours.flaw(replacements) and not theirs.flaw(replacements)
        ours.parts |= theirs.parts
        if (after := ours.render(replacements)) != before or mends:
            yield record_id, after


def _purged_texts(ledger: Ledger, remote: Remote, listing: Listing, purges: list[tuple[str, bytes]]) -> set[str]:
    records = filter(None, (readable(record_id, content) for record_id, content in purges))
    events = [event for record in records for event in purges_in(record)]
    replacements = Replacements([event.replaced for event in events])
    texts: set[str] = set()
    for record_id, content in remote.read(
        {each for event in events for each in event.records} & listing.versions.keys()
    ):
        ours, theirs = readable(record_id, ledger.files.read(record_id)), readable(record_id, content)
        for old, line in ours.parts.items() if ours and theirs else ():
            if theirs and (new := replacements.current(old)) != old and new in theirs.parts:
                texts |= recover(line, theirs.parts[new])
    return texts
