"""Purges and tampering across clones, on both back ends."""

import subprocess

import pytest

from blindjury.ledger.events import Decision, Purge, Rewrite
from blindjury.ledger.purge import purge
from support.ledgers import A, files_holding, finding, forge, run

SECRET = "correct-" + "horse-battery"


def test_a_purge_reaches_the_remote_and_every_clone_for_good(shared, clones):
    one, two, three = clones
    record = one.append([run(authors=(f"{SECRET} <x@example.invalid>",)), finding(quote=f'key = "{SECRET}"')])
    for ledger in clones:
        shared.sync(ledger)
    backup = one.files.read(record)
    two.append([Decision(A, "dismiss", "Dev", f"{SECRET} is only for tests")])  # not synced yet

    purge(one, [SECRET], by="Dev", reason=f"{SECRET} leaked")
    shared.sync(one)
    told = []
    assert shared.sync(two, on_purge=told.append).problems == ()
    assert told == [{SECRET}]
    one.files.path(record).write_bytes(backup)
    for ledger in (one, three, one):
        assert shared.sync(ledger).problems == ()

    assert SECRET.encode() not in shared.everything()
    for ledger in clones:
        standing = ledger.find(A)
        assert (standing.finding.quote, standing.decision.reason) == ('key = "[purged]"', "[purged] is only for tests")
        assert shared.verify(ledger).problems == []
        assert files_holding(ledger.folder, SECRET) == []
        assert next(ledger.entries(Purge)).event.reason == "[purged] leaked"
        for cache in ledger.folder.glob("caches/*"):
            objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=cache)
            assert SECRET.encode() not in objects


def test_purged_text_pushed_back_by_hand_is_erased_again(shared, clones):
    one, two, _ = clones
    record = one.append([run(), finding(quote=SECRET)])
    original = one.files.read(record)
    purge(one, [SECRET], by="Dev", reason="leak")
    shared.sync(one)
    shared.tamper(record, original)
    shared.sync(two)
    assert files_holding(two.folder, SECRET) == []
    assert SECRET.encode() not in shared.everything()
    shared.sync(one)
    shared.sync(two)
    assert two.find(A).finding.quote == "[purged]"


@pytest.mark.parametrize(("second", "quote"), [("first-secret", "[purged] other-secret"), ("other-secret", "")])
def test_two_purges_that_cross(shared, clones, second, quote):
    one, two, _ = clones
    one.append([run(), finding(quote="first-secret other-secret")])
    shared.sync(one)
    shared.sync(two)
    purge(one, ["first-secret"], by="Dev", reason="leak")
    purge(two, [second], by="Dev", reason="leak")
    for ledger in (one, two, one):
        shared.sync(ledger)
    assert one.find(A).finding.quote == two.find(A).finding.quote == quote
    assert one.find(A).finding.status == "confirmed"
    assert b"first-secret" not in shared.everything()
    assert shared.verify(one).problems == []


@pytest.mark.parametrize(
    ("edit", "word"),
    [
        (lambda content: None, "removed"),
        (lambda content: content.replace(b'"confirmed"', b'"dismissed"'), "damaged"),
        (lambda content: content.replace(b"skips", b"keeps"), "damaged"),
    ],
)
def test_tampering_with_the_remote_is_found_recorded_and_mended(shared, clones, edit, word):
    one, two, _ = clones
    record = one.append([run(), finding()])
    one.append([run()])
    shared.sync(one)
    shared.tamper(record, edit(one.files.read(record)))

    assert word in shared.verify(one).problems[0]
    assert record[:12] in shared.verify(two).problems[0]
    assert record[:12] in shared.sync(two).problems[0]
    assert "1 of its records was" in shared.sync(one).problems[0]
    assert shared.sync(two).problems == ()
    assert two.find(A).finding == finding()
    assert [entry.event.records for entry in two.entries(Rewrite)] == [(record,)]
    assert shared.verify(two).problems == []


def test_rubbish_on_the_remote_is_reported_until_given_up(shared, clones):
    one, two, _ = clones
    one.append([run()])
    shared.sync(one)
    shared.tamper("ab" * 32, b"\xff rubbish")
    assert all("abababababab is damaged" in shared.sync(ledger).problems[0] for ledger in (one, two))
    purge(one, [], by="Dev", reason="never a record", lose=["abab"])
    assert shared.sync(one).problems == shared.sync(two).problems == ()
    assert b"rubbish" not in shared.everything()
    assert files_holding(two.folder, "rubbish") == shared.verify(two).problems == []


def test_a_forged_purge_cannot_delete_or_change_facts(shared, clones):
    one, two, _ = clones
    record = one.append([run(), finding()])
    shared.sync(one)
    shared.tamper(*forge([{"type": "purge", "data": {"records": [record, "../../x"], "lost": [record, "../../x"]}}]))
    (one.folder.parent / "x.jsonl").write_text("not ours")
    for ledger in (one, two):
        shared.sync(ledger)
        assert ledger.find(A).finding == finding()
    assert (one.folder.parent / "x.jsonl").exists()
