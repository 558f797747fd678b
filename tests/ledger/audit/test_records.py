"""The audit's quick reading of the index agrees with the ledger's own."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from blindjury.ledger.audit.period import read_quarter
from blindjury.ledger.audit.records import Records, brief
from blindjury.ledger.events import Decision, Move, Ruling, Run
from blindjury.ledger.store import Ledger
from support.audits import LEAD, finding, ident

PERIOD = read_quarter("2025Q3")
letters = st.sampled_from("abc")
ids = letters.map(ident)
events = st.one_of(
    st.builds(finding, letters, st.sampled_from(["high", "low"]), st.sampled_from(["suspect", "confirmed"])),
    st.builds(finding, letters),
    st.builds(Ruling, ids, st.sampled_from(["fixed", "obsolete", "disputed"]), st.just("ruled")),
    st.builds(Decision, ids, st.sampled_from(["confirm", "dismiss", "reopen"]), st.just(LEAD), st.just("why")),
    st.builds(Decision, ids, st.just("waive"), st.just(LEAD), st.just("why"), st.sampled_from(["2025-09-29", None])),
    st.builds(Move, ids, st.just("moved.py"), st.just(2)),
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(-10, 110), events), min_size=3, max_size=8))
def test_standings_and_stories_are_the_ledgers_own(history):
    with tempfile.TemporaryDirectory() as folder, Ledger(Path(folder)) as ledger:
        for number, (day, event) in enumerate(sorted(history, key=lambda step: step[0])):
            at = PERIOD.start + timedelta(days=day)
            run = [] if isinstance(event, Decision) else [Run(f"R-{number}", "pr:1", at.isoformat(), "approved")]
            ledger.append([*run, event], at)
        records, now = Records(ledger), datetime.now(UTC)
        cases = records.cases(PERIOD, records.reviews(PERIOD.start, PERIOD.end), now)
        bounds = {"since": PERIOD.start, "until": PERIOD.end}
        then = {one.finding.id: one for one in ledger.standings(**bounds, as_of=PERIOD.end)}

        assert {case.now.finding.id: case.now for case in cases} == {
            one.finding.id: one for one in ledger.standings(**bounds)
        }
        assert {case.then.finding.id: case.then for case in cases} == then
        assert dict(records.briefs(PERIOD, now)) == {key: brief(one) for key, one in then.items()}
        for case, story in zip(cases, records.stories_of(cases), strict=True):
            own = ledger.story(case.now.finding.id)
            assert [told[:3] for told in story] == [(entry.event, entry.at, entry.run) for entry in own]
