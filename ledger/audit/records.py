"""What an audit reads from the ledger: runs, and findings with their whole stories."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from ..events import Decision, Event, Finding, Run, Severity, Status
from ..fold import Step, fold, on_day
from ..standing import Standing
from ..store import Entry, Ledger, Query
from ..times import stamp
from .period import Period

Data = dict[str, Any]  # ready for JSON
Story = Sequence[Entry[Event]]

SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")
GRAVE = SEVERITIES[:2]
STATUSES: tuple[Status, ...] = ("fixed", "obsolete", "waived", "dismissed", "suspect", "disputed", "confirmed")


class Review(NamedTuple):
    run: Run
    started: datetime
    at: datetime  # when it was recorded
    repository: str

    @property
    def reads_the_change(self) -> bool:
        """A fix run reads only its own edit, unless it made passes of its own."""
        return self.run.kind == "review" or (self.run.kind == "fix" and self.run.passes > 0)


@dataclass(slots=True)
class Case:
    """A finding that was first seen in the period."""

    repository: str
    story: Story
    sightings: list[Entry[Finding]]  # those in the period
    found: datetime
    then: Standing  # at the period's end
    now: Standing

    @property
    def confirmed(self) -> bool:
        """By the jury or a person, whatever happened next."""
        return self.now.open_status == "confirmed" or any(seen.event.status == "confirmed" for seen in self.sightings)

    @property
    def upheld(self) -> bool | None:
        """Whether people took it for real; None while nobody has acted."""
        status = self.now.finding.status
        if status in ("fixed", "waived", "dismissed"):
            return status != "dismissed"
        decision = self.now.decision
        return True if decision is not None and decision.action != "dismiss" else None


class Records:
    """With `mirror`, the ledger holds many repositories, whose ids and changes are kept apart."""

    def __init__(self, ledger: Ledger, *, mirror: bool = False) -> None:
        self.ledger = ledger
        self._mirror = mirror
        self._stories: dict[str, Mapping[str, Story]] = {}

    def repository(self, entry: Entry[Any]) -> str:
        return entry.repository if self._mirror else ""

    def reviews(self, since: datetime | None, until: datetime, change: str | None = None) -> list[Review]:
        entries = self.ledger.entries(Run, change, since=since, until=until)
        return [Review(one.event, _started(one), moment(one.at), self.repository(one)) for one in entries]

    def stories(self, ids: Collection[str]) -> Mapping[str, Mapping[str, Story]]:
        """By id, then by repository; these at least."""
        for finding, story in self.ledger.stories([each for each in ids if each not in self._stories]).items():
            if self._mirror:
                apart: dict[str, list[Entry[Event]]] = defaultdict(list)
                for entry in story:
                    apart[entry.repository].append(entry)
                self._stories[finding] = dict(apart)
            else:
                self._stories[finding] = {"": story}
        return self._stories

    def decisions(self, since: datetime, until: datetime | None) -> list[tuple[Entry[Decision], Story]]:
        entries = list(self.ledger.entries(Decision, since=since, until=until))
        stories = self.stories({entry.event.finding for entry in entries})
        return [(entry, stories[entry.event.finding][self.repository(entry)]) for entry in entries]

    def cases(self, period: Period, now: datetime) -> list[Case]:
        ids = sorted({summary.id for summary in self.ledger.summaries(Query(since=period.start, until=period.end))})
        stories = self.stories(ids)
        start, end, today = stamp(period.start), stamp(period.end), stamp(now)[:10]
        last_day = min(today, stamp(period.end - timedelta(microseconds=1))[:10])
        cases = []
        for finding in ids:
            for repository, story in stories[finding].items():
                whole = standing_of(story)
                if whole is None or not start <= whole.first_seen < end:
                    continue
                within = [entry for entry in story if entry.at < end]
                then = whole if len(within) == len(story) else standing_of(within) or whole
                seen: list[Any] = [entry for entry in within if isinstance(entry.event, Finding)]
                found = moment(whole.first_seen)
                cases.append(Case(repository, story, seen, found, on_day(then, last_day), on_day(whole, today)))
        return cases


def standing_of(story: Iterable[Entry[Event]], change: str | None = None) -> Standing | None:
    return fold(map(_step, story), change=change)


def moment(stamped: str) -> datetime:
    return datetime.fromisoformat(stamped)


def share(part: float, whole: float) -> float | None:
    """None, not zero, out of nothing."""
    return round(part / whole, 4) if whole else None


def _step(entry: Entry[Event]) -> Step:
    event, run = entry.event, entry.run
    if run is None:
        return Step(event, entry.at)
    withheld = isinstance(event, Finding) and not event.title
    return Step(event, entry.at, entry.record, 0, run.change, run.started, run.head, run.tree, "", withheld)


def _started(entry: Entry[Run]) -> datetime:
    recorded = moment(entry.at)
    try:
        return min(moment(entry.event.started), recorded)
    except (ValueError, TypeError):  # no time, or one without a zone
        return recorded
