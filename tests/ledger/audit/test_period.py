from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blindjury.ledger.audit.period import Period, choose, quarter_of
from blindjury.ledger.errors import LedgerError

NOW = datetime(2026, 1, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize("text", ["2026Q3", "2026-q3", "Q3 2026", " q3-2026 ", "2026 Q3", "Q3/2026"])
def test_spellings_of_a_quarter(text):
    assert choose(NOW, quarter=text) == Period(date(2026, 7, 1), date(2026, 9, 30))


@pytest.mark.parametrize("text", ["2025-07-13", "2025/7/13", "20250713", "13.07.2025", "7/13/2025", "July 13, 2025"])
def test_spellings_of_a_day(text):
    assert choose(NOW, since=text) == Period(date(2025, 7, 13), date(2026, 1, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "01/02/2025"}, "ambiguous; write 2025-01-02 or 2025-02-01"),
        ({"since": "2025-02-30"}, "not a day"),
        ({"since": "1/2/25"}, "not a day"),
        ({"since": "2025-01-01", "until": "9999-12-31"}, "not a day"),
        ({"since": "2025-03-01", "until": "2025-02-01"}, "is after --until"),
        ({"until": "2025-02-01"}, "needs --since"),
        ({"quarter": "Q3"}, "four-digit year"),
        ({"quarter": "2026Q5"}, "not a quarter"),
        ({"quarter": "2026Q3", "last_quarter": True}, "in one way"),
        ({"zone": "Europe"}, "unknown"),
        ({"zone": "../zone"}, "unknown"),
        ({"zone": ""}, "unknown"),
    ],
)
def test_a_bad_period_names_its_cause(options, message):
    with pytest.raises(LedgerError, match=message):
        choose(NOW, **options)


def test_the_last_quarter_depends_on_the_zone():
    assert choose(NOW, last_quarter=True).label == "2025 Q4"
    assert choose(NOW, last_quarter=True, zone="america/new york").label == "2025 Q3"
    assert choose(NOW).label == "2026 Q1"


def test_bounds_follow_daylight_saving_and_offsets():
    berlin = choose(NOW, quarter="2025Q4", zone="Europe/Berlin")
    assert (berlin.start, berlin.end) == (datetime(2025, 9, 30, 22, tzinfo=UTC), datetime(2025, 12, 31, 23, tzinfo=UTC))
    assert choose(NOW, since="2025-07-01", zone="+05:30").start == datetime(2025, 6, 30, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("since", "until", "before"),
    [
        ("2025-03-01", "2025-03-31", "2025-02-01 to 2025-02-28"),
        ("2025-01-01", "2025-12-31", "2024-01-01 to 2024-12-31"),
        ("2025-03-05", "2025-03-11", "2025-02-26 to 2025-03-04"),
    ],
)
def test_the_period_before(since, until, before):
    assert choose(NOW, since=since, until=until).previous().label == before


@given(st.dates(date(1980, 1, 1), date(2100, 1, 1)))
def test_quarters_tile_time(day):
    quarter = quarter_of(day)
    assert quarter.first <= day <= quarter.last
    assert quarter.previous().is_quarter
    assert quarter.previous().end == quarter.start
    assert quarter.end - timedelta(microseconds=1) in quarter
    assert quarter.end not in quarter
