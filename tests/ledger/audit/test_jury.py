import pytest

from blindjury.ledger.audit.jury import jury
from blindjury.ledger.audit.period import read_quarter
from blindjury.ledger.audit.records import Records
from blindjury.ledger.events import Decision, Vote
from support.audits import LEAD, NOW, Team, finding, ident

THREE = {"a": "m", "b": "m", "c": "m"}


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path / "repo")


def figures(team):
    records, period = Records(team.ledger), read_quarter("2025Q3")
    reviews = records.reviews(period.start, period.end)
    return jury(records.cases(period, reviews, NOW), reviews)


def test_each_quorum_confirms_at_the_severity_that_it_supports(team):
    graded = [Vote("a", severity="critical"), Vote("b", severity="high"), Vote("c", severity="low")]
    team.run("pr:1", finding("a", votes=graded), seats=THREE)
    team.run("pr:2", finding("b", status="suspect", votes=[Vote("a"), Vote("a", sweep=1)]), seats=THREE)
    team.run("pr:3", finding("c", votes=[Vote("check:secret", role="check")]), seats=THREE)
    team.run("pr:4", finding("d", introduced=False), seats=THREE)
    team.record(Decision(ident("b"), "confirm", LEAD, "real"))
    rows = [(row["confirmed"], row["upheld_lost"], row["changes_blocked"]) for row in figures(team)["quorums"]]
    assert rows == [(4, 0, 3), (3, 1, 2), (2, 1, 1)]


def test_a_later_lone_sighting_does_not_make_a_catch_unique(team):
    team.run("pr:1", finding("a"))
    team.run("pr:1", finding("a", status="suspect", votes=[Vote("a")]))
    assert [(row["reported"], row["unique_catches"]) for row in figures(team)["judges"]] == [(1, 0), (1, 0)]


def test_judges_are_compared_only_where_both_sat(team):
    team.run("pr:1", finding("a"))
    team.run("pr:2", finding("b", votes=[Vote("a")]), seats={"a": "m", "c": "m"})
    assert [(row["judges"], row["likeness"]) for row in figures(team)["likeness"]] == [(["a", "b"], 1), (["a", "c"], 0)]
