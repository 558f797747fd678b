import json

import pytest

from blindjury.ledger.errors import LedgerError
from blindjury.ledger.events import Decision, Judgment, Note, Purge, ReviewedFile
from blindjury.ledger.parts import join
from blindjury.ledger.purge import purge
from blindjury.ledger.store import Ledger
from blindjury.ledger.verify import verify
from support.ledgers import A, files_holding, finding, run


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / "ledger") as made:
        yield made


@pytest.mark.parametrize("text", ["zqxjkv", 'zqxjkv "é"\\', "zqxjkv\nsecond line", "zqxjkv\udcff"])
def test_the_text_goes_from_wherever_it_stood(ledger, text):
    records = {
        ledger.append(
            [
                run(f"branch:{text}", authors=(text,), files=(ReviewedFile(f"{text}.py", 1, 1),)),
                finding(path=f"{text}.py", title=f"a {text} b {text}"),
                Judgment("key", json.dumps({"said": text})),
            ]
        ),
        ledger.append([Decision(A, "confirm", text, "yes")]),
        ledger.append([Note("N-1", text, "Dev", digests={text: "1"})]),
    }
    assert ledger.search("zqxjkv")
    done = purge(ledger, [text], by=text, reason="personal")
    assert (set(done.cleaned), done.left) == (records, ())
    assert files_holding(ledger.folder, "zqxjkv") == ledger.search("zqxjkv") == []
    assert ledger.versions().keys() == records | {done.record}
    (standing,) = ledger.standings("branch:[purged]")
    assert standing.finding == finding(path="[purged].py", title="a [purged] b [purged]")
    assert ledger.judgments(["key"]) == {}
    assert verify(ledger).problems == []


def test_one_part_can_be_purged_twice_and_so_can_a_purge(ledger):
    ledger.append([run(), finding(quote="first-secret and other-secret")])
    purge(ledger, ["first-secret"], by="Dev", reason="next to other-secret")
    purge(ledger, ["other-secret"], by="Dev", reason="that too")
    assert ledger.find(A).finding.quote == "[purged] and [purged]"
    assert [entry.event.reason for entry in ledger.entries(Purge)] == ["next to [purged]", "that too"]
    assert files_holding(ledger.folder, "-secret") == verify(ledger).problems == []


def test_a_purge_killed_before_its_record_loses_nothing(ledger, monkeypatch):
    ledger.append([run(), finding(quote="a leaked-value")])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ledger, "append", lambda events: (_ for _ in ()).throw(KeyboardInterrupt))
        purge(ledger, ["leaked-value"], by="Dev", reason="leak")
    assert ledger.find(A).finding.quote == "a leaked-value"
    purge(ledger, ["leaked-value"], by="Dev", reason="leak")
    assert (ledger.find(A).finding.quote, ledger.problems()) == ("a [purged]", [])


def test_a_dry_run_or_no_match_changes_nothing(ledger):
    record = ledger.append([run(), finding()])
    before = ledger.versions()
    assert purge(ledger, ["last item"], by="Dev", reason="r", dry_run=True).cleaned == (record,)
    assert purge(ledger, ["evidence"], by="Dev", reason="a field's name is not text").cleaned == ()
    assert ledger.versions() == before


def test_text_that_cannot_be_taken_out_is_named(ledger):
    permanent = ledger.append([run(seats={"a": "leaked-value"})])
    ledger.put([("cd" * 32, b"leaked-value")])
    assert set(purge(ledger, ["leaked-value"], by="Dev", reason="r").left) == {permanent, "cd" * 32}
    with pytest.raises(LedgerError, match="does not name one damaged"):
        purge(ledger, [], by="Dev", reason="r", lose=[permanent])


@pytest.mark.parametrize("text", ["", "abc", "     ", "purge"])
def test_text_that_would_shred_the_ledger_is_refused(ledger, text):
    with pytest.raises(LedgerError, match="at least 4"):
        purge(ledger, [text], by="Dev", reason="r")


def test_a_part_cannot_change_a_fact():
    facts = {"status": "confirmed", "votes": [{"judge": "a"}], "seats": {"a": "m"}}
    join(facts, {"status": "fixed", "votes": [{"judge": "z", "title": "t"}, {"judge": "y"}], "seats": {"b": "m"}})
    assert facts == {"status": "confirmed", "votes": [{"judge": "a", "title": "t"}], "seats": {"a": "m"}}
