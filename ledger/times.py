"""Moments, in the one spelling that sorts as text."""

from datetime import UTC, date, datetime

from .errors import LedgerError

Moment = datetime | date | str


def stamp(moment: Moment | None = None) -> str:
    """The moment (default: now) as `2026-07-01T09:30:00.000000Z`. One with no zone is in UTC."""
    try:
        if moment is None:
            moment = datetime.now(UTC)
        elif isinstance(moment, str):
            moment = datetime.fromisoformat(moment)
        elif not isinstance(moment, datetime):
            moment = datetime(moment.year, moment.month, moment.day)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError) as error:
        raise LedgerError(f"{str(moment)[:40]!r} is not an ISO 8601 time") from error
    return moment.isoformat(timespec="microseconds") + "Z"


def milliseconds(stamped: str) -> int:
    return int(datetime.fromisoformat(stamped).timestamp() * 1000)
