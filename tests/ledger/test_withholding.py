"""What stays off a public remote, on both back ends."""

from blindjury.ledger.events import Decision, Discard, FixAttempt, Judgment, Ruling, Vote
from support.ledgers import A, B, finding, run


def vulnerability(ledger):
    vote = Vote("a", lens="security", title="TELL vote", evidence="TELL vote's evidence")
    text = {name: f"TELL {name}" for name in ("title", "evidence", "quote", "excerpt")}
    ledger.append(
        [
            run(reasons=("TELL reason",), blocking=(A,)),
            finding(votes=(vote, Vote("b")), cause="src/db.py", **text),
            finding(B, title="An ordinary bug"),
            Discard("a", "reliability", "app.py", "TELL discard", "TELL quote", "no such line"),
        ]
    )
    ledger.append([run(), FixAttempt(A, 1, "not_fixed", "TELL why", "f", "TELL patch", proof_before="TELL proof")])
    ledger.append([run(reasons=("TELL again",), blocking=(A,))])
    ledger.append([run(), Discard("a", "security", "x", "NEVER", "NEVER", "r"), Judgment("k", "NEVER", sensitive=True)])
    ledger.append([run(), Judgment("clean", "{}")])


def test_security_text_stays_home_until_the_finding_closes(shared, clones):
    one, two, _ = clones
    vulnerability(one)
    assert shared.sync(one, withhold=True).withheld == 4
    assert shared.sync(one, withhold=True).sent == 0
    assert b"TELL" not in shared.everything()

    shared.sync(two, withhold=True)
    standing = two.find(A)
    assert (standing.withheld, standing.finding.status, standing.finding.path) == (True, "confirmed", "src/app.py")
    assert standing.finding.cause == "src/db.py"  # without it, a finding in an unchanged file would not block
    assert [vote.judge for vote in standing.finding.votes] == ["a", "b"]
    assert two.find(B).finding.title == "An ordinary bug"
    assert list(two.judgments(["k", "clean"])) == ["clean"]
    assert two.versions().keys() == one.versions().keys()
    assert shared.verify(two).problems == []

    two.append([Decision(A, "waive", "Dev", "next week")])
    for ledger in (two, one):
        shared.sync(ledger, withhold=True)
    assert (one.find(A).decision.reason, one.find(A).finding.title) == ("next week", "TELL title")
    assert b"TELL" not in shared.everything()

    two.append([run(), Ruling(A, "fixed", "escaped now")])
    for ledger in (two, one, two):
        shared.sync(ledger, withhold=True)
    assert two.story(A) == one.story(A)
    assert not two.find(A).withheld
    assert b"NEVER" not in shared.everything()


def test_a_private_remote_gets_everything(shared, clones):
    one, two, _ = clones
    vulnerability(one)
    assert shared.sync(one).withheld == 0
    shared.sync(two)
    assert two.versions() == one.versions()
