"""The team's notes, derived from their events. A reason given for a dismissal is a note too, with no second write."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from .events import Note
from .standing import Standing
from .store import Ledger, Query


class Version(NamedTuple):
    note: Note
    at: str


@dataclass(frozen=True, slots=True)
class Memo:
    """One note through time. Only what a person has accepted has any effect, on judges or on other notes."""

    versions: tuple[Version, ...]  # oldest first
    superseded_by: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    dismissal: Standing | None = None  # the finding whose dismissal it is

    @property
    def id(self) -> str:
        return self.latest.note.id

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    @property
    def accepted(self) -> Version | None:
        return next((version for version in reversed(self.versions) if version.note.accepted_by is not None), None)

    @property
    def in_force(self) -> Version | None:
        accepted = self.accepted
        # A purge may leave a note with no text.
        holds = accepted and accepted.note.what and not (accepted.note.retired or self.superseded_by)
        return accepted if holds else None


def written(ledger: Ledger) -> dict[str, Memo]:
    """The notes that someone wrote, by id."""
    versions: dict[str, list[Version]] = defaultdict(list)
    for entry in ledger.entries(Note):
        versions[entry.event.id].append(Version(entry.event, entry.at))
    memos = {name: Memo(tuple(each)) for name, each in versions.items()}
    # Accepting or retiring a dismissal's note writes it down. That copy ends with the dismissal that it came from.
    for standing in ledger.standings(ids=[f"F{name[1:]}" for name in memos]) if memos else ():
        name, reason = f"N{standing.finding.id[1:]}", _reason(standing)
        if name in memos and (reason is None or reason.at > memos[name].latest.at):
            del memos[name]
    for name, successors in _successors(memos).items():
        if name in memos:
            memos[name] = replace(memos[name], superseded_by=tuple(successors))
    for memo in list(memos.values()):
        for name in memo.in_force.note.conflicts if memo.in_force else ():
            if name in memos and memos[name].in_force:
                for one, other in ((name, memo.id), (memo.id, name)):
                    memos[one] = replace(memos[one], conflicts_with=(*memos[one].conflicts_with, other))
    return memos


def dismissals(
    ledger: Ledger,
    memos: Mapping[str, Memo],
    *,
    paths: Collection[str] | None = None,
    ids: Collection[str] | None = None,
    text: str | None = None,
    limit: int | None = None,
) -> list[Memo]:
    """A note for each dismissed finding, unless one of the written `memos` has taken its id."""
    standings = ledger.select(Query(statuses=["dismissed"], paths=paths, ids=ids, text=text, limit=limit))
    successors = _successors(memos)
    return [
        Memo((version,), tuple(successors.get(version.note.id, ())), dismissal=standing)
        for standing in standings
        if (version := _reason(standing)) and version.note.id not in memos
    ]


def _successors(memos: Mapping[str, Memo]) -> dict[str, list[str]]:
    """A note stays superseded when its successor is revised or retired."""
    successors: dict[str, list[str]] = defaultdict(list)
    for memo in memos.values():
        accepted = (note for note, _ in memo.versions if note.accepted_by is not None and not note.retired)
        for name in dict.fromkeys(name for note in accepted for name in note.supersedes):
            successors[name].append(memo.id)
    return successors


def _reason(standing: Standing) -> Version | None:
    """The person's words and the place. Nothing that a judge said is in it."""
    decision, finding = standing.decision, standing.finding
    if decision is None or decision.action != "dismiss" or not decision.reason:
        return None
    note = Note(f"N{finding.id[1:]}", decision.reason, decision.by, where=(finding.path,), accepted_by=decision.by)
    return Version(note, standing.decided_at or standing.last_seen)
