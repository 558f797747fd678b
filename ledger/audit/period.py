"""The days that an audit covers, in a stated time zone."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from ..errors import LedgerError

DAY = timedelta(days=1)
YEARS = range(1970, 3000)

_QUARTERS = (r"(?P<year>\d{4})[-_/ .]*q(?P<number>\d)", r"q(?P<number>\d)[-_/ .,]*(?P<year>\d{4})")
_SPELLED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


@dataclass(frozen=True, slots=True)
class Period:
    first: date
    last: date  # inclusive
    zone: tzinfo = UTC

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time(), self.zone).astimezone(UTC)

    @property
    def end(self) -> datetime:
        """The first moment after the period."""
        return datetime.combine(self.last + DAY, time(), self.zone).astimezone(UTC)

    @property
    def is_quarter(self) -> bool:
        return self == quarter_of(self.first, self.zone)

    @property
    def label(self) -> str:
        if self.is_quarter:
            return f"{self.first.year} Q{(self.first.month + 2) // 3}"
        return f"{self.first} to {self.last}"

    def __contains__(self, moment: datetime) -> bool:
        return self.first <= self.day(moment) <= self.last

    def day(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def previous(self) -> "Period":
        """As many whole months before whole months, else as many days."""
        last = self.first - DAY
        if self.first.day == 1 and (self.last + DAY).day == 1:
            year, month = divmod(2 * _months(self.first) - _months(self.last + DAY), 12)
            return Period(date(year, month + 1, 1), last, self.zone)
        return Period(last - (self.last - self.first), last, self.zone)


def choose(
    now: datetime,
    *,
    quarter: str | None = None,
    last_quarter: bool = False,
    since: str | None = None,
    until: str | None = None,
    zone: str = "UTC",
) -> Period:
    """The period that the command's options name; with none, the quarter under way."""
    place = read_zone(zone)
    today = now.astimezone(place).date()
    if sum((quarter is not None, last_quarter, since is not None or until is not None)) > 1:
        raise LedgerError("name the period in one way: --quarter, --last-quarter, or --since and --until")
    if quarter is not None:
        return read_quarter(quarter, place)
    if last_quarter:
        return quarter_of(today, place).previous()
    if since is None:
        if until is not None:
            raise LedgerError("--until needs --since")
        return quarter_of(today, place)
    first, last = read_day(since, "--since"), today if until is None else read_day(until, "--until")
    if last < first:
        raise LedgerError(f"--since {first} is after {'today,' if until is None else '--until'} {last}")
    return Period(first, last, place)


def quarter_of(day: date, zone: tzinfo = UTC) -> Period:
    first = date(day.year, day.month - (day.month - 1) % 3, 1)
    return Period(first, (first + 93 * DAY).replace(day=1) - DAY, zone)


def read_quarter(text: str, zone: tzinfo = UTC) -> Period:
    for pattern in _QUARTERS:
        match = re.fullmatch(pattern, text.strip(), re.IGNORECASE)
        if match and int(match["year"]) in YEARS and 1 <= int(match["number"]) <= 4:
            return quarter_of(date(int(match["year"]), 3 * int(match["number"]), 1), zone)
    raise LedgerError(f"--quarter {text!r} is not a quarter; give a four-digit year and Q1 to Q4, as in 2026Q3")


def read_day(text: str, option: str) -> date:
    readings = sorted(day for day in _readings(text.strip()) if day.year in YEARS)
    if not readings:
        raise LedgerError(f"{option} {text!r} is not a day; write it as YYYY-MM-DD")
    if len(readings) > 1:
        raise LedgerError(f"{option} {text!r} is ambiguous; write {readings[0]} or {readings[1]}")
    return readings[0]


def read_zone(name: str) -> tzinfo:
    name = name.strip()
    if name.upper() in ("UTC", "Z", "GMT"):
        return UTC
    if match := re.fullmatch(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", name, re.IGNORECASE):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(offset if match[1] == "+" else -offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower().replace(" ", "_"):
                return ZoneInfo(known)
    raise LedgerError(f"--timezone {name!r} is unknown; give a name such as Europe/Berlin, or an offset such as +05:30")


def _readings(text: str) -> set[date]:
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        spellings = [("-".join(match.groups()), "%Y-%m-%d")]
    elif match := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", text):
        spellings = [("-".join(match.groups()), form) for form in ("%d-%m-%Y", "%m-%d-%Y")]
    else:
        spellings = [(re.sub(r"[-, .]+", " ", text), form) for form in _SPELLED]
    days = set()
    for spelling, form in spellings:
        try:
            days.add(datetime.strptime(spelling, form).date())
        except ValueError:
            continue
    return days


def _months(day: date) -> int:
    return day.year * 12 + day.month - 1
