"""One suite for both back ends."""

import multiprocessing
import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from blindjury.ledger.errors import LedgerError
from blindjury.ledger.events import Decision, Discard, FixAttempt, Judgment, Move, Purge, Rewrite, Ruling, Run, Vote
from blindjury.ledger.purge import purge
from blindjury.ledger.remotes.postgres import Postgres
from blindjury.ledger.store import Ledger
from blindjury.ledger.sync import RemoteError, mirror, sync
from support.ledger_remotes import SharedBranch, SharedDatabase, shared_at
from support.ledgers import A, B, C, files_holding, finding, forge, run
from support.postgres import postgres_server

SECRET = "correct-" + "horse-battery"


@pytest.fixture(scope="module")
def new_database():
    with postgres_server() as make:
        yield make


@pytest.fixture(params=["branch", "postgres"])
def shared(request, tmp_path):
    if request.param == "branch":
        return SharedBranch.create(tmp_path / "remote.git")
    return SharedDatabase(request.getfixturevalue("new_database")())


@pytest.fixture
def clones(tmp_path):
    made = [Ledger(tmp_path / name) for name in ("one", "two", "three")]
    yield made
    for ledger in made:
        ledger.close()


def test_records_travel_once(shared, clones):
    one, two, _ = clones
    one.append([run(), finding(path="caf\udce9.py")])
    two.append([run(), finding(B)])
    reports = [shared.sync(ledger) for ledger in (one, two, one, two)]
    assert [(each.sent, each.received) for each in reports] == [(1, 0), (1, 1), (0, 1), (0, 0)]
    assert one.standings() == two.standings()
    assert two.find(A).finding.path == "caf\udce9.py"
    assert shared.verify(one).problems == []


def test_offline_work_syncs_later(shared, clones, tmp_path):
    one, two, _ = clones
    one.append([run(), finding()])
    nowhere = tmp_path / "nowhere"
    offline = nowhere if isinstance(shared, SharedBranch) else f"postgresql://test@/none?host={nowhere}"
    with pytest.raises(RemoteError, match="nowhere"):
        shared_at(str(offline)).sync(one)
    shared.sync(one)
    shared.sync(two)
    assert two.standings() == one.standings() != []


@pytest.mark.parametrize("seed", range(3))
def test_sync_in_any_order_gives_the_same_state(shared, clones, tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(30):
        ledger, id, at = rng.choice(clones), rng.choice((A, B, C)), f"2020-07-{rng.randint(1, 4):02}"
        lens = "security" if id == C else "reliability"
        event = rng.choice(
            [
                finding(id, rng.choice(("suspect", "disputed", "confirmed")), lens=lens, parent=A if id == B else None),
                finding(id, lens=lens, title=f"Wording {rng.random()}"),
                Ruling(id, rng.choice(("fixed", "obsolete", "confirmed")), "ruled"),
                FixAttempt(id, 1, "not_fixed", "tried", "fixer"),
                Decision(id, rng.choice(("confirm", "dismiss", "waive", "reopen")), "Dev", "decided"),
                Move(id, "moved.py", rng.randint(1, 9)),
            ]
        )
        started = [] if isinstance(event, Decision) else [run(rng.choice("xy"), at, head=rng.choice("12"))]
        ledger.append([*started, event], at=at)
        if rng.random() < 0.25:
            shared.sync(rng.choice(clones), withhold=rng.random() < 0.5)
    for _ in range(2):
        for ledger in rng.sample(clones, 3):
            shared.sync(ledger)
    records = [(id, clones[0].files.read(id)) for id in sorted(clones[0].versions())]
    with Ledger(tmp_path / "shuffled") as shuffled:
        for record in rng.sample(records, len(records)):
            shuffled.put([record])
        clones[0].rebuild()
        states = [(each.versions(), [each.standings(key) for key in (None, "x", "y")]) for each in (*clones, shuffled)]
        assert len(records) == 30
        assert all(state == states[0] for state in states)
        assert shuffled.problems() == []


def write_and_sync(shared, folder, signals):
    os.setpgrp()  # so that a kill takes its git processes too
    with Ledger(folder) as ledger:
        record = ledger.append([run()])
        signals.send("ready")
        signals.recv()
        shared.sync(ledger, deadline=900)
    (folder / "acknowledged").write_text(record)


def test_32_writers_some_killed_lose_and_duplicate_nothing(shared, clones, tmp_path):
    forking, rng = multiprocessing.get_context("fork"), random.Random(1)
    pipes = [forking.Pipe() for _ in range(32)]
    folders = [tmp_path / f"writer{number}" for number in range(32)]
    writers = [forking.Process(target=write_and_sync, args=(shared, folders[n], pipes[n][1])) for n in range(32)]
    for writer in writers:
        writer.start()
    assert all(ours.poll(300) for ours, _ in pipes)
    for ours, _ in pipes:
        ours.send("go")
    for writer in writers[:8]:
        time.sleep(rng.uniform(0, 0.2))
        with suppress(ProcessLookupError):
            os.killpg(writer.pid, signal.SIGKILL)
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers[8:]] == [0] * 24
    acknowledged = {file.read_text() for file in tmp_path.glob("writer*/acknowledged")} - {""}

    reader = clones[0]
    shared.sync(reader)
    assert len(acknowledged) >= 24
    assert acknowledged <= reader.versions().keys()
    for folder in folders[:8]:
        with Ledger(folder) as survivor:
            assert shared.sync(survivor).problems == ()
    shared.sync(reader)
    assert len(reader.runs()) == len({each.id for each in reader.runs()}) == 32
    assert shared.verify(reader).problems == []


def test_a_writer_that_lost_a_race_is_told_so(shared, clones):
    one, two, _ = clones
    record = one.append([run()])
    slow = shared.remote(two)
    slow.fetch("")
    shared.sync(one)
    assert [slow.write({record: b"stale"}, erase=erase) for erase in (False, True)] == [None, None]
    assert b"stale" not in shared.everything()
    slow.close()


def vulnerability(ledger):
    vote = Vote("a", lens="security", title="TELL vote", evidence="TELL vote's evidence")
    text = {name: f"TELL {name}" for name in ("title", "evidence", "quote", "excerpt")}
    ledger.append(
        [
            run(reasons=("TELL reason",), blocking=(A,)),
            finding(votes=(vote, Vote("b")), **text),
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


def test_a_later_release_s_records_pass_through_whole(shared, clones):
    one, two, _ = clones
    records = [forge([{"type": "omen", "data": {"x": 1}}]), forge([{"type": "run", "data": {}}], format=2)]
    one.put(records)
    assert shared.sync(one, withhold=True).sent == 1
    shared.sync(one)
    assert len(shared.sync(two).problems) == 2
    assert [(id, two.files.read(id)) for id, _ in records] == records


def test_the_mirror_holds_every_repository_apart(new_database, clones, tmp_path):
    url = new_database()
    for ledger, name in zip(clones[:2], ("team/api", "team/web"), strict=True):
        ledger.append([run("pr:1"), finding()])
        if name == "team/web":
            ledger.append([Decision(A, "dismiss", "Dev", "not here")])
        remote = Postgres(url, name)
        assert sync(ledger, remote, withhold_security=False).received == 0
        remote.close()
    for _ in range(2):
        with mirror(url, tmp_path / "mirror") as everything:
            statuses = {each.repository: each.finding.status for each in everything.standings()}
            assert statuses == {"team/api": "confirmed", "team/web": "dismissed"}
            assert sorted(entry.repository for entry in everything.entries(Run)) == ["team/api", "team/web"]
            everything.rebuild()


def test_a_malformed_database_url_is_not_repeated():
    pytest.importorskip("psycopg")
    with pytest.raises(LedgerError) as raised:
        Postgres(f"postgres//user:{SECRET}@host", "app")
    assert SECRET not in str(raised.value)
